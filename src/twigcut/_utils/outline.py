"""The outline of an object."""

import numpy as np
from scipy import ndimage

from .arrays import Floats, Ints, Mask
from .grid import edge_ends


def inner_boundary(labels: Ints | Mask) -> Mask:
    """The pixels of objects that share a side with another label, or with the image's edge."""
    boundary = np.ones(labels.shape, bool)
    boundary[(slice(1, -1),) * labels.ndim] = False
    for offset in np.eye(labels.ndim, dtype=int).tolist():
        tails, heads = edge_ends(labels.shape, tuple(offset))
        differs = labels[tails] != labels[heads]
        boundary[tails] |= differs
        boundary[heads] |= differs
    return np.asarray(boundary & (labels != 0))


def bounds(mask: Mask, margin: int) -> tuple[slice, ...]:
    """The box around a mask that is not empty, with a margin where the image has room."""
    box = []
    for axis in range(mask.ndim):
        others = tuple(other for other in range(mask.ndim) if other != axis)
        filled = np.flatnonzero(mask.any(axis=others))
        box.append(slice(max(int(filled[0]) - margin, 0), int(filled[-1]) + 1 + margin))
    return tuple(box)


def reached_sides(mask: Mask) -> Mask:
    """Find the sides of the image that a mask touches, as (first and last, axes)."""
    return np.array([[mask.take(end, axis).any() for axis in range(mask.ndim)] for end in (0, -1)])


def coordinates(mask: Mask, box: tuple[slice, ...] | None = None) -> Ints:
    """Like `numpy.argwhere`, only faster; if `mask` is a `box` of an image, in that image."""
    found = np.column_stack(np.unravel_index(np.flatnonzero(mask), mask.shape))
    return found + [axis.start for axis in box] if box else found


def distance_across(mask: Mask) -> Floats:
    """Measure each pixel's distance to the other side of a mask; infinite if there is none."""
    if mask.all() or not mask.any():
        return np.full(mask.shape, np.inf)
    return np.asarray(ndimage.distance_transform_edt(mask) + ndimage.distance_transform_edt(~mask))
