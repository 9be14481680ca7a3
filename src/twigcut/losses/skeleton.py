"""The skeleton loss: a part of an object matters as much as it is long, however thin it is."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from .._utils.arrays import Floats, Ints, Mask, Shape
from .._utils.outline import bounds, coordinates, inner_boundary
from ..errors import InputError
from ..graphcut import sets
from ..skeleton.thinning import skeleton_of
from .base import BinaryLoss
from .counts import count_terms
from .penalty import Penalty
from .pixelwise import Hamming
from .truth import Truth

PUBLISHED_RADII = (1.25, 0.625, 0.3125)


@dataclass(frozen=True, repr=False)
class Skeleton(BinaryLoss):
    """The relative error in the object's local thickness, averaged along the true skeleton.

    A skeleton pixel at distance d from the background has a disc of radius 2d + 1, and pays
    ``|count − true count| / true count`` for it. The disc reaches past the object, so a line one
    pixel wide has one too, and fattening a part costs as much as thinning it. Hamming takes care
    of the pixels that lie in no disc.

    The worst of the empty, the full and the inverted mask scores 1, as does anything worse.

    `discs` is the discs' share, and the rest is Hamming. More of it ranks masks more as people
    do, but models that are trained with it fatten their masks. At 1, pixels far from the object
    cost nothing, and an inverted mask can score well.
    """

    discs: float = 0.2

    def __post_init__(self) -> None:
        if not 0 <= self.discs <= 1:
            raise InputError(f"the discs' share is {self.discs}; give a number from 0 to 1")

    def __repr__(self) -> str:
        return "Skeleton()" if self.discs == Skeleton.discs else f"Skeleton(discs={self.discs!r})"

    def bind_object(self, truth: Truth) -> Penalty:
        hamming, mask = Hamming().bind(truth), truth.labels == 1
        if mask.all() or not mask.any():
            return hamming
        # Neighbouring discs are nearly alike, so one stands for all in a cell of about its depth.
        centres = skeleton_of(mask)
        kept, lengths = _one_for_each_cell(centres, 2, np.ones(len(centres)), mask.shape)
        centres = centres[kept]
        depth = _distances(centres, _rim(mask), truth.spacing)
        cells = 2 ** np.log2(np.maximum(depth, 2)).astype(int)[:, np.newaxis]
        kept, lengths = _one_for_each_cell(centres, cells, lengths, mask.shape)
        discs = sets.balls(mask.shape, centres[kept], 2 * depth[kept] + 1, truth.spacing)
        weights = self.discs * lengths / lengths.sum() / discs.tally(mask)
        return Penalty(truth, sets=(count_terms(truth, discs, weights),)) + hamming * (
            1 - self.discs
        )

    def largest(self, penalty: Penalty) -> float:
        # The exact maximum takes a cut over millions of edges, and would hardly differ.
        truth = penalty.truth
        n_object = np.count_nonzero((truth.labels == 1) & truth.counted)
        values = (
            np.array([n_object, truth.n_counted - n_object, truth.n_counted]) * penalty.mistakes
        )
        for terms in penalty.sets:
            inside, outside = terms.target, terms.surplus(truth.counted)
            values += (np.abs([inside, outside, outside - inside]) * terms.weight).sum(axis=1)
        return float(values.max())

    @staticmethod
    def published() -> BinaryLoss:
        """The loss of Osokin and Kohli (2014), as their experiments computed it.

        Every fourth skeleton pixel has discs of 1.25, 0.625 and 0.3125 times its distance to the
        object's inner boundary, each weighing one over its number of counted pixels. Their sum
        and Hamming are scaled to a maximum of 1 each, and mixed evenly. A line one or two pixels
        wide lies on the boundary, has no discs, and so counts for Hamming alone.
        """
        return _Published()


@dataclass(frozen=True, repr=False)
class _Published(BinaryLoss):
    def bind_object(self, truth: Truth) -> Penalty:
        mask = truth.labels == 1
        centres = skeleton_of(mask, "lee")
        centres = centres[np.lexsort(centres.T)[::4]]  # MATLAB counts down the columns
        depth = _distances(centres, coordinates(inner_boundary(mask)), truth.spacing)
        radii = np.outer(PUBLISHED_RADII, depth).ravel()
        discs = sets.balls(mask.shape, np.tile(centres, (3, 1)), radii, truth.spacing)
        sizes = discs.tally(truth.counted)
        term = Penalty(truth, sets=(count_terms(truth, discs, (sizes > 0) / np.maximum(sizes, 1)),))
        return term * (1 / (term.largest() or 1)) + Hamming().bind(truth)

    def __repr__(self) -> str:
        return "Skeleton.published()"


def _one_for_each_cell(
    points: Ints, sizes: Ints | int, lengths: Floats, shape: Shape
) -> tuple[Ints, Floats]:
    """The first point in each grid cell of the point's own size, and the cell's summed lengths."""
    corners = np.ravel_multi_index(tuple((points // sizes * sizes).T), shape)
    cells = corners + np.ravel(sizes) * math.prod(shape)
    _, first, cell = np.unique(cells, return_index=True, return_inverse=True)
    return first, np.bincount(cell, lengths).astype(float)


def _rim(mask: Mask) -> Ints:
    """The coordinates of the background pixels that share a side with the object."""
    box = bounds(mask, 1)
    padded = np.pad(~mask[box], 1, constant_values=True)  # so that the box's edge is no boundary
    rim = inner_boundary(padded)[(slice(1, -1),) * mask.ndim]
    return coordinates(rim, box)


def _distances(points: Ints, targets: Ints, spacing: Floats) -> Floats:
    """From each point to the nearest target."""
    tree = KDTree(targets * spacing, 32, compact_nodes=False, balanced_tree=False)
    return np.asarray(tree.query(points * spacing)[0])
