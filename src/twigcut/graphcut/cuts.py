"""Cooperative cuts and many labels, on arrays."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from .._utils.arrays import Floats, Ints, Mask, Shape, as_floats, as_naturals, require_shape
from ..data.hints import Hints
from ..errors import InputError, NotSubmodularError
from .energy import Cooperation, Energy, Neighbours
from .maxflow import Graph, inputs
from .minimize import Method, minimize


@dataclass(frozen=True, eq=False)
class Labeling:
    #: 0 for the background, and for an object its seed's number less one.
    labels: Ints
    energy: float
    #: Whether no labeling has a lower energy.
    exact: bool
    #: No labeling has a lower energy than this; ``-inf`` where nothing is known.
    bound: float

    @property
    def mask(self) -> Mask:
        return self.labels > 0


def solve(energy: Energy, method: Method = "exact", graph: Graph | None = None) -> Labeling:
    labels, exact, bound = minimize(energy, method, graph)
    value = energy.value(labels)
    return Labeling(labels, value, exact, value if exact else bound)


def alpha_expansion(
    unary: ArrayLike,
    weights: ArrayLike,
    seeds: ArrayLike | None = None,
    *,
    metric: ArrayLike | None = None,
    offsets: ArrayLike | None = None,
    edges: ArrayLike | None = None,
) -> Labeling:
    """Lower ``Σ unary[label] + Σ weight × metric[label, neighbour's label]`` by expansion moves.

    The result is a local minimum that no label can improve by growing. With two labels it is exact.

    Parameters
    ----------
    unary : (labels, *shape)
        What each label costs at each node.
    weights : (len(offsets), *shape), (len(edges),), or one number
        The weight of each edge, 0 or more.
    seeds : (*shape), optional
        0 free, else the label plus one.
    metric : (labels, labels), optional
        Any distance between labels: 0 on the diagonal, and no shortcut through a third label.
        By default 1 between any two.
    offsets, edges
        A grid's neighbourhood, as in `min_cut`; or else the two nodes of each edge.

    Examples
    --------
    >>> unary = [[0, 1, 9, 9], [9, 0, 9, 0], [9, 9, 0, 9]]
    >>> alpha_expansion(unary, weights=2).labels
    array([0, 0, 2, 1], dtype=uint8)
    """
    costs = as_floats(unary, "unary")
    neighbours = neighbours_of(costs.shape[1:], offsets, edges)
    energy = _energy(costs, neighbours, weights, seeds, metric=_metric(metric, len(costs)))
    return _doubt_if_rounded(solve(energy), unary, weights, metric)


def cooperative_cut(
    unary: ArrayLike,
    weights: ArrayLike,
    groups: ArrayLike,
    caps: ArrayLike,
    seeds: ArrayLike | None = None,
    method: Method = "exact",
    slope: float = 0,
    *,
    offsets: ArrayLike | None = None,
    edges: ArrayLike | None = None,
) -> Labeling:
    """Minimise an energy that pays for each group of edges in full only up to its cap.

    With ``c_g`` the weight of group g's edges that lead from the object to the background::

        Σ unary over the object + ungrouped cut + Σ_g min(c_g, slope × c_g + (1 − slope) × cap_g)

    Parameters
    ----------
    unary, weights, seeds, offsets
        As in `min_cut`; or with `edges`, as in `min_cut_edges`. For many labels, `unary` is as in
        `alpha_expansion`; each label then has its own terms, and pays half of an edge.
    groups : (2, len(offsets), *shape) or (2, len(edges))
        An edge's group when ``[0]`` its first node is the object and ``[1]`` its second is. The
        number after the last group means ungrouped. `edge_groups` makes them from an image.
    caps : (groups,)
        With many labels, also (labels, groups).
    method
        ``"exact"`` searches by branch and bound. Past 1100 cuts, which ten groups never need, it
        stops with ``exact=False`` and a `bound`; with many labels it is ``"greedy"``.
        ``"greedy"`` caps or frees groups while that helps, and ``"one_pass"`` tries each
        once. ``"iterative_bound"`` is the method of Jegelka and Bilmes (2011).
    slope
        From 0 to 1: the share of an edge that is still paid beyond the cap.

    Examples
    --------
    Four edges of weight 3 would cost more than the stripes gain, but their cap is 2:

    >>> cooperative_cut([1, -2, 9, -2, 1], 3, np.zeros((2, 1, 5), int), caps=[2]).labels
    array([0, 1, 0, 1, 0], dtype=uint8)
    """
    costs, kinds = as_floats(unary, "unary"), as_naturals(groups, "groups")
    if costs.ndim == (kinds.ndim - 2 if edges is None else 1):
        costs = np.stack([np.zeros_like(costs), costs])
    neighbours = neighbours_of(costs.shape[1:], offsets, edges)
    require_shape(kinds, (2, *neighbours.edge_shape), "groups", "a pair of edge weights")
    limits = as_floats(caps, "caps").astype(float)
    if limits.shape[:-1] not in ((), (len(costs),)) or not limits.ndim or not (limits >= 0).all():
        raise InputError("caps must hold a number of 0 or more for each group")
    if kinds.max(initial=0) > (n_groups := limits.shape[-1]):
        raise InputError(f"groups holds {kinds.max()}, and there are {n_groups} caps; add caps")
    if not 0 <= slope <= 1:
        raise InputError(f"the slope is {slope}; give a number from 0 to 1")
    kinds = kinds.astype(np.min_scalar_type(n_groups), copy=False).reshape(2, -1)
    cooperation = Cooperation(kinds, np.broadcast_to(limits, (len(costs), n_groups)), slope)
    energy = _energy(costs, neighbours, weights, seeds, cooperation=cooperation)
    return _doubt_if_rounded(solve(energy, method), unary, weights, caps)


def _doubt_if_rounded(found: Labeling, *costs: ArrayLike | None) -> Labeling:
    return found if inputs.fit_doubles(*costs) else replace(found, exact=False, bound=-math.inf)


def neighbours_of(shape: Shape, offsets: ArrayLike | None, edges: ArrayLike | None) -> Neighbours:
    """A grid with these offsets, or else a graph with these edges."""
    if offsets is not None and edges is not None:
        raise InputError("there are both offsets and edges; pass one or the other")
    shape, steps = inputs.grid(shape, offsets if edges is None else (), 0)
    return Neighbours(shape, steps, inputs.edges(edges, math.prod(shape)))


def _energy(
    unary: Floats,
    neighbours: Neighbours,
    weights: ArrayLike,
    seeds: ArrayLike | None,
    metric: Floats | None = None,
    cooperation: Cooperation | None = None,
) -> Energy:
    given, largest = inputs.weights(weights, neighbours.edge_shape, "weights")
    if not unary.size or not math.isfinite(largest + float(unary.max()) - float(unary.min())):
        raise InputError("the costs are empty, NaN or infinite; use numbers, and seeds to force")
    if len(given) == 2 and (len(unary) != 2 or metric is not None):
        raise InputError("directed weights need two labels and no metric; give one for each edge")
    marks = Hints.of(neighbours.shape, seeds).seeds
    if marks.max() > len(unary):
        raise InputError(f"seeds holds {marks.max()}; use 0 for free, and 1 to {len(unary)}")
    flat = given.reshape(2, -1) if len(given) == 2 else given.ravel()
    return Energy(unary, neighbours, flat, marks, metric=metric, cooperation=cooperation)


def _metric(given: ArrayLike | None, n_labels: int) -> Floats | None:
    if given is None:
        return None
    metric = as_floats(given, "metric").astype(float)
    require_shape(metric, (n_labels, n_labels), "metric", "a table of all pairs of labels")
    if not np.isfinite(metric).all() or metric.min() < 0 or metric.diagonal().any():
        raise InputError("the metric must be finite, not negative, and 0 between equal labels")
    for via, (into, out_of) in enumerate(zip(metric.T, metric, strict=True)):
        if len(shorter := np.argwhere(np.add.outer(into, out_of) < metric * (1 - 1e-6))):
            raise NotSubmodularError(
                f"the metric is shorter from label {shorter[0, 0]} to {shorter[0, 1]} through "
                f"{via}, so a move is not submodular; use a true distance, like min(|a − b|, t)"
            )
    return metric
