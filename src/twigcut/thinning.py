"""Skeletons, in any number of dimensions."""

import numpy as np
from scipy import ndimage
from skimage.morphology import skeletonize

from .arrays import Ints, Mask
from .outline import bounds, coordinates


def skeleton_of(mask: Mask, method: str | None = None) -> Ints:
    """The coordinates of the skeleton's pixels, in C order. `method` is scikit-image's."""
    if not mask.any():
        return np.empty((0, mask.ndim), np.int64)
    box = bounds(mask, 0)
    inside = mask[box]
    skeleton = skeletonize(inside, method=method) if mask.ndim in (2, 3) else np.zeros_like(inside)
    if mask.ndim != 2:
        skeleton |= _missed_ridges(inside, skeleton)
    return coordinates(skeleton, box)


def _missed_ridges(mask: Mask, skeleton: Mask) -> Mask:
    """The deepest pixels of parts that have no skeleton: thinning erases a bar of even width."""
    depth = ndimage.distance_transform_edt(np.pad(mask, 1))[(slice(1, -1),) * mask.ndim]
    away = ndimage.distance_transform_edt(~skeleton) if skeleton.any() else np.inf
    return np.asarray(mask & (depth == ndimage.maximum_filter(depth, 3)) & (away > depth))
