"""The energy of a labeling, as plain data.

Models build an `Energy`, losses extend it, and inference minimises it.
"""

from dataclasses import dataclass, field

import numpy as np

from .arrays import Floats, Ints, Mask, Shape
from .errors import NotSubmodularError
from .grid import Offsets, edge_ends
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
        ends = labels.ravel()[self.edges]
        np.not_equal(ends[:, 0], ends[:, 1], out=listed)
        return cut

    @property
    def n_edges(self) -> int:
        return len(self.offsets) * int(np.prod(self.shape)) + len(self.edges)

    def split(self, per_edge: Floats | Mask) -> tuple[np.ndarray, np.ndarray]:
        """Views of the grid's part, ``(offsets, *shape)``, and of the listed part."""
        n_grid = self.n_edges - len(self.edges)
        return per_edge[:n_grid].reshape(len(self.offsets), *self.shape), per_edge[n_grid:]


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
class Energy:
    """``Σ unary[label] + Σ weights of the edges between labels − Σ rewards``, under hard seeds."""

    #: (labels, *shape): what each label costs at each pixel.
    unary: Floats
    neighbours: Neighbours
    #: One for each edge, in the order of `Neighbours.cut_by`.
    weights: Floats
    #: 0 where the pixel is free, else its label plus one.
    seeds: Ints
    #: Subtracted, which is what keeps them submodular.
    rewards: tuple[SetTerms, ...] = ()

    def value(self, labels: Ints | Mask) -> float:
        unary = sum(costs[labels == k].sum(dtype=float) for k, costs in enumerate(self.unary))
        pairwise = self.weights[self.neighbours.cut_by(labels)].sum(dtype=float)
        return float(unary + pairwise - sum(terms.value(labels) for terms in self.rewards))
