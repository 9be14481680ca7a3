"""Crop a large image to its objects, so that small ones are seen at their own resolution."""

import math
from collections.abc import Callable

import numpy as np

from .._utils.outline import reached_sides
from .._utils.resample import Window, resize_any
from ..data.hints import BACKGROUND, OBJECT, Hints
from ..features import LabelHints, PreparedImage
from ..features.prepared_image import WORKING_PIXELS
from ..graphcut.cuts import Labeling
from ..models.locator import Locator

LEAST_GAIN = 2.5  # in pixels, for which a crop is worth its loss of context
MARGIN = 0.15  # around the objects, as a share of their size
STROKE_REACH = 1.0  # in sizes of the objects; background strokes that near are kept in the crop
STEP = 16  # pixels; a crop that an edit does not move is not measured again


def focused(
    picture: PreparedImage,
    hints: Hints,
    locator: Locator,
    solve: Callable[[PreparedImage, Hints], Labeling],
) -> Labeling | None:
    """The result of `solve` on a crop, if a small one holds the objects with room around them."""
    if picture.smaller is None or hints.labels[0] != 0:
        return None
    window = _around_objects(picture, hints, locator)
    while LEAST_GAIN * window.size < picture.size:
        found = solve(picture.cropped(window), hints.part(window.slices))
        cut_off = reached_sides(found.mask) & np.not_equal(window, picture.window)
        if not cut_off.any():
            labels = np.zeros(picture.shape, found.labels.dtype)
            labels[window.slices] = found.labels
            return Labeling(labels, found.energy, exact=False, bound=-math.inf)
        wider = window.widened(np.array(window.shape), picture.shape, STEP)
        window = Window.of(*np.where(cut_off, wider, window))
    return None


def _around_objects(picture: PreparedImage, hints: Hints, locator: Locator) -> Window:
    """By a look at all objects together, on the smallest level."""
    small, inside = picture.smallest, hints.seeds >= OBJECT
    if hints.prior is not None:
        inside |= hints.prior > 0
    if hints.box is not None:
        inside |= hints.box
    found = resize_any(inside, small.shape)
    if not found.any() or LEAST_GAIN * Window.holding(found).size > small.size:
        return picture.window
    outside = resize_any(hints.seeds == BACKGROUND, small.shape)
    if hints.prior is None and hints.box is None:
        found = found | (locator.guess(LabelHints(small, found, outside)) > 0)
    reach = Window.around(found, STROKE_REACH).slices
    held = np.zeros_like(found)
    held[reach] = outside[reach]
    if len(hints.labels) > 2 and not held.any():  # among many, the background needs its strokes
        return picture.window
    held[Window.around(found, MARGIN).slices] = True
    window = Window.holding(held).at_size(small.shape, picture.shape)
    least = math.ceil((WORKING_PIXELS / 4) ** (1 / picture.ndim))
    return window.widened(np.maximum(least - np.array(window.shape), 0) // 2, picture.shape, STEP)
