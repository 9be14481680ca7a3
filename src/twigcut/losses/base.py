"""What all losses share, and weighted sums of them."""

import functools
import math
import operator
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ..data.examples import UNKNOWN
from ..errors import InputError
from .penalty import Penalty
from .truth import Truth


class Loss(ABC):
    """A loss is 0 for the truth, and 1 for the worst prediction that the image allows."""

    def __call__(
        self,
        truth: ArrayLike,
        prediction: ArrayLike,
        *,
        ignore: ArrayLike | None = None,
        spacing: ArrayLike | None = None,
    ) -> float:
        """Score a prediction.

        Parameters
        ----------
        truth, prediction
            Masks or labels of one shape, in any number of dimensions. The truth may hold -1, or
            128 between 0 and 255, where it is unknown.
        ignore
            A mask of pixels that do not count, such as the seeds; or a value of the truth that
            marks them.
        spacing
            The size of a pixel along each axis.
        """
        known, labels = Truth.of(truth, ignore, spacing).against(prediction)
        return float(np.clip(self.bind(known).value(labels), 0, 1))

    @abstractmethod
    def bind(self, truth: Truth) -> Penalty:
        """This loss for one truth."""

    def __rmul__(self, weight: float) -> "Mix":
        return Mix(tuple((weight * own, loss) for own, loss in self._parts()))

    __mul__ = __rmul__

    def __add__(self, other: "Loss") -> "Mix":
        return Mix(self._parts() + other._parts())

    def _parts(self) -> tuple[tuple[float, "Loss"], ...]:
        return ((1.0, self),)


class BinaryLoss(Loss):
    """A loss of one object against the rest. With several objects, it is the mean over them."""

    @abstractmethod
    def bind_object(self, truth: Truth) -> Penalty:
        """The loss, in any unit, for a truth whose object is label 1."""

    def largest(self, penalty: Penalty) -> float:
        """The value that is to score 1."""
        return penalty.largest()

    def bind(self, truth: Truth) -> Penalty:
        if truth.objects == (1,):
            penalty = self.bind_object(truth)
            return penalty * (1 / largest if (largest := self.largest(penalty)) > 0 else 0)
        total = Penalty(truth)
        for label in truth.objects:
            alone = np.where(truth.labels == UNKNOWN, np.int8(UNKNOWN), truth.labels == label)
            part = self.bind(replace(truth, labels=alone, objects=(1,))).relabelled(label)
            total += part * (1 / len(truth.objects))
        return total


@dataclass(frozen=True)
class Mix(Loss):
    """A weighted mean of losses, as in ``0.7 * Skeleton() + 0.3 * Area()``."""

    parts: tuple[tuple[float, Loss], ...]

    def __post_init__(self) -> None:
        if not all(0 <= weight < math.inf for weight, _ in self.parts):
            raise InputError("a loss has a negative or infinite weight; mix with weights from 0 up")

    def bind(self, truth: Truth) -> Penalty:
        total = sum(weight for weight, _ in self.parts)
        parts = (loss.bind(truth) * (weight / total) for weight, loss in self.parts if weight)
        return functools.reduce(operator.add, parts, Penalty(truth))

    def _parts(self) -> tuple[tuple[float, Loss], ...]:
        return self.parts

    def __repr__(self) -> str:
        return " + ".join(f"{weight:g} * {loss!r}" for weight, loss in self.parts)
