"""Search over the switches of cooperative terms (Kohli, Osokin and Jegelka, 2013).

A term is the lesser of two linear ones, and a switch says whether the capped one is taken. With
all switches fixed the energy is an ordinary one, plus the caps. Capping a group can only make that
ordinary energy's minimum fall, so a setting gives a lower bound for all that cap less.
"""

import heapq
import itertools
import math
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from .._utils.arrays import Floats, Ints, Mask
from .._utils.jit import at, frozen, kernel
from . import binary
from .energy import Cooperation, Energy
from .expansion import Expansion

MAX_CUTS = 1100  # enough for every setting of ten groups
MAX_ROUNDS = 100


class _Found(NamedTuple):
    """The best labels for a setting of the switches, as the parts of their energy."""

    capped: Mask
    region: float
    cuts: Floats


class Search:
    """Each method leaves the best `labels` seen, their energy `least`, and a lower `bound`."""

    def __init__(self, energy: Energy, cooperation: Cooperation) -> None:
        self._energy, self._cooperation = energy, cooperation
        self._binary = len(energy.unary) == 2
        self._caps = (1 - cooperation.slope) * np.minimum(cooperation.caps, 1e300)
        self._all = np.ones(self._caps.shape, bool)
        switches = [tuple(s) for s in np.argwhere(self._all) if cooperation.shares[s[0]]]
        # A large cap is soonest found to be too dear.
        self._switches = sorted(switches, key=lambda switch: -self._caps[switch])
        self._caps[cooperation.shares == 0] = 0
        self._tried: dict[bytes, _Found] = {}
        if self._binary:
            self._graph = binary.graph_of(energy.neighbours)
            self._weights = np.empty((2, energy.neighbours.n_edges), energy.weights.dtype)
        else:
            self._expansion = Expansion(energy)
        self.labels: Ints = np.zeros(0, np.uint8)
        self.least = math.inf
        self.bound = -math.inf

    def exact(self) -> None:
        """Branch and bound, lowest bound first. Open switches count as capped, at no cost."""
        if not self._binary:  # expansion proves no bound
            self.greedy()
            return
        order, tie_break = self._switches, itertools.count()
        heap = [(-math.inf, next(tie_break), 0, 0.0, self._all)]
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
                saving = (1 - self._cooperation.slope) * held.cuts[:, :-1] - self._caps
                pays = np.where(capped, saving < 0, saving > 0)
                sure = [each for each in waiting if pays[each]]
                trial = reduce(_flipped, chosen := sure or waiting[:1], capped)
                waiting = [each for each in waiting if each not in chosen]
                to_beat = (
                    self._value(held, capped) + self._caps[capped].sum() - self._caps[trial].sum()
                )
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
            found = _Found(capped, self._energy.region_value(labels), self._energy.cuts(labels))
            self._tried[key] = found
            if (value := found.region + self._cooperation.cost(found.cuts)) < self.least:
                self.labels, self.least = labels, value
            if self._binary and capped.all():
                self.bound = min(self._value(found, capped), self.least)
        return self._tried[key]

    def _value(self, found: _Found, capped: Mask) -> float:
        """Of those labels under these switches, without the caps."""
        relief = (1 - self._cooperation.slope) * found.cuts[:, :-1][capped].sum()
        return float(found.region + found.cuts.sum() - relief)

    def _cut_value(self, capped: Mask) -> float:
        """The least energy with these switches, without the caps."""
        return self._value(self._solved(capped), capped)

    def _least_cut_value(self, capped: Mask) -> float:
        """A bound on `_cut_value` that takes no cut. With many labels it is an estimate."""
        looser = (each for each in self._tried.values() if (each.capped >= capped).all())
        return max(self._value(each, each.capped) for each in looser)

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


def _flipped(capped: Mask, switch: tuple[int, ...]) -> Mask:
    flipped = capped.copy()
    flipped[switch] ^= True
    return flipped


@kernel
def _scale(weights: Floats, groups: Ints, rates: Floats, out: Floats) -> None:
    for edge in range(len(out)):
        out[edge] = weights[edge] * rates[at(groups[edge])]
