"""Undo soft brush edges and lossy compression."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..arrays import Floats, Ints, Mask
from ..pieces import pieces_of
from .marks import MAX_PAINTS

FAINT = 60  # a colour this near the ground is noise
SAME_PAINT = 0.99  # the cosine between two colours, seen from the ground
SAME_LOSSY_PAINT = 0.9


def flatten(rgba: NDArray[np.uint8], colour_index: Ints, lossy: bool) -> NDArray[np.uint8] | None:
    """The RGB of a few paints on a plain ground; None if the picture is flat already, or unclear.

    A soft edge is a blend of paint and ground, so it lies on the line between their colours.
    """
    rgb, opaque = rgba[..., :3], rgba[..., 3] > 0
    ground = _ground(rgb) if opaque.all() else np.full(3, 128, np.int16)
    offset = (rgb - ground).astype(np.float32) * opaque[..., np.newaxis]
    strength = np.linalg.norm(offset, axis=-1)
    if (strength < FAINT / 2).mean() < 0.05:
        return None
    if not lossy and (strength.max() < 2 * FAINT or not _mostly_blends(strength, colour_index)):
        return None

    painted = (strength > FAINT) & (strength > ndimage.maximum_filter(strength, 7) / 2)
    if lossy:  # ringing spreads over a whole block of 16 pixels
        painted &= strength > ndimage.maximum_filter(strength, 33) / 2.5
    flat = np.full_like(rgb, ground)
    if painted.any():
        if lossy:  # compression moves brightness about, and keeps the hue on average
            offset = ndimage.uniform_filter(
                offset - 0.8 * offset.mean(-1, keepdims=True), (3, 3, 1)
            )
        hues = offset[painted] / np.linalg.norm(offset[painted], axis=1, keepdims=True).clip(1e-6)
        paint = _paints(hues, painted, strength, SAME_LOSSY_PAINT if lossy else SAME_PAINT)
        sizes = np.unique(paint, return_counts=True)[1]
        if lossy and len(sizes) > 2 and sizes.min() < 0.02 * sizes.sum():
            return None  # a small third paint, or a smear between two: there is no telling
        colours, strengths = rgb[painted], strength[painted]
        for number in np.unique(paint):
            solid = (paint == number) & (strengths >= np.median(strengths[paint == number]))
            colours[paint == number] = _snapped(np.median(colours[solid], axis=0))
        flat[painted] = colours
    # In a photo the colours fill areas; here all but the edges were already paint or ground.
    change = opaque * np.abs(flat.astype(np.int16) - rgb).max(axis=-1)
    if ndimage.minimum_filter(change > FAINT / 2, 9).mean() > 0.01 or np.median(change) > 6:
        return None
    for colour in np.unique(flat[painted], axis=0) if lossy else ():
        flat[(flat == colour).all(axis=-1)] = _pure(colour.astype(float))
    return flat


def _ground(rgb: NDArray[np.uint8]) -> Ints:
    """The usual colour of whichever is more common, near black or near white."""
    dark, light = rgb.max(axis=-1) < FAINT / 2, rgb.min(axis=-1) > 255 - FAINT / 2
    plain = max(dark, light, key=np.count_nonzero)
    return _snapped(np.median(rgb[plain] if plain.mean() > 0.05 else rgb.reshape(-1, 3), axis=0))


def _mostly_blends(strength: Floats, colour_index: Ints) -> bool:
    """Whether most colours lie on slopes, where a label would lie on a plateau or a peak."""
    above, below = ndimage.maximum_filter(strength, 3), ndimage.minimum_filter(strength, 3)
    sloping = (below < strength) & (strength < above)
    shares = np.bincount(colour_index.ravel(), sloping.ravel()) / np.bincount(colour_index.ravel())
    return bool((shares > 0.5).mean() > 0.5)


def _paints(hues: Floats, painted: Mask, strength: Floats, same: float) -> Ints:
    """Number the painted pixels by their paint."""
    candidates: list[Floats] = []
    left = np.ones(len(hues), bool)
    while left.any() and len(candidates) < MAX_PAINTS:
        first = np.argmax(strength[painted] * left)
        hue = hues[first]
        for _ in range(3):  # move to the middle of its kind
            hue = hues[left & (hues @ hue > same)].sum(axis=0) + hue
            hue /= max(np.linalg.norm(hue), 1e-6)
        candidates.append(hue)
        left &= hues @ hue <= same
        left[first] = False
    nearest = np.argmax(hues @ np.transpose(candidates), axis=1)

    # A paint leads its stroke, or has a core in it. A fringe between two paints does neither.
    stroke = pieces_of(painted)[0][painted]
    votes = np.zeros((stroke.max() + 1, len(candidates)), int)
    np.add.at(votes, (stroke, nearest), 1)
    image = np.full(painted.shape, -1)
    image[painted] = nearest
    core = (ndimage.minimum_filter(image, 3) == ndimage.maximum_filter(image, 3))[painted]
    cores = np.zeros_like(votes)
    np.add.at(cores, (stroke[core], nearest[core]), 1)
    real = (votes == votes.max(axis=1, keepdims=True)) | (cores > 0.25 * votes + 5)
    return np.argmax(hues @ np.transpose(candidates) + 2 * real[stroke], axis=1)


def _pure(colour: Floats) -> Floats:
    """Compression dulls a thin stroke, so only its hue can be trusted."""
    spread = np.ptp(colour)
    if spread < FAINT / 2:
        return np.full(
            3, 255 if colour.mean() > 200 else 0 if colour.mean() < 55 else colour.mean()
        )
    return (colour - colour.min()) / spread * 255


def _snapped(colour: Floats) -> Ints:
    """Compression moves pure colours a little."""
    return np.select([colour < 5, colour > 250], [0, 255], np.rint(colour)).astype(np.int16)
