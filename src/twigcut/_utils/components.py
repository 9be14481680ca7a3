"""The connected pieces of a mask, and what lies nearest to a gap."""

import numpy as np
from scipy import ndimage

from .arrays import Ints, Mask


def pieces_of(mask: Mask) -> tuple[Ints, int]:
    """The pieces numbered from 1, and their count. Pixels that touch at a corner are joined."""
    numbers, count = ndimage.label(mask, np.ones((3,) * mask.ndim))
    return numbers, int(count)


def filled_from_nearest(values: np.ndarray, gaps: Mask) -> np.ndarray:
    """Each pixel of `gaps` takes the value of the nearest pixel outside them."""
    nearest = ndimage.distance_transform_edt(gaps, return_distances=False, return_indices=True)
    return values[tuple(nearest)]
