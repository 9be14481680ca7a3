"""`twigcut segment`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from . import options
from .terminal import counter, end_with_failures, say


def segment(
    source: Annotated[
        Path, Argument(metavar="IMAGE|FOLDER", help="An image or a volume, a data set or a folder.")
    ],
    output: Annotated[
        Path,
        Option("--output", "-o", metavar="PATH", help="The mask (PNG, TIFF, NIfTI), or a folder."),
    ],
    seeds: Annotated[
        Path | None,
        Option(
            metavar="PATH", help="The strokes: a file, or a folder of files named like the images."
        ),
    ] = None,
    background: options.Background = None,
    ignore: options.Ignore = None,
    click: Annotated[
        list[str] | None, Option(metavar="X,Y[,Z]", help="A point on the object. May be repeated.")
    ] = None,
    background_click: Annotated[
        list[str] | None,
        Option(metavar="X,Y[,Z]", help="A point on the background. May be repeated."),
    ] = None,
    box: Annotated[
        str | None,
        Option(
            metavar="X0,Y0,X1,Y1",
            help="A rectangle close around the object. In a volume, X0,Y0,Z0,X1,Y1,Z1.",
        ),
    ] = None,
    prior: Annotated[
        Path | None,
        Option(
            metavar="PATH",
            help="A nearly right mask to repair: a file, a folder or a data set.",
        ),
    ] = None,
    connected: Annotated[
        bool, Option("--connected", help="Join what the strokes mark, and drop unmarked islands.")
    ] = False,
    model: options.Model = "default",
    overlay: Annotated[
        Path | None,
        Option(metavar="PATH", help="Also draw the mask on the image, to this file or folder."),
    ] = None,
    pixel_size: options.PixelSize = None,
    channel_axis: options.ChannelAxis = None,
    nodata: options.Nodata = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
) -> None:
    """Cut the object out of an image, or out of each image in a folder.

    Run on a folder again, it keeps the masks whose inputs have not changed, and any retouched.
    """
    from .. import batch
    from ..data.images import ImageOptions
    from ..io.folders import listing
    from ..io.scale import Scale
    from ..models import load_model

    request = batch.Request(
        seeds,
        background,
        prior,
        None if box is None else options.numbers(box, "--box", "X0,Y0,X1,Y1", 4, 6),
        [options.numbers(each, "--click", "X,Y", 2, 3) for each in click or ()],
        [
            options.numbers(each, "--background-click", "X,Y", 2, 3)
            for each in background_click or ()
        ],
        connected,
        Scale.parse(pixel_size) if pixel_size else None,
        ImageOptions(channel_axis, nodata),
        ignore,
    )
    loaded = load_model(model)
    jobs = batch.plan(source, request, loaded, output, overlay)
    if not source.is_dir() and cluster is None:
        if jobs[0].run(loaded) != loaded.predictor.finds:
            say("Took the strokes to mean lines. For an object, add --model objects.")
        return
    outcomes = []
    with counter("Segmenting", len(jobs)) as advance:
        for outcome in batch.run_all(jobs, loaded, workers, cluster):
            outcomes.append(outcome)
            advance()
    pairs = zip(jobs, outcomes, strict=True)
    if retouched := [job.mask.name for job, outcome in pairs if outcome.is_retouched]:
        say(f"Kept as they were retouched: {listing(retouched)}")
    n_kept = sum(outcome.was_done for outcome in outcomes)
    earlier = f", {n_kept} of them in an earlier run" if n_kept else ""
    failures = [outcome.failure for outcome in outcomes if outcome.failure]
    end_with_failures(failures, len(jobs), f"masks to {output}{earlier}")
