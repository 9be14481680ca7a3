"""The energy of a labeling, as plain data.

Models build an `Energy`, losses extend it, and inference minimises it.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from .._utils.arrays import Floats, Ints, Mask, Shape
from .._utils.grid import Offsets, edge_ends, flat_offset
from ..errors import NotSubmodularError
from .sets import PixelSets


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Which pixels are joined by an edge: those at `offsets`, and the pairs in `edges`."""

    shape: Shape
    offsets: Offsets = ()
    edges: Ints = field(default_factory=lambda: np.empty((0, 2), np.int64))

    def cut_by(self, labels: Ints | Mask) -> Mask:
        """Whether each edge joins two labels. Flat: a plane for each offset, then the list."""
        cut = np.zeros(self.n_edges, bool)
        on_grid, listed = self.split(cut)
        for plane, offset in zip(on_grid, self.offsets, strict=True):
            tails, heads = edge_ends(self.shape, offset)
            np.not_equal(labels[tails], labels[heads], out=plane[tails])
        ends = labels.take(self.edges)
        np.not_equal(ends[:, 0], ends[:, 1], out=listed)
        return cut

    def ends(self, edges: Ints) -> Ints:
        """(2, n): the two nodes of these edges, which must be in order and on the grid."""
        n_grid = np.searchsorted(edges, self.n_edges - len(self.edges))
        plane, tails = np.divmod(edges[:n_grid], math.prod(self.shape))
        steps = np.array([flat_offset(self.shape, offset) for offset in self.offsets], np.intp)
        listed = self.edges.take(edges[n_grid:] - (self.n_edges - len(self.edges)), axis=0)
        return np.hstack([[tails, tails + steps[plane]], listed.T.astype(np.intp)])

    def all_ends(self) -> tuple[Ints, Ints]:
        """The edges that join two different nodes, and their `ends`."""
        edges = np.flatnonzero(self.cut_by(np.arange(math.prod(self.shape)).reshape(self.shape)))
        return edges, self.ends(edges)

    def around(self, free: Mask) -> tuple["Neighbours", Ints, Ints]:
        """A graph of only the edges that touch `free` nodes; and which nodes and edges it has."""
        edges = np.flatnonzero(
            self.cut_by(np.cumsum(free, dtype=np.int32).reshape(self.shape) * free)
        )
        ends, kept = self.ends(edges), free.flatten()
        kept[ends] = True
        nodes, pairs = np.flatnonzero(kept), (np.cumsum(kept, dtype=np.int32) - 1).take(ends.T)
        return Neighbours(nodes.shape, edges=pairs), nodes, edges

    @property
    def edge_shape(self) -> Shape:
        """How callers lay out a value for each edge, of a grid or else of a list."""
        return (len(self.offsets), *self.shape) if self.offsets else (len(self.edges),)

    @property
    def n_edges(self) -> int:
        return len(self.offsets) * math.prod(self.shape) + len(self.edges)

    def split(self, per_edge: Floats | Mask) -> tuple[np.ndarray, np.ndarray]:
        """Views of the grid's part, ``(offsets, *shape)``, and of the listed part."""
        n_grid = self.n_edges - len(self.edges)
        on_grid = per_edge[..., :n_grid].reshape(
            *per_edge.shape[:-1], len(self.offsets), *self.shape
        )
        return on_grid, per_edge[..., n_grid:]


@dataclass(frozen=True, eq=False)
class SetTerms:
    """``Σ_S weight_S |count_S − target_S|``, counting the `counted` pixels that take `label`."""

    sets: PixelSets
    counted: Mask
    weight: Floats
    target: Floats
    label: int = 1

    def __post_init__(self) -> None:
        if not (self.weight >= 0).all():
            raise NotSubmodularError(
                "a pixel set has a negative or NaN weight, so the energy is not submodular; "
                "give every set a weight of 0 or more"
            )

    def surplus(self, labelled: Mask) -> Floats:
        """How far each set's count lies above its target, if `labelled` takes the label."""
        return self.sets.tally(labelled & self.counted) - self.target

    def values(self, labels: Ints | Mask) -> Floats:
        return self.weight * np.abs(self.surplus(labels == self.label))

    def value(self, labels: Ints | Mask) -> float:
        return float(self.values(labels).sum())


@dataclass(frozen=True, eq=False)
class Cooperation:
    """Each kind of boundary is paid in full only up to a cap (Jegelka and Bilmes, 2011).

    With c the weight of a group's edges that leave a label, the term is
    ``min(c, slope × c + (1 − slope) × cap)``. With two labels only the object has such terms;
    with more, every label has, and each end of an edge counts half.
    """

    #: (2, edges): an edge's group as it leaves its first node, and its second. The group after
    #: the last one has no cap.
    groups: Ints
    #: (labels, groups)
    caps: Floats
    slope: float = 0.0

    @property
    def shares(self) -> Floats:
        """How much of an edge each label pays for."""
        return np.array([0.0, 1.0]) if len(self.caps) == 2 else np.full(len(self.caps), 0.5)

    def rates(self, capped: Mask) -> Floats:
        """(labels, groups + 1): the share of an edge that is paid while some groups are capped."""
        return self.shares[:, np.newaxis] * np.where(
            np.pad(capped, ((0, 0), (0, 1))), self.slope, 1
        )

    def cost(self, cuts: Floats) -> float:
        """From the weight that leaves each label in each group."""
        below = np.minimum(cuts[:, :-1], self.caps)
        return float(cuts[:, -1].sum() + (below + self.slope * (cuts[:, :-1] - below)).sum())


@dataclass(frozen=True, eq=False)
class Energy:
    """``Σ unary[label] + Σ weights of the edges between labels − Σ rewards``, under hard seeds."""

    #: (labels, *shape): what each label costs at each pixel.
    unary: Floats
    neighbours: Neighbours
    #: One for each edge, in the order of `Neighbours.cut_by`. With two labels they may be a pair,
    #: of which the first is paid when the edge's first node is the object.
    weights: Floats
    #: 0 where the pixel is free, else its label plus one.
    seeds: Ints
    #: Subtracted, which is what keeps them submodular.
    rewards: tuple[SetTerms, ...] = ()
    #: (labels, labels): a factor on the weight of an edge between two labels. By default 1.
    metric: Floats | None = None
    cooperation: Cooperation | None = None

    def value(self, labels: Ints | Mask) -> float:
        cuts = self.cuts(labels)
        boundary = self.cooperation.cost(cuts) if self.cooperation else float(cuts.sum())
        return self.region_value(labels) + boundary

    def region_value(self, labels: Ints | Mask) -> float:
        """All but the edges."""
        unary = sum(costs[labels == k].sum(dtype=float) for k, costs in enumerate(self.unary))
        return float(unary - sum(terms.value(labels) for terms in self.rewards))

    def cuts(self, labels: Ints | Mask) -> Floats:
        """The weight of the cut edges; with cooperation, as (labels, groups + 1)."""
        paid, terms = self.cut_edges(labels)
        if self.cooperation is None:
            return paid
        n_labels, n_groups = self.cooperation.caps.shape
        totals = np.bincount(terms, paid, n_labels * (n_groups + 1))
        return totals.reshape(n_labels, -1) * self.cooperation.shares[:, np.newaxis]

    def cut_edges(self, labels: Ints | Mask) -> tuple[Floats, Ints]:
        """The weight of each cut edge; with cooperation, of each end and with its flat term."""
        edges = np.flatnonzero(self.neighbours.cut_by(labels))
        ends = labels.ravel()[self.neighbours.ends(edges)].astype(np.intp)
        directed = self.weights.ndim == 2
        paid = (self.weights[ends[1], edges] if directed else self.weights[edges]).astype(float)
        if self.metric is not None:
            paid *= self.metric[ends[0], ends[1]]
        if self.cooperation is None:
            return paid, np.zeros(len(paid), np.intp)
        terms = ends * (self.cooperation.caps.shape[1] + 1) + self.cooperation.groups[:, edges]
        return np.tile(paid, 2), terms.ravel()
