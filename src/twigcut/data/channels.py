"""Choose three colours from any number of channels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import Floats, Ints
from .._utils.resample import sampling

HUE_SHARE = 0.5  # the most spread that the later directions get, beside the first
#: The shares of the best separation of the seeds at which components will do, and single channels.
ENOUGH_COMPONENTS, ENOUGH_CHANNELS = 0.7, 0.5
#: Brightness and two hues, as red, green and blue.
_AXES = np.array([[1, 1, 1], [1, -1, 0], [1, 1, -2]]) / np.sqrt([[3], [2], [6]])


def find_varying_channels(pixels: NDArray[Any]) -> list[int]:
    """List the channels, but for constant ones, such as alpha, and copies. Grey and RGB stay."""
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


class ChannelMixer:
    """Mixes three colours from the directions in which the channels are least like noise.

    Those are the maximum noise fractions of Green, Berman, Switzer and Craig (1988). Where seeds
    differ mostly in other directions, `find_directions` gives some to put first.
    """

    def __init__(
        self, pixels: NDArray[Any], channels: list[int], low: Floats, high: Floats
    ) -> None:
        self._channels, self._low, self._high = channels, low, high
        along = np.moveaxis(pixels, int(np.argmax(pixels.shape[:-1])), 0)
        some = sampling(along[1:].shape[:-1], min(20_000, 2 * 10**8 // len(channels) ** 2 + 1000))
        samples = self._scale(along[1:][some])
        self._noise = _scatter(samples - self._scale(along[:-1][some])) / 2
        self._noise += 1e-4 * np.eye(len(channels))
        self._whiten = np.linalg.inv(np.linalg.cholesky(self._noise))
        self._spread = self._whiten @ _scatter(samples - samples.mean(axis=0)) @ self._whiten.T
        self._components = np.linalg.eigh(self._spread)[1].T[::-1]

    def find_directions(self, pixels: NDArray[Any], seeds: Ints) -> Floats:
        """Find the fewest weightings of the channels that the colours need to separate the seeds.

        An image is encoded again whenever these change, so they are the first that will do of:
        none; single channels; single components; Fisher's discriminants, which follow
        every stroke.
        """
        marks, identity = np.unique(seeds[seeds > 0]).tolist(), np.eye(len(self._channels))
        if len(marks) < 2:
            return identity[:0]
        indices = (np.flatnonzero(seeds == mark) for mark in marks)
        sides = [
            self._scale(pixels[np.unravel_index(each[:: len(each) // 4000 + 1], seeds.shape)])
            for each in indices
        ]
        means = np.array([side.mean(axis=0) for side in sides])
        within = np.mean([_scatter(side - side.mean(axis=0)) for side in sides], axis=0)
        # With the scatter within the seeds made even, a separation is a squared length.
        root = np.linalg.cholesky(within + self._noise)
        gaps = np.linalg.solve(root, (means - means.mean(axis=0)).T).T
        fisher = np.linalg.svd(gaps, full_matrices=False)[2][: min(len(marks) - 1, 3)]

        def separation(directions: Floats) -> float:
            return float(np.square(gaps @ np.linalg.qr((directions @ root).T)[0]).sum())

        best, components = np.square(gaps @ fisher.T).sum(), self._components @ self._whiten
        if separation(components[:3]) >= ENOUGH_COMPONENTS * best:
            return identity[:0]
        for candidates, enough in (identity, ENOUGH_CHANNELS), (components, ENOUGH_COMPONENTS):
            chosen = candidates[_select_greedily(candidates @ root, gaps, len(fisher))]
            if separation(chosen) >= enough * best:
                return chosen
        return fisher @ np.linalg.inv(root)

    def mix(self, n_channels: int, first: Floats | None = None) -> Floats:
        """Make the matrix ``(3, n_channels)`` from values to RGB, with these directions first."""
        found, share = self._components, 1.0
        if first is not None:
            found = np.linalg.qr(np.vstack([first @ np.linalg.inv(self._whiten), found]).T)[0].T
            share = HUE_SHARE
        # No later direction may drown the first, least of all where the seeds chose that.
        found = found[:3]
        sizes = np.sqrt(np.einsum("ki,ij,kj->k", found, self._spread, found).clip(1e-12))
        gains = np.r_[1, np.minimum(share * sizes[0] / sizes[1:], 1)]
        found = (found * gains[:, np.newaxis]) @ self._whiten
        found *= np.sign(np.take_along_axis(found, np.abs(found).argmax(axis=1, keepdims=True), 1))
        # Rounding hides that LAPACK sums in an order that depends on its threads.
        found = np.pad(found.round(5), ((0, 3 - len(found)), (0, 0)))
        mixing = np.zeros((3, n_channels))
        mixing[:, self._channels] = _AXES.T @ found / (self._high - self._low)
        return mixing

    def _scale(self, values: NDArray[Any]) -> Floats:
        scaled = (values[..., self._channels] - self._low) / (self._high - self._low)
        return scaled.clip(0, 1).reshape(-1, len(self._channels))


def _select_greedily(candidates: Floats, targets: Floats, n: int) -> list[int]:
    """Choose `n` rows whose span holds much of the targets, by orthogonal least squares."""
    chosen = []
    for _ in range(n):
        lengths = np.square(candidates).sum(axis=1) + 1e-12
        best = int(np.argmax(np.square(candidates @ targets.T).sum(axis=1) / lengths))
        chosen.append(best)
        along = candidates[best]
        candidates = candidates - np.outer(candidates @ along, along) / lengths[best]
    return sorted(chosen)


def _scatter(values: Floats) -> Floats:
    return np.einsum("ni,nj->ij", values, values) / max(len(values), 1)
