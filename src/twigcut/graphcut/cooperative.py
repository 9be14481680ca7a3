"""Search over the switches of cooperative terms (Kohli, Osokin and Jegelka, 2013).

A term is the lesser of two linear ones, and a switch says whether the capped one is taken. With
all switches fixed the energy is an ordinary one, plus the caps. Capping a group can only make that
ordinary energy's minimum fall, so a setting gives a lower bound for all that cap less.

Energies are compared as fractions, since in floats one huge cost would hide the others.
"""

import heapq
import itertools
import math
import sys
from dataclasses import replace
from fractions import Fraction
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import Floats, Ints, Mask
from .._utils.jit import at, frozen, kernel
from . import binary, exact
from .energy import Cooperation, Energy
from .expansion import Expansion

MAX_CUTS = 1100  # enough for every setting of ten groups
MAX_ROUNDS = 100


class _Found(NamedTuple):
    """The best labels for a setting of the switches, as their energy."""

    capped: Mask
    #: (labels, groups): what capping each group saves, before its cap is paid.
    reliefs: NDArray[Any]
    #: Under `capped`, without the caps.
    value: Fraction


class Search:
    """Each method leaves the best `labels` seen, their energy `least`, and a lower `bound`."""

    def __init__(self, energy: Energy, cooperation: Cooperation) -> None:
        self._energy, self._cooperation = energy, cooperation
        self._binary = len(energy.unary) == 2
        self._relieved = 1 - Fraction(float(cooperation.slope))
        caps = np.minimum(cooperation.caps, sys.float_info.max, dtype=float)
        self._caps = self._relieved * _fractions(caps * (cooperation.shares[:, np.newaxis] > 0))
        self._shares = _fractions(cooperation.shares[:, np.newaxis])
        self._all = np.ones(self._caps.shape, bool)
        switches = [tuple(s) for s in np.argwhere(self._all) if cooperation.shares[s[0]]]
        # A large cap is soonest found to be too dear.
        self._switches = sorted(switches, key=lambda switch: -self._caps[switch])
        self._tried: dict[bytes, _Found] = {}
        if self._binary:
            self._graph = binary.graph_of(energy.neighbours)
            dtype = float if 0 < cooperation.slope < 1 else energy.weights.dtype
            self._weights = np.empty((2, energy.neighbours.n_edges), dtype)
        else:
            self._expansion = Expansion(energy)
        self.labels: Ints = np.zeros(0, np.uint8)
        self.least: Fraction | float = math.inf
        self.bound: Fraction | float = -math.inf
        self._origin: tuple[Ints, Fraction] | None = None

    @property
    def float_bound(self) -> float:
        """`bound`, rounded down."""
        nearest = float(self.bound)
        return math.nextafter(nearest, -math.inf) if nearest > self.bound else nearest

    def exact(self) -> None:
        """Branch and bound, lowest bound first. Open switches count as capped, at no cost."""
        if not self._binary:  # expansion proves no bound
            self.greedy()
            return
        order, tie_break = self._switches, itertools.count()
        heap: list[tuple[Fraction | float, int, int, Fraction, Mask]]
        heap = [(-math.inf, next(tie_break), 0, Fraction(), self._all)]
        while heap and heap[0][0] < self.least and len(self._tried) < MAX_CUTS:
            promised, _, depth, paid, capped = heapq.heappop(heap)
            bound = self._cut_value(capped) + paid
            if depth == len(order):
                continue
            children = [(bound, depth, paid, capped)]
            if bound <= promised:  # still the lowest
                cap = self._caps[order[depth]]
                children = [
                    (bound + cap, depth + 1, paid + cap, capped),
                    (bound, depth + 1, paid, _flipped(capped, order[depth])),
                ]
            for child in children:
                heapq.heappush(heap, (child[0], next(tie_break), *child[1:]))
        self.bound = min(heap[0][0] if heap else math.inf, self.least)

    def greedy(self, passes: int = MAX_ROUNDS) -> None:
        """From every group capped, flip each switch that lowers the energy, until none does.

        Many flips already pay with the labels in hand. Those are made together, for one cut.
        """
        self._solved(capped := self._all)
        for _ in range(passes):
            start, waiting = capped, self._switches
            while waiting:
                held = self._solved(capped)
                saving = held.reliefs - self._caps
                pays = np.where(capped, saving < 0, saving > 0)
                sure = [each for each in waiting if pays[each]]
                trial = reduce(_flipped, chosen := sure or waiting[:1], capped)
                waiting = [each for each in waiting if each not in chosen]
                to_beat = held.value + self._caps[capped].sum() - self._caps[trial].sum()
                if self._least_cut_value(trial) < to_beat and self._cut_value(trial) < to_beat:
                    capped = trial
            if capped is start:
                break

    def one_pass(self) -> None:
        self.greedy(passes=1)

    def iterative_bound(self) -> None:
        """From a plain cut, cap the groups that it overspends and cut again (Jegelka, Bilmes)."""
        capped = ~self._all
        while capped.tobytes() not in self._tried and len(self._tried) < MAX_ROUNDS:
            self._cut_value(capped)
            capped = self._energy.cuts(self.labels)[:, :-1] > self._cooperation.caps

    def _solved(self, capped: Mask) -> _Found:
        if (key := capped.tobytes()) not in self._tried:
            labels = self._cut(self._cooperation.rates(capped))
            n_labels, n_groups = capped.shape
            cuts = exact.sum_by_bin(*self._energy.cut_edges(labels), n_labels * (n_groups + 1))
            cuts = cuts.reshape(n_labels, -1) * self._shares
            plain, reliefs = self._region_value(labels) + cuts.sum(), self._relieved * cuts[:, :-1]
            self._tried[key] = found = _Found(capped, reliefs, plain - reliefs[capped].sum())
            if (value := plain - np.maximum(reliefs - self._caps, 0).sum()) < self.least:
                self.labels, self.least = labels, value
            if self._binary and capped.all():
                self.bound = min(found.value, self.least)
        return self._tried[key]

    def _region_value(self, labels: Ints) -> Fraction:
        """All but the edges. Only the first labels' unary is rounded, and that is in all alike."""
        energy = self._energy
        if self._origin is None:
            self._origin = labels, Fraction(replace(energy, rewards=()).region_value(labels))
        first, value = self._origin
        moved, unary = np.flatnonzero(labels != first), energy.unary.reshape(len(energy.unary), -1)
        changes = np.append(unary[labels.take(moved), moved], -unary[first.take(moved), moved])
        rewards = sum(terms.value(labels) for terms in energy.rewards)
        return value + exact.sum_by_bin(changes)[0] - Fraction(rewards)

    def _cut_value(self, capped: Mask) -> Fraction:
        """The least energy with these switches, without the caps."""
        return self._solved(capped).value

    def _least_cut_value(self, capped: Mask) -> Fraction:
        """A bound on `_cut_value` that takes no cut. With many labels it is an estimate."""
        return max(each.value for each in self._tried.values() if (each.capped >= capped).all())

    def _cut(self, rates: Floats) -> Ints:
        if not self._binary:
            return self._expansion.run(self.labels if self.labels.size else None, rates)
        weights = np.broadcast_to(self._energy.weights, self._weights.shape)
        for given, groups, out in zip(
            weights, self._cooperation.groups, self._weights, strict=True
        ):
            _scale(frozen(given), frozen(groups), rates[1].astype(out.dtype), out)
        return binary.cut(
            replace(self._energy, weights=self._weights, cooperation=None), self._graph
        )


def _fractions(values: Floats) -> NDArray[Any]:
    return np.asarray(np.frompyfunc(Fraction, 1, 1)(values))


def _flipped(capped: Mask, switch: tuple[int, ...]) -> Mask:
    flipped = capped.copy()
    flipped[switch] ^= True
    return flipped


@kernel
def _scale(weights: Floats, groups: Ints, rates: Floats, out: Floats) -> None:
    for edge in range(len(out)):
        out[edge] = weights[edge] * rates[at(groups[edge])]
