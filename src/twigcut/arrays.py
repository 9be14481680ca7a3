"""Array types, and the checks that every entry point makes on the arrays it is given."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import InputError

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Shape: TypeAlias = tuple[int, ...]


def as_numbers(values: ArrayLike, name: str) -> NDArray[Any]:
    """`values` as an array of real numbers, in the dtype that it has."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{name} is ragged; pass a rectangular array") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must be an array of real numbers, not of {array.dtype}")
    return array


def as_floats(values: ArrayLike, name: str) -> Floats:
    """`values` as float32 where that loses nothing, else as float64."""
    array = as_numbers(values, name)
    return array.astype(np.float32 if np.can_cast(array.dtype, np.float32) else float, copy=False)


def as_naturals(values: ArrayLike, name: str) -> Ints:
    """`values` as integers from 0 up. Whole numbers stored as floats are accepted."""
    array = as_numbers(values, name)
    if array.dtype.kind == "b":
        return array.astype(np.uint8)
    if array.dtype.kind == "f":
        if not (np.isfinite(array).all() and (array == np.rint(array)).all()):
            raise InputError(f"{name} must hold whole numbers; round or threshold it first")
        array = array.astype(np.int64)
    if array.dtype.kind == "i" and array.min(initial=0) < 0:
        raise InputError(f"{name} holds {array.min()}; its values must be 0 or more")
    return array


def as_seeds(values: ArrayLike, shape: Shape, owner: str) -> Ints:
    if as_numbers(values, "seeds").dtype == bool:
        raise InputError("seeds is boolean; use 0 for unmarked, 1 for background and 2 for object")
    seeds = as_naturals(values, "seeds")
    require_shape(seeds, shape, "seeds", owner)
    return seeds


def as_spacing(values: ArrayLike | None, ndim: int) -> Floats:
    sizes = as_floats(np.ones(ndim) if values is None else values, "spacing").astype(float)
    if sizes.shape != (ndim,) or not (np.isfinite(sizes) & (sizes > 0)).all():
        raise InputError(f"spacing must be {ndim} positive numbers, one for each axis")
    return sizes


def require_shape(array: NDArray[Any], shape: Shape, name: str, owner: str) -> None:
    if array.shape != shape:
        raise InputError(
            f"sizes differ: {name} has shape {array.shape} and {owner} has {shape}; make them match"
        )
