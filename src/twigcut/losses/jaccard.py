"""The Jaccard distance."""

from dataclasses import dataclass

from .base import Loss
from .penalty import Overlap, Penalty
from .truth import Truth


@dataclass(frozen=True)
class Jaccard(Loss):
    """One less the intersection over union, averaged over the objects; 0 if both are empty.

    It is not supermodular, so training with it is approximate: see `Penalty.most_violating`.
    """

    def bind(self, truth: Truth) -> Penalty:
        share = 1 / len(truth.objects)
        return Penalty(truth, overlaps=tuple(Overlap(label, share) for label in truth.objects))
