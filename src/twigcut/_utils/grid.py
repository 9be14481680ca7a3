"""Neighbourhoods on a grid of any dimension, as lists of offsets."""

import itertools
import math
from typing import TypeAlias

from .arrays import Shape

Offset: TypeAlias = tuple[int, ...]
Offsets: TypeAlias = tuple[Offset, ...]


def all_neighbours(ndim: int) -> Offsets:
    """One offset for each pair of touching pixels: 8 neighbours in 2-D, 26 in 3-D.

    >>> all_neighbours(2)
    ((0, 1), (1, -1), (1, 0), (1, 1))
    """
    origin = (0,) * ndim
    return tuple(step for step in itertools.product((-1, 0, 1), repeat=ndim) if step > origin)


def edge_ends(shape: Shape, offset: Offset) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """Slices of the pixels that have a neighbour at `offset`, and of those neighbours."""
    axes = [(max(size - abs(step), 0), step) for size, step in zip(shape, offset, strict=True)]
    tails = tuple(slice(max(-step, 0), max(-step, 0) + length) for length, step in axes)
    heads = tuple(slice(max(step, 0), max(step, 0) + length) for length, step in axes)
    return tails, heads


def flat_offset(shape: Shape, offset: Offset) -> int:
    """How far apart two pixels at `offset` lie in the flattened grid."""
    return sum(step * math.prod(shape[axis + 1 :]) for axis, step in enumerate(offset))
