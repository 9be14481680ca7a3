"""Matrices of features, with a row for each pixel or edge."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .._utils.arrays import Floats, Ints
from .._utils.jit import at, frozen, kernel

LEVELS = 4096  # a table of this many float32 stays in the first-level cache


class Features(Protocol):
    """A matrix with a row for each pixel or edge, and a column for each feature."""

    @property
    def n_features(self) -> int: ...

    def add_product(self, weights: Floats, out: Floats) -> None:
        """``out += matrix @ weights``"""

    def total(self, rows: Ints) -> Floats:
        """``matrix[rows].sum(axis=0)``"""

    def take(self, rows: Ints) -> "Features":
        """``matrix[rows]``"""


@dataclass(frozen=True, eq=False)
class Dense:
    """Features stored as they are."""

    matrix: Floats

    @property
    def n_features(self) -> int:
        return int(self.matrix.shape[1])

    def add_product(self, weights: Floats, out: Floats) -> None:
        out += np.einsum("ij,j->i", self.matrix, weights)  # BLAS rounds by its thread count

    def total(self, rows: Ints) -> Floats:
        return np.asarray(self.matrix[rows].sum(axis=0, dtype=float))

    def take(self, rows: Ints) -> Features:
        return Dense(self.matrix[rows])


@dataclass(frozen=True, eq=False)
class Quantised:
    """Features from 0 to ``255 × step``, in a byte each."""

    counts: Ints
    step: float

    @property
    def n_features(self) -> int:
        return int(self.counts.shape[1])

    def add_product(self, weights: Floats, out: Floats) -> None:
        _add_rows(self.counts, (weights * self.step).astype(np.float32), out)

    def total(self, rows: Ints) -> Floats:
        return self.counts[rows].sum(axis=0) * self.step

    def take(self, rows: Ints) -> Features:
        return Quantised(self.counts[rows], self.step)


@dataclass(frozen=True, eq=False)
class Tabulated:
    """Any number of functions of one quantity, in two bytes a row: row i is ``table[level[i]]``."""

    level: Ints
    table: Floats

    @property
    def n_features(self) -> int:
        return int(self.table.shape[1])

    def add_product(self, weights: Floats, out: Floats) -> None:
        _look_up(self.level, self.table, frozen(weights, float), out)

    def total(self, rows: Ints) -> Floats:
        return _sum_rows(self.level, rows, self.table)

    def take(self, rows: Ints) -> Features:
        return Tabulated(self.level[rows], self.table)


def levels(values: Floats, low: float, high: float) -> Ints:
    """For each value, the nearest of `LEVELS` even steps from `low` to `high`. Flat."""
    level = np.empty(values.size, np.uint16)
    gain = (LEVELS - 1) / (high - low) if high > low else 0.0
    _round_to_levels(frozen(values, np.float32).ravel(), float(low), float(gain), level)
    return level


@dataclass(frozen=True, eq=False)
class Stacked:
    """Features side by side."""

    parts: Sequence[Features]

    @property
    def n_features(self) -> int:
        return sum(part.n_features for part in self.parts)

    def add_product(self, weights: Floats, out: Floats) -> None:
        for part in self.parts:
            part.add_product(weights[: part.n_features], out)
            weights = weights[part.n_features :]

    def total(self, rows: Ints) -> Floats:
        return np.concatenate([part.total(rows) for part in self.parts])

    def take(self, rows: Ints) -> Features:
        return Stacked([part.take(rows) for part in self.parts])


@kernel
def _round_to_levels(values: Floats, low: float, gain: float, level: Ints) -> None:
    for i in range(len(values)):
        level[i] = min(max((values[i] - low) * gain + 0.5, 0), LEVELS - 1)


@kernel
def _add_rows(counts: Ints, weights: Floats, out: Floats) -> None:
    for i in range(len(out)):
        total = np.float32(0)
        for k in range(len(weights)):
            total += counts[i, k] * weights[k]
        out[i] += total


@kernel
def _look_up(level: Ints, table: Floats, weights: Floats, out: Floats) -> None:
    weighted = np.zeros(len(table), np.float32)
    for feature in range(len(weights)):
        for row in range(len(table) if weights[feature] else 0):
            weighted[row] += table[row, feature] * weights[feature]
    for i in range(len(level)):
        out[i] += weighted[at(level[i])]


@kernel
def _sum_rows(level: Ints, rows: Ints, table: Floats) -> Floats:
    histogram = np.zeros(len(table))
    for row in rows:
        histogram[at(level[at(row)])] += 1
    total = np.zeros(table.shape[1])
    for row in range(len(table)):
        for feature in range(len(total) if histogram[row] else 0):
            total[feature] += histogram[row] * table[row, feature]
    return total
