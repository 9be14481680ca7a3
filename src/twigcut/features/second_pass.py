"""Inputs of the locator's second pass: what the first found, and where strokes contradict it.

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
from .._utils.components import label_components
from .._utils.outline import distance_across
from .._utils.resample import resize_nearest
from .coarse_prediction import MAX_LOGIT
from .geodesic import nearness
from .label_hints import LabelHints

if TYPE_CHECKING:
    from .locator_inputs import LocatorInputs

N_PLANES = 11
SHORT = 0.12, 0.6  # a correction's length: of the image's side, and of its side's longest stroke
DEEPEST, NEARBY = 60, 12  # cells


def drop_corrections(hints: LabelHints) -> LabelHints:
    """Drop the strokes that are short, for the image and beside others of their side."""
    grid = hints.features.grid

    def long_ones(side: Mask) -> Mask:
        strokes, n_strokes = label_components(grid.marked(side))
        if n_strokes < 2:
            return side
        boxes = [[axis.stop - axis.start for axis in box] for box in ndimage.find_objects(strokes)]
        lengths = np.linalg.norm(boxes, axis=1)
        is_short = np.append(False, lengths < min(SHORT * np.array([grid.side, lengths.max()])))
        if not is_short.any():
            return side
        # Widened, since the cells' borders are rounded otherwise on the way back.
        return np.asarray(
            side & ~resize_nearest(ndimage.maximum_filter(is_short[strokes], 3), side.shape)
        )

    return replace(hints, inside=long_ones(hints.inside), outside=long_ones(hints.outside))


def planes(inputs: "LocatorInputs") -> list[Floats | float]:
    if inputs.previous is None:
        return [0.0] * N_PLANES
    grid, (inside, outside) = inputs.grid, inputs.marks
    logit = np.clip(grid.downsample(inputs.previous), -MAX_LOGIT, MAX_LOGIT)
    mask = logit > 0
    depth = np.minimum(distance_across(mask), DEEPEST)

    def sides(threshold: float, where: Mask) -> list[Mask]:
        here, there = logit > threshold, logit < -threshold
        return [here & where & ~outside | inside, there & where & ~inside | outside]

    here, there = inputs.similarity_to(sides(1, mask | (depth < NEARBY)))
    return [
        logit / 3,
        np.where(mask, 1, -1) * np.log1p(depth) / 1.5,
        *inputs.refit_colours(expit(logit)),
        *(here - there)[1:] / 3,
        2 * nearness(*map(grid.graph.distance_from, sides(2.5, depth > 2))),
        *_contradictions(inputs.seeds[0] & ~mask, depth),
        *_contradictions(inputs.seeds[1] & mask, depth),
    ]


def _contradictions(against: Mask, depth: Floats) -> list[Floats | float]:
    """Measure how near a contradicting stroke is: relative to its depth, and in cells."""
    if not against.any():
        return [0.0, 0.0]
    distance, nearest = ndimage.distance_transform_edt(~against, return_indices=True)
    reach = ndimage.maximum_filter(depth * against, 5)[tuple(nearest)] + 1
    return [3 * reach / (reach + distance), 12 / (4 + distance)]
