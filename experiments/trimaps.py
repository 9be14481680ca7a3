"""The seeds of the paper's protocol."""

import numpy as np
from scipy import ndimage

from twigcut._utils.arrays import Ints
from twigcut._utils.outline import inner_boundary

MARGIN, CORE = 5, 20


def enlarged_seeds(truth: Ints, scribbles: Ints) -> Ints:
    """The near-trimap seeds of Osokin and Kohli (2014), as their experiments made them.

    Each side gets its scribble; all pixels more than `CORE` inside it; and those more than
    `MARGIN` inside whose distance to the scribble is at most half the boundary's mean distance.
    The truth's unknown band counts as object.
    """
    inside = truth != 0
    boundary = inner_boundary(inside)
    depth = ndimage.distance_transform_edt(~boundary)
    seeds = np.zeros_like(scribbles)
    for mark, side in ((1, ~inside), (2, inside)):
        reach = ndimage.distance_transform_edt(scribbles != mark)
        near = reach <= reach[boundary].mean() / 2
        seeds[side & ((depth > CORE) | (near & (depth > MARGIN)))] = mark
    return np.where(scribbles > 0, scribbles, seeds)
