"""The connected components of a mask, and what lies nearest to a gap."""

import numpy as np
from scipy import ndimage

from .arrays import Ints, Mask


def label_components(mask: Mask) -> tuple[Ints, int]:
    """Number the connected components from 1, and count them. Corners connect too."""
    numbers, count = ndimage.label(mask, np.ones((3,) * mask.ndim))
    return numbers, int(count)


def fill_from_nearest(values: np.ndarray, gaps: Mask) -> np.ndarray:
    """Give each pixel of `gaps` the value of the nearest pixel outside them."""
    nearest = ndimage.distance_transform_edt(gaps, return_distances=False, return_indices=True)
    return values[tuple(nearest)]
