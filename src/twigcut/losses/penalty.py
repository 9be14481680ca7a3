"""A loss that has been given its truth: a function of the prediction alone."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._utils.arrays import Floats, Ints, Mask
from ..graphcut.energy import Energy, Neighbours, SetTerms
from ..graphcut.minimize import Method, minimize
from ..graphcut.sets import from_pixels
from .truth import Truth

MAX_TANGENTS = 6


@dataclass(frozen=True)
class Overlap:
    """``weight × (1 − intersection / union)`` for one label."""

    label: int
    weight: float

    def counts(self, truth: Truth, labels: Ints) -> tuple[int, int]:
        """The intersection and the union."""
        true, found = ((each == self.label) & truth.counted for each in (truth.labels, labels))
        return int(np.count_nonzero(true & found)), int(np.count_nonzero(true | found))

    def value(self, truth: Truth, labels: Ints) -> float:
        both, either = self.counts(truth, labels)
        return self.weight * (1 - both / either) if either else 0.0

    def slopes(self, truth: Truth, labels: Ints) -> Floats:
        """The tangent at `labels`: how the loss grows when each pixel takes the label."""
        both, either = self.counts(truth, labels)
        missed, added = (-1 / either, both / either**2) if either else (0.0, 1.0)
        return self.weight * np.where(truth.labels == self.label, missed, added) * truth.counted


@dataclass(frozen=True, eq=False)
class Penalty:
    """``Σ mistakes over the wrong pixels + Σ set terms + Σ overlaps + constant``"""

    truth: Truth
    #: What a wrong label costs: one number, or one for each pixel.
    mistakes: Floats | float = 0.0
    sets: tuple[SetTerms, ...] = ()
    overlaps: tuple[Overlap, ...] = ()
    constant: float = 0.0

    def value(self, labels: Ints) -> float:
        wrong = self.wrong(labels)
        if np.ndim(self.mistakes):
            total = float(np.asarray(self.mistakes)[wrong].sum(dtype=float))
        else:
            total = float(self.mistakes * np.count_nonzero(wrong))
        total += sum(terms.value(labels) for terms in self.sets)
        return total + sum(part.value(self.truth, labels) for part in self.overlaps) + self.constant

    def blame(self, labels: Ints) -> Floats:
        """The value, with each term shared out among the wrong pixels that cause it."""
        wrong = self.wrong(labels)
        blame = np.asarray(wrong * self.mistakes, float)

        def disputed(label: int) -> Mask:
            return np.asarray(wrong & ((labels == label) | (self.truth.labels == label)))

        for terms in self.sets:
            cause = disputed(terms.label)
            grown = terms.values(labels) - terms.values(self.truth.labels)
            terms.sets.spread(grown / np.maximum(terms.sets.tally(cause), 1), cause, blame)
        for part in self.overlaps:
            cause = disputed(part.label)
            blame[cause] += part.value(self.truth, labels) / (int(cause.sum()) or 1)
        return blame

    def wrong(self, labels: Ints) -> Mask:
        return np.asarray((labels != self.truth.labels) & self.truth.counted)

    def __mul__(self, factor: float) -> Self:
        return replace(
            self,
            mistakes=self.mistakes * factor,
            sets=tuple(replace(terms, weight=terms.weight * factor) for terms in self.sets),
            overlaps=tuple(replace(part, weight=part.weight * factor) for part in self.overlaps),
            constant=self.constant * factor,
        )

    def __add__(self, other: Self) -> Self:
        return replace(
            self,
            mistakes=self.mistakes + other.mistakes,
            sets=self.sets + other.sets,
            overlaps=self.overlaps + other.overlaps,
            constant=self.constant + other.constant,
        )

    def relabelled(self, label: int) -> Self:
        """From a penalty on label 1 against the rest, the same on `label`, as set terms alone."""
        groups = list(self.sets)
        if self.mistakes:  # |count − target| counts the mistakes in a set that is all one thing
            sides = [self.truth.labels == 1, self.truth.labels != 1]
            sets = from_pixels(sides, self.truth.labels.shape)
            target = sets.tally(sides[0] & self.truth.counted).astype(float)
            groups.append(SetTerms(sets, self.truth.counted, np.full(2, self.mistakes), target))
        return replace(self, mistakes=0.0, sets=tuple(replace(g, label=label) for g in groups))

    def among(self, kept: Mask) -> Self:
        """The same on a flat list of the `kept` pixels, which hold all that count in a set."""
        truth = replace(
            self.truth, labels=self.truth.labels[kept], counted=self.truth.counted[kept]
        )
        return replace(
            self,
            truth=truth,
            mistakes=np.asarray(self.mistakes)[kept] if np.ndim(self.mistakes) else self.mistakes,
            sets=tuple(
                replace(t, sets=t.sets.among(kept), counted=t.counted[kept]) for t in self.sets
            ),
        )

    def largest(self) -> float:
        """The largest possible value, for two labels: inference with no energy at all."""
        labels = (self.truth.labels != 1).view(np.uint8)
        # A pixel that lies in no set is worst when it is wrong, and needs no cut.
        n_terms = np.full(labels.shape, len(self.overlaps), np.float32)
        for terms in self.sets:
            terms.sets.spread(np.ones(terms.sets.n_sets), np.ones(labels.shape, bool), n_terms)
        if (kept := n_terms > 0).any():
            seeds = (~self.truth.counted[kept]).view(np.uint8)
            nothing = Energy(np.zeros((2, len(seeds))), Neighbours(seeds.shape), np.zeros(0), seeds)
            labels[kept] = self.among(kept).most_violating(nothing)
        return self.value(labels)

    def most_violating(self, energy: Energy, method: Method = "exact") -> Ints:
        """Loss-augmented inference: the labeling with the least ``energy − loss``.

        An overlap is not supermodular. It is replaced by its tangent, again and again while that
        helps, starting from the truth and from the empty mask.
        """
        unary = energy.unary.astype(float)
        for label, costs in enumerate(unary):
            costs -= self.mistakes * self.wrong(np.asarray(label))
        augmented = replace(energy, unary=unary, rewards=energy.rewards + self.sets)
        if not self.overlaps:
            return minimize(augmented, method).labels

        found: list[tuple[float, Ints]] = []
        visited = set()
        for labels in (self.truth.labels, np.zeros_like(self.truth.labels)):
            for _ in range(MAX_TANGENTS):
                counts = tuple(part.counts(self.truth, labels) for part in self.overlaps)
                if counts in visited:
                    break
                visited.add(counts)
                tilted = unary.copy()
                for part in self.overlaps:
                    tilted[part.label] -= part.slopes(self.truth, labels)
                labels = minimize(replace(augmented, unary=tilted), method).labels
                found.append((energy.value(labels) - self.value(labels), labels))
        return min(found, key=lambda pair: pair[0])[1]
