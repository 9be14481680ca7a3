"""The input planes of the refiner, which turns a blurred logit into edges and thin parts."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from .._utils.arrays import Floats
from .._utils.jit import kernel
from .._utils.window import Window
from . import colour_histogram
from .coarse_prediction import CoarsePrediction, weigh_sides

CELL = 4  # pixels; the sides' local colours change slowly
WIDE_CELLS = {2: 13, 3: 5}
LOGIT_UNIT = 3.0


class RefinerInputs:
    """Computes the planes of one window, from a coarse prediction and its hints."""

    def __init__(self, coarse: CoarsePrediction, window: Window) -> None:
        self.coarse, self.hints = coarse, coarse.hints_in(window)
        self.features, self.image = self.hints.features, self.hints.image
        self.logit = coarse.upsample(self.features)

    def planes(self, families: Sequence["Family"]) -> Floats:
        sizes = [family.n_planes for family in families]
        planes = np.empty((sum(sizes), *self.image.shape), np.float32)
        for family, part in zip(families, np.split(planes, np.cumsum(sizes)), strict=False):
            family.fill(self, part)
        return planes


def _hints(inputs: RefinerInputs, out: Floats) -> None:
    hints, coarse = inputs.hints, inputs.coarse
    np.multiply(inputs.logit, 1 / LOGIT_UNIT, out=out[0])
    out[1] = 2 * (hints.inside.view(np.int8) - hints.outside.view(np.int8))
    out[2] = 0 if hints.prior is None else 2 * hints.prior - 1
    out[3], out[4] = 6 * coarse.confidence - 4, np.log(coarse.slenderness + 0.01) + 1.5


def _image(inputs: RefinerInputs, out: Floats) -> None:
    out[:] = inputs.features.local_contrast


def _colours(inputs: RefinerInputs, out: Floats) -> None:
    colour_histogram.look_up(inputs.coarse.colour_tables, inputs.features.bins[np.newaxis], out)


def _matte(inputs: RefinerInputs, out: Floats) -> None:
    """Where each colour lies between the object's and the background's colours nearby."""
    image, hints = inputs.image, inputs.hints

    def slices(planes: Floats) -> Floats:
        return planes.reshape(len(planes), -1, *image.shape[-2:])

    colours = slices(inputs.features.opponents)
    sums = _cell_sums(colours, slices(weigh_sides(inputs.logit, hints.inside, hints.outside)))
    axes, per_cell = range(-image.ndim, 0), np.array([CELL, 1, 1][-image.ndim :])
    wide = sums
    for _ in range(2):  # two boxes make nearly a bell, at a cost that is free of their size
        wide = ndimage.uniform_filter(wide, WIDE_CELLS[image.ndim] * per_cell | 1, axes=axes)
    usual = 0.003 * CELL**2 * inputs.coarse.mean_sides + 1e-12
    wide = np.maximum(wide, 0) + usual.astype(np.float32).reshape(2, 4, 1, 1, 1)
    near = ndimage.gaussian_filter(sums, 1.2 * per_cell, truncate=2.5, axes=axes) + 0.03 * wide
    means = np.vstack([part[:, 1:] / part[:, :1] for part in (near, wide)])
    _compare(colours, means.reshape(-1, *sums.shape[2:]), slices(out))


class Family(NamedTuple):
    n_planes: int
    fill: Callable[[RefinerInputs, Floats], None]


FAMILIES = {
    "hints": Family(5, _hints),
    "image": Family(3, _image),
    "colours": Family(5, _colours),
    "matte": Family(5, _matte),
}


@kernel
def _cell_sums(colours: Floats, sides: Floats) -> Floats:
    """Sum each cell's weight and weighted colours plus 2: (sides, 4, slices, rows, columns)."""
    _, depth, height, width = colours.shape
    sums = np.zeros((2, 4, depth, -(-height // CELL), -(-width // CELL)), np.float32)
    line = np.zeros(sums.shape[4] * CELL, np.float32)
    for side, k, z, row in np.ndindex(sums.shape[:4]):
        line[:] = 0
        for y in range(row * CELL, min((row + 1) * CELL, height)):
            weights, values, gain = sides[side, z, y], colours[k - 1, z, y], np.float32(k > 0)
            for x in range(width):
                line[x] += weights[x] * (gain * (values[x] + np.float32(1)) + np.float32(1))
        for column in range(sums.shape[4]):
            for x in range(CELL):
                sums[side, k, z, row, column] += line[column * CELL + x]
    return sums


@kernel
def _compare(colours: Floats, means: Floats, out: Floats) -> None:
    """Compare colours with `means`: the near object's and background's, then the wide ones."""
    _, depth, height, width = colours.shape
    n, _, rows, columns = means.shape
    coarse = np.empty(columns + 2, np.float32)
    line = np.empty((n, (columns + 1) * CELL), np.float32)
    small, half = np.float32(1e-3), np.float32(0.5)
    for z, y in np.ndindex(depth, height):
        position = min(max((y + 0.5) / CELL - 0.5, 0), rows - 1)
        above, share = int(position), np.float32(position % 1)
        for k in range(n):
            a, b = means[k, z, above], means[k, z, min(above + 1, rows - 1)]
            for i in range(columns):
                coarse[i + 1] = a[i] + share * (b[i] - a[i]) - np.float32(2)
            coarse[0], coarse[-1] = coarse[1], coarse[-2]
            for i in range(columns + 1):
                for x in range(CELL):
                    step = np.float32((x + 0.5) / CELL)
                    line[k, i * CELL + x] = coarse[i] + step * (coarse[i + 1] - coarse[i])
        for scale in range(2):
            m = line[6 * scale : 6 * scale + 6, CELL // 2 :].copy()
            blend, apart, off = out[scale, z, y], out[2 + scale, z, y], out[4, z, y]
            for x in range(width):
                along = length = away = np.float32(0)
                for c in range(3):
                    axis, offset = m[c, x] - m[3 + c, x], colours[c, z, y, x] - m[3 + c, x]
                    along, length, away = along + axis * offset, length + axis**2, away + offset**2
                side = (along - half * length) / (length + small)
                blend[x] = np.float32(4) * side / (np.float32(1) + abs(side))
                apart[x] = np.float32(4) * np.sqrt(np.sqrt(away if scale else length)) - np.float32(
                    1.5
                )
                if not scale:
                    off[x] = np.float32(4) * np.sqrt(
                        np.sqrt(abs(away - along**2 / (length + small)))
                    ) - np.float32(1)
