"""Chains: the paths of a graph between the vertices that do not have two edges.

skan would find them, but takes over four seconds to start in every process.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._utils.arrays import Floats, Ints, Mask
from .._utils.jit import at, frozen, kernel


class Chains(NamedTuple):
    """Chain k is ``vertices[offsets[k]:offsets[k + 1]]``. A ring ends where it starts."""

    vertices: Ints
    offsets: Ints

    @classmethod
    def of(cls, edges: Ints, n_vertices: int) -> Self:
        return cls(*_walk(frozen(edges, np.int64).ravel(), n_vertices))

    @classmethod
    def consecutive(cls, sizes: Ints) -> Self:
        """Chains whose vertices are 0, 1, 2 and so on."""
        return cls(np.arange(sizes.sum()), offsets_of(sizes))

    @property
    def sizes(self) -> Ints:
        return np.diff(self.offsets)

    @property
    def limits(self) -> Ints:
        """(chains, 2): where in `vertices` each chain has its first and its last."""
        return np.column_stack([self.offsets[:-1], self.offsets[1:] - 1])

    @property
    def ends(self) -> Ints:
        return self.vertices[self.limits]

    @property
    def links(self) -> Ints:
        """(edges, 2): each edge, by where its ends are in `vertices`."""
        first = np.delete(np.arange(len(self.vertices)), self.offsets[1:] - 1)
        return np.column_stack([first, first + 1])

    @property
    def edges(self) -> Ints:
        return self.vertices[self.links]

    def owners(self, positions: Ints) -> Ints:
        """The chain at each of these positions in `vertices`."""
        return self.offsets.searchsorted(positions, "right") - 1

    def lengths(self, points: Floats) -> Floats:
        return np.diff(self.arcs(points)[self.limits]).ravel()

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """From a value for each chain to one for each of its vertices."""
        return values.repeat(self.sizes, axis=0)

    def select(self, kept: Mask) -> "Chains":
        return Chains(self.vertices[self.spread(kept)], offsets_of(self.sizes[kept]))

    def arcs(self, points: Floats) -> Floats:
        """The way along all chains in turn to each vertex, with 1 from a chain to the next."""
        steps = norm(np.diff(points.take(self.vertices, axis=0), axis=0))
        steps[self.offsets[1:-1] - 1] = 1
        return np.append(0, steps.cumsum())[: len(self.vertices)]


def offsets_of(sizes: Ints) -> Ints:
    return np.append(0, sizes.cumsum())


def ranges(starts: Ints, sizes: Ints) -> Ints:
    """``arange(start, start + size)`` for each, joined."""
    return np.arange(sizes.sum()) + (starts - offsets_of(sizes)[:-1]).repeat(sizes)


def dot(first: Floats, second: Floats) -> Floats:
    return np.einsum("...i,...i->...", first, second)


def norm(vectors: Floats) -> Floats:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(norm(vectors), 1e-12)[..., np.newaxis]


def label_vertices(edges: Ints, n_vertices: int) -> tuple[int, Ints]:
    """How many connected components there are, and that of each vertex."""
    graph = sparse.coo_array((np.ones(len(edges), bool), edges.T), (n_vertices, n_vertices))
    count, labels = connected_components(graph, directed=False)
    return int(count), labels


@kernel
def _walk(ends: Ints, n_vertices: int) -> tuple[Ints, Ints]:
    """Edge e has the ends 2e and 2e + 1."""
    degree, last = np.zeros(n_vertices, np.int32), np.empty(n_vertices, np.int64)
    onward = np.empty(len(ends), np.int64)  # at a vertex with two edges, the other one's end
    for end in range(len(ends)):
        vertex = at(ends[end])
        if degree[vertex] == 1:
            onward[end], onward[at(last[vertex])] = last[vertex], end
        degree[vertex] += 1
        last[vertex] = end
    is_used = np.zeros(len(ends) // 2, np.bool_)
    vertices, offsets = np.empty(len(ends), np.int64), np.zeros(len(ends) // 2 + 1, np.int64)
    n_chains = size = 0
    for rings in (False, True):
        for first in range(len(ends)):
            if is_used[first >> 1] or (degree[at(ends[first])] == 2) != rings:
                continue
            end, vertices[at(size)] = first, ends[first]
            size += 1
            while not is_used[at(end >> 1)]:
                is_used[at(end >> 1)], vertices[at(size)] = True, ends[at(end ^ 1)]
                size += 1
                if degree[at(ends[at(end ^ 1)])] == 2:
                    end = onward[at(end ^ 1)]
            n_chains += 1
            offsets[n_chains] = size
    return vertices[:size], offsets[: n_chains + 1]
