"""Cues from which a network recognises a kind of object with no hints.

They are ratios of brightness. Stretching each image would turn the grain of an empty one into
objects, and ratios are just as free of the file's scale.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..arrays import Floats
from ..resample import resized
from .picture import Picture

CELL = 8
_DARK = np.float32(0.1)  # of the mean brightness; it keeps the noise in shadows from counting


def _colour(light: Floats) -> Floats:
    return np.log(light + _DARK)


def _contrast(light: Floats) -> Floats:
    """Each colour against its surroundings."""
    around = resized(_blurred_cells(light, 1.5), light.shape[1:])
    return np.arcsinh(10 * (light - around) / (around.mean(axis=0) + _DARK))


def _context(light: Floats) -> Floats:
    """Those surroundings against wider ones."""
    near, wide = (_blurred_cells(light, sigma) + _DARK for sigma in (1.5, 8))
    ratio = resized(np.log(near / wide).mean(axis=0), light.shape[1:])
    return np.stack([np.abs(ratio), 2 * ratio])


def _blurred_cells(light: Floats, sigma: float) -> Floats:
    cells = resized(light, tuple(-(-n // CELL) for n in light.shape[1:]))
    return ndimage.gaussian_filter(cells, (0, sigma, sigma))


class Family(NamedTuple):
    n_planes: int
    compute: Callable[[Floats], Floats]


FAMILIES = {
    "colour": Family(3, _colour),
    "contrast": Family(3, _contrast),
    "context": Family(2, _context),
}


def appearance_planes(picture: Picture, families: tuple[str, ...]) -> Floats:
    light = picture.rgb - np.float32(picture.black)
    light /= light.mean() or 1
    return np.vstack([FAMILIES[name].compute(light) for name in families], dtype=np.float32)
