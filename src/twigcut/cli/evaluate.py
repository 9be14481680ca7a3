"""`twigcut evaluate`"""

from . import options
from .terminal import counter, print_report, say


def evaluate(
    dataset: options.Dataset,
    model: options.Model = "default",
    background: options.Background = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
) -> None:
    """Segment a data set from its seeds, and score the results against its masks."""
    from ..evaluation.report import evaluate
    from ..io.dataset import read_dataset

    examples = read_dataset(dataset, background)
    with counter("Evaluating", len(examples)) as advance:
        report = evaluate(examples, model, workers=workers, cluster=cluster, progress=advance)
    print_report(report, as_json, as_csv)
    if report.n_seen:
        say(f"Note: the model was trained on {report.n_seen} of these images, which flatters it.")
