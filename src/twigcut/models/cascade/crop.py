"""Find a crop of a large image around its objects, so that small ones get their own resolution."""

import math

import numpy as np

from ..._utils.resample import resize_any
from ..._utils.window import Window
from ...data.hints import BACKGROUND, OBJECT, Hints
from ...data.prepared_image import WORKING_PIXELS
from ...features import ImageFeatures, LabelHints
from ..predictor import CROP_GAIN, CROP_STEP
from .locator import Locator

MARGIN = 0.15  # around the objects, as a share of their size
STROKE_REACH = 1.0  # in sizes of the objects; background strokes that near are kept in the crop


def find_objects(features: ImageFeatures, hints: Hints, locator: Locator) -> Window | None:
    """Locate all objects together, on the smallest level of the pyramid."""
    if features.smaller is None:
        return None
    image, small, inside = features.image, features.image.smallest, hints.seeds >= OBJECT
    if hints.prior is not None:
        inside |= hints.prior > 0
    if hints.box is not None:
        inside |= hints.box
    found = resize_any(inside, small.shape)
    if not found.any() or CROP_GAIN * Window.holding(found).size > small.size:
        return None
    outside = resize_any(hints.seeds == BACKGROUND, small.shape)
    if hints.prior is None and hints.box is None:
        found = found | (locator.locate(LabelHints(features.smallest, found, outside)) > 0)
    reach = Window.around(found, STROKE_REACH).slices
    kept = np.zeros_like(found)
    kept[reach] = outside[reach]
    if len(hints.labels) > 2 and not kept.any():  # among many, the background needs its strokes
        return None
    kept[Window.around(found, MARGIN).slices] = True
    window = Window.holding(kept).at_size(small.shape, image.shape)
    least = math.ceil((WORKING_PIXELS / 4) ** (1 / image.ndim))
    margin = np.maximum(least - np.array(window.shape), 0) // 2
    return window.widened(margin, image.shape, CROP_STEP)
