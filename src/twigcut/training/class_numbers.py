"""Let a network with few outputs learn classes whose numbers have gaps, such as 7, 15 and 200."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, overload

import numpy as np

from .._utils.arrays import Ints, as_naturals
from ..data.examples import UNKNOWN, Example, as_truth, require_example
from ..errors import InputError, naming
from ..io.dataset import Dataset
from ..models import Model
from ..models.automatic import MAX_LABELS


@dataclass(frozen=True)
class Ranked(Sequence[Example]):
    """Examples in which each class has its rank among `numbers` as its label."""

    examples: Sequence[Example]
    numbers: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.examples)

    @overload
    def __getitem__(self, index: int) -> Example: ...
    @overload
    def __getitem__(self, index: slice) -> "Ranked": ...
    def __getitem__(self, index: int | slice) -> "Example | Ranked":
        if isinstance(index, slice):
            return replace(self, examples=self.examples[index])
        example = self.examples[index]
        with naming(example.name):
            truth, seeds = self._rank(_read_truth(example, self.examples)), example.seeds
            if seeds is not None:
                seeds = self._rank(as_naturals(seeds, "seeds").astype(np.int32) - 1) + 1
        return replace(example, truth=truth, seeds=seeds)

    def _rank(self, labels: Ints) -> Ints:
        known = np.array([UNKNOWN, *self.numbers])
        if len(others := np.setdiff1d(labels, known)):
            raise InputError(f"it holds the label {others[0]}, which the model lacks; leave it out")
        return (np.searchsorted(known, labels) - 1).astype(np.int8)


def rank_classes(examples: Sequence[Example], start: Model | None) -> Sequence[Example]:
    """Return the examples as they are, or `Ranked` if their numbers exceed a network's outputs."""
    if start is not None:
        numbers = tuple(start.predictor.classes)
        ranks = tuple(start.predictor.with_classes(numbers=()).classes)
        return examples if numbers == ranks else Ranked(examples, numbers)
    found = {0}
    for example in examples:
        require_example(example)
        with naming(example.name):
            found.update(np.unique(_read_truth(example, examples)).tolist())
    numbers = tuple(sorted(found - {UNKNOWN}))
    return Ranked(examples, numbers) if len(numbers) <= MAX_LABELS <= numbers[-1] else examples


def with_classes(model: Model, **fields: Any) -> Model:
    """Set the `numbers` or `names` of a model that knows classes."""
    if not model.predictor.classes:
        return model
    return model.model_copy(update={"network": model.predictor.with_classes(**fields)})


def list_names(examples: Sequence[Example]) -> dict[int, str]:
    entries = examples.entries if isinstance(examples, Dataset) else ()
    return {each.number: each.name for e in entries[:1] for each in e.convention.classes.classes}


def _read_truth(example: Example, among: Sequence[Example]) -> Ints:
    """A data set's labels are exact, also where a class 255 is alone."""
    return np.asarray(example.truth) if isinstance(among, Dataset) else as_truth(example.truth)
