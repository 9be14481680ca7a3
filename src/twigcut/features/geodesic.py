"""Shortest paths on a grid, by Dijkstra's algorithm with a ring of buckets (Dial, 1969)."""

import numpy as np

from .._utils.arrays import Floats, Ints, Mask
from .._utils.grid import edge_ends, flat_offset
from .._utils.jit import at, kernel
from ..data.edge_differences import OFFSETS

BUCKETS = 1 << 12  # the longest step is rounded to one unit less than this
WALL = BUCKETS  # the length of a step that leaves the grid


class GeodesicGraph:
    """A grid whose edges have lengths, given as ``(offsets, *shape)``."""

    def __init__(self, lengths: Floats) -> None:
        self._shape, offsets = lengths.shape[1:], OFFSETS[lengths.ndim - 1]
        self._steps = np.array([flat_offset(self._shape, offset) for offset in offsets])
        margin = int(np.abs(self._steps).max())
        self._inner = slice(margin, margin + lengths[0].size)
        self._unit = float(lengths.max()) / (BUCKETS - 1) or 1.0
        self._lengths = np.full((lengths[0].size + 2 * margin, len(offsets)), WALL, np.uint16)
        on_grid = self._lengths[self._inner].reshape(*self._shape, len(offsets))
        for k, offset in enumerate(offsets):
            tails, _ = edge_ends(self._shape, offset)
            on_grid[..., k][tails] = np.rint(lengths[k][tails] / self._unit)

    def distance_from(self, sources: Mask) -> Floats:
        """The length of the shortest path from each pixel to a source. There must be one."""
        distance = np.full(len(self._lengths), np.iinfo(np.int64).max)
        _spread(self._lengths, self._steps, np.flatnonzero(sources) + self._inner.start, distance)
        return (distance[self._inner] * self._unit).astype(np.float32).reshape(self._shape)


def nearness(inside: Floats, outside: Floats | float) -> Floats:
    """Turn the distances to two sides into 1 at the inside, and −1 at the outside."""
    return (outside - inside) / (outside + inside + 1e-3)


@kernel
def _spread(lengths: Ints, steps: Ints, sources: Ints, distance: Ints) -> None:
    # Each bucket is a ring, linked both ways through a sentinel that follows the pixels.
    n = len(distance)
    links = np.empty((n + BUCKETS, 2), np.int32)
    for node in range(n + BUCKETS):
        links[node, 0] = links[node, 1] = node

    def unlink(node: int) -> None:
        before, after = links[at(node), 0], links[at(node), 1]
        links[at(before), 1], links[at(after), 0] = after, before

    def file_under(node: int, value: int) -> None:
        unlink(node)
        distance[at(node)] = value
        sentinel = n + (value & (BUCKETS - 1))
        after = links[at(sentinel), 1]
        links[at(node), 0], links[at(node), 1] = sentinel, after
        links[at(sentinel), 1] = links[at(after), 0] = node

    for source in sources:
        file_under(source, 0)
    now = last_busy = 0
    while now - last_busy < BUCKETS:
        u = links[at(n + (now & (BUCKETS - 1))), 1]
        if u >= n:
            now += 1
            continue
        last_busy = now
        unlink(u)
        for k in range(len(steps)):
            ahead, behind = u + steps[k], u - steps[k]
            length = lengths[at(u), k]
            if now + length < distance[at(ahead)] and length != WALL:
                file_under(ahead, now + length)
            length = lengths[at(behind), k]
            if now + length < distance[at(behind)] and length != WALL:
                file_under(behind, now + length)
