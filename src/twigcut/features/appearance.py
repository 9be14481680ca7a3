"""The input planes of the automatic predictor, which recognises objects with no hints.

They are ratios of brightness. Stretching each image would turn the grain of an empty one into
objects, and ratios are just as free of the file's scale.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from .._utils.arrays import Floats
from .._utils.resample import cells_of
from .._utils.window import Window
from ..data.prepared_image import PreparedImage
from ..data.tone import Tone

CELL = 8
MOST_BANDS = 16  # of more channels, neighbours are averaged
_DARK = np.float32(0.1)  # of the mean brightness; it keeps the noise in shadows from counting


class Appearance:
    """The statistics of a whole image, from which the input planes of any window follow."""

    def __init__(self, image: PreparedImage) -> None:
        self._image, self.shape, self.n_bands = image, image.shape, n_bands_of(image)
        self._tones = (
            [] if self.n_bands == 3 else [Tone.of(band) for band in self._bands(image.sample)]
        )
        self._means = np.ones(self.n_bands, np.float32)
        sample = self.light(image.sample).reshape(self.n_bands, -1)
        # Colours are measured together, so that hues stay; other channels have their own scales.
        means = sample.mean(axis=1) if self._tones else np.full(3, sample.mean())
        self._means = np.where(means, means, 1)
        cells = image.downsample(cells_of(image.shape, CELL), self.light)
        self.near, wide = (
            ndimage.gaussian_filter(cells, sigma, axes=range(1, cells.ndim)) for sigma in (1.5, 8)
        )
        self.context = np.log((self.near + _DARK) / (wide + _DARK)).mean(axis=0)

    def light(self, part: PreparedImage) -> Floats:
        """Compute ``(bands, *shape)`` intensities, in units of the mean."""
        if self._tones:
            pairs = zip(self._tones, self._bands(part), strict=True)
            light = np.stack(
                [tone.colours(band)[0] - np.float32(tone.black) for tone, band in pairs]
            )
        else:
            light = part.rgb - np.float32(part.tone.black)
        return light / self._means.reshape(-1, *[1] * part.ndim)

    def planes(self, window: Window, families: Sequence[str]) -> Floats:
        part = self._image.part(window)
        light = self.light(part)
        found = [FAMILIES[name].compute(self, part, light) for name in families]
        return np.vstack(found, dtype=np.float32)

    def _bands(self, part: PreparedImage) -> list[Floats]:
        groups = np.array_split(part.pixels, self.n_bands, axis=-1)
        return [group.mean(axis=-1, keepdims=True) for group in groups]


def n_bands_of(image: PreparedImage) -> int:
    """Count the bands: three for grey and colour, with or without an even alpha; else channels."""
    n, last = image.pixels.shape[-1], image.sample.pixels[..., -1]
    has_alpha = n in (2, 4) and not image.tone.is_mixed and 0 < last.min() == last.max()
    return 3 if n == 1 or has_alpha else min(n, MOST_BANDS)


def _colour(whole: Appearance, part: PreparedImage, light: Floats) -> Floats:
    return np.log(light + _DARK)


def _contrast(whole: Appearance, part: PreparedImage, light: Floats) -> Floats:
    """Compare each colour with its surroundings."""
    around = part.spread(whole.near)
    return np.arcsinh(10 * (light - around) / (around.mean(axis=0) + _DARK))


def _context(whole: Appearance, part: PreparedImage, light: Floats) -> Floats:
    """Compare the surroundings with wider ones."""
    ratio = part.spread(whole.context)
    return np.stack([np.abs(ratio), 2 * ratio])


class Family(NamedTuple):
    #: Or `None`, for a plane to each band.
    n_planes: int | None
    compute: Callable[[Appearance, PreparedImage, Floats], Floats]


FAMILIES = {
    "colour": Family(None, _colour),
    "contrast": Family(None, _contrast),
    "context": Family(2, _context),
}
