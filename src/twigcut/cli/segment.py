"""`twigcut segment`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from . import options
from .terminal import counter, say

MAX_LISTED_FAILURES = 20


def segment(
    source: Annotated[
        Path, Argument(metavar="IMAGE|FOLDER", help="An image, a data set or a folder of images.")
    ],
    output: Annotated[
        Path,
        Option("--output", "-o", metavar="PATH", help="The mask (PNG), or a folder for masks."),
    ],
    seeds: Annotated[
        Path | None,
        Option(
            metavar="PATH", help="The strokes: a file, or a folder of files named like the images."
        ),
    ] = None,
    background: options.Background = None,
    model: options.Model = "default",
    overlay: Annotated[
        Path | None,
        Option(metavar="PATH", help="Also draw the mask on the image, to this file or folder."),
    ] = None,
    workers: options.Workers = None,
) -> None:
    """Cut the object out of an image, or out of each image in a folder."""
    from .. import batch
    from ..model import load_model

    jobs = batch.plan(source, seeds, background, output, overlay)
    loaded = load_model(model)
    if not source.is_dir():
        jobs[0].run(loaded)
        return
    failures = []
    with counter("Segmenting", len(jobs)) as advance:
        for failure in batch.run_all(jobs, loaded, workers):
            failures += [failure] if failure else []
            advance()
    for failure in failures[:MAX_LISTED_FAILURES]:
        say(f"Error: {failure}")
    if len(failures) > MAX_LISTED_FAILURES:
        say(f"Error: {len(failures) - MAX_LISTED_FAILURES} more images failed")
    if len(failures) < len(jobs):
        say(f"Wrote {len(jobs) - len(failures)} of {len(jobs)} masks to {output}")
    if failures:
        raise Exit(1)
