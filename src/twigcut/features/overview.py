"""Cues on a coarse grid, from which a network finds the object as a whole.

None has a unit of length or of brightness, so they mean the same in any image.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.special import expit

from .._utils.arrays import Floats, Mask
from .._utils.jit import kernel, remembered
from ..data.steps import edge_steps
from . import palette, second_pass
from .geodesic import nearness
from .label_hints import LabelHints
from .view import View, terrain_of

SAMPLES = 96  # of each side's marks, with which every cell is compared


class Overview:
    """The half that depends on the hints. `previous` is the log odds of an earlier look."""

    def __init__(self, view: View, hints: LabelHints, previous: Floats | None = None) -> None:
        self.view, self.hints, self.previous = view, hints, previous
        self.seeds = view.marked(hints.inside), view.marked(hints.outside)

    def planes(self, families: Sequence["Family"]) -> Floats:
        found = [plane for family in families for plane in family.compute(self)]
        planes = np.empty((len(found), *self.view.shape), np.float32)
        for into, plane in zip(planes, found, strict=True):
            into[...] = plane
        return planes

    @remembered
    def marks(self) -> list[Mask]:
        """The seeds, with a stand-in for a side that has none."""
        view = self.view
        inside, outside = (view.marked(side) for side in self.hints.marks)
        outside = outside | (view.cropped_rim & ~inside)
        return [side if side.any() else view.rim for side in (inside, outside)]

    @remembered
    def colour_odds(self) -> Floats:
        return self.pooled(self.hints.colour_tables)

    @remembered
    def likeness(self) -> Floats:
        return self.likeness_to(self.marks)

    def likeness_to(self, sides: Sequence[Mask]) -> Floats:
        """(sides, 3, *shape): the log of how like that side's cells each cell is."""
        looks = self.view.looks.reshape(len(self.view.looks), -1)
        sums = [_likeness(looks, looks.take(spread_over(side, SAMPLES), axis=1)) for side in sides]
        return np.log(sums).reshape(2, 3, *self.view.shape)

    @remembered
    def paths(self) -> list[list[Floats]]:
        """The distances to both sides' marks: across colour edges, and across changes of odds."""
        odds = np.tanh([self.colour_odds[0], (self.likeness[0, 1] - self.likeness[1, 1]) / 4])
        terrains = self.view.terrain, terrain_of(edge_steps(odds))
        return [[terrain.distance_from(side) for side in self.marks] for terrain in terrains]

    @remembered
    def first_guess(self) -> Floats:
        """The chance of the object: the prior, or else a vote of the paths."""
        if self.hints.prior is not None:
            return self.view.reduced(self.hints.prior)
        return expit(4 * sum(nearness(*pair) for pair in self.paths))

    def pooled(self, tables: Floats) -> Floats:
        planes = np.empty((len(tables), *self.view.shape), np.float32)
        palette.look_up(tables, self.view.bins, planes)
        return planes

    def refit_colours(self, guess: Floats) -> Floats:
        """The colours' odds if `guess` were right."""
        bins = self.view.bins[::4]
        sides = (np.broadcast_to(np.square(share), bins.shape) for share in (guess, 1 - guess))
        tables = self.view.palette.contrast(*(palette.densities(bins, w) for w in sides))
        return self.pooled(tables[:2])


def spread_over(mask: Mask, n: int) -> np.ndarray:
    """The flat places of at most `n` pixels of a mask."""
    places = np.flatnonzero(mask)
    # Steps of the golden ratio do not fall in with the rows.
    return (
        places
        if len(places) <= n
        else places[(np.arange(n) * 0.618034 % 1 * len(places)).astype(int)]
    )


def _compared(distances: list[Floats], outside: Mask) -> list[Floats]:
    """Distances to both sides: against each other, in cells, and against the sides' own gap."""
    gap = distances[0][outside].mean() + 1
    logs = np.log(np.add(distances, 2)) - 2.5
    return [2 * nearness(*distances), *logs, 3 * nearness(distances[0], gap)]


def _hints(overview: Overview) -> list[Floats | Mask | float]:
    hints, view = overview.hints, overview.view
    prior = 0.0 if hints.prior is None else 2 * view.reduced(hints.prior) - 1
    box = 0.0 if hints.box is None else 2 * view.reduced(hints.box) - 1
    has_seeds = [float(side.any()) - 1 for side in (hints.inside, hints.outside)]
    inside, outside = overview.seeds
    return [
        2.0 * inside,
        2.0 * outside,
        prior,
        box,
        *has_seeds,
        float(hints.among_many),
        view.cropped_rim,
    ]


def _distances(overview: Overview) -> list[Floats]:
    """People draw around an object, so where their strokes lie says how far it reaches."""
    places = np.indices(overview.view.shape)
    inward, outward = (
        ndimage.distance_transform_edt(~side, return_distances=False, return_indices=True) - places
        for side in overview.marks
    )
    pair = [np.sqrt(np.square(way).sum(axis=0, dtype=np.float32)) for way in (inward, outward)]
    between = (inward * outward).sum(axis=0) / (pair[0] * pair[1] + 1)
    object_points = places[:, overview.marks[0]]
    centred = (places.T - object_points.mean(axis=1)).T
    spread = np.cov(object_points, bias=True)
    spread += (0.1 * np.trace(spread) + 4) * np.eye(len(spread))
    squares = (np.einsum("ij,j...->i...", np.linalg.inv(spread), centred) * centred).sum(axis=0)
    return [*_compared(pair, overview.marks[1]), between, np.log1p(squares) / 2 - 1]


def _paths(overview: Overview) -> list[Floats]:
    return [plane for pair in overview.paths for plane in _compared(pair, overview.marks[1])]


def _colours(overview: Overview) -> list[Floats | float]:
    odds = overview.colour_odds
    inside, outside = overview.marks
    # How well colour tells the marks apart, and how much of the image it gives to the object.
    summary = odds[0][inside].mean(), odds[0][outside].mean(), 2 * np.tanh(odds[0]).mean()
    return [*odds, *summary]


def _likenesses(overview: Overview) -> list[Floats]:
    inside, outside = overview.likeness
    return [*((inside - outside) / 4), inside[1] / 4 + 1, outside[1] / 4 + 1]


def _refit(overview: Overview) -> list[Floats]:
    return [2 * overview.first_guess - 1, *overview.refit_colours(overview.first_guess)]


class Family(NamedTuple):
    n_planes: int
    compute: Callable[[Overview], Sequence[Floats | Mask | float]]


FAMILIES = {
    "hints": Family(8, _hints),
    "image": Family(8, lambda overview: overview.view.planes),
    "distances": Family(6, _distances),
    "paths": Family(8, _paths),
    "colours": Family(7, _colours),
    "likeness": Family(5, _likenesses),
    "refit": Family(3, _refit),
    "review": Family(second_pass.N_PLANES, second_pass.planes),
}


@kernel
def _likeness(looks: Floats, samples: Floats) -> Floats:
    """Soft nearest neighbours: by colour; by colour and texture; by those and place."""
    n = looks.shape[1]
    sums = np.empty((3, n), np.float32)
    one = np.float32(1)
    for start in range(0, n, 256):
        block = looks[:, start : start + 256].copy()
        size = block.shape[1]
        squares, found = np.empty((3, size), np.float32), np.empty((3, size), np.float32)
        found[:] = 0
        for sample in range(samples.shape[1]):
            squares[:] = 0
            for k in range(len(block)):
                into, values, value = squares[(k >= 3) + (k >= 8)], block[k], samples[k, sample]
                for i in range(size):
                    into[i] += (values[i] - value) ** 2
            for i in range(size):
                both = squares[0, i] + squares[1, i]
                found[0, i] += (one / (one + np.float32(60) * squares[0, i])) ** 2
                found[1, i] += (one / (one + np.float32(15) * both)) ** 2
                found[2, i] += (
                    one / (one + np.float32(8) * both + np.float32(60) * squares[2, i])
                ) ** 3
        for k in range(3):
            for i in range(size):
                sums[k, start + i] = found[k, i] / np.float32(samples.shape[1]) + np.float32(1e-12)
    return sums
