"""From real costs to an integer network, and from its cut back to an energy.

In integers a flow is exact, so it proves its cut and can start the next solve. Costs are rounded
down, which `refinement` relies on.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..._utils.arrays import Floats, Ints, Mask
from ..._utils.jit import at, kernel
from .layout import Layout
from .push_relabel import saturate

SEED = 2**61  # the excess of a seed: more than all arcs of a node can carry


class Weights(NamedTuple):
    """What each edge costs when its first node is object (forward), or its second (backward)."""

    grid_forward: Floats  # (offsets, pixels)
    grid_backward: Floats
    listed_forward: Floats  # (edges,)
    listed_backward: Floats


class Costs(NamedTuple):
    """A problem in the form that the kernels take. Nodes are flat, and have no margins."""

    unary: Floats
    seeds: Ints
    weights: Weights
    #: A second term of the unary, below the last bit of the first.
    unary_tail: Floats | None = None


@dataclass(frozen=True)
class Precision:
    """Weights are clipped at `ceiling` and rounded down to `bits` binary digits of it."""

    ceiling: float
    bits: int = 29

    @property
    def scale(self) -> float:
        """Integer units per unit of cost; a power of two, so scaling itself rounds nothing."""
        exponent = self.bits - math.frexp(self.ceiling)[1] if self.ceiling else 1000
        return 2.0 ** min(exponent, 1000)

    @property
    def dtype(self) -> type[np.int32] | type[np.int64]:
        return np.int32 if self.bits < 30 else np.int64


class Flow(NamedTuple):
    """The flow along each edge, grid edges first."""

    units: Ints
    scale: float  # units per unit of cost; negative if the flow ran from the background


class Saturated(NamedTuple):
    """A rounded network after its maximum flow."""

    #: The smallest object with the least rounded energy.
    mask: Mask
    residual: Ints
    excess: Ints
    #: 1 if the flow ran from the object, and -1 if from the background.
    sign: int
    precision: Precision


def cut(
    layout: Layout, costs: Costs, precision: Precision, start: Flow | None, keep_flow: bool
) -> tuple[Saturated, Flow | None]:
    """Cut the rounded network. On request, also give the flow for a later `start`."""
    unary, seeds, weights, _ = costs
    scale, inner = precision.scale, slice(layout.margin, layout.n_nodes - layout.margin)
    excess = np.zeros(layout.n_nodes, np.int64)
    balance = _load_nodes(unary, seeds, scale, 8 * precision.ceiling * scale, excess[inner])
    # Excess that has nowhere to go is what takes time, so the weaker side does the pushing.
    sign = -1 if balance > 0 else 1
    if sign < 0:
        np.negative(excess, out=excess)
        weights = Weights(weights[1], weights[0], weights[3], weights[2])

    residual = np.zeros(layout.n_arcs, precision.dtype)
    n_edges = weights.grid_forward.size + weights.listed_forward.size
    units: Ints = np.zeros(n_edges if keep_flow else 0, precision.dtype)
    old_units, carry = units, 0.0
    if (
        start is not None
        and start.units.dtype == units.dtype
        and math.isfinite(scale / start.scale)
    ):
        old_units, carry = start.units, sign * scale / start.scale
    _load_edges(
        layout, weights, precision.ceiling, scale, old_units, carry, residual, excess, units
    )

    mask = saturate(layout, residual, excess, side_of_excess=sign > 0)[inner]
    network = Saturated(mask, residual, excess, sign, precision)
    if not keep_flow:
        return network, None
    _subtract_residuals(layout, residual, units)
    return network, Flow(units, sign * scale)


def rounded_off(cost: Any, ceiling: float, scale: float) -> Any:
    """What clipping and rounding take from a cost of 0 or more."""
    return cost - np.floor(np.minimum(cost, ceiling) * scale) / scale


_rounded_off = kernel(rounded_off)


@kernel
def _load_nodes(unary: Floats, seeds: Ints, scale: float, limit: float, excess: Ints) -> float:
    """The object's side gets the excess. Returns its lead, with no node counted above `limit`."""
    balance = 0
    bound = int(min(limit, 2.0**62 / len(unary)))
    for u in range(len(unary)):
        units = int(max(min(-unary[u] * scale, SEED), -SEED))
        units = units if seeds[u] == 0 else (SEED if seeds[u] == 2 else -SEED)
        excess[u] = units
        balance += max(min(units, bound), -bound)
    return balance


@kernel
def _load_edges(
    layout: Layout,
    weights: Weights,
    ceiling: float,
    scale: float,
    old_flow: Ints,
    carry: float,
    residual: Ints,
    excess: Ints,
    capacity: Ints,
) -> None:
    """Fill the arcs, and send `carry` times the old flow through them as far as it fits.

    Whatever does not fit stays at the nodes as excess, so any old flow is a valid start.
    """
    grid_forward, grid_backward, listed_forward, listed_backward = weights
    margin, _, steps, spans, _, head, sister, edge_arc = layout
    n_steps, n_listed, n_pixels = len(steps), len(head), grid_forward.shape[1]

    def load(edge: int, u: int, v: int, out: int, back: int, there: float, here: float) -> None:
        forward = int(min(there, ceiling) * scale)
        backward = int(min(here, ceiling) * scale)
        if len(capacity):
            capacity[at(edge)] = forward
        if carry and old_flow[at(edge)]:
            flow = int(max(min(old_flow[at(edge)] * carry, 2.0**62), -(2.0**62)))
            flow = max(min(flow, forward), -backward)
            forward -= flow
            backward += flow
            excess[at(u)] -= flow
            excess[at(v)] += flow
        residual[at(out)], residual[at(back)] = forward, backward

    for row in range(len(spans)):
        for k in range(n_steps // 2):
            step = steps[2 * k]
            for pixel in range(spans[row, k, 0], spans[row, k, 1]):
                u = pixel + margin
                out = n_listed + u * n_steps + 2 * k
                there, here = grid_forward[k, at(pixel)], grid_backward[k, at(pixel)]
                load(k * n_pixels + pixel, u, u + step, out, out + step * n_steps + 1, there, here)
    for edge in range(len(edge_arc)):
        out = edge_arc[edge]
        back = sister[at(out)]
        u, v = head[at(back)], head[at(out)]
        load(grid_forward.size + edge, u, v, out, back, listed_forward[edge], listed_backward[edge])


@kernel
def _subtract_residuals(layout: Layout, residual: Ints, capacity: Ints) -> None:
    """Turn each edge's forward capacity into its flow."""
    margin, _, steps, spans, _, head, _, edge_arc = layout
    n_steps, n_grid = len(steps), len(capacity) - len(edge_arc)
    for row in range(len(spans)):
        for k in range(n_steps // 2):
            plane = k * (n_grid // (n_steps // 2))
            for pixel in range(spans[row, k, 0], spans[row, k, 1]):
                out = len(head) + (pixel + margin) * n_steps + 2 * k
                capacity[at(plane + pixel)] -= residual[at(out)]
    for edge in range(len(edge_arc)):
        capacity[n_grid + edge] -= residual[at(edge_arc[edge])]


@kernel
def price_nodes(unary: Floats, seeds: Ints, mask: Mask, scale: float) -> tuple[float, float, float]:
    """The object's unary; what free nodes pay to go against theirs; and what rounding hid of it."""
    total = paid = gap = 0.0
    for u in range(len(unary)):
        if mask[u]:
            total += unary[u]
        if (unary[u] > 0 if mask[u] else unary[u] < 0) and seeds[u] == 0:
            paid += abs(unary[u])
            gap += _rounded_off(abs(unary[u]), np.inf, scale)
    return total, paid, gap


@kernel
def price_edges(
    layout: Layout, weights: Weights, mask: Mask, ceiling: float, scale: float
) -> tuple[float, float]:
    """The summed weight of the edges that `mask` cuts, and what rounding hid of it."""
    grid_forward, grid_backward, listed_forward, listed_backward = weights
    margin, _, steps, spans, _, head, sister, edge_arc = layout
    paid = gap = 0.0
    for row in range(len(spans)):
        for k in range(len(steps) // 2):
            step = steps[2 * k]
            start, stop = spans[row, k, 0], spans[row, k, 1]
            n_cut = 0
            for u in range(start, stop):  # vectorised, and most rows have none
                n_cut += mask[at(u)] != mask[at(u + step)]
            for u in range(start, stop if n_cut else start):
                if mask[at(u)] != mask[at(u + step)]:
                    weight = grid_forward[k, u] if mask[u] else grid_backward[k, u]
                    paid += weight
                    gap += _rounded_off(weight, ceiling, scale)
    for edge in range(len(edge_arc)):
        out = edge_arc[edge]
        u, v = head[at(sister[at(out)])] - margin, head[at(out)] - margin
        if mask[at(u)] != mask[at(v)]:
            weight = listed_forward[edge] if mask[u] else listed_backward[edge]
            paid += weight
            gap += _rounded_off(weight, ceiling, scale)
    return paid, gap
