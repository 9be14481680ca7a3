"""From values of any dtype, scale and number of channels to colours in [0, 1]."""

from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import Floats
from .._utils.components import label_components
from .._utils.resample import sampling
from .._utils.tiling import split_into_tiles
from .._utils.window import Window
from .channels import ChannelMixer, find_varying_channels

TRIMMED, LEAST_TRIMMED = 2e-4, 24  # the share and number of pixels at each end of the range
FENCE = 0.1  # of the range; what lies beyond that is either hot pixels or a rare, true colour
LARGEST_SPECK = 16  # pixels
FULL_WELL = np.float64(65535)


class Tone(NamedTuple):
    """Colours are ``(mixing @ values − low) / span``, clipped."""

    #: (3, channels); or the three channels to take as they are.
    mixing: Floats | tuple[int, ...]
    low: float = 0
    span: float = 1
    #: What chose the `mixing`, of other than one or three channels.
    mixer: ChannelMixer | None = None

    @classmethod
    def of(cls, pixels: NDArray[Any]) -> Self:
        """Fit to pixels of ``(*shape, channels)``."""
        channels = find_varying_channels(pixels)
        if len(channels) in (1, 3):
            low, high = _range([pixels[..., channel] for channel in channels])
            return cls(tuple(channels * (3 // len(channels))), low, high - low or 1)
        low, high = np.transpose([_range([pixels[..., channel]]) for channel in channels])
        return cls.of_mixture(pixels, ChannelMixer(pixels, channels, low, high))

    @classmethod
    def of_mixture(
        cls, pixels: NDArray[Any], mixer: ChannelMixer, first: Floats | None = None
    ) -> Self:
        """Fit the range of colours that are mixed with the directions `first` in front."""
        mixing = mixer.mix(pixels.shape[-1], first)
        samples = np.einsum("kc,...c->k...", mixing, pixels[sampling(pixels.shape[:-1])])
        least, most = _range(list(samples))
        return cls(mixing, least, most - least or 1, mixer)

    @property
    def is_mixed(self) -> bool:
        return self.mixer is not None

    @property
    def black(self) -> float:
        """Where the value 0 lies."""
        return -max(self.low, 0) / self.span

    def colours(self, pixels: NDArray[Any]) -> Floats:
        """Map pixels to ``(3, *shape)`` colours."""
        rgb = np.empty((3, *pixels.shape[:-1]), np.float32)
        exact = np.result_type(pixels.dtype, np.float32 if self.span < 1e37 else float)
        for plane, source in zip(rgb, self.mixing, strict=True):
            values = (
                np.einsum("...c,c->...", pixels, source) if self.is_mixed else pixels[..., source]
            )
            shifted = np.subtract(values, self.low, dtype=float if self.is_mixed else exact)
            np.clip(np.divide(shifted, self.span, out=shifted), 0, 1, out=plane)
        return rgb


def _range(planes: list[NDArray[Any]]) -> tuple[float, float]:
    """The least and greatest values, but for a few that stray."""
    samples = [plane[sampling(plane.shape)].ravel() for plane in planes]
    stuck = _stuck_value(planes, samples)
    samples = [each[reduce(np.maximum, samples) != stuck] for each in samples]
    n = len(samples[0])
    trimmed = min(max(int(TRIMMED * n), LEAST_TRIMMED), n // 100)
    low = float(np.partition(reduce(np.minimum, samples), trimmed)[trimmed])
    high = float(np.partition(reduce(np.maximum, samples), -1 - trimmed)[-1 - trimmed])
    fences = low - FENCE * (high - low), high + FENCE * (high - low)
    least, most = low, high
    for tile in split_into_tiles(Window.whole(planes[0].shape), int(4e6 ** (1 / planes[0].ndim))):
        parts = [plane[tile.slices] for plane in planes]
        for sign, pick, fence in zip((-1, 1), (np.minimum, np.maximum), fences, strict=True):
            values = reduce(pick, parts)
            beyond = (values > fence) & (values != stuck) if sign > 0 else values < fence
            if beyond.any():
                components = label_components(beyond)[0][beyond]
                found = sign * values[beyond].astype(float)
                extreme = sign * found.max()
                least, most = min(least, extreme), max(most, extreme)
                found = np.sort(found[np.bincount(components)[components] > LARGEST_SPECK])
                if len(found):
                    held = sign * float(found[-LARGEST_SPECK])
                    low, high = min(low, held), max(high, held)
    return (low, high) if low < high else (float(least), float(most))


def _stuck_value(planes: list[NDArray[Any]], samples: list[NDArray[Any]]) -> float:
    """65535 if it lies far above the rest, and mostly in a sensor's stuck columns; else NaN."""
    brightest = reduce(np.maximum, samples)
    rest = float(brightest[brightest != FULL_WELL].max(initial=0))
    if not 0 < 4 * rest < FULL_WELL or planes[0].max() != FULL_WELL:
        return np.nan
    stuck = planes[0] == FULL_WELL
    in_lines = sum(stuck.all(axis).sum() * n for axis, n in enumerate(stuck.shape))
    return FULL_WELL if 0.9 * stuck.sum() < in_lines < 0.02 * stuck.size else np.nan
