"""Cues for a second look: what the first one found, and where strokes contradict it.

A stroke in the middle of an error says how large the error is, but only to one who knows the mask
that it corrects. A result may not depend on the order of edits, so that mask is found anew, from
the long strokes alone.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy import ndimage
from scipy.special import expit

from .._utils.arrays import Floats, Mask
from .._utils.components import pieces_of
from .._utils.outline import distance_across
from .._utils.resample import resize_nearest
from .coarse_prediction import MAX_LOGIT
from .geodesic import nearness
from .label_hints import LabelHints

if TYPE_CHECKING:
    from .overview import Overview

N_PLANES = 11
SHORT = 0.12, 0.6  # a correction's length: of the image's side, and of its side's longest stroke
DEEPEST, NEARBY = 60, 12  # cells


def without_corrections(hints: LabelHints) -> LabelHints:
    """Without the strokes that are short, for the image and beside others of their side."""
    view = hints.features.view

    def long_ones(side: Mask) -> Mask:
        strokes, n_strokes = pieces_of(view.marked(side))
        if n_strokes < 2:
            return side
        boxes = [[axis.stop - axis.start for axis in box] for box in ndimage.find_objects(strokes)]
        lengths = np.linalg.norm(boxes, axis=1)
        is_short = np.append(False, lengths < min(SHORT * np.array([view.side, lengths.max()])))
        if not is_short.any():
            return side
        # Widened, since the cells' borders are rounded otherwise on the way back.
        return np.asarray(
            side & ~resize_nearest(ndimage.maximum_filter(is_short[strokes], 3), side.shape)
        )

    return replace(hints, inside=long_ones(hints.inside), outside=long_ones(hints.outside))


def planes(overview: "Overview") -> list[Floats | float]:
    if overview.previous is None:
        return [0.0] * N_PLANES
    view, (inside, outside) = overview.view, overview.marks
    logit = np.clip(view.reduced(overview.previous), -MAX_LOGIT, MAX_LOGIT)
    held = logit > 0
    depth = np.minimum(distance_across(held), DEEPEST)

    def sides(sureness: float, where: Mask) -> list[Mask]:
        here, there = logit > sureness, logit < -sureness
        return [here & where & ~outside | inside, there & where & ~inside | outside]

    here, there = overview.likeness_to(sides(1, held | (depth < NEARBY)))
    return [
        logit / 3,
        np.where(held, 1, -1) * np.log1p(depth) / 1.5,
        *overview.refit_colours(expit(logit)),
        *(here - there)[1:] / 3,
        2 * nearness(*map(view.terrain.distance_from, sides(2.5, depth > 2))),
        *_objections(overview.seeds[0] & ~held, depth),
        *_objections(overview.seeds[1] & held, depth),
    ]


def _objections(against: Mask, depth: Floats) -> list[Floats | float]:
    """How near such a stroke is: for its depth in the region that it contradicts, and in cells."""
    if not against.any():
        return [0.0, 0.0]
    distance, nearest = ndimage.distance_transform_edt(~against, return_indices=True)
    reach = ndimage.maximum_filter(depth * against, 5)[tuple(nearest)] + 1
    return [3 * reach / (reach + distance), 12 / (4 + distance)]
