"""Where the nodes and arcs of a graph lie in memory.

Nodes are numbered ``[margin | pixels | extra nodes | margin]``, so that a pixel's neighbour is
always ``node + step`` and needs no test for the border: arcs that leave the grid have no capacity.
Arcs are numbered ``[listed arcs | len(steps) grid arcs for each node]``.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Ints, Shape
from ..._utils.grid import Offsets, edge_ends, flat_offset
from ..._utils.jit import at, frozen, kernel
from ...errors import InputError

MAX_NODES = MAX_EDGES = 2**30 - 2


class Layout(NamedTuple):
    margin: int
    n_nodes: int  # margins included
    steps: Ints  # offset k leads to node + steps[2k], and back by steps[2k + 1]
    spans: Ints  # (rows, offsets, 2): the pixels of each row whose neighbour is on the grid
    first: Ints  # a node's listed arcs are first[node] up to first[node + 1]; empty if none
    head: Ints  # the node that a listed arc leads to
    sister: Ints  # the listed arc that leads back
    edge_arc: Ints  # the listed arc from each edge's first node to its second

    @property
    def n_arcs(self) -> int:
        return len(self.head) + self.n_nodes * len(self.steps)


def lay_out(shape: Shape, offsets: Offsets, edges: Ints, extra_nodes: int) -> Layout:
    spans = _row_spans(shape, offsets)
    # An offset that is longer than the grid has no edges, and must not widen the margin.
    used = (spans[..., 0] < spans[..., 1]).any(axis=0)
    forward = np.array([flat_offset(shape, offset) for offset in offsets], np.int64) * used
    margin = int(np.abs(forward).max(initial=0))
    n_nodes = math.prod(shape) + extra_nodes + 2 * margin
    if n_nodes > MAX_NODES or len(edges) > MAX_EDGES:
        raise InputError(f"a graph may have up to {MAX_NODES} nodes and as many edges; split it")
    steps = np.column_stack([forward, -forward]).ravel()
    listed = _list_arcs(frozen(edges, np.int32), margin, n_nodes) if len(edges) else _NO_ARCS
    return Layout(margin, n_nodes, steps, spans, *listed)


_NO_ARCS = (np.empty(0, np.int32),) * 4


def _row_spans(shape: Shape, offsets: Offsets) -> Ints:
    rows = math.prod(shape[:-1])
    row_starts = (np.arange(rows) * shape[-1]).reshape(shape[:-1])
    spans = np.zeros((*shape[:-1], len(offsets), 2), np.int32)
    for k, offset in enumerate(offsets):
        (*leading, columns), _ = edge_ends(shape, offset)
        starts = row_starts[tuple(leading)][..., np.newaxis]
        spans[..., k, :][tuple(leading)] = starts + np.array([columns.start, columns.stop])
    return spans.reshape(rows, len(offsets), 2)


@kernel
def _list_arcs(edges: Ints, margin: int, n_nodes: int) -> tuple[Ints, Ints, Ints, Ints]:
    """Sort both arcs of every edge by their tail, with a counting sort."""
    first = np.zeros(n_nodes + 2, np.int32)
    for edge in range(len(edges)):
        first[at(edges[edge, 0] + margin + 2)] += 1
        first[at(edges[edge, 1] + margin + 2)] += 1
    for node in range(2, n_nodes + 2):
        first[node] += first[node - 1]
    # first[node + 1] is now the node's next free arc, and ends as the next node's first.
    head = np.empty(2 * len(edges), np.int32)
    sister = np.empty(2 * len(edges), np.int32)
    edge_arc = np.empty(len(edges), np.int32)
    for edge in range(len(edges)):
        u, v = edges[edge, 0] + margin, edges[edge, 1] + margin
        out = first[at(u + 1)]
        first[at(u + 1)] += 1
        back = first[at(v + 1)]
        first[at(v + 1)] += 1
        head[at(out)], sister[at(out)] = v, back
        head[at(back)], sister[at(back)] = u, out
        edge_arc[edge] = out
    return first, head, sister, edge_arc
