"""scikit-image's sample photos at any size, with made-up strokes; and the table's rows."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from skimage import data

from twigcut._utils.resample import resize_nearest

TINY, SMALL, MEDIUM, LARGE = (48, 72), (400, 600), (1200, 1800), (2800, 4200)


class Row(NamedTuple):
    feature: str
    interface: str
    input: str
    seconds: float
    n_bytes: int | None
    baseline: str
    baseline_seconds: float

    def cells(self):
        ratio = self.baseline_seconds / self.seconds
        memory = "" if self.n_bytes is None else f"{self.n_bytes / 1e6:.0f} MB"
        time = f"{self.seconds:.2f} s" if self.seconds >= 1 else f"{1000 * self.seconds:.0f} ms"
        return [*self[:3], time, memory, self.baseline, f"{ratio:.{2 if ratio < 1 else 1}f}×"]


def name_of(shape):
    return f"{shape[1]}×{shape[0]}"


def cup(shape):
    """The photo, and strokes on the cup with its saucer and on the table."""
    seeds = np.zeros((400, 600), np.uint8)
    seeds[130:142, 240:350] = seeds[296:308, 170:330] = 2
    seeds[20:380, 18:30] = seeds[20:380, 565:577] = 1
    image = Image.fromarray(data.coffee()).resize(shape[::-1], Image.Resampling.BICUBIC)
    return np.array(image), resize_nearest(seeds, shape)


def dabs(shape, n_labels):
    """A short stroke for each of many labels, on a grid."""
    seeds = np.zeros(shape, np.uint8)
    for label in range(n_labels):
        y, x = (
            int((k + 0.5) * n / count)
            for k, n, count in zip(divmod(label, 5), shape, (4, 5), strict=True)
        )
        seeds[y - 2 : y + 2, x - 12 : x + 12] = label + 1
    return seeds


def noise(shape):
    return np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)


def ball(side):
    """A noisy volume, and strokes on its middle slice."""
    truth = np.square(np.indices((side,) * 3) / side - 0.5).sum(axis=0) < 0.1
    seeds = np.zeros(truth.shape, np.uint8)
    seeds[side // 2, 2, 2:-2], seeds[side // 2, side // 2, side // 3 : -side // 3] = 1, 2
    return (truth + np.random.default_rng(0).normal(0, 0.3, truth.shape)).astype(np.float32), seeds
