"""Segment files into files."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import drawing
from .errors import FileError, InputError, TwigcutError, naming
from .io import output
from .io.dataset import Entry, find_entries
from .io.images import read_image
from .io.marks import Mark
from .io.seeds import objects_of_job
from .model import Model
from .parallel import executor
from .pipeline import segment


@dataclass(frozen=True)
class Job:
    entry: Entry
    mask: Path
    overlay: Path | None = None

    def run(self, model: Model, objects: Sequence[Mark] = ()) -> None:
        """`objects` are the marks of all jobs that belong together, if they have many labels."""
        image = read_image(self.entry.image)
        strokes, background = self.entry.read_strokes(image.shape)
        seeds = strokes.numbers(background, objects)[strokes.painting.index]
        with naming(self.entry.image):
            labels = segment(image, seeds, model=model).labels
        n_objects = len(objects or strokes.objects(background))
        output.write_mask(self.mask, labels if n_objects > 1 else labels > 0, n_objects + 1)
        if self.overlay:
            output.write_picture(self.overlay, drawing.overlay(image, labels, seeds))


def plan(
    source: Path, seeds: Path | None, background: str | None, masks: Path, overlays: Path | None
) -> list[Job]:
    """The jobs for an image or a folder, checked so that none overwrites an input or another."""
    if not os.path.exists(source):  # noqa: PTH110 (never raises)
        raise FileError(f"cannot read {source}: there is no such file or folder; check the path")
    if source.is_dir():
        entries = find_entries(source, seeds, background, skip=filter(None, [masks, overlays]))
        jobs = [
            Job(entry, masks / f"{entry.name}.png", overlays and overlays / f"{entry.name}.png")
            for entry in entries
        ]
    else:
        output.require_png(masks)
        if overlays:
            output.picture_format(overlays)
        jobs = [Job(Entry(source.stem, source, None, seeds, background), masks, overlays)]
    if source.is_dir() and jobs[0].entry.seeds is None:
        raise InputError(f"{source} has no folder seeds/; give strokes with --seeds")
    outputs = [path for job in jobs for path in (job.mask, job.overlay) if path]
    inputs = [path for job in jobs for path in job.entry.files]
    output.require_distinct(outputs, inputs, within=[source])
    return jobs


def run_all(jobs: Sequence[Job], model: Model, workers: int | None) -> Iterator[str | None]:
    """Yields, for each job in turn, why it failed or else None."""
    with executor(workers) as pool:
        # A mark keeps its label from image to image, also where other marks are missing.
        objects = objects_of_job(list(pool.map(_objects_of, jobs)))
        yield from pool.map(_attempt, jobs, model, objects)


def _objects_of(job: Job) -> list[Mark]:
    try:
        strokes, background = job.entry.read_strokes()
    except TwigcutError:  # the job itself will report it
        return []
    return strokes.objects(background)


def _attempt(job: Job, model: Model, objects: Sequence[Mark]) -> str | None:
    try:
        job.run(model, objects)
    except TwigcutError as error:
        return str(error)
    return None
