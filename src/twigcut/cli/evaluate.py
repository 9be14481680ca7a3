"""`twigcut evaluate`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from . import options
from .terminal import counter, end_report, print_report, say


def evaluate(
    dataset: options.Dataset,
    model: options.Model = "default",
    background: options.Background = None,
    ignore: options.Ignore = None,
    channel_axis: options.ChannelAxis = None,
    nodata: options.Nodata = None,
    robot: Annotated[
        bool,
        Option(
            "--robot", help="Also count the strokes that a robot user needs to repair each mask."
        ),
    ] = False,
    target: Annotated[
        float, Option(metavar="NUMBER", help="The IoU and clDice that the robot is to reach.")
    ] = 0.9,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the robot's progress. Implies --robot.")
    ] = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
) -> None:
    """Segment a data set and score the results against its masks."""
    from ..batch import workers_for
    from ..evaluation.plot import plot_curves
    from ..evaluation.report import evaluate
    from ..io import output
    from ..io.dataset import read_dataset
    from ..io.figures import new_figure
    from ..io.replacing import require_replaceable
    from ..models import load_model

    examples = read_dataset(
        dataset, background, ignore=ignore, channel_axis=channel_axis, nodata=nodata
    )
    if plot:  # fail now, and not after the work
        output.picture_format(plot)
        inputs = [dataset, Path(model), *(path for each in examples.entries for path in each.files)]
        require_replaceable(named=[plot], inputs=inputs)
        new_figure()
    loaded = load_model(model)
    if cluster is None:
        workers = workers_for([each.image for each in examples.entries], loaded, workers)
    with counter("Evaluating", len(examples)) as advance:
        report = evaluate(
            examples,
            loaded,
            robot=robot or bool(plot),
            target=target,
            workers=workers,
            cluster=cluster,
            progress=advance,
            keep_going=True,
        )
    print_report(report, as_json, as_csv)
    if plot:
        plot_curves(plot, {Path(model).stem: report.curves}, target)
    if report.n_seen:
        say(f"Note: the model was trained on {report.n_seen} of these images, which flatters it.")
    end_report(report)
