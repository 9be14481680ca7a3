"""Cues at each pixel, from which a network turns a blurred guess into edges and thin parts."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.special import expit

from ..arrays import Floats
from ..jit import kernel
from ..resample import resized
from . import palette
from .evidence import Evidence

CELL = 4  # pixels; the sides' local colours change slowly
LONGEST_LOGIT, LOGIT_UNIT = 8.0, 3.0


class Detail:
    """`guess` is the log odds of the object, at any size."""

    def __init__(self, evidence: Evidence, guess: Floats) -> None:
        self.evidence, self.picture = evidence, evidence.picture
        self.guess = resized(np.clip(guess, -LONGEST_LOGIT, LONGEST_LOGIT), self.picture.shape)

    @cached_property
    def sides(self) -> Floats:
        """(2, height, width): how surely each pixel is a sample of the object, and of the rest."""
        chance = 1 / (1 + np.exp(-self.guess))
        chance[self.evidence.inside], chance[self.evidence.outside] = 1, 0
        return np.square(np.square([chance, 1 - chance]))


def _hints(detail: Detail, out: Floats) -> None:
    evidence = detail.evidence
    np.multiply(detail.guess, 1 / LOGIT_UNIT, out=out[0])
    out[1] = 2 * (evidence.inside.view(np.int8) - evidence.outside.view(np.int8))
    out[2] = 0 if evidence.prior is None else 2 * evidence.prior - 1
    # How sure and how slender the guess is as a whole, which no neighbourhood shows.
    chance = expit(detail.guess[::4, ::4])
    area, outline = chance.sum() + 1, sum(np.abs(np.diff(chance, axis=k)).sum() for k in (0, 1))
    out[3], out[4] = 6 * np.square(chance).sum() / area - 4, np.log(outline / area + 0.01) + 1.5


def _image(detail: Detail, out: Floats) -> None:
    out[:] = detail.picture.local_contrast


def _colours(detail: Detail, out: Floats) -> None:
    colours = detail.picture.palette
    bins, sides = colours.bins.ravel()[::3], detail.sides.reshape(2, -1)[:, ::3]
    refitted = colours.contrast(*(palette.densities(bins, side) for side in sides))
    tables = np.vstack([detail.evidence.colour_tables[[0, 1, 3]], refitted[:2]])
    palette.look_up(tables, colours.bins[np.newaxis], out)


def _matte(detail: Detail, out: Floats) -> None:
    """Where each colour lies between the object's and the background's colours nearby."""
    colours = detail.picture.opponents
    sums = _cell_sums(colours, detail.sides)
    wide = sums
    for _ in range(2):  # two boxes make nearly a bell, at a cost that is free of their size
        wide = ndimage.uniform_filter(wide, (0, 0, 13, 13))
    wide = np.maximum(wide, 0) + 0.003 * sums.mean(axis=(2, 3), keepdims=True) + np.float32(1e-12)
    near = ndimage.gaussian_filter(sums, (0, 0, 1.2, 1.2), truncate=2.5) + 0.03 * wide
    means = np.vstack([part[:, 1:] / part[:, :1] for part in (near, wide)]).reshape(
        -1, *sums.shape[2:]
    )
    _compare(colours, means, out)


def _sam(detail: Detail, out: Floats) -> None:
    np.multiply(
        resized(detail.evidence.proposals.blend, detail.picture.shape), 1 / LOGIT_UNIT, out=out[0]
    )


def detail_planes(evidence: Evidence, guess: Floats, families: Sequence[str]) -> Floats:
    detail, sizes = Detail(evidence, guess), [FAMILIES[name].n_planes for name in families]
    planes = np.empty((sum(sizes), *evidence.picture.shape), np.float32)
    for name, part in zip(families, np.split(planes, np.cumsum(sizes)), strict=False):
        FAMILIES[name].fill(detail, part)
    return planes


class Family(NamedTuple):
    n_planes: int
    fill: Callable[[Detail, Floats], None]


FAMILIES = {
    "hints": Family(5, _hints),
    "image": Family(3, _image),
    "colours": Family(5, _colours),
    "matte": Family(5, _matte),
    "sam": Family(1, _sam),
}


@kernel
def _cell_sums(colours: Floats, sides: Floats) -> Floats:
    """(sides, 4, rows, columns): each cell's weight, and its weighted colours shifted above 0."""
    _, height, width = colours.shape
    sums = np.zeros((2, 4, -(-height // CELL), -(-width // CELL)), np.float32)
    line = np.zeros(sums.shape[3] * CELL, np.float32)
    for side, k, row in np.ndindex(sums.shape[:3]):
        line[:] = 0
        for y in range(row * CELL, min((row + 1) * CELL, height)):
            weights, values, gain = sides[side, y], colours[k - 1, y], np.float32(k > 0)
            for x in range(width):
                line[x] += weights[x] * (gain * (values[x] + np.float32(1)) + np.float32(1))
        for column in range(sums.shape[3]):
            for x in range(CELL):
                sums[side, k, row, column] += line[column * CELL + x]
    return sums


@kernel
def _compare(colours: Floats, means: Floats, out: Floats) -> None:
    """`means` holds three channels each of the near object and background, and the wide ones."""
    _, height, width = colours.shape
    n, rows, columns = means.shape
    coarse = np.empty(columns + 2, np.float32)
    line = np.empty((n, (columns + 1) * CELL), np.float32)
    small, half = np.float32(1e-3), np.float32(0.5)
    for y in range(height):
        place = min(max((y + 0.5) / CELL - 0.5, 0), rows - 1)
        above, share = int(place), np.float32(place % 1)
        for k in range(n):
            a, b = means[k, above], means[k, min(above + 1, rows - 1)]
            for i in range(columns):
                coarse[i + 1] = a[i] + share * (b[i] - a[i]) - np.float32(2)
            coarse[0], coarse[-1] = coarse[1], coarse[-2]
            for i in range(columns + 1):
                for x in range(CELL):
                    step = np.float32((x + 0.5) / CELL)
                    line[k, i * CELL + x] = coarse[i] + step * (coarse[i + 1] - coarse[i])
        for scale in range(2):
            m = line[6 * scale : 6 * scale + 6, CELL // 2 :].copy()
            blend, apart, off = out[scale, y], out[2 + scale, y], out[4, y]
            for x in range(width):
                along = length = away = np.float32(0)
                for c in range(3):
                    axis, offset = m[c, x] - m[3 + c, x], colours[c, y, x] - m[3 + c, x]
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
