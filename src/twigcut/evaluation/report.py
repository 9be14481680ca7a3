"""The scores of many images."""

import json
import logging
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from .._utils.arrays import Ints
from .._utils.parallel import attempted, executor
from ..data.examples import Example, checked, require_example, skip_255
from ..data.hints import Hints
from ..data.prepared_image import PreparedImage
from ..errors import InputError, TwigcutError, naming
from ..io.dataset import Dataset, Entry
from ..io.folders import listing
from ..io.sheets import as_csv
from ..models import Model, encode, load_model
from ..segmentation import segment_encoded
from .measures import score
from .robot import Curves, drive, effort


@dataclass(frozen=True)
class Report:
    #: The name and the scores of each image.
    rows: tuple[tuple[str, dict[str, float]], ...]
    #: How many of the images the model was trained on. Their scores flatter it.
    n_seen: int = 0
    #: For each image, what the robot's strokes achieved, if it ran.
    curves: tuple[Curves, ...] = ()
    #: What was wrong with each image that has no row.
    failures: tuple[TwigcutError, ...] = ()

    def __post_init__(self) -> None:
        if self.failures and not self.rows:  # they likely share one cause
            raise self.failures[0]

    @property
    def mean(self) -> dict[str, float]:
        return {name: fmean(scores[name] for _, scores in self.rows) for name in self.rows[0][1]}

    def to_json(self) -> str:
        images: list[dict[str, object]] = [{"name": name, **scores} for name, scores in self.rows]
        for image, curves in zip(images, self.curves, strict=False):
            image["curves"] = curves
        return json.dumps({"mean": self.mean, "images": images}, indent=1)

    def to_csv(self) -> str:
        rows = ([name, *scores.values()] for name, scores in self.rows)
        return as_csv([["name", *self.mean], *rows])


def evaluate(
    examples: Iterable[Example],
    model: Model | str | os.PathLike[str] = "default",
    *,
    robot: bool = False,
    target: float = 0.9,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Callable[[], None] = lambda: None,
    keep_going: bool = False,
) -> Report:
    """Segment each example from its seeds, and `score` the result. `progress` hears of each.

    With `robot`, up to 20 strokes are then added where the result is most wrong. The scores gain
    the strokes until IoU and clDice reach `target`, and the share that made the mask worse.

    With `keep_going`, bad examples are listed in the report's `failures`, unless all are bad.
    """
    if not 0 < target <= 1:
        raise InputError(f"the target is {target}; give a number above 0 and up to 1")
    loaded = load_model(model)
    rows, all_curves, n_seen, unmarked, failures = [], [], 0, [], []

    def fail(error: TwigcutError) -> None:
        if not keep_going:
            raise error
        failures.append(error)
        progress()

    def usable() -> Iterator[Example]:
        for example in _each_read(examples):
            if isinstance(example, TwigcutError):
                fail(example)
                continue
            require_example(example)
            if example.seeds is None and loaded.needs_hints:
                unmarked.append(example.name)
            else:
                yield example

    with executor(workers, cluster) as pool:
        is_exact = isinstance(examples, Dataset)
        for found in pool.map(attempted, usable(), _score_example, loaded, robot, is_exact):
            if isinstance(found, TwigcutError):
                fail(found)
                continue
            name, scores, curves, seen = found
            rows.append((name, scores | (effort(curves, target) if curves else {})))
            all_curves += [curves] if curves else []
            n_seen += seen
            progress()
    if unmarked and not rows:
        raise InputError("no example has seeds; add some, or use a model that was trained without")
    if unmarked:
        logging.getLogger("twigcut").warning(
            f"Left out, as they have no seeds: {listing(unmarked)}"
        )
    if not (rows or failures):
        raise InputError("there are no examples; pass at least one")
    return Report(tuple(rows), n_seen, tuple(all_curves), tuple(failures))


def _each_read(examples: Iterable[Example]) -> Iterable[Example | TwigcutError]:
    if isinstance(examples, Dataset):
        return (attempted(entry, Entry.read) for entry in examples.entries)
    return examples


def _score_example(
    example: Example, model: Model, robot: bool, is_exact: bool
) -> tuple[str, dict[str, float], Curves, bool]:
    """With `is_exact`, the truth's 255 is a class, and no plain mask's object."""
    if has_classes := is_exact and example.seeds is None:
        example = replace(example, truth=skip_255(np.asarray(example.truth)))
    with naming(example.name):
        example = checked(example)
        truth, seeds = np.asarray(example.truth), np.asarray(example.seeds)
        encoded = encode(model, PreparedImage(example.image, example.spacing, truth.shape))

        def segment(seeds: Ints) -> Ints:
            hints = Hints.of(truth.shape, seeds - (seeds > 256) if has_classes else seeds)
            labels = segment_encoded(encoded, hints).labels
            return skip_255(labels) if has_classes else labels

        labels = segment(seeds)
        scores = score(truth, labels, seeds=seeds, spacing=example.spacing)
        curves = drive(segment, truth, seeds, labels) if robot else {}
    return example.name, scores, curves, example.fingerprint in model.trained_on
