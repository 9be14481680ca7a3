"""Index the distinct values of a painted picture. Nearly all of it is long runs of one value."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import Ints, Shape
from .._utils.tiling import split_into_strips
from .pixels import Bytes

TRANSPARENT = -1


class Indexed(NamedTuple):
    #: For each pixel, its index in `values`.
    index: Ints  # type: ignore[assignment]
    values: NDArray[Any]


def index_values(shape: Shape, read: Callable[[slice], NDArray[Any]], most: int) -> Indexed | None:
    """Index what `read` gives for some rows. Return None, and soon, past `most` values."""
    runs, values = [], read(slice(0)).ravel()
    for rows in split_into_strips(shape):
        heads, lengths = _runs(read(rows))
        runs.append((rows, heads, lengths))
        values = np.union1d(values, heads)
        if len(values) > most:
            return None
    index = np.empty(shape, np.min_scalar_type(len(values) - 1))
    for rows, heads, lengths in runs:
        found = np.searchsorted(values, heads).astype(index.dtype)
        index[rows] = found.repeat(lengths).reshape(-1, *shape[1:])
    return Indexed(index, values)


def count_values(index: Ints, n_values: int) -> Ints:
    """Count like `numpy.bincount`, which would copy the picture at 8 bytes a pixel."""
    sizes = np.zeros(n_values, np.int64)
    for rows in split_into_strips(index.shape):
        np.add.at(sizes, *_runs(index[rows]))
    return sizes


def count_contacts(index: Ints) -> Ints:
    """Count, for each two of three values, the pixels that share a side."""
    contacts = np.zeros(9, np.int64)
    for axis in range(index.ndim):
        lines = np.moveaxis(index, axis, 0)
        differs = lines[1:] != lines[:-1]
        contacts += np.bincount(3 * lines[1:][differs] + lines[:-1][differs], minlength=9)
    return contacts.reshape(3, 3) + contacts.reshape(3, 3).T


def is_trimap(index: Ints) -> bool:
    """Whether the middle one of three values lies between the others, unlike a stroke."""
    contacts = count_contacts(index)
    return bool(contacts[0, 2] <= min(contacts[0, 1], contacts[2, 1]))


def _runs(block: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
    """Return the value and the length of each."""
    flat = block.ravel()
    ends = np.append(np.flatnonzero(flat[1:] != flat[:-1]), len(flat) - 1)
    return flat[ends], np.diff(ends, prepend=-1).astype(np.int32)


def pack(colours: Bytes) -> Ints:
    """Turn grey or RGB into 0xRRGGBB."""
    red, green, blue = np.moveaxis(np.broadcast_to(colours, (*colours.shape[:-1], 3)), -1, 0)
    return red.astype(np.int32) << 16 | green.astype(np.int32) << 8 | blue


def unpack(codes: Ints) -> Bytes:
    return (codes[..., np.newaxis] >> np.array([16, 8, 0]) & 255).astype(np.uint8)
