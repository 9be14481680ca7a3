"""Segment files into files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import drawing
from .errors import InputError, TwigcutError, naming
from .io import output
from .io.dataset import Entry, find_entries
from .io.images import read_image
from .model import Model
from .parallel import executor
from .pipeline import segment


@dataclass(frozen=True)
class Job:
    entry: Entry
    mask: Path
    overlay: Path | None = None

    def run(self, model: Model) -> None:
        image = read_image(self.entry.image)
        seeds = self.entry.read_seeds(image.shape)
        with naming(self.entry.image):
            mask = segment(image, seeds, model=model).mask
        output.write_mask(self.mask, mask)
        if self.overlay:
            output.write_picture(self.overlay, drawing.overlay(image, mask, seeds))


def plan(
    source: Path, seeds: Path | None, background: str | None, masks: Path, overlays: Path | None
) -> list[Job]:
    """The jobs for an image or a folder, checked so that none overwrites an input or another."""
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
    if source.exists() and jobs[0].entry.seeds is None:
        raise InputError(f"nothing marks the object in {source}; give strokes with --seeds")
    output.require_distinct(
        outputs=[path for job in jobs for path in (job.mask, job.overlay) if path],
        inputs=[path for job in jobs for path in job.entry.files],
    )
    return jobs


def run_all(jobs: Sequence[Job], model: Model, workers: int | None) -> Iterator[str | None]:
    """Yields, for each job in turn, why it failed or else None."""
    with executor(workers) as pool:
        yield from pool.map(_attempt, jobs, model)


def _attempt(job: Job, model: Model) -> str | None:
    try:
        job.run(model)
    except TwigcutError as error:
        return str(error)
    return None
