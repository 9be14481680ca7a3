"""Choose three colours from any number of channels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import Floats, Ints
from .._utils.resample import sampling

HUE_SHARE = 0.5  # the most spread that the later directions get, beside the first
#: Brightness and two hues, as red, green and blue.
_AXES = np.array([[1, 1, 1], [1, -1, 0], [1, 1, -2]]) / np.sqrt([[3], [2], [6]])


def telling_channels(pixels: NDArray[Any]) -> list[int]:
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


def mixtures(
    pixels: NDArray[Any], channels: list[int], low: Floats, high: Floats, seeds: Ints | None
) -> Floats:
    """(3, channels) to RGB: Fisher's discriminants of the seeds, then what is least like noise.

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
    return _AXES.T @ np.pad(found.round(5), ((0, 3 - len(found)), (0, 0))) / (high - low)
