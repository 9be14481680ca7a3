"""Energies that are linear in a vector of weights."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .arrays import Floats, Ints, Mask
from .energy import Energy, Neighbours
from .jit import at, frozen, kernel

LEVELS = 4096  # a table of this many float32 stays in the first-level cache


class Features(Protocol):
    """A matrix with a row for each pixel or edge, and a column for each feature."""

    @property
    def n_features(self) -> int: ...

    def add_product(self, weights: Floats, out: Floats) -> None:
        """``out += matrix @ weights``"""

    def total(self, rows: Ints) -> Floats:
        """``matrix[rows].sum(axis=0)``"""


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


@dataclass(frozen=True, eq=False)
class Tabulated:
    """Any number of functions of one quantity, in two bytes a row: row i is ``table[level[i]]``."""

    level: Ints
    table: Floats

    @classmethod
    def of(
        cls, values: Floats, functions: Callable[[Floats], Floats], low: float, high: float
    ) -> "Tabulated":
        """Round `values` to `LEVELS` steps from `low` to `high`, and tabulate `functions` there."""
        level = np.empty(values.size, np.uint16)
        gain = (LEVELS - 1) / (high - low) if high > low else 0.0
        _round_to_levels(frozen(values, np.float32).ravel(), float(low), float(gain), level)
        return cls(level, np.column_stack([functions(np.linspace(low, high, LEVELS))]))

    @property
    def n_features(self) -> int:
        return int(self.table.shape[1])

    def add_product(self, weights: Floats, out: Floats) -> None:
        _look_up(self.level, np.einsum("ij,j->i", self.table, weights).astype(np.float32), out)

    def total(self, rows: Ints) -> Floats:
        histogram = _histogram(self.level, rows, len(self.table))
        return np.asarray(np.einsum("i,ij->j", histogram, self.table))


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


@dataclass(frozen=True, eq=False)
class LinearEnergy:
    """The energy ``weights @ features(labels)``. The unary weights come first."""

    #: For each label that costs anything, its features. All labels share their weights.
    unary: Mapping[int, Features]
    neighbours: Neighbours
    #: Paid by the edges between labels. None is negative, nor may their weights be.
    pairwise: Features
    seeds: Ints

    @property
    def lower_bounds(self) -> Floats:
        """The least weights that keep the energy submodular."""
        n_unary = next(iter(self.unary.values())).n_features
        return np.repeat([-np.inf, 0.0], [n_unary, self.pairwise.n_features])

    def energy(self, weights: Floats) -> Energy:
        n_unary = len(weights) - self.pairwise.n_features
        unary = np.zeros((max(self.unary) + 1, *self.neighbours.shape), np.float32)
        for label, features in self.unary.items():
            features.add_product(weights[:n_unary], unary[label].reshape(-1))
        pairwise = np.zeros(self.neighbours.n_edges, np.float32)
        self.pairwise.add_product(weights[n_unary:], pairwise)
        return Energy(unary, self.neighbours, pairwise, self.seeds)

    def change(self, before: Ints | Mask, after: Ints | Mask) -> Floats:
        """``features(after) − features(before)``, from the pixels and edges that differ."""

        def difference(features: Features, old: Mask, new: Mask) -> Floats:
            rows = np.flatnonzero(old != new)
            gained = new.ravel()[rows]
            return features.total(rows[gained]) - features.total(rows[~gained])

        unary = [difference(part, before == k, after == k) for k, part in self.unary.items()]
        cuts = map(self.neighbours.cut_by, (before, after))
        return np.append(np.sum(unary, axis=0), difference(self.pairwise, *cuts))


@kernel
def _round_to_levels(values: Floats, low: float, gain: float, level: Ints) -> None:
    for i in range(len(values)):
        level[i] = min(max((values[i] - low) * gain + 0.5, 0), LEVELS - 1)


@kernel
def _look_up(level: Ints, table: Floats, out: Floats) -> None:
    for i in range(len(level)):
        out[i] += table[at(level[i])]


@kernel
def _histogram(level: Ints, rows: Ints, n_levels: int) -> Floats:
    histogram = np.zeros(n_levels)
    for row in rows:
        histogram[at(level[at(row)])] += 1
    return histogram
