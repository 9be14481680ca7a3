"""Sets of pixels, stored as runs so that work grows with their outline and not their area."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._utils.arrays import Floats, Ints, Mask, Shape, as_naturals, as_numbers, require_shape
from .._utils.grid import Offset, edge_ends, flat_offset
from .._utils.jit import at, frozen, kernel
from ..errors import InputError


class PixelSets(NamedTuple):
    """Sets of flat pixel indices. A run is ``range(start, stop, stride)``."""

    first: Ints  # the runs of set s are first[s] up to first[s + 1]
    start: Ints
    stop: Ints  # start + length * stride
    stride: int = 1

    @property
    def n_sets(self) -> int:
        return len(self.first) - 1

    def tally(self, mask: Mask) -> Ints:
        """How many pixels of each set lie in `mask`."""
        return _count(self, frozen(mask).ravel())

    def spread(self, values: Floats, where: Mask, onto: Floats) -> None:
        """Add to each pixel of `onto`, within `where`, the values of the sets that hold it."""
        _spread(self, frozen(values, float), frozen(where).ravel(), onto.reshape(-1))

    def members(self, chosen: Mask, mask: Mask) -> Ints:
        """(set, pixel) for each pixel in `mask` of each chosen set."""
        pairs = np.empty((self.tally(mask)[chosen].sum(), 2), np.int32)
        _list_members(self, frozen(chosen), frozen(mask).ravel(), pairs)
        return pairs

    def among(self, kept: Mask) -> "PixelSets":
        """The same sets, once all other pixels are gone and the `kept` ones are numbered anew."""
        if kept.all():
            return self
        number = np.append(0, np.cumsum(kept))
        if self.stride == 1:
            return PixelSets(self.first, number[self.start], number[self.stop])
        owner, pixel = self.members(np.ones(self.n_sets, bool), kept).T
        first = np.searchsorted(owner, np.arange(self.n_sets + 1))
        return PixelSets(first, number[pixel], number[pixel] + 1)

    def within_rows(self, width: int) -> "PixelSets":
        """The same sets, as runs of stride 1 that are not empty and keep to one row each."""
        step = width if self.stride == 1 else self.stride
        origin = self.start - self.start % width if self.stride == 1 else self.start
        n_pieces = np.where(self.stop > self.start, -((origin - self.stop) // step), 0)
        run, nth = _enumerate(n_pieces)
        begin = origin[run] + nth * step
        stop = np.minimum(begin + width, self.stop[run]) if self.stride == 1 else begin + 1
        first = np.append(0, np.cumsum(n_pieces))[self.first]
        return PixelSets(first, np.maximum(begin, self.start[run]), stop)


def from_pixels(sets: Iterable[ArrayLike], shape: Shape) -> PixelSets:
    """From boolean masks of `shape`, or arrays of flat indices."""
    starts, stops = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for given in sets:
        pixels = as_numbers(given, "a pixel set")
        if pixels.dtype == bool:
            require_shape(pixels, shape, "a pixel set", "the truth")
            pixels = np.flatnonzero(pixels)
        elif pixels.ndim != 1 or pixels.max(initial=0) >= np.prod(shape):
            raise InputError("a pixel set must be a boolean mask, or flat indices into the truth")
        pixels = np.unique(as_naturals(pixels, "a pixel set")).astype(np.int64)
        starts.append(pixels[np.diff(pixels, prepend=-2) > 1])
        stops.append(pixels[np.diff(pixels, append=-1) != 1] + 1)
    first = np.cumsum([len(runs) for runs in starts])
    return PixelSets(first, np.concatenate(starts), np.concatenate(stops))


def lines(shape: Shape, direction: Offset) -> PixelSets:
    """Every line of the grid along `direction`; ``(0, 1)`` gives the rows."""
    if direction < (0,) * len(direction):
        direction = tuple(-step for step in direction)
    begins = np.ones(shape, bool)
    begins[edge_ends(shape, direction)[1]] = False
    stride = 1 if begins.all() else flat_offset(shape, direction)
    room = [
        (size - 1 - position if step > 0 else position) // abs(step)
        for position, size, step in zip(np.nonzero(begins), shape, direction, strict=True)
        if step
    ]
    start = np.flatnonzero(begins)
    stop = start + (np.min(room, axis=0) + 1) * stride
    return PixelSets(np.arange(len(start) + 1), start, stop, stride)


def balls(shape: Shape, centres: Ints, radii: Floats, spacing: Floats) -> PixelSets:
    """For each centre, the pixels that lie strictly within its radius."""
    owner = np.arange(len(centres))
    row = np.zeros(len(centres), np.int64)
    # Radii often equal a distance between pixels, and rounding must not decide such ties.
    room = np.square(radii) * (1 - 1e-9)
    for axis, size in enumerate(shape):
        centre = centres[owner, axis]
        reach = np.ceil(np.sqrt(np.maximum(room, 0)) / spacing[axis]).astype(np.int64) - 1
        low = np.maximum(centre - reach, 0)
        length = np.maximum(np.minimum(centre + reach + 1, size) - low, 0)
        row = row * size + low
        if axis < len(shape) - 1:  # one entry for each slice of the ball along this axis
            parent, step = _enumerate(length)
            room = room[parent] - np.square(((low - centre)[parent] + step) * spacing[axis])
            owner, row = owner[parent], row[parent] + step
    return PixelSets(np.searchsorted(owner, np.arange(len(centres) + 1)), row, row + length)


def _enumerate(sizes: Ints) -> tuple[Ints, Ints]:
    """For every item of groups that have these sizes: its group, and its index in the group."""
    group = np.repeat(np.arange(len(sizes)), sizes)
    return group, np.arange(len(group)) - (np.cumsum(sizes) - sizes)[group]


@kernel
def _count(sets: PixelSets, mask: Mask) -> Ints:
    first, start, stop, stride = sets
    counts = np.zeros(len(first) - 1, np.int64)
    if len(start):
        low, high = start.min(), stop.max()
        before = np.zeros(high - low + 1, np.int32)  # running counts along the stride
        for i in range(high - low + 1 - stride):
            before[at(i + stride)] = before[at(i)] + (low + i < len(mask) and mask[at(low + i)])
        for s in range(len(counts)):
            for run in range(first[s], first[s + 1]):
                counts[s] += before[at(stop[run] - low)] - before[at(start[run] - low)]
    return counts


@kernel
def _spread(sets: PixelSets, values: Floats, where: Mask, onto: Floats) -> None:
    first, start, stop, stride = sets
    if len(start):
        low, high = start.min(), stop.max()
        running = np.zeros(high - low + 1)
        for s in range(len(values)):
            for run in range(first[s], first[s + 1]):
                running[at(start[run] - low)] += values[s]
                running[at(stop[run] - low)] -= values[s]
        for i in range(high - low + 1 - stride):
            running[at(i + stride)] += running[at(i)]
            if low + i < len(onto) and where[at(low + i)]:
                onto[at(low + i)] += running[at(i)]


@kernel
def _list_members(sets: PixelSets, chosen: Mask, mask: Mask, pairs: Ints) -> None:
    first, start, stop, stride = sets
    listed = 0
    for s in range(len(chosen)):
        for run in range(first[s], first[s + 1] if chosen[s] else 0):
            for pixel in range(start[run], stop[run], stride):
                if mask[at(pixel)]:
                    pairs[listed, 0], pairs[listed, 1] = s, pixel
                    listed += 1
