"""Whole roots or neurites, each with its parent."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .._utils.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Root:
    """One root or neurite, from its base to its tip."""

    #: (n, dimensions), in the order of the array's axes.
    points: Floats
    #: At each point; NaN where a file gives none.
    widths: Floats
    #: The index of the root from which it grows, which is lower than its own; or -1.
    parent: int = -1
    #: The plant or cell to which it belongs, counted from 0.
    tree: int = 0
    #: In a `Tracing`, ``2 * branch + side`` of each end at which it enters a branch.
    ends: tuple[int, ...] = ()

    @cached_property
    def distances(self) -> Floats:
        """The distance of each point from the base, along the root."""
        return measure_arc(self.points)

    @property
    def length(self) -> float:
        return float(self.distances[-1])

    def locate(self, distances: ArrayLike) -> Floats:
        """Return the points at these distances from the base."""
        along = np.asarray(distances)
        return np.stack([np.interp(along, self.distances, x) for x in self.points.T], axis=-1)

    def project(self, point: Floats) -> float:
        """Return the distance from the base at which the root comes nearest to `point`."""
        if len(self.points) < 2:
            return 0.0
        steps, offsets = np.diff(self.points, axis=0), point - self.points[:-1]
        squares = np.maximum((steps * steps).sum(axis=1), np.finfo(float).tiny)
        shares = np.clip((offsets * steps).sum(axis=1), 0, squares) / squares
        k = np.square(offsets - shares[:, np.newaxis] * steps).sum(axis=1).argmin()
        return float(self.distances[k] + shares[k] * np.sqrt(squares[k]))


@dataclass(frozen=True, eq=False)
class Forest:
    """The trees of one image, as roots that each come after their parent."""

    roots: tuple[Root, ...]

    @property
    def length(self) -> float:
        return float(sum(root.length for root in self.roots))

    @cached_property
    def orders(self) -> Ints:
        """The order of each root: 1 if it has no parent, and else one more than the parent's."""
        orders = np.ones(len(self.roots), int)
        for k, root in enumerate(self.roots):
            if root.parent >= 0:
                orders[k] = orders[root.parent] + 1
        return orders

    @cached_property
    def insertions(self) -> Floats:
        """How far along its parent each root starts; NaN if it has none."""
        return np.array(
            [
                self.roots[root.parent].project(root.points[0]) if root.parent >= 0 else np.nan
                for root in self.roots
            ]
        )

    def transform(self, matrix: Floats, width_gain: float = 1) -> "Forest":
        """Multiply the points by a matrix from the right, and the widths by a number."""
        return Forest(
            tuple(
                replace(root, points=root.points @ matrix, widths=root.widths * width_gain)
                for root in self.roots
            )
        )


def measure_arc(points: Floats) -> Floats:
    """Return each point's distance from the first, along the polyline."""
    return np.append(0.0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum())
