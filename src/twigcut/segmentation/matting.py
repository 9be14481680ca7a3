"""Cut-outs whose edges are soft, and hold none of the old background."""

import numpy as np
from scipy import ndimage

from .._utils.arrays import Floats, Ints, Mask
from .._utils.tiling import split_into_tiles
from .._utils.window import Window

BAND = 2  # pixels on each side of the mask's edge that may be a blend
NEAR = 9  # the side of the square in which the pure colours are looked for
LEAST_KEPT = 0.4  # the alpha of a pixel of the mask, so that no thin part fades away
TILE = 1024  # pixels; the floats of a whole large image would not fit in memory
FAINT = 12  # grey levels; two sides that differ by less show no blend


def cut_out(rgb: Ints, mask: Mask) -> Ints:
    """Make 8-bit RGBA. Near the edge a pixel is taken for a blend of both sides' nearby colours."""
    rgba = np.zeros((*mask.shape, 4), np.uint8)
    if not mask.any():
        return rgba
    for tile in split_into_tiles(Window.holding(mask).widened(BAND, mask.shape), TILE):
        around = tile.widened(BAND + NEAR, mask.shape)
        rgba[tile.slices] = _blended(rgb[around.slices], mask[around.slices])[tile.within(around)]
    return rgba


def _blended(colours: Ints, inside: Mask) -> Ints:
    rgba = np.dstack([colours, np.full(inside.shape, 255, np.uint8)]) * inside[..., np.newaxis]
    if inside.all() or not inside.any():
        return rgba
    core, outside = (ndimage.minimum_filter(side, 2 * BAND + 1) for side in (inside, ~inside))
    band = ~core & ~outside
    back = _nearby(colours, outside + np.float32(1e-3) * ~inside, band)
    seen = colours[band].astype(np.float32)
    # A thin part has no core. Its purest pixels are those least like the background.
    purity = core.astype(np.float32)
    purity[band] = inside[band] * (1e-3 + (np.square(seen - back).mean(axis=1) / 255**2) ** 2) / 10
    front = _nearby(colours, purity, band)
    apart = np.square(front - back).sum(axis=1)
    along = ((seen - back) * (front - back)).sum(axis=1)
    alpha = (along + FAINT**2 * inside[band]) / (apart + FAINT**2)
    alpha = np.where(inside[band], alpha.clip(LEAST_KEPT, 1), alpha.clip(0, 0.6) * (alpha > 0.1))
    alpha = alpha[:, np.newaxis]
    # What the blend leaves unexplained is the object's own, as far as the object covers the pixel.
    own = front + alpha * (seen - alpha * front - (1 - alpha) * back)
    rgba[band] = np.rint(np.hstack([own.clip(0, 255) * (alpha > 0), 255 * alpha]))
    return rgba


def _nearby(colours: Ints, weights: Floats, where: Mask) -> Floats:
    """Average the colours around each pixel of `where`, with weights: ``(pixels, 3)``."""
    planes = (weights, *(weights * colours[..., channel] for channel in range(3)))
    total, *sums = (ndimage.uniform_filter(plane, NEAR, float)[where] for plane in planes)
    return np.where(total > 1e-9, sums / np.maximum(total, 1e-9), colours[where].T).T
