"""The graph of a mask's centre lines."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from .._utils.arrays import Floats, Ints, Mask, Shape
from .chains import Chains, norm, offsets_of


class Cleaned(NamedTuple):
    """How many flaws of the mask the tracing left out or mended."""

    holes: int = 0
    specks: int = 0
    spurs: int = 0
    gaps: int = 0


@dataclass(frozen=True, eq=False)
class Tracing:
    """Branches between nodes, as flat arrays.

    Points are in the order of the mask's axes and the unit of its spacing, with the first pixel's
    middle at 0. A side branch starts at its parent's surface, and its node lies on the parent's
    centre line. The way between the two is in no length.
    """

    #: (n, ndim): branch k is ``points[offsets[k]:offsets[k + 1]]``.
    points: Floats
    #: (n,): in 3-D, the diameter of a disc as large as the cross-section.
    widths: Floats
    #: (n,): whether a point lies in a gap of the mask.
    bridged: Mask
    offsets: Ints
    #: (nodes, ndim): tips, branch points and crossings, and one point of a plain ring.
    nodes: Floats
    #: (branches, 2): the nodes at each one's first and last point.
    ends: Ints
    #: (branches, 2): at each end, ``2 * branch + side`` of the end that carries the same strand
    #: on through the node. It is -1 at a tip, and where a side branch starts.
    onward: Ints
    #: (branches,): the mask's label under each.
    labels: Ints
    #: (dots, ndim): the middles of the pieces that have no length, such as discs.
    dots: Floats
    dot_widths: Floats
    #: Of the mask as it was given, within the region of interest. In 3-D, the volume.
    area: float
    #: The mask's connected components, specks included.
    pieces: int
    cleaned: Cleaned
    spacing: Floats
    shape: Shape

    @classmethod
    def join(cls, parts: Sequence["Tracing"], spacing: Floats, shape: Shape) -> Self:
        """One graph of several that share no node."""

        def joined(name: str, empty: Any) -> Any:
            return np.concatenate([empty, *(getattr(part, name) for part in parts)])

        no_points, no_pairs = np.empty((0, len(shape))), np.empty((0, 2), int)
        counts = np.array([len(part.ends) for part in parts], int)
        first_node = offsets_of(np.array([len(part.nodes) for part in parts], int))[:-1]
        onward, first_end = joined("onward", no_pairs), 2 * offsets_of(counts)[:-1]
        return cls(
            points=joined("points", no_points),
            widths=joined("widths", []),
            bridged=joined("bridged", np.empty(0, bool)),
            offsets=offsets_of(np.concatenate([counts[:0], *(np.diff(p.offsets) for p in parts)])),
            nodes=joined("nodes", no_points),
            ends=joined("ends", no_pairs) + first_node.repeat(counts)[:, np.newaxis],
            onward=onward + (onward >= 0) * first_end.repeat(counts)[:, np.newaxis],
            labels=joined("labels", counts[:0]),
            dots=joined("dots", no_points),
            dot_widths=joined("dot_widths", []),
            area=float(sum(part.area for part in parts)),
            pieces=sum(part.pieces for part in parts),
            cleaned=Cleaned(*map(sum, zip(*(part.cleaned for part in parts), strict=True))),
            spacing=spacing,
            shape=shape,
        )

    @property
    def chains(self) -> Chains:
        """The branches, as chains of indices into `points`."""
        return Chains(np.arange(len(self.points)), self.offsets)

    @property
    def segments(self) -> Ints:
        """(segments, 2): the pairs of points that follow each other on a branch."""
        return self.chains.links

    @cached_property
    def lengths(self) -> Floats:
        """(branches,)"""
        first, second = self.segments.T
        owner = np.arange(len(self.ends)).repeat(np.diff(self.offsets) - 1)
        steps = norm(self.points[second] - self.points[first])
        return np.bincount(owner, steps, len(self.ends)).astype(float)

    @property
    def degrees(self) -> Ints:
        """(nodes,): how many branches end at each. A tip has one."""
        return np.bincount(self.ends.ravel(), minlength=len(self.nodes))

    @property
    def is_crossing(self) -> Mask:
        """(nodes,): whether more than one strand passes through each."""
        return np.bincount(self.ends[self.onward >= 0], minlength=len(self.nodes)) > 2

    def to_networkx(self) -> Any:
        """A ``networkx.MultiGraph``, in which an edge's key is its branch's index.

        Nodes have a ``position`` and a ``kind``: tip, branch point, crossing or ring. Edges have
        their ``points``, ``widths`` and ``length``, their ``label``, and whether they are partly
        ``bridged``.
        """
        import networkx  # slow to import

        degrees, graph = self.degrees, networkx.MultiGraph()
        is_kind = [degrees == 1, degrees == 2, self.is_crossing]
        kinds = np.select(is_kind, ["tip", "ring", "crossing"], "branch point").tolist()
        for node, (position, kind) in enumerate(zip(self.nodes.tolist(), kinds, strict=True)):
            graph.add_node(node, position=tuple(position), kind=kind)
        for k, ends in enumerate(self.ends.tolist()):
            part = slice(*self.offsets[k : k + 2])
            path = {"points": self.points[part], "widths": self.widths[part]}
            figures = {"length": float(self.lengths[k]), "label": int(self.labels[k])}
            graph.add_edge(*ends, k, **path, **figures, bridged=bool(self.bridged[part].any()))
        return graph
