"""Check what a caller gives the solver, and bring it to the form that the kernels take."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..._utils.arrays import (
    Floats,
    Ints,
    Shape,
    as_floats,
    as_naturals,
    as_numbers,
    as_seeds,
    require_shape,
)
from ..._utils.grid import Offsets, all_neighbours
from ..._utils.jit import frozen
from ...errors import InputError, NotSubmodularError


def grid(
    shape: int | Sequence[int], offsets: ArrayLike | None, extra: int
) -> tuple[Shape, Offsets]:
    sizes = as_naturals(shape, "shape")
    as_naturals(extra, "extra_nodes")
    if sizes.size == 0 or sizes.ndim > 1:
        raise InputError("a graph needs at least one axis; pass an array with a cost for each node")
    axes = tuple(sizes.ravel().tolist())
    if offsets is None:
        return axes, all_neighbours(len(axes)) if sizes.ndim else ()
    steps = as_numbers(offsets, "offsets")
    if steps.size == 0:
        return axes, ()
    if steps.shape[1:] != (len(axes),) or steps.dtype.kind not in "iu" or not steps.any(1).all():
        raise InputError(
            f"each offset must be {len(axes)} integers, one for each axis and not all 0, "
            f"such as offsets={list(all_neighbours(len(axes))[:2])}"
        )
    return axes, tuple(map(tuple, steps.tolist()))


def edges(pairs: ArrayLike | None, n_nodes: int) -> Ints:
    listed = as_naturals(() if pairs is None else pairs, "edges")
    if listed.size == 0:
        return listed.reshape(0, 2)
    if listed.shape[1:] != (2,):
        raise InputError(f"edges has shape {listed.shape}; pass (m, 2), a row for each edge")
    if listed.max() >= n_nodes:
        raise InputError(f"an edge names node {listed.max()}; nodes go from 0 to {n_nodes - 1}")
    return listed


def fit_doubles(*costs: ArrayLike | None) -> bool:
    """Whether doubles hold all these costs, as they do not most integers beyond 2⁵³."""
    for array in map(np.asarray, costs):
        if array.dtype.kind in "iu" and array.itemsize == 8:
            large = np.abs(array[(array > 2**53) | (array < -(2**53))]).astype(np.uint64)
            if (large >> 53 >= large & -large).any():  # over 53 bits from the lowest that is set
                return False
        elif array.itemsize > 8 and (array.astype(float) != array).any():
            return False
    return True


def unary(on_grid: ArrayLike, shape: Shape, on_extra: ArrayLike | None, n_extra: int) -> Floats:
    """The unary of all nodes, flat."""
    costs = as_floats(on_grid, "unary")
    require_shape(costs, shape, "unary", "the graph")
    if n_extra or on_extra is not None:
        extra = as_floats(np.zeros(n_extra) if on_extra is None else on_extra, "extra_unary")
        require_shape(extra, (n_extra,), "extra_unary", "the list of extra nodes")
        costs = np.append(costs, extra)
    if math.isnan(costs.min(initial=0)):
        raise InputError("the unary holds NaN; replace it, with 0 where nothing is known")
    return frozen(costs).ravel()


def seeds(marks: ArrayLike | None, shape: Shape, n_extra: int) -> Ints:
    """The seeds of all nodes, flat."""
    flat = np.zeros(math.prod(shape) + n_extra, np.uint8)
    if marks is not None:
        given = as_seeds(marks, shape, "unary")
        if given.max(initial=0) > 2:
            raise InputError(
                f"seeds holds {given.max()}; use 0 for free, 1 for background and 2 for object"
            )
        flat[: given.size] = given.ravel()
    return frozen(flat)


def weights(values: ArrayLike | None, shape: Shape, name: str) -> tuple[Floats, float]:
    """Weights shaped ``(1, *shape)``, or ``(2, *shape)`` if directed; and the largest of them."""
    if values is None and all(shape):
        raise InputError(f"the graph needs {name}; pass an array of shape {shape} or one number")
    given = as_floats(0 if values is None else values, name)
    directed = given.ndim == len(shape) + 1 and len(given) == 2
    sizes = given.shape[directed:] or (1,) * len(shape)
    if len(sizes) != len(shape) or any(a not in (1, b) for a, b in zip(sizes, shape, strict=True)):
        per_offset = ", or pass the offsets that they belong to" if len(shape) > 1 else ""
        raise InputError(
            f"sizes differ: {name} has shape {given.shape}; "
            f"make it {shape}, or {(2, *shape)} if directed{per_offset}"
        )
    lowest = float(given.min(initial=0))
    if math.isnan(lowest):
        raise InputError(f"{name} holds NaN; give every edge a weight of 0 or more")
    if lowest < 0:
        raise NotSubmodularError(
            f"{name} holds the negative weight {lowest:g}, and a cut needs a submodular energy; "
            "give every edge a weight of 0 or more"
        )
    return np.broadcast_to(given, (1 + directed, *shape)), float(given.max(initial=0))
