"""twigcut's losses as PyTorch modules, with MONAI's conventions. Needs the `torch` extra.

>>> import torch
>>> from twigcut.torch import HammingLoss
>>> HammingLoss()(torch.tensor([[[0, 1, 0.5, 0]]]), torch.tensor([[[0, 1, 1, 0]]]))
tensor(0.1250)
"""

from ..errors import missing_extra

try:
    from .criterion import LayoutLoss
except ModuleNotFoundError as error:
    if error.name != "torch":
        raise
    raise ModuleNotFoundError(str(missing_extra(__name__, "torch")), name="torch") from None

from .named import (
    AreaLoss,
    ClassAveragedLoss,
    HammingLoss,
    JaccardLoss,
    RowColumnLoss,
    SkeletonLoss,
    WeightedHammingLoss,
)
from .prepared import PreparedTarget

__all__ = [
    "AreaLoss",
    "ClassAveragedLoss",
    "HammingLoss",
    "JaccardLoss",
    "LayoutLoss",
    "PreparedTarget",
    "RowColumnLoss",
    "SkeletonLoss",
    "WeightedHammingLoss",
]
