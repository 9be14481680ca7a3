"""Turn the minimum cut of rounded costs into that of the costs as given.

Costs are rounded down, so the rounded network's flow is a flow of the true one, and falls short of
the cut's true cost by a known `gap`. No minimum cut takes an arc with more than that left on it.
Such arcs settle nearly every node. The others form a small problem whose costs are what is left on
their arcs and what rounding took away. All are below the gap, so that problem is rounded more
finely in its turn. This is capacity scaling (Edmonds and Karp, 1972), with contraction.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Floats, Ints
from ..._utils.jit import at, kernel
from .layout import Layout
from .network import Costs, Saturated, rounded_off

_SLACK = 1 + 2.0**-20  # for the error in summing the gap


class Subproblem(NamedTuple):
    """The arguments of `min_cut_edges`. The open nodes are followed by two seeds."""

    unary: Floats
    edges: Ints
    weights: Floats
    seeds: Ints


def find_open_nodes(layout: Layout, network: Saturated, gap: float) -> Ints:
    """The nodes, margins counted, whose side may depend on the rounding."""
    least = int(gap * _SLACK * network.precision.scale)
    return _find_open_nodes(layout, network.residual, network.excess, least)


def contract(
    layout: Layout, costs: Costs, network: Saturated, gap: float, nodes: Ints
) -> Subproblem:
    """The problem of the open `nodes`, with all others merged into a seed for each side."""
    n, inner = len(nodes), nodes - layout.margin
    precision, background, object_ = network.precision, n, n + 1
    ends, arcs, weights = _edges_at(layout, costs, nodes)
    index = np.searchsorted(nodes, ends).clip(max=n - 1)
    ends = np.where(nodes[index] == ends, index, background + network.mask[ends - layout.margin])
    left = network.residual[arcs[:: network.sign]] / precision.scale
    # Sums would be rounded, so each term is an edge of its own.
    parts = [(ends, left), (ends, rounded_off(weights, precision.ceiling, precision.scale))]
    terms: list[Floats] = [-network.sign * network.excess[nodes] / precision.scale]
    if costs.unary_tail is not None:
        terms.append(costs.unary_tail[inner])
    for term in terms:
        seeds = np.where(term > 0, background, object_)
        parts.append((np.stack([np.arange(n), seeds]), np.maximum([term, -term], 0)))
    ends, weights = (np.hstack(each) for each in zip(*parts, strict=True))
    used = weights.any(axis=0)

    given = costs.unary[inner].astype(float)
    unary = np.copysign(rounded_off(np.abs(given), math.inf, precision.scale), given)
    exponent = math.frexp(gap)[1] + 1
    ceiling, gain = math.ldexp(1, exponent), max(-exponent, 0)  # the gain keeps clear of underflow
    return Subproblem(
        np.ldexp(np.append(unary, [0, 0]).clip(-ceiling, ceiling), gain).astype(costs.unary.dtype),
        ends[:, used].T,
        _narrowed(np.ldexp(np.minimum(weights[:, used], ceiling), gain), costs.weights[0].dtype),
        np.repeat([0, 1, 2], [n, 1, 1]),
    )


def _narrowed(values: Floats, dtype: np.dtype) -> Floats:
    """In the first problem's dtype if that loses nothing, so that no kernel compiles again."""
    with np.errstate(over="ignore"):
        narrow = values.astype(dtype)
    return narrow if (narrow == values).all() else values


def _edges_at(layout: Layout, costs: Costs, nodes: Ints) -> tuple[Ints, Ints, Floats]:
    """Each (2, edges): the ends, arcs and weights of the edges that touch these nodes."""
    margin, _, steps, spans, first, head, sister, edge_arc = layout
    grid_forward, grid_backward, listed_forward, listed_backward = costs.weights
    n_pixels = grid_forward.shape[1]
    found = []
    for k, step in enumerate(steps[::2].tolist()):
        pixel = np.union1d(nodes, nodes - step) - margin
        pixel = pixel[(pixel >= 0) & (pixel < n_pixels)]
        start, stop = spans[pixel * len(spans) // max(n_pixels, 1), k].T
        pixel = pixel[(start <= pixel) & (pixel < stop)]
        ends = margin + np.stack([pixel, pixel + step])
        arcs = len(head) + ends * len(steps) + [[2 * k], [2 * k + 1]]
        found.append((ends, arcs, np.stack([grid_forward[k, pixel], grid_backward[k, pixel]])))
    touches = np.zeros(len(head), bool)
    if len(head):
        is_open = np.zeros(layout.n_nodes, bool)
        is_open[nodes] = True
        touches = is_open.repeat(np.diff(first[:-1]))
        touches[sister[touches]] = True
    edges = np.flatnonzero(touches.take(edge_arc))
    arcs = np.stack([edge_arc[edges], sister[edge_arc[edges]]])
    found.append(
        (head[arcs[::-1]], arcs, np.stack([listed_forward[edges], listed_backward[edges]]))
    )
    ends, arcs, weights = (np.hstack(each) for each in zip(*found, strict=True))
    return ends, arcs, weights.astype(float)


@kernel
def _find_open_nodes(layout: Layout, residual: Ints, excess: Ints, least: int) -> Ints:
    """Those that no arcs of more than `least` join to an excess or a deficit of more than that."""
    margin, n_nodes, steps, _, first, head, sister, _ = layout
    n_steps, n_listed = len(steps), len(head)
    side = np.empty(n_nodes, np.int8)  # 1 with the excess, -1 with the deficits, 0 open
    for u in range(n_nodes):
        side[u] = np.int8(excess[u] > least) - np.int8(excess[u] < -least)

    def degree(u: int) -> int:
        return n_steps + first[at(u + 1)] - first[at(u)] if n_listed else n_steps

    def arc(u: int, j: int) -> tuple[int, int, int]:
        """The head of u's arc number j, that arc, and the arc back."""
        if n_listed and j >= n_steps:
            listed = first[at(u)] + j - n_steps
            return at(head[at(listed)]), at(listed), at(sister[at(listed)])
        v = u + steps[at(j)]
        return at(v), at(n_listed + u * n_steps + j), at(n_listed + v * n_steps + (j ^ 1))

    def side_of_neighbours(u: int) -> int:
        for j in range(degree(u)):
            v, out, back = arc(u, j)
            if side[v] * (residual[back if side[v] > 0 else out] > least):
                return side[v]
        return 0

    # One sweep settles most. From those that it leaves, each settled node is followed up.
    waiting, stack = np.empty(n_nodes, np.int32), np.empty(n_nodes, np.int32)
    n_waiting = 0
    for u in range(margin, n_nodes - margin):
        if side[at(u)] == 0:
            side[at(u)] = side_of_neighbours(u)
            waiting[at(n_waiting)] = u
            n_waiting += side[at(u)] == 0
    for i in range(n_waiting):
        stack[0] = start = waiting[i]
        if side[at(start)]:
            continue
        side[at(start)] = found = side_of_neighbours(start)
        depth = int(found != 0)
        while depth:
            depth -= 1
            u = stack[at(depth)]
            for j in range(degree(u)):
                v, out, back = arc(u, j)
                if side[v] == 0 and residual[out if found > 0 else back] > least:
                    side[v], stack[at(depth)] = found, v
                    depth += 1
    n_open = 0
    for i in range(n_waiting):
        waiting[at(n_open)] = waiting[i]
        n_open += side[at(waiting[i])] == 0
    return waiting[:n_open]
