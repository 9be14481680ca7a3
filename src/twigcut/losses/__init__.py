"""Losses between a true and a predicted segmentation, as metrics and for training.

>>> from twigcut import losses
>>> losses.Hamming()([[0, 1, 1, 0]], [[0, 1, 0, 0]])
0.25
"""

from .base import Loss, Mix
from .counts import Area, Envelope, RowColumn, SetLoss
from .jaccard import Jaccard
from .names import NAMED, resolve
from .pixelwise import ClassAveraged, Hamming, WeightedHamming
from .skeleton import Skeleton

__all__ = [
    "NAMED",
    "Area",
    "ClassAveraged",
    "Envelope",
    "Hamming",
    "Jaccard",
    "Loss",
    "Mix",
    "RowColumn",
    "SetLoss",
    "Skeleton",
    "WeightedHamming",
    "resolve",
]
