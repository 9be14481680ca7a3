"""A module for each loss of `twigcut.losses`. All take the keywords of `LayoutLoss`."""

from collections.abc import Sequence
from typing import Unpack

from .. import losses
from .._utils.grid import Offset
from .criterion import LayoutLoss, Options


class SkeletonLoss(LayoutLoss):
    """The relative error in local thickness along the true skeleton: `losses.Skeleton`.

    With `published`, the definition of Osokin and Kohli (2014), which is blind to lines one or two
    pixels wide. Errors are `squared` by default, so that a disc whose count is short does not pull
    up its background. For the other keywords see `LayoutLoss`.
    """

    def __init__(self, *, published: bool = False, **options: Unpack[Options]) -> None:
        loss = losses.Skeleton.published() if published else losses.Skeleton()
        options.setdefault("squared", True)
        super().__init__(loss, **options)


class HammingLoss(LayoutLoss):
    """The expected share of wrong pixels: `losses.Hamming`. For the keywords see `LayoutLoss`."""

    def __init__(self, **options: Unpack[Options]) -> None:
        super().__init__(losses.Hamming(), **options)


class WeightedHammingLoss(LayoutLoss):
    """Hamming, with a pixel at distance d from the boundary weighing ``1 + boost exp(−d / reach)``.

    For the other keywords see `LayoutLoss`.
    """

    def __init__(
        self,
        boost: float = losses.WeightedHamming.boost,
        reach: float = losses.WeightedHamming.reach,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(losses.WeightedHamming(boost, reach), **options)


class ClassAveragedLoss(LayoutLoss):
    """The mean of the object's and the rest's share of wrong pixels: `losses.ClassAveraged`.

    For the keywords see `LayoutLoss`.
    """

    def __init__(self, **options: Unpack[Options]) -> None:
        super().__init__(losses.ClassAveraged(), **options)


class JaccardLoss(LayoutLoss):
    """One less the soft IoU: `losses.Jaccard`. For the keywords see `LayoutLoss`."""

    def __init__(self, **options: Unpack[Options]) -> None:
        super().__init__(losses.Jaccard(), **options)


class AreaLoss(LayoutLoss):
    """The error in the expected area: `losses.Area`. For the keywords see `LayoutLoss`."""

    def __init__(self, **options: Unpack[Options]) -> None:
        super().__init__(losses.Area(), **options)


class RowColumnLoss(LayoutLoss):
    """The error in the expected count along every line: `losses.RowColumn`.

    `directions` are offsets, by default every axis. For the other keywords see `LayoutLoss`.
    """

    def __init__(
        self, directions: Sequence[Offset] | None = None, **options: Unpack[Options]
    ) -> None:
        super().__init__(losses.RowColumn(directions), **options)
