"""Walk a large picture in parts, so that no temporary array is as large as the picture."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import Mask, Shape
from .._utils.outline import bounds

Bytes: TypeAlias = NDArray[np.uint8]
Slices: TypeAlias = tuple[slice, ...]

BLOCK_PIXELS = 1 << 18
TILE, MARGIN = 256, 17  # the margin spans a block of a JPEG


class Tile(NamedTuple):
    #: The pixels to look at, and within those the ones that the tile answers for.
    around: Slices
    own: Slices


def blocks(shape: Shape) -> Iterator[slice]:
    """Runs of rows, or of a volume's slices."""
    step = max(BLOCK_PIXELS // math.prod(shape[1:]), 1)
    return (slice(top, min(top + step, shape[0])) for top in range(0, shape[0], step))


def tiles(active: Mask) -> Iterator[Tile]:
    """Tiles that cover the active pixels and little else."""
    for corner in product(*(range(0, n, TILE) for n in active.shape)):
        cell = active[tuple(slice(start, start + TILE) for start in corner)]
        if cell.any():
            around, own = [], []
            for start, span in zip(corner, bounds(cell, 0), strict=True):
                first = max(start + span.start - MARGIN, 0)
                around.append(slice(first, start + span.stop + MARGIN))
                own.append(slice(start + span.start - first, start + span.stop - first))
            yield Tile(tuple(around), tuple(own))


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
