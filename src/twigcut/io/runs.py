"""Number the distinct values of a painted picture. Nearly all of it is long runs of one value."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import Ints, Shape
from .blocks import Bytes, blocks

TRANSPARENT = -1


class Indexed(NamedTuple):
    #: For each pixel, its place in `values`.
    places: Ints
    values: NDArray[Any]


def indexed(shape: Shape, read: Callable[[slice], NDArray[Any]], most: int) -> Indexed | None:
    """`read` gives the values in some rows. None, and soon, if there are more than `most`."""
    runs, values = [], read(slice(0)).ravel()
    for rows in blocks(shape):
        heads, lengths = _runs(read(rows))
        runs.append((rows, heads, lengths))
        values = np.union1d(values, heads)
        if len(values) > most:
            return None
    places = np.empty(shape, np.min_scalar_type(len(values) - 1))
    for rows, heads, lengths in runs:
        found = np.searchsorted(values, heads).astype(places.dtype)
        places[rows] = found.repeat(lengths).reshape(-1, *shape[1:])
    return Indexed(places, values)


def sizes_of(places: Ints, n_values: int) -> Ints:
    """Like `numpy.bincount`, which would copy the picture at 8 bytes a pixel."""
    sizes = np.zeros(n_values, np.int64)
    for rows in blocks(places.shape):
        np.add.at(sizes, *_runs(places[rows]))
    return sizes


def _runs(block: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
    """The value and the length of each."""
    flat = block.ravel()
    ends = np.append(np.flatnonzero(flat[1:] != flat[:-1]), len(flat) - 1)
    return flat[ends], np.diff(ends, prepend=-1).astype(np.int32)


def packed(colours: Bytes) -> Ints:
    """Grey or RGB as 0xRRGGBB."""
    if colours.shape[-1] == 1:
        return colours[..., 0] * np.int32(0x010101)
    codes = colours[..., 0].astype(np.int32)
    for channel in (1, 2):
        codes <<= 8
        codes |= colours[..., channel]
    return codes


def unpacked(codes: Ints) -> Bytes:
    return (codes[..., np.newaxis] >> np.array([16, 8, 0]) & 255).astype(np.uint8)
