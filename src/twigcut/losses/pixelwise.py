"""Losses that are sums over the wrong pixels."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from .._utils.arrays import Floats
from .._utils.outline import inner_boundary
from ..data.examples import UNKNOWN
from ..errors import InputError
from .base import Loss
from .penalty import Penalty
from .truth import Truth


@dataclass(frozen=True)
class Hamming(Loss):
    """The share of pixels whose label is wrong."""

    def bind(self, truth: Truth) -> Penalty:
        return Penalty(truth, 1 / max(truth.n_counted, 1))


@dataclass(frozen=True)
class WeightedHamming(Loss):
    """Hamming, with a pixel at distance d from the boundary weighing ``1 + boost exp(−d / reach)``.

    The boundary is the truth's inner one, with its unknown band counted as object.
    """

    boost: float = 10
    reach: float = 7

    def __post_init__(self) -> None:
        if not (0 <= self.boost < np.inf and self.reach > 0):
            raise InputError(
                "a weight would be negative or undefined; give a boost and reach above 0"
            )

    def bind(self, truth: Truth) -> Penalty:
        labels = truth.labels
        boundary = inner_boundary(np.where(labels == UNKNOWN, truth.objects[0], labels))
        weights = np.ones(labels.shape)
        if boundary.any():
            distance = ndimage.distance_transform_edt(~boundary, truth.spacing)
            weights += self.boost * np.exp(-distance / self.reach)
        return _weighted(truth, weights)


@dataclass(frozen=True)
class ClassAveraged(Loss):
    """The share of each true label's pixels that are wrong, averaged over the labels."""

    def bind(self, truth: Truth) -> Penalty:
        weights = np.zeros(truth.labels.shape)
        _, which, sizes = np.unique(
            truth.labels[truth.counted], return_inverse=True, return_counts=True
        )
        weights[truth.counted] = 1 / sizes[which]
        return _weighted(truth, weights)


def _weighted(truth: Truth, weights: Floats) -> Penalty:
    return Penalty(truth, weights / (weights[truth.counted].sum() or 1))
