"""Walk a large picture in parts, so that no temporary array is as large as the picture."""

import math
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import Shape

Bytes: TypeAlias = NDArray[np.uint8]

BLOCK_PIXELS = 1 << 18


def blocks(shape: Shape) -> Iterator[slice]:
    """Runs of rows, or of a volume's slices."""
    step = max(BLOCK_PIXELS // math.prod(shape[1:]), 1)
    return (slice(top, min(top + step, shape[0])) for top in range(0, shape[0], step))


def sampled(plane: NDArray[Any], n_pixels: int = 1 << 16) -> NDArray[Any]:
    """About `n_pixels` on a regular grid."""
    step = math.isqrt(plane.shape[0] * plane.shape[1] // n_pixels) or 1
    return plane[::step, ::step]


def gap_between(first: Bytes, second: Bytes) -> Bytes:
    """For each pixel, the largest difference in any channel. `second` may be one colour."""
    if second.ndim == 1:  # NumPy is slow to broadcast along so short an axis
        second = np.broadcast_to(np.tile(second, (first.shape[1], 1)), first.shape)
    gap = np.zeros(first.shape[:2], np.uint8)
    for rows in blocks(gap.shape):
        apart = np.maximum(first[rows], second[rows]) - np.minimum(first[rows], second[rows])
        for channel in range(apart.shape[-1]):
            np.maximum(gap[rows], apart[..., channel], out=gap[rows])
    return gap
