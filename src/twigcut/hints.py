"""What the user said about an image."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Ints, Shape, as_seeds
from .jit import frozen

BACKGROUND, OBJECT = 1, 2


@dataclass(frozen=True, eq=False)
class Hints:
    """An immutable copy of the user's marks: 0 unmarked, 1 background, 2 and up objects."""

    seeds: Ints

    @classmethod
    def of(cls, shape: Shape, seeds: ArrayLike | None) -> "Hints":
        marks = np.zeros(shape, np.uint8) if seeds is None else as_seeds(seeds, shape, "the image")
        return cls(frozen(marks.astype(np.min_scalar_type(marks.max(initial=0)))))

    @cached_property
    def labels(self) -> Ints:
        """The labels that have seeds, in order."""
        return np.unique(self.seeds[self.seeds > 0]) - 1

    def renumbered(self, labels: Ints) -> Ints:
        """Each label's place among those that have seeds; -1 if it has none."""
        places = np.searchsorted(self.labels, labels).astype(np.int32)
        return np.where(np.isin(labels, self.labels), places, -1)
