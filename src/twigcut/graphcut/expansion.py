"""Alpha-expansion (Boykov, Veksler and Zabih, 2001).

A move lets any set of pixels take the label alpha, and the best move is one cut. Each label keeps
its graph, so from the second sweep on a move starts from nearly the right flow.
"""

import itertools
from dataclasses import replace

import numpy as np

from .._utils.arrays import Floats, Ints
from .._utils.jit import at, frozen, kernel
from . import binary
from .energy import Energy, SetTerms

MAX_SWEEPS = 50  # only rounding could keep the moves going for so long
MAX_KEPT_EDGES = 250_000_000  # past a gigabyte of flows, further labels start afresh


class Expansion:
    def __init__(self, energy: Energy) -> None:
        self._energy, neighbours = energy, energy.neighbours
        n_labels = len(energy.unary)
        n_kept = min(n_labels, MAX_KEPT_EDGES // max(neighbours.n_edges, 1))
        self._graphs = {alpha: binary.graph_of(neighbours) for alpha in range(n_kept)}
        self._edges = frozen(np.vstack(neighbours.all_ends()).T, np.uint32)
        self._metric = frozen(
            1 - np.eye(n_labels) if energy.metric is None else energy.metric, float
        )
        self._move_weights = np.zeros((2, neighbours.n_edges), energy.weights.dtype)

    def run(self, start: Ints | None = None, rates: Floats | None = None) -> Ints:
        """Move until no label can gain. `rates` are those of the energy's `Cooperation`."""
        energy, n_labels = self._energy, len(self._energy.unary)
        if start is None:
            start = np.where(energy.seeds > 0, energy.seeds - 1, energy.unary.argmin(axis=0))
        labels = start.astype(np.int32)
        settled = 0
        for alpha in itertools.islice(itertools.cycle(range(n_labels)), MAX_SWEEPS * n_labels):
            moved = binary.cut(self._move(labels, alpha, rates), self._graphs.get(alpha)) > 0
            labels[moved] = alpha
            settled = 1 if moved.any() else settled + 1
            if settled == n_labels:
                break
        return labels.astype(np.min_scalar_type(n_labels))

    def _move(self, labels: Ints, alpha: int, rates: Floats | None) -> Energy:
        """An energy whose object is the pixels that change to `alpha`."""
        energy = self._energy
        unary = np.zeros((2, *labels.shape))
        groups = energy.cooperation.groups if energy.cooperation else np.empty((2, 0), np.uint8)
        _price_move(
            labels.ravel(),
            alpha,
            frozen(energy.unary).reshape(len(energy.unary), -1),
            self._edges,
            frozen(energy.weights),
            self._metric,
            frozen(groups),
            np.empty((0, 0)) if rates is None else rates,
            unary[1].ravel(),
            self._move_weights,
        )
        staying = (energy.seeds > 0) | (labels == alpha)
        rewards = tuple(_in_move(terms, labels, alpha) for terms in energy.rewards)
        return Energy(unary, energy.neighbours, self._move_weights, staying.view(np.uint8), rewards)


def _in_move(terms: SetTerms, labels: Ints, alpha: int) -> SetTerms:
    """The same terms, as counts of the pixels that move: into their label, or out of it."""
    held = labels == terms.label
    surplus = terms.surplus(held)
    movers, target = (~held, -surplus) if terms.label == alpha else (held, surplus)
    return replace(terms, counted=terms.counted & movers, target=target, label=1)


@kernel
def _price_move(
    labels: Ints,
    alpha: int,
    costs: Floats,
    edges: Ints,
    weights: Floats,
    metric: Floats,
    groups: Ints,
    rates: Floats,
    unary: Floats,
    move_weights: Floats,
) -> None:
    def cost(edge: int, first: int, second: int) -> float:
        plain = weights[edge] * metric[at(first), at(second)]
        if len(rates):
            return plain * (rates[at(first), groups[0, edge]] + rates[at(second), groups[1, edge]])
        return plain

    for u in range(len(labels)):
        unary[u] = np.float64(costs[alpha, u]) - costs[at(labels[u]), u]
    for i in range(len(edges)):
        edge, u, v = edges[i, 0], edges[i, 1], edges[i, 2]
        only_u, only_v = cost(edge, alpha, labels[v]), cost(edge, labels[u], alpha)
        if labels[u] != labels[v]:
            # What the pair saves by both moving is shared as evenly as it can be, since an uneven
            # share is flow that the cut would have to carry back.
            now = cost(edge, labels[u], labels[v])
            share = min(max(now / 2, now - only_u), only_v)
            unary[u] -= share
            unary[v] -= now - share
            only_u, only_v = max(only_u - now + share, 0), only_v - share
        move_weights[0, edge], move_weights[1, edge] = only_u, only_v
