"""`twigcut train`"""

import warnings
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from . import options
from .terminal import progress_bar, say

INTERRUPTED = 130  # as shells report Ctrl-C


def train(
    dataset: options.Dataset,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL.json", help="The model file.")],
    loss: Annotated[
        str,
        Option(
            metavar="NAME",
            help="skeleton, skeleton_published, hamming, weighted_hamming, class_averaged, "
            "jaccard, area or row_column; or a mix such as 0.7*skeleton+0.3*area.",
        ),
    ] = "skeleton",
    model: Annotated[
        str | None,
        Option(metavar="NAME|FILE", help="The model to start from. [default: with seeds, default]"),
    ] = None,
    unattended: Annotated[
        bool, Option("--unattended", help="Learn to need no strokes, although there are seeds.")
    ] = False,
    cooperative: Annotated[
        bool,
        Option("--cooperative", help="Also learn to make long, thin boundaries cheap. Slower."),
    ] = False,
    regularizer: Annotated[
        float | None, Option(metavar="NUMBER", help="[default: chosen by cross-validation]")
    ] = None,
    background: options.Background = None,
    ignore: options.Ignore = None,
    channel_axis: options.ChannelAxis = None,
    nodata: options.Nodata = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
) -> None:
    """Learn a model from images with masks, strokes or both.

    From masks and strokes it learns to segment from strokes. From either alone it learns to segment
    with no hints.

    Ctrl-C saves the best model so far, but never over a finished one. After that or a crash, the
    same command goes on from where it stopped.
    """
    from .. import training
    from ..io.dataset import read_dataset
    from ..io.replacing import Kind, free_path, require_replaceable

    examples = read_dataset(
        dataset, background, ignore=ignore, channel_axis=channel_axis, nodata=nodata
    )
    checkpoint = Path(f"{output}.checkpoint")
    inputs = [path for entry in examples.entries for path in entry.files]
    inputs += [dataset, Path(model)] if model else [dataset]
    require_replaceable(named=[output], derived={checkpoint: Kind.CHECKPOINT}, inputs=inputs)
    output.parent.mkdir(parents=True, exist_ok=True)
    with progress_bar() as bar, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "training was interrupted")
        task = bar.add_task("Starting", total=1.0001, note="")  # never full, so its clock runs on

        def show(progress: training.Progress) -> None:
            note = "" if progress.gap is None else f"duality gap {progress.gap:.1%}"
            bar.update(task, description=progress.stage, completed=progress.done, note=note)
            if bar.disable and progress.done == 1:  # a log gets a line for each stage
                say(f"{progress.stage}: {note or 'done'}")

        trained = training.train(
            examples,
            loss,
            model=model,
            unattended=unattended,
            cooperative=cooperative,
            regularizer=regularizer,
            workers=workers,
            cluster=cluster,
            checkpoint=checkpoint,
            progress=show,
        )
    if trained.is_interrupted:
        path, kept = output, ""
        if not trained.may_replace(output):
            path = free_path(output.with_name(f"{output.stem}-interrupted.json"))
            kept = f", and {output} is as it was"
        trained.save(path)
        say(f"Interrupted: {path} holds the best model so far{kept}. Run this again to go on.")
        raise Exit(INTERRUPTED)
    trained.save(output)
    checkpoint.unlink(missing_ok=True)
    needs = "strokes" if trained.needs_hints else "no hints"
    say(f"Wrote {output}, a model that needs {needs}.")
