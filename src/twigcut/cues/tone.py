"""From values of any dtype, scale and number of channels to colours in [0, 1]."""

import math
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Ints, Shape
from ..pieces import pieces_of
from ..resample import Window

SAMPLES = 130_000
TRIMMED, LEAST_TRIMMED = 2e-4, 24  # the share and number of pixels at each end of the range
FENCE = 0.1  # of the range; what lies beyond that is either hot pixels or a rare, true colour
LARGEST_SPECK = 9  # pixels
FULL_WELL = np.float64(65535)
HUE_SHARE = 0.5  # the most spread that the later directions get, beside the first
#: Brightness and two hues, as red, green and blue.
_AXES = np.array([[1, 1, 1], [1, -1, 0], [1, 1, -2]]) / np.sqrt([[3], [2], [6]])


class Tone(NamedTuple):
    """Colours are ``(mixing @ values − low) / span``, clipped."""

    #: (3, channels); or the three channels to take as they are.
    mixing: Floats | tuple[int, ...]
    low: float = 0
    span: float = 1

    @classmethod
    def of(cls, pixels: NDArray[Any], seeds: Ints | None = None) -> Self:
        """For ``(*shape, channels)``. Of many channels it shows those that tell `seeds` apart."""
        channels = _telling_channels(pixels)
        if len(channels) in (1, 3):
            low, high = _range([pixels[..., channel] for channel in channels])
            return cls(tuple(channels * (3 // len(channels))), low, high - low or 1)
        low, high = np.transpose([_range([pixels[..., channel]]) for channel in channels])
        mixing = np.zeros((3, pixels.shape[-1]))
        mixing[:, channels] = _AXES.T @ _directions(pixels, channels, low, high, seeds)
        samples = np.einsum("kc,...c->k...", mixing, pixels[sampling(pixels.shape[:-1])])
        least, most = _range(list(samples))
        return cls(mixing, least, most - least or 1)

    @property
    def is_mixed(self) -> bool:
        return not isinstance(self.mixing, tuple)

    @property
    def black(self) -> float:
        """Where the value 0 lies."""
        return -max(self.low, 0) / self.span

    def colours(self, pixels: NDArray[Any]) -> Floats:
        """(3, *shape)"""
        rgb = np.empty((3, *pixels.shape[:-1]), np.float32)
        exact = np.result_type(pixels.dtype, np.float32 if self.span < 1e37 else float)
        for plane, source in zip(rgb, self.mixing, strict=True):
            values = (
                np.einsum("...c,c->...", pixels, source) if self.is_mixed else pixels[..., source]
            )
            shifted = np.subtract(values, self.low, dtype=float if self.is_mixed else exact)
            np.clip(np.divide(shifted, self.span, out=shifted), 0, 1, out=plane)
        return rgb


def sampling(shape: Shape, n_pixels: int = SAMPLES) -> tuple[slice, ...]:
    """Slices that take about so many evenly spread pixels, or all."""
    steps = [1] * len(shape)
    while (
        math.prod(taken := [-(-n // step) for n, step in zip(shape, steps, strict=True)])
        > 2 * n_pixels
    ):
        # The least step grows, so that they stay even, but not along an axis that is used up.
        steps[min(range(len(shape)), key=lambda k: (taken[k] < min(8, max(taken)), steps[k]))] += 1
    return tuple(slice(None, None, step) for step in steps)


def _telling_channels(pixels: NDArray[Any]) -> list[int]:
    """Grey and RGB as they are; else all but constant channels, such as alpha, and copies."""
    if pixels.shape[-1] in (1, 3):
        return list(range(pixels.shape[-1]))
    kept: dict[bytes | int, int] = {}
    for channel, plane in enumerate(np.moveaxis(pixels, -1, 0)):
        sample = plane[sampling(plane.shape, 20_000)]
        if sample.min() < sample.max():
            kept.setdefault(sample.tobytes(), channel)
        elif plane.min() < plane.max():  # too sparse to show in the sample
            kept[channel] = channel
    return list(kept.values()) or [0]


def _range(planes: list[NDArray[Any]]) -> tuple[float, float]:
    """The least and greatest values, but for a few that stray."""
    samples = [plane[sampling(plane.shape)].ravel() for plane in planes]
    stuck = _stuck_value(samples)
    samples = [each[reduce(np.maximum, samples) != stuck] for each in samples]
    n = len(samples[0])
    trimmed = min(max(int(TRIMMED * n), LEAST_TRIMMED), n // 100)
    low = float(np.partition(reduce(np.minimum, samples), trimmed)[trimmed])
    high = float(np.partition(reduce(np.maximum, samples), -1 - trimmed)[-1 - trimmed])
    fences = low - FENCE * (high - low), high + FENCE * (high - low)
    least, most = low, high
    for tile in Window.whole(planes[0].shape).tiles(int(4e6 ** (1 / planes[0].ndim))):
        parts = [plane[tile.slices] for plane in planes]
        for sign, pick, fence in zip((-1, 1), (np.minimum, np.maximum), fences, strict=True):
            values = reduce(pick, parts)
            beyond = (values > fence) & (values != stuck) if sign > 0 else values < fence
            if beyond.any():
                pieces = pieces_of(beyond)[0][beyond]
                found = sign * values[beyond].astype(float)
                extreme = sign * found.max()
                least, most = min(least, extreme), max(most, extreme)
                found = np.sort(found[np.bincount(pieces)[pieces] > LARGEST_SPECK])
                if len(found):
                    held = sign * float(found[-LARGEST_SPECK])
                    low, high = min(low, held), max(high, held)
    return (low, high) if low < high else (float(least), float(most))


def _stuck_value(samples: list[NDArray[Any]]) -> float:
    """65535 far above the rest is a sensor's fault, also in a whole column or cluster; else NaN."""
    brightest = reduce(np.maximum, samples)
    is_stuck = brightest == FULL_WELL
    is_fault = is_stuck.mean() < 0.02 and 4 * float(brightest[~is_stuck].max()) < FULL_WELL
    return FULL_WELL if is_fault else np.nan


def _directions(
    pixels: NDArray[Any], channels: list[int], low: Floats, high: Floats, seeds: Ints | None
) -> Floats:
    """(3, channels): Fisher's discriminants of the seeds, and then what is least like noise.

    The latter are the maximum noise fractions of Green, Berman, Switzer and Craig (1988).
    """

    def scaled(values: NDArray[Any]) -> Floats:
        return ((values[..., channels] - low) / (high - low)).clip(0, 1).reshape(-1, len(channels))

    def scatter(values: Floats) -> Floats:
        return np.einsum("ni,nj->ij", values, values) / max(len(values), 1)

    longest = int(np.argmax(pixels.shape[:-1]))
    along = np.moveaxis(pixels, longest, 0)
    some = sampling(along[1:].shape[:-1], min(20_000, 2 * 10**8 // len(channels) ** 2 + 1000))
    samples = scaled(along[1:][some])
    noise = scatter(samples - scaled(along[:-1][some])) / 2 + 1e-4 * np.eye(len(channels))
    whiten = np.linalg.inv(np.linalg.cholesky(noise))
    spread = whiten @ scatter(samples - samples.mean(axis=0)) @ whiten.T
    found = np.linalg.eigh(spread)[1].T[::-1]
    marks: list[int] = [] if seeds is None else np.unique(seeds[seeds > 0]).tolist()
    if len(marks) > 1:
        places = [np.flatnonzero(seeds == mark) for mark in marks]
        sides = [
            scaled(pixels[np.unravel_index(each[:: len(each) // 4000 + 1], pixels.shape[:-1])])
            for each in places
        ]
        means = np.array([side.mean(axis=0) for side in sides])
        within = np.mean([scatter(side - side.mean(axis=0)) for side in sides], axis=0) + noise
        even = np.linalg.inv(np.linalg.cholesky(within))
        apart = np.linalg.eigh(even @ scatter(means - means.mean(axis=0)) @ even.T)[1].T[::-1]
        fisher = apart[: len(marks) - 1] @ even @ np.linalg.inv(whiten)
        found = np.linalg.qr(np.vstack([fisher, found]).T)[0].T
    found = found[:3]
    # No later direction may drown the first, least of all where the seeds chose that.
    share = HUE_SHARE if len(marks) > 1 else 1
    sizes = np.sqrt(np.einsum("ki,ij,kj->k", found, spread, found).clip(1e-12))
    found = (found * np.r_[1, np.minimum(share * sizes[0] / sizes[1:], 1)][:, np.newaxis]) @ whiten
    found *= np.sign(np.take_along_axis(found, np.abs(found).argmax(axis=1, keepdims=True), 1))
    # Rounding hides that LAPACK sums in an order that depends on its threads.
    return np.pad(found.round(5), ((0, 3 - len(found)), (0, 0))) / (high - low)
