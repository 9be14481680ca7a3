"""Sample and compare large 8-bit images, with no temporary array as large as they are."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import Mask
from .._utils.tiling import split_into_strips, split_into_tiles
from .._utils.window import Window

Bytes: TypeAlias = NDArray[np.uint8]

_TILE = 128


def sampled(plane: NDArray[Any], n_pixels: int = 1 << 16) -> NDArray[Any]:
    """About `n_pixels` on a regular grid."""
    step = math.isqrt(plane.shape[0] * plane.shape[1] // n_pixels) or 1
    return plane[::step, ::step]


def filter_at(
    function: Callable[..., NDArray[Any]], values: NDArray[Any], size: int, where: Mask
) -> NDArray[Any]:
    """Return ``function(values, size)[where]`` for a SciPy filter, which runs only near there."""
    found, sizes = np.zeros(values.shape, values.dtype), (size, size, 1)[: values.ndim]
    for tile in split_into_tiles(Window.whole(where.shape), _TILE):
        if where[tile.slices].any():
            around = tile.widened(size, where.shape)
            found[tile.slices] = function(values[around.slices], sizes)[tile.within(around)]
    return found[where]


def gap_between(first: Bytes, second: Bytes) -> Bytes:
    """For each pixel, the largest difference in any channel. `second` may be one colour."""
    if second.ndim == 1:  # NumPy is slow to broadcast along so short an axis
        second = np.broadcast_to(np.tile(second, (first.shape[1], 1)), first.shape)
    gap = np.zeros(first.shape[:2], np.uint8)
    for rows in split_into_strips(gap.shape):
        apart = np.maximum(first[rows], second[rows]) - np.minimum(first[rows], second[rows])
        for channel in range(apart.shape[-1]):
            np.maximum(gap[rows], apart[..., channel], out=gap[rows])
    return gap
