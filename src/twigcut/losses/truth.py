"""A truth as the losses see it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .._utils.arrays import Floats, Ints, Mask, as_naturals, as_numbers, as_spacing, require_shape
from ..data.examples import UNKNOWN, as_truth
from ..errors import InputError


@dataclass(frozen=True, eq=False)
class Truth:
    labels: Ints
    #: The pixels that count: neither unknown nor ignored.
    counted: Mask
    #: The size of a pixel along each axis, the smallest being 1.
    spacing: Floats
    #: The labels of the objects, each of which a set loss compares with all the rest.
    objects: tuple[int, ...]
    #: Whether it came as booleans or as 0 and 255, and so does not tell objects apart.
    is_mask: bool = False

    @classmethod
    def of(
        cls, truth: ArrayLike, ignore: ArrayLike | None = None, spacing: ArrayLike | None = None
    ) -> Self:
        given = as_numbers(truth, "the truth")
        if not given.ndim or not given.size:
            raise InputError(f"the truth has shape {given.shape}; pass an array of labels")
        skipped = as_numbers(False if ignore is None else ignore, "ignore")
        if not skipped.ndim and skipped.dtype != bool:  # a value, as in PyTorch's ignore_index
            given, skipped = np.where(given == skipped, np.int8(UNKNOWN), given), np.array(False)
        elif skipped.ndim:
            require_shape(skipped, given.shape, "ignore", "the truth")
        labels = as_truth(given)
        sizes = as_spacing(spacing, labels.ndim)
        counted = (labels != UNKNOWN) & (skipped == 0)
        is_mask = given.dtype == bool or labels.max() < given.max()
        return cls(
            labels,
            counted,
            sizes / sizes.min(),
            _objects(labels, counted) or (1,),
            bool(is_mask),
        )

    def against(self, prediction: ArrayLike) -> tuple[Self, Ints]:
        """This truth and the prediction in the same terms. A mask is compared with a mask."""
        given = as_numbers(prediction, "the prediction")
        require_shape(given, self.labels.shape, "the prediction", "the truth")
        labels = as_naturals(given, "the prediction")
        objects = _objects(labels, self.counted)
        if self.is_mask or given.dtype == bool or (labels.max() == 255 and objects in ((), (255,))):
            labels = (labels > 0).view(np.uint8)
            return replace(self, labels=np.minimum(self.labels, 1), objects=(1,)), labels
        union = sorted({*_objects(self.labels, self.counted), *objects}) or [1]
        return replace(self, objects=tuple(union)), labels

    @cached_property
    def n_counted(self) -> int:
        return int(np.count_nonzero(self.counted))


def _objects(labels: Ints, counted: Mask) -> tuple[int, ...]:
    found = (labels > 0) & counted
    return (
        tuple(np.unique(labels[found]).tolist()) if labels.max() > 1 else (1,) * bool(found.any())
    )
