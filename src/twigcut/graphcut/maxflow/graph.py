"""The public face of the solver: `min_cut`, `min_cut_edges`, and `Graph`, which re-solves."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..._utils.arrays import Floats, Mask, as_numbers
from ..._utils.jit import frozen
from ...errors import InputError
from . import inputs, network, refinement
from .layout import lay_out
from .network import Costs, Flow, Precision, Weights

#: With more open nodes than this share, and this number, the whole graph is cut again in 64 bits.
MOST_OPEN, FEW_OPEN = 1 / 32, 1000


@dataclass(frozen=True, eq=False)
class Cut:
    """A minimum cut. Of all labelings with the least energy, it has the smallest object."""

    #: True on the object; shaped like the unary.
    mask: Mask
    #: The unary summed over the object, plus the weights of the cut edges.
    energy: float
    #: True for the extra nodes that are on the object's side.
    extra: Mask
    #: Whether no labeling has a lower energy. It holds unless a cost does not fit a double.
    exact: bool = True


class Graph:
    """A graph whose costs may change. Each solve starts from the flow of the one before.

    The result never depends on earlier solves. Use one `Graph` from one thread at a time.

    Parameters
    ----------
    shape
        The grid's shape, or the number of nodes of a graph that is no grid.
    offsets
        One offset for each pair of neighbours. By default all touching pixels are neighbours
        (8 in 2-D, 26 in 3-D), and none are if `shape` is a number.
    edges : (m, 2) integers
        Further edges between any nodes. Pixels are numbered in C order, then the extra nodes.
    extra_nodes
        How many nodes there are beside the grid.
    keep_flow
        Without, each solve starts afresh. That is faster when most costs change every time.

    Examples
    --------
    >>> graph = Graph((1, 4))
    >>> graph.solve([[-3, -1, 1, 3]], weights=1).mask
    array([[ True,  True, False, False]])
    >>> graph.solve([[-3, -1, 1, 3]], weights=1, seeds=[[0, 0, 2, 0]]).mask
    array([[ True,  True,  True, False]])
    """

    def __init__(
        self,
        shape: int | Sequence[int],
        offsets: ArrayLike | None = None,
        *,
        edges: ArrayLike | None = None,
        extra_nodes: int = 0,
        keep_flow: bool = True,
    ) -> None:
        self.shape, self.offsets = inputs.grid(shape, offsets, extra_nodes)
        self.extra_nodes = extra_nodes
        listed = inputs.edges(edges, math.prod(self.shape) + extra_nodes)
        self._layout = lay_out(self.shape, self.offsets, listed, extra_nodes)
        self._flow: Flow | None = None
        self._keep_flow = keep_flow

    def solve(
        self,
        unary: ArrayLike,
        weights: ArrayLike | None = None,
        seeds: ArrayLike | None = None,
        *,
        edge_weights: ArrayLike | None = None,
        extra_unary: ArrayLike | None = None,
        _unary_tail: Floats | None = None,
    ) -> Cut:
        """Find the minimum cut for these costs.

        `unary`, `weights` and `seeds` are as in `min_cut`, and `edge_weights` as the weights of
        `min_cut_edges`. `extra_unary` is the unary of the extra nodes, 0 by default.
        """
        n_pixels = math.prod(self.shape)
        node_costs = inputs.unary(unary, self.shape, extra_unary, self.extra_nodes)
        node_seeds = inputs.seeds(seeds, self.shape, self.extra_nodes)
        on_grid, grid_top = inputs.weights(weights, (len(self.offsets), *self.shape), "weights")
        listed, listed_top = inputs.weights(
            edge_weights, self._layout.edge_arc.shape, "edge weights"
        )
        dtype = np.result_type(*(pair for pair in (on_grid, listed) if pair.size), np.float32)
        on_grid = frozen(on_grid, dtype).reshape(len(on_grid), len(self.offsets), n_pixels)
        listed = frozen(listed, dtype)
        edge_costs = Weights(on_grid[0], on_grid[-1], listed[0], listed[-1])
        tail = None if _unary_tail is None else np.append(_unary_tail, np.zeros(self.extra_nodes))
        costs = Costs(node_costs, node_seeds, edge_costs, tail)
        mask, energy = self._cut(costs, max(grid_top, listed_top))
        is_exact = inputs.fit_doubles(unary, weights, edge_weights, extra_unary)
        return Cut(mask[:n_pixels].reshape(self.shape), energy, mask[n_pixels:], is_exact)

    def _cut(self, costs: Costs, top: float) -> tuple[Mask, float]:
        """Cut the rounded costs, and then settle the nodes that rounding leaves open."""
        n_nodes, layout = len(costs.unary), self._layout
        if not n_nodes:
            return np.zeros(0, bool), 0.0
        precision = Precision(_above_all_finite(costs) if math.isinf(top) else top)
        while True:
            cut, self._flow = network.cut(layout, costs, precision, self._flow, self._keep_flow)
            energy, paid, gap = self._price(costs, cut.mask, precision)
            if math.isinf(paid):
                raise InputError(
                    "every labeling has infinite energy; loosen the seeds or the infinite costs"
                )
            if not gap or not len(nodes := refinement.find_open_nodes(layout, cut, gap)):
                return cut.mask, energy
            if len(nodes) <= max(MOST_OPEN * n_nodes, FEW_OPEN):
                break
            # No minimum cut takes an edge that costs more than this whole cut did.
            bits = 59 - self._degree.bit_length()  # leaves room for the sum over a node's arcs
            finer = Precision(min(precision.ceiling, 2 * (paid + gap)), bits)
            if finer.scale <= precision.scale:
                break
            precision = finer
        settled = min_cut_edges(*refinement.contract(layout, costs, cut, gap, nodes)).mask[:-2]
        if (cut.mask[nodes - layout.margin] == settled).all():
            return cut.mask, energy
        cut.mask[nodes - layout.margin] = settled
        return cut.mask, self._price(costs, cut.mask, precision)[0]

    def _price(self, costs: Costs, mask: Mask, precision: Precision) -> tuple[float, float, float]:
        """A mask's energy, what it pays above the least unaries, and what rounding hid of that."""
        unary, seeds, weights, tail = costs
        ceiling, scale = precision.ceiling, precision.scale
        unary_sum, nodes_paid, gap = network.price_nodes(unary, seeds, mask, scale)
        edges_paid, edges_gap = network.price_edges(self._layout, weights, mask, ceiling, scale)
        if tail is not None:
            # No cut goes against a unary that outweighs all its edges, so its tail decides nothing.
            tail = tail * (np.abs(unary) <= 2 * self._degree * ceiling)
            gap += network.price_nodes(frozen(tail), seeds, mask, scale)[1]
        return unary_sum + edges_paid, nodes_paid + edges_paid, gap + edges_gap

    @property
    def _degree(self) -> int:
        """The most arcs at one node."""
        return len(self._layout.steps) + int(np.diff(self._layout.first).max(initial=0))


def _above_all_finite(costs: Costs) -> float:
    """More than any labeling pays that cuts no infinite edge."""
    with np.errstate(over="ignore"):
        parts = (costs.unary, *costs.weights)
        total = sum(np.abs(part[np.isfinite(part)]).sum(dtype=float) for part in parts)
        return min(float(2 * total + 1), sys.float_info.max)


def min_cut(
    unary: ArrayLike,
    weights: ArrayLike,
    seeds: ArrayLike | None = None,
    *,
    offsets: ArrayLike | None = None,
) -> Cut:
    """Minimise ``Σ unary over the object + Σ weights of the cut edges`` on a grid.

    Parameters
    ----------
    unary : (*shape)
        The cost of the object minus the cost of the background, in any number of dimensions.
    weights : (len(offsets), *shape), (2, len(offsets), *shape), or one number
        The weight, 0 or more, of the edge from each pixel to the one at each offset. Edges that
        leave the grid are ignored. Directed weights come as a pair: ``[0]`` is paid when the pixel
        is object and its neighbour background, ``[1]`` the other way round. An axis of length 1
        is broadcast.
    seeds : (*shape), optional
        0 free, 1 background, 2 object. Seeds are always obeyed.
    offsets : (k, ndim), optional
        By default all touching pixels; in 2-D ``(0, 1), (1, -1), (1, 0), (1, 1)``.

    Examples
    --------
    >>> cut = min_cut([[-5, 1, -5, 4]], 2, offsets=[(0, 1)])
    >>> cut.mask, cut.energy
    (array([[ True,  True,  True, False]]), -7.0)
    """
    costs = as_numbers(unary, "unary")
    return Graph(costs.shape, offsets, keep_flow=False).solve(costs, weights, seeds)


def min_cut_edges(
    unary: ArrayLike, edges: ArrayLike, weights: ArrayLike, seeds: ArrayLike | None = None
) -> Cut:
    """Minimise ``Σ unary over the object + Σ weights of the cut edges`` on any graph.

    Parameters
    ----------
    unary : (n,)
        The cost of the object minus the cost of the background.
    edges : (m, 2) integers
        The two nodes of each edge. An edge that is listed twice is paid twice.
    weights : (m,), (2, m), or one number
        0 or more. Directed weights come as a pair: ``[0]`` is paid when the edge's first node is
        object and its second background, ``[1]`` the other way round.
    seeds : (n,), optional
        0 free, 1 background, 2 object.

    Examples
    --------
    >>> min_cut_edges([-4, 1, 1], [(0, 1), (1, 2)], [3, 0.5]).mask
    array([ True,  True, False])
    """
    costs = as_numbers(unary, "unary")
    graph = Graph(costs.shape, offsets=(), edges=edges, keep_flow=False)
    return graph.solve(costs, seeds=seeds, edge_weights=weights)
