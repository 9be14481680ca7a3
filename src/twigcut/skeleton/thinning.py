"""Skeletons, in any number of dimensions.

In 2-D they are scikit-image's to the pixel, which defines clDice and the published loss. But it
passes over the whole image for each layer, and here only the pixels at the front are looked at.
"""

import functools
import itertools
from typing import Literal

import numpy as np
from scipy import ndimage
from skimage.morphology import skeletonize

from .._utils.arrays import Ints, Mask
from .._utils.components import label_components
from .._utils.jit import at, kernel
from .._utils.outline import bounds, coordinates, inner_boundary

Method = Literal["zhang", "lee"]

#: The bits of a neighbourhood, clockwise from the upper left.
_AROUND = np.array([(-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)])
# The neighbourhoods that lose their pixel in scikit-image's form of Zhang and Suen (1984).
_IN_BOTH_HALVES = [
    7,
    10,
    15,
    28,
    30,
    31,
    40,
    60,
    112,
    120,
    124,
    130,
    135,
    160,
    193,
    195,
    199,
    225,
    240,
    241,
]
_IN_THE_FIRST = [3, 6, 11, 12, 14, 131, 134, 143, 159, 161, 194, 198, 207, 227, 231, 243]
_IN_THE_SECOND = [24, 26, 56, 62, 63, 96, 104, 108, 126, 176, 192, 224, 248, 249, 252]


def skeleton_of(mask: Mask, method: Method = "zhang") -> Ints:
    """The coordinates of the skeleton's pixels, in C order. Volumes always go by Lee's method."""
    if not mask.any():
        return np.empty((0, mask.ndim), np.int64)
    box = bounds(mask, 0)
    inside = mask[box]
    if mask.ndim == 2:
        return coordinates(_thinned(inside, method), box)
    skeleton = skeletonize(inside) if mask.ndim == 3 else np.zeros_like(inside)
    return coordinates(skeleton | _missed_ridges(inside, skeleton), box)


@functools.cache
def _rules(method: Method) -> tuple[Mask, Mask]:
    """Which neighbourhoods may go in each part of a step; and which still may, in their turn."""
    codes = np.arange(256)
    if method == "zhang":
        halves = [np.isin(codes, _IN_BOTH_HALVES + own) for own in (_IN_THE_FIRST, _IN_THE_SECOND)]
        return np.array(halves), np.ones(256, bool)
    # Lee, Kashyap and Chu (1994): from each side, pixels that end no curve and join nothing.
    held = (codes[:, np.newaxis] >> np.arange(8) & 1) > 0
    patches = np.zeros((256, 3, 3), bool)
    patches[:, *(_AROUND + 1).T] = held
    joins_nothing = np.array([label_components(patch)[1] < 2 for patch in patches])
    may_go = joins_nothing & (held.sum(axis=1) > 1)
    return np.array([may_go & ~held[:, side] for side in (1, 5, 3, 7)]), joins_nothing


def _thinned(mask: Mask, method: Method) -> Mask:
    held, (goes, still_goes) = np.pad(mask, 1), _rules(method)
    edge, checks = np.flatnonzero(inner_boundary(held)), np.zeros(held.size, np.uint8)
    waiting, leaving = np.empty((2, np.count_nonzero(mask)), np.intp)
    n_waiting, around, flat = len(edge), _AROUND @ [held.shape[1], 1], held.reshape(-1)
    waiting[:n_waiting], checks[edge] = edge, len(goes)
    for rule in itertools.cycle(goes):
        n_waiting, n_leaving = _choose(flat, around, rule, checks, waiting[:n_waiting], leaving)
        chosen = np.sort(leaving[:n_leaving])
        n_waiting = _remove(flat, around, still_goes, checks, len(goes), chosen, waiting, n_waiting)
        if not n_waiting:
            break
    return held[1:-1, 1:-1]


@kernel
def _choose(
    held: Mask, around: Ints, goes: Mask, checks: Ints, waiting: Ints, leaving: Ints
) -> tuple[int, int]:
    """Sort the waiting pixels into those that leave, and those that have `checks` left."""
    n_staying = n_leaving = 0
    for pixel in waiting:
        code = 0
        for k in range(8):
            code |= held[at(pixel + around[k])] << k
        checks[at(pixel)] = 0 if goes[code] else checks[at(pixel)] - 1
        if goes[code]:
            leaving[n_leaving], n_leaving = pixel, n_leaving + 1
        elif checks[at(pixel)]:
            waiting[n_staying], n_staying = pixel, n_staying + 1
    return n_staying, n_leaving


@kernel
def _remove(
    held: Mask,
    around: Ints,
    goes: Mask,
    checks: Ints,
    n_checks: int,
    leaving: Ints,
    waiting: Ints,
    n_waiting: int,
) -> int:
    """After a change beside it, a pixel waits for each part of a step again."""
    for pixel in leaving:
        code = 0
        for k in range(8):
            code |= held[at(pixel + around[k])] << k
        held[at(pixel)] = not goes[code]
    for pixel in leaving:
        for k in range(0 if held[at(pixel)] else 8):
            other = pixel + around[k]
            if held[at(other)]:
                if not checks[at(other)]:
                    waiting[n_waiting], n_waiting = other, n_waiting + 1
                checks[at(other)] = n_checks
    return n_waiting


def _missed_ridges(mask: Mask, skeleton: Mask) -> Mask:
    """The deepest pixels of parts that have no skeleton: thinning erases a bar of even width."""
    depth = ndimage.distance_transform_edt(np.pad(mask, 1))[(slice(1, -1),) * mask.ndim]
    away = ndimage.distance_transform_edt(~skeleton) if skeleton.any() else np.inf
    return np.asarray(mask & (depth == ndimage.maximum_filter(depth, 3)) & (away > depth))
