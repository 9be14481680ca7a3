"""The exact minimum of an energy with two labels, by minimum cuts.

A reward ``−a |count − b|`` is the lesser of ``−a (count − b)`` and ``a (count − b)``. A switch
that chooses between them is an extra node with an edge to each pixel of its set (Osokin and Kohli,
2014, equation 16). Overlapping discs would need millions of such edges, so most switches and
pixels are settled first. Turning a switch on only ever grows the object, and a larger object only
ever turns switches on. So the cut with every open switch on holds the best object, the cut with
all of them off lies within it, and a switch on which both agree is settled.
"""

from collections.abc import Sequence

import numpy as np

from .._utils.arrays import Floats, Ints, Mask
from . import exact
from .energy import Energy, Neighbours, SetTerms
from .maxflow import Graph

#: Bounds are tightened until the open switches have at most this many edges per free pixel.
EDGES_PER_PIXEL = 1.0
#: Or until a round leaves more than this share of those edges.
STALLED = 0.7
#: With a smaller share of free pixels, it pays to list their edges and leave the rest out.
MOST_FREE = 0.4


def graph_of(neighbours: Neighbours) -> Graph:
    """A graph for `cut` to reuse, so that each cut starts from the flow of the one before."""
    return Graph(neighbours.shape, neighbours.offsets, edges=neighbours.edges)


def cut(energy: Energy, graph: Graph | None = None) -> Ints:
    """The best labels for a plain energy; of several, those with the smallest object."""
    unary, tail = exact.subtract(energy.unary[1], energy.unary[0])
    if graph is not None and not energy.rewards:
        on_grid, listed = energy.neighbours.split(energy.weights)
        found = graph.solve(unary, on_grid, energy.seeds, edge_weights=listed, _unary_tail=tail)
        return found.mask.view(np.uint8)
    unary = unary.astype(float, copy=False)
    inner, outer = energy.seeds == 2, energy.seeds != 1
    n_edges, n_free = np.inf, np.count_nonzero(energy.seeds == 0)
    while True:
        switches = [_Switches(terms, inner, outer) for terms in energy.rewards]
        n_edges, n_before = sum(group.n_edges for group in switches), n_edges
        if n_edges <= EDGES_PER_PIXEL * n_free or n_edges > STALLED * n_before:
            break
        outer = _cut(energy, _switched(unary, switches, True), inner, outer)
        switches = [_Switches(terms, inner, outer) for terms in energy.rewards]
        inner = _cut(energy, _switched(unary, switches, False), inner, outer)
    unary, tail = _switched(unary, switches, False), None if switches else tail
    return _cut(energy, unary, inner, outer, switches, tail).view(np.uint8)


def _cut(
    energy: Energy,
    unary: Floats,
    inner: Mask,
    outer: Mask,
    switches: Sequence["_Switches"] = (),
    tail: Floats | None = None,
) -> Mask:
    """The best object that holds `inner` and lies within `outer`. Open `switches` become nodes."""
    neighbours, weights, free = energy.neighbours, energy.weights, outer & ~inner
    if not neighbours.n_edges and not any(group.n_edges for group in switches):
        return inner | (outer & (unary < 0))
    seeds, nodes = 2 * inner.view(np.uint8) + ~outer, None
    if np.count_nonzero(free) < MOST_FREE * free.size:
        neighbours, nodes, kept = neighbours.around(free)
        unary, seeds, weights = unary.take(nodes), seeds.take(nodes), weights.take(kept, axis=-1)
        tail = None if tail is None else tail.take(nodes)
    on_grid, listed = neighbours.split(weights)
    edges, arcs = [neighbours.edges], [np.broadcast_to(listed, (2, listed.shape[-1]))]
    costs: list[float] = []
    for group in switches:
        # Off, a switch charges a for each pixel of the object. On, it is paid the same for each;
        # that is a reward for all its free pixels, and 2a back for each one that is left out.
        switch, pixel = group.terms.sets.members(group.open, group.free).T
        node = unary.size + len(costs) + np.cumsum(group.open) - 1
        edges.append(
            np.column_stack([node[switch], pixel if nodes is None else nodes.searchsorted(pixel)])
        )
        arcs.append(np.outer([2, 0], group.terms.weight[switch]))
        costs.extend(-2 * (group.terms.weight * group.highest)[group.open])
    graph = Graph(
        neighbours.shape,
        neighbours.offsets,
        edges=np.concatenate(edges, dtype=np.int32),
        extra_nodes=len(costs),
        keep_flow=False,
    )
    listed = np.hstack(arcs) if costs else listed
    found = graph.solve(
        unary, on_grid, seeds, edge_weights=listed, extra_unary=costs, _unary_tail=tail
    ).mask
    if nodes is None:
        return found
    mask = inner.copy()
    mask.flat[nodes] = found
    return mask


class _Switches:
    """What is known of a group's switches, given that the object lies between two masks."""

    def __init__(self, terms: SetTerms, inner: Mask, outer: Mask) -> None:
        self.terms = terms
        self.free = outer & ~inner & terms.counted
        lowest, self.highest = terms.surplus(inner), terms.surplus(outer)
        self.on = lowest >= 0
        self.open = ~self.on & (self.highest > 0) & (terms.weight > 0)
        self.n_edges = float((self.highest - lowest)[self.open].sum())


def _switched(unary: Floats, switches: list[_Switches], open_ones: bool) -> Floats:
    """The unary with the rewards folded in, and every open switch set to `open_ones`."""
    unary = unary.copy() if switches else unary
    for group in switches:
        signs = np.where(group.on | (group.open & open_ones), -1, 1)
        group.terms.sets.spread(signs * group.terms.weight, group.free, unary)
    return unary
