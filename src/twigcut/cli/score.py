"""`twigcut score`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from . import options
from .terminal import counter, end_report, print_report


def score(
    truth: Annotated[
        Path, Argument(metavar="TRUTH", help="A mask or a tracing, or a folder of them.")
    ],
    prediction: Annotated[
        Path, Argument(metavar="PREDICTION", help="Masks from any tool, matched by name.")
    ],
    as_json: options.Json = False,
    as_csv: options.Csv = False,
    draw: Annotated[
        Path | None,
        Option(metavar="PATH", help="Draw where the loss arises, to this file or folder."),
    ] = None,
    loss: Annotated[str, Option(metavar="NAME", help="The loss to draw.")] = "skeleton",
    background: Annotated[
        str | None, Option(metavar="MARK", help="The truth's background, if not black or 0.")
    ] = None,
    prediction_background: Annotated[
        str | None, Option(metavar="MARK", help="The same for the prediction.")
    ] = None,
    ignore: options.Ignore = None,
    workers: options.Workers = None,
) -> None:
    """Compare masks with their truth: every loss, IoU, Dice, clDice and more."""
    from ..evaluation.files import plan, score_all
    from ..io.convention import Convention
    from ..losses import resolve

    pairs = plan(truth, prediction, Convention(background, ignore), prediction_background, draw)
    with counter("Scoring", len(pairs)) as advance:
        report = score_all(pairs, resolve(loss), workers, advance)
    print_report(report, as_json, as_csv)
    end_report(report)
