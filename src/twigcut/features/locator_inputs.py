"""The input planes of the locator, which finds the object as a whole on a coarse grid.

None has a unit of length or of brightness, so they mean the same in any image.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.special import expit

from .._utils.arrays import Floats, Mask
from .._utils.jit import cached_property, kernel
from ..data.edge_differences import edge_differences
from . import colour_histogram, second_pass
from .coarse_grid import CoarseGrid, make_graph
from .geodesic import nearness
from .label_hints import LabelHints

SAMPLES = 96  # of each side's marks, with which every cell is compared


class LocatorInputs:
    """Computes the planes that depend on the hints. `previous` is the first pass's logit."""

    def __init__(self, grid: CoarseGrid, hints: LabelHints, previous: Floats | None = None) -> None:
        self.grid, self.hints, self.previous = grid, hints, previous
        self.seeds = grid.marked(hints.inside), grid.marked(hints.outside)

    def planes(self, families: Sequence["Family"]) -> Floats:
        found = [plane for family in families for plane in family.compute(self)]
        planes = np.empty((len(found), *self.grid.shape), np.float32)
        for into, plane in zip(planes, found, strict=True):
            into[...] = plane
        return planes

    @cached_property
    def marks(self) -> list[Mask]:
        """The seeds, with a stand-in for a side that has none."""
        grid = self.grid
        inside, outside = (grid.marked(side) for side in self.hints.marks)
        outside = outside | (grid.cropped_rim & ~inside)
        return [side if side.any() else grid.rim for side in (inside, outside)]

    @cached_property
    def colour_odds(self) -> Floats:
        return self.pool(self.hints.colour_tables)

    @cached_property
    def similarity(self) -> Floats:
        return self.similarity_to(self.marks)

    def similarity_to(self, sides: Sequence[Mask]) -> Floats:
        """Compute the log similarity of each cell to each side's cells: (sides, 3, *shape)."""
        descriptors = self.grid.descriptors.reshape(len(self.grid.descriptors), -1)
        sums = [
            _sum_kernels(descriptors, descriptors.take(sample_indices(side, SAMPLES), axis=1))
            for side in sides
        ]
        return np.log(sums).reshape(2, 3, *self.grid.shape)

    @cached_property
    def paths(self) -> list[list[Floats]]:
        """The distances to both sides' marks: across colour edges, and across changes of odds."""
        odds = np.tanh([self.colour_odds[0], (self.similarity[0, 1] - self.similarity[1, 1]) / 4])
        graphs = self.grid.graph, make_graph(edge_differences(odds))
        return [[graph.distance_from(side) for side in self.marks] for graph in graphs]

    @cached_property
    def initial_probability(self) -> Floats:
        """The chance of the object: the prior, or else a vote of the paths."""
        if self.hints.prior is not None:
            return self.grid.downsample(self.hints.prior)
        return expit(4 * sum(nearness(*pair) for pair in self.paths))

    def pool(self, tables: Floats) -> Floats:
        planes = np.empty((len(tables), *self.grid.shape), np.float32)
        colour_histogram.look_up(tables, self.grid.bins, planes)
        return planes

    def refit_colours(self, probability: Floats) -> Floats:
        """Compute the colours' log odds if `probability` were right."""
        bins = self.grid.bins[::4]
        sides = (
            np.broadcast_to(np.square(share), bins.shape)
            for share in (probability, 1 - probability)
        )
        tables = self.grid.colour_bins.contrast(
            *(colour_histogram.densities(bins, w) for w in sides)
        )
        return self.pool(tables[:2])


def sample_indices(mask: Mask, n: int) -> np.ndarray:
    """Pick the flat indices of at most `n` pixels, spread over a mask."""
    indices = np.flatnonzero(mask)
    # Steps of the golden ratio do not fall in with the rows.
    return (
        indices
        if len(indices) <= n
        else indices[(np.arange(n) * 0.618034 % 1 * len(indices)).astype(int)]
    )


def _compare_distances(distances: list[Floats], outside: Mask) -> list[Floats]:
    """Compare the distances to both sides: with each other, in cells, and with the sides' gap."""
    gap = distances[0][outside].mean() + 1
    logs = np.log(np.add(distances, 2)) - 2.5
    return [2 * nearness(*distances), *logs, 3 * nearness(distances[0], gap)]


def _hints(inputs: LocatorInputs) -> list[Floats | Mask | float]:
    hints, grid = inputs.hints, inputs.grid
    prior = 0.0 if hints.prior is None else 2 * grid.downsample(hints.prior) - 1
    box = 0.0 if hints.box is None else 2 * grid.downsample(hints.box) - 1
    has_seeds = [float(side.any()) - 1 for side in (hints.inside, hints.outside)]
    inside, outside = inputs.seeds
    return [
        2.0 * inside,
        2.0 * outside,
        prior,
        box,
        *has_seeds,
        float(hints.among_many),
        grid.cropped_rim,
    ]


def _distances(inputs: LocatorInputs) -> list[Floats]:
    """Measure distances to the strokes, which people draw around as far as the object reaches."""
    positions = np.indices(inputs.grid.shape)
    inward, outward = (
        ndimage.distance_transform_edt(~side, return_distances=False, return_indices=True)
        - positions
        for side in inputs.marks
    )
    pair = [np.sqrt(np.square(way).sum(axis=0, dtype=np.float32)) for way in (inward, outward)]
    between = (inward * outward).sum(axis=0) / (pair[0] * pair[1] + 1)
    object_points = positions[:, inputs.marks[0]]
    centred = (positions.T - object_points.mean(axis=1)).T
    spread = np.cov(object_points, bias=True)
    spread += (0.1 * np.trace(spread) + 4) * np.eye(len(spread))
    squares = (np.einsum("ij,j...->i...", np.linalg.inv(spread), centred) * centred).sum(axis=0)
    return [*_compare_distances(pair, inputs.marks[1]), between, np.log1p(squares) / 2 - 1]


def _paths(inputs: LocatorInputs) -> list[Floats]:
    return [plane for pair in inputs.paths for plane in _compare_distances(pair, inputs.marks[1])]


def _colours(inputs: LocatorInputs) -> list[Floats | float]:
    odds = inputs.colour_odds
    inside, outside = inputs.marks
    # How well colour tells the marks apart, and how much of the image it gives to the object.
    summary = odds[0][inside].mean(), odds[0][outside].mean(), 2 * np.tanh(odds[0]).mean()
    return [*odds, *summary]


def _similarities(inputs: LocatorInputs) -> list[Floats]:
    inside, outside = inputs.similarity
    return [*((inside - outside) / 4), inside[1] / 4 + 1, outside[1] / 4 + 1]


def _refit(inputs: LocatorInputs) -> list[Floats]:
    return [2 * inputs.initial_probability - 1, *inputs.refit_colours(inputs.initial_probability)]


class Family(NamedTuple):
    n_planes: int
    compute: Callable[[LocatorInputs], Sequence[Floats | Mask | float]]


FAMILIES = {
    "hints": Family(8, _hints),
    "image": Family(8, lambda inputs: inputs.grid.planes),
    "distances": Family(6, _distances),
    "paths": Family(8, _paths),
    "colours": Family(7, _colours),
    "likeness": Family(5, _similarities),
    "refit": Family(3, _refit),
    "review": Family(second_pass.N_PLANES, second_pass.planes),
}


@kernel
def _sum_kernels(descriptors: Floats, samples: Floats) -> Floats:
    """Compare with samples softly: by colour; by colour and texture; by those and position."""
    n = descriptors.shape[1]
    sums = np.empty((3, n), np.float32)
    one = np.float32(1)
    for start in range(0, n, 256):
        block = descriptors[:, start : start + 256].copy()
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
