"""Segment files into files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from . import drawing
from .arrays import Ints, Shape
from .errors import InputError, TwigcutError, naming
from .hints import BACKGROUND, OBJECT
from .io import folders, output
from .io.dataset import Entry, find_entries, require_files
from .io.images import read_image
from .io.marks import Mark
from .io.masks import read_mask, require_dark_background
from .io.seeds import Strokes, objects_of_job
from .model import Model
from .model.recogniser import Recogniser
from .parallel import executor
from .pipeline import segment


class Pointing(NamedTuple):
    """What the user gave besides the images. Each path is a file, or a folder of files."""

    seeds: Path | None = None
    background: str | None = None
    prior: Path | None = None
    box: Sequence[float] | None = None
    #: (x, y) of clicks on the object, and on the background.
    clicks: Sequence[Sequence[float]] = ()
    background_clicks: Sequence[Sequence[float]] = ()
    connected: bool = False


class Labels(NamedTuple):
    """What all files of a job agree on: the objects' marks if there are many, and their count."""

    marks: Sequence[Mark] = ()
    n_labels: int = 2


@dataclass(frozen=True)
class Job:
    entry: Entry
    pointing: Pointing
    prior: Path | None
    mask: Path
    overlay: Path | None

    def run(self, model: Model, shared: Labels = Labels()) -> None:  # noqa: B008
        image, pointing, prior = read_image(self.entry.image), self.pointing, self.read_prior()
        seeds, n_labels = self._seeds(image.shape[:2], shared.marks)
        with naming(self.entry.image):
            labels = segment(
                image,
                seeds,
                model=model,
                prior=prior,
                box=pointing.box,
                connected=pointing.connected,
            ).labels
        n_labels = max(n_labels, shared.n_labels, 0 if prior is None else int(prior.max()) + 1)
        if isinstance(model.network, Recogniser):
            n_labels = model.network.n_labels
        output.write_mask(self.mask, labels if n_labels > 2 else labels > 0, n_labels)
        if self.overlay:
            output.write_picture(self.overlay, drawing.overlay(image, labels, seeds))

    def read_prior(self) -> Ints | None:
        # Beside strokes, the named background is theirs.
        named = None if self.entry.seeds else self.pointing.background
        return read_mask(self.prior, named) if self.prior else None

    def _seeds(self, shape: Shape, marks: Sequence[Mark]) -> tuple[Ints, int]:
        """The seeds, and the number of labels that they are of."""
        seeds: Ints = np.zeros(shape, np.uint8)
        n_objects = 1
        if self.entry.seeds:
            strokes, background = self.entry.read_strokes()
            seeds = strokes.numbers(background, marks)[strokes.painting.index]
            n_objects = len(marks or strokes.objects(background))
        clicked = OBJECT if n_objects > 1 else max(int(seeds.max()), OBJECT)
        for mark, clicks in (
            (clicked, self.pointing.clicks),
            (BACKGROUND, self.pointing.background_clicks),
        ):
            for x, y in clicks:
                if not (0 <= x < shape[1] and 0 <= y < shape[0]):
                    raise InputError(
                        f"the click {x:g},{y:g} lies outside {self.entry.image}, which is "
                        f"{shape[1]}×{shape[0]}; count X from the left and Y from the top"
                    )
                seeds[int(y), int(x)] = mark
        return seeds, n_objects + 1


def plan(
    source: Path, pointing: Pointing, model: Model, masks: Path, overlays: Path | None
) -> list[Job]:
    """The jobs for an image or a folder, checked so that none overwrites an input or another."""
    folders.require_path(source)
    seeds, background, prior = pointing.seeds, pointing.background, pointing.prior
    if source.is_dir():
        skip = [path for path in (masks, overlays, prior) if path]
        entries = find_entries(source, seeds, background, skip)
        priors = _priors(entries, prior)
        jobs = [
            Job(
                each,
                pointing,
                priors.get(each.name),
                masks / f"{each.name}.png",
                overlays and overlays / f"{each.name}.png",
            )
            for each in entries
        ]
    else:
        output.require_mask_name(masks)
        if overlays:
            output.picture_format(overlays)
        entries = (Entry(source.stem, source, None, seeds, background),)
        jobs = [Job(entries[0], pointing, prior, masks, overlays)]
    if not (isinstance(model.network, Recogniser) or prior or pointing.box or pointing.clicks):
        if not seeds and not any(entry.seeds for entry in entries):
            raise InputError(
                f"nothing marks the object in {source}; give --seeds, --click, --box or --prior, "
                "or a --model that was trained without seeds"
            )
        require_files(entries, "seeds", seeds or f"the folder of seeds in {source}")
    if prior and (background is None or entries[0].seeds):
        require_dark_background([job.prior for job in jobs if job.prior])
    outputs = [path for job in jobs for path in (job.mask, job.overlay) if path]
    inputs = [path for job in jobs for path in (*job.entry.files, job.prior) if path]
    output.require_distinct(outputs, inputs, within=[source])
    return jobs


def _priors(entries: Sequence[Entry], prior: Path | None) -> dict[str, Path]:
    images = {entry.name: entry.image for entry in entries}
    if prior is None or not prior.is_dir():
        return dict.fromkeys(images, prior) if prior else {}
    found = folders.match(images, prior)
    folders.require_all([path for name, path in images.items() if name not in found], prior)
    return found


def run_all(jobs: Sequence[Job], model: Model, workers: int | None) -> Iterator[str | None]:
    """Yields, for each job in turn, why it failed or else None."""
    with executor(workers) as pool:
        # A mark keeps its label from image to image, also where other marks are missing.
        marks, counts = zip(*pool.map(_labels_of, jobs), strict=True)
        yield from pool.map(_attempt, jobs, model, Labels(objects_of_job(marks), max(counts)))


def _labels_of(job: Job) -> Labels:
    try:
        prior = job.read_prior()
        marks = Strokes.objects(*job.entry.read_strokes()) if job.entry.seeds else []
    except TwigcutError:  # the job itself will report it
        return Labels()
    return Labels(marks, 2 if prior is None else int(prior.max()) + 1)


def _attempt(job: Job, model: Model, shared: Labels) -> str | None:
    try:
        job.run(model, shared)
    except TwigcutError as error:
        return str(error)
    return None
