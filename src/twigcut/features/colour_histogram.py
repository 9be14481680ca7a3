"""Histograms of an image's colours. Unlike mixtures, they are fitted in a millisecond."""

import functools
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from .._utils.arrays import Floats, Ints
from .._utils.jit import at, kernel

BINS = (32, 24, 24)
NARROW, WIDE = 0.8, 2.5  # blurs, in bins
LEAST_HUE_SPAN = 0.3  # so that the noise of a nearly grey image is not spread over all bins


class Densities(NamedTuple):
    """For each bin, the share of some pixels that have about its colour."""

    narrow: Floats
    wide: Floats


class ColourBins:
    """Sorts pixels into bins that span the colours of this image."""

    def __init__(self, opponents: Floats) -> None:
        samples = opponents.reshape(3, -1)[:, :: opponents[0].size // 5000 + 1]
        low, high = np.quantile(samples, [0.002, 0.998], axis=1)
        spans = np.maximum(1.1 * (high - low), LEAST_HUE_SPAN)
        self._low, self._gain = (low + high - spans) / 2, BINS / spans
        #: The bin of each pixel that it was made from.
        self.sampled = self.bins_of(opponents)
        self.overall = densities(self.sampled.ravel()[::3])

    def bins_of(self, opponents: Floats) -> Ints:
        bins = np.zeros(opponents.shape[1:], np.uint16)
        _bins(opponents.reshape(3, -1), self._low, self._gain, bins.reshape(-1))
        return bins

    def contrast(self, inside: Densities, outside: Densities) -> Floats:
        """Tabulate the bins: `inside`'s log odds by both blurs, and how typical of each side."""
        usual = self.overall.narrow + 1e-7
        here, there = (side.narrow + 0.03 * side.wide + 0.01 * usual for side in (inside, outside))
        ratios = [here / there, (inside.wide + 1e-8) / (outside.wide + 1e-8)]
        return np.log([*ratios, here / usual, there / usual]) / np.array(
            [[3], [5], [3], [3]], np.float32
        )


def densities(bins: Ints, weights: Floats | None = None) -> Densities:
    counts = np.bincount(bins.ravel(), None if weights is None else weights.ravel(), np.prod(BINS))
    shares = (counts / (counts.sum() or 1)).astype(np.float32).reshape(BINS)
    return Densities(_blurred(shares, NARROW, 3), _blurred(shares, WIDE, 4))


def _blurred(shares: Floats, width: float, reach: float) -> Floats:
    """Blur and flatten, by products: quicker than a filter, and too small for BLAS's threads."""
    for _ in BINS:
        shares = np.ascontiguousarray(np.moveaxis(shares, 0, -1)) @ _blur(len(shares), width, reach)
    return shares.ravel()


@functools.cache
def _blur(n_bins: int, width: float, reach: float) -> Floats:
    return ndimage.gaussian_filter1d(np.eye(n_bins, dtype=np.float32), width, truncate=reach)


def look_up(tables: Floats, bins: Ints, out: Floats) -> None:
    """``out[k] = tables[k][bins].mean(axis=0)``, for `bins` of (samples, *shape)."""
    _look_up(tables, bins.reshape(len(bins), -1), out.reshape(len(out), -1))


@kernel
def _look_up(tables: Floats, bins: Ints, out: Floats) -> None:
    share = np.float32(1 / len(bins))
    for k in range(len(tables)):
        table, found = tables[k] * share, out[k]
        found[:] = 0
        for sample in bins:
            for i in range(len(found)):
                found[i] += table[at(sample[i])]


@kernel
def _bins(colours: Floats, low: Floats, gain: Floats, bins: Ints) -> None:
    for c, n in enumerate(BINS):
        values, start, scale = colours[c], np.float32(low[c]), np.float32(gain[c])
        for i in range(len(bins)):
            bins[i] = bins[i] * n + np.uint16(min(max((values[i] - start) * scale, 0), n - 1))
