"""Undo soft brush edges and lossy compression."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..arrays import Floats, Ints

SAME_HUE = 0.93  # the cosine between two colours, seen from the ground, that are one paint
FAINT = 60  # a colour this near the ground is noise


def flatten(rgba: NDArray[np.uint8], colour_index: Ints) -> NDArray[np.uint8]:
    """The RGB of a few paints on a plain ground, or the given RGB if the picture is not that.

    A soft edge is a blend of paint and ground, so it lies on the line between their colours.
    """
    rgb, opaque = rgba[..., :3], rgba[..., 3] >= 128
    ground = _snapped(np.median(rgb.reshape(-1, 3), axis=0)) if opaque.all() else np.full(3, 128)
    offset = (rgb - ground).astype(np.float32) * opaque[..., np.newaxis]
    strength = np.linalg.norm(offset, axis=-1)
    plain = not opaque.all() or tuple(ground) in ((0, 0, 0), (255, 255, 255))
    if not plain or not _mostly_blends(strength, colour_index):
        return rgb

    painted = (strength > FAINT) & (strength > ndimage.maximum_filter(strength, 7) / 2)
    colours, strengths = rgb[painted], strength[painted]
    hues = offset[painted] / strengths[:, np.newaxis]
    paints = np.full_like(colours, ground)
    left = np.ones(len(colours), bool)
    while (strengths[left] > 2 * FAINT).any():  # what is fainter and of no paint's hue is a fringe
        strongest = np.argmax(strengths * left)
        same = left & (hues @ hues[strongest] > SAME_HUE)
        solid = same & (strengths > 0.8 * strengths[strongest])
        paints[same] = _snapped(np.median(colours[solid], axis=0))
        left &= ~same
    flat = np.full_like(rgb, ground)
    flat[painted] = paints
    # In a photo the colours fill areas; here all but the edges were already paint or ground.
    changed = opaque & (np.abs(flat.astype(np.int16) - rgb).max(axis=-1) > FAINT / 2)
    return rgb if ndimage.minimum_filter(changed, 7).mean() > 0.005 else flat


def _mostly_blends(strength: Floats, colour_index: Ints) -> bool:
    """Whether most colours lie on slopes, where a label would lie on a plateau or a peak."""
    above, below = ndimage.maximum_filter(strength, 3), ndimage.minimum_filter(strength, 3)
    sloping = (below < strength) & (strength < above)
    shares = np.bincount(colour_index.ravel(), sloping.ravel()) / np.bincount(colour_index.ravel())
    return bool((shares > 0.5).mean() > 0.5)


def _snapped(colour: Floats) -> Ints:
    """Compression moves pure colours a little."""
    return np.select([colour < 20, colour > 235], [0, 255], np.rint(colour)).astype(np.int16)
