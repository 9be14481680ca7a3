"""The scores of many images."""

import csv
import io
import json
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import fmean

from ..errors import InputError, naming
from ..examples import Example, as_truth, require_example, with_seeds_obeyed
from ..hints import Hints
from ..model import Model, load_model
from ..parallel import executor
from ..pipeline import segment
from .measures import score


@dataclass(frozen=True)
class Report:
    #: The name and the scores of each image.
    rows: tuple[tuple[str, dict[str, float]], ...]
    #: How many of the images the model was trained on. Their scores flatter it.
    n_seen: int = 0

    @property
    def mean(self) -> dict[str, float]:
        return {name: fmean(scores[name] for _, scores in self.rows) for name in self.rows[0][1]}

    def to_json(self) -> str:
        images = [{"name": name, **scores} for name, scores in self.rows]
        return json.dumps({"mean": self.mean, "images": images}, indent=1)

    def to_csv(self) -> str:
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(["name", *self.mean])
        writer.writerows([_as_text(name), *scores.values()] for name, scores in self.rows)
        return text.getvalue()


def _as_text(cell: str) -> str:
    """Keep a spreadsheet from taking a name for a formula."""
    cell = cell.encode(errors="backslashreplace").decode()  # a file name need not be Unicode
    return f"'{cell}" if cell.lstrip(" ").startswith(tuple("=+-@\t\r\n")) else cell


def evaluate(
    examples: Iterable[Example],
    model: Model | str | os.PathLike[str] = "default",
    *,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Callable[[], None] = lambda: None,
) -> Report:
    """Segment each example from its seeds, and `score` the result. `progress` hears of each."""
    model = load_model(model)
    rows, n_seen = [], 0
    with executor(workers, cluster) as pool:
        for name, scores, seen in pool.map(_score_example, examples, model):
            rows.append((name, scores))
            n_seen += seen
            progress()
    if not rows:
        raise InputError("there are no examples; pass at least one")
    return Report(tuple(rows), n_seen)


def _score_example(example: Example, model: Model) -> tuple[str, dict[str, float], bool]:
    require_example(example)
    with naming(example.name):
        labels = segment(example.image, example.seeds, model=model).labels
        seeds = Hints.of(labels.shape, example.seeds).seeds
        scores = score(with_seeds_obeyed(as_truth(example.truth), seeds), labels, seeds=seeds)
    return example.name, scores, example.fingerprint in model.trained_on
