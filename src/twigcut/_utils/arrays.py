"""Array types, and the checks that every entry point makes on the arrays it is given."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Shape: TypeAlias = tuple[int, ...]

FLAT = 1, 1  # the spacing of an image that is known to be no volume


def as_numbers(values: ArrayLike, name: str) -> NDArray[Any]:
    """Convert to an array of real numbers, in the dtype that it has."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{name} is ragged; pass a rectangular array") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must be an array of real numbers, not of {array.dtype}")
    return array


def as_floats(values: ArrayLike, name: str) -> Floats:
    """Convert to float32 where that loses nothing, else to float64."""
    array = as_numbers(values, name)
    return array.astype(np.float32 if np.can_cast(array.dtype, np.float32) else float, copy=False)


def as_naturals(values: ArrayLike, name: str) -> Ints:
    """Convert to integers from 0 up. Whole numbers stored as floats are accepted."""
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


def spatial_shape(
    shape: Shape, spacing: ArrayLike | None = None, like: Shape | None = None
) -> Shape:
    """Find an image's shape without its channels.

    Three axes are a volume if `spacing` has three numbers. Without one, a short last axis is
    colours, and a long one is channels only if a hint that the image is `like` has two axes.
    """
    if spacing is not None:
        ndim = as_numbers(spacing, "spacing").size
    elif len(shape) == 3:
        ndim = 2 if shape[-1] <= 4 or len(like or ()) == 2 else 3
    else:
        ndim = min(len(shape), 3)
    if len(shape) not in (2, 3, 4) or 0 in shape:
        raise InputError(
            f"the image has shape {shape}; pass (height, width) or (depth, height, width), "
            "with any channels last"
        )
    if ndim not in (2, 3) or len(shape) - ndim not in (0, 1):
        raise InputError(
            f"spacing has {ndim} numbers, and the image has shape {shape}; "
            "give one for each axis but the channels"
        )
    if like == shape and ndim == 2 < len(shape):
        raise InputError(
            f"sizes differ: the image and its hints have shape {shape}, and the last axis is taken "
            "for colours; give hints without it, or for a volume a spacing of three numbers"
        )
    if like == shape[1:] != shape[:ndim] and len(shape) > 2:
        raise InputError(
            f"sizes differ: the image has shape {shape} and its hints have {like}; put channels "
            "last or pass channel_axis=0, and give a volume hints on all its slices"
        )
    return shape[:ndim]


def require_shape(array: NDArray[Any], shape: Shape, name: str, owner: str) -> None:
    if array.shape != shape:
        raise InputError(
            f"sizes differ: {name} has shape {array.shape} and {owner} has {shape}; make them match"
        )
