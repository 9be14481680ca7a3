"""A training sample for a network, and the gradient of its loss."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._utils.arrays import Floats, Ints
from ..._utils.window import Window

_PER_UNIT = 24  # steps of a packed value


def pack(values: NDArray[Any]) -> Ints:
    """Quantize to a byte each, since thousands of samples are kept."""
    return np.rint(values * np.float32(_PER_UNIT)).clip(-127, 127).astype(np.int8)


def unpack(values: Ints) -> Floats:
    return np.multiply(values, np.float32(1 / _PER_UNIT), order="C")


class Sample(NamedTuple):
    """One input, and what the network should make of it."""

    planes: NDArray[Any]
    #: (outputs, *shape): the share of each pixel that belongs to each label.
    target: NDArray[Any]
    #: (*shape): how much each pixel counts; 0 where the truth is unknown.
    weight: NDArray[Any]
    #: How much one minus the soft IoU counts, beside the mean cross-entropy.
    overlap: float = 0.0

    def augment(self, symmetry: int) -> "Sample":
        """Apply one of 8 symmetries of a square, or 48 of a cube. The first ones only mirror."""
        ndim = self.weight.ndim
        axes = range(-ndim, 0)
        mirrored = tuple(axis for axis in axes if symmetry >> (-1 - axis) & 1)
        order = list(itertools.permutations(axes))[symmetry >> ndim]
        return self._with(lambda array: np.moveaxis(np.flip(array, mirrored), axes, order))

    def crop(self, window: Window) -> "Sample":
        return self._with(lambda array: array[..., *window.slices])

    def pack(self) -> "Sample":
        return self._with(pack)

    def unpack(self) -> "Sample":
        return self._with(unpack)

    def _with(self, change: Callable[[NDArray[Any]], NDArray[Any]]) -> "Sample":
        return Sample(change(self.planes), change(self.target), change(self.weight), self.overlap)

    def loss_gradient(self, logits: Floats) -> Floats:
        """Differentiate the loss by the logits."""
        target, weight = self.target, self.weight
        probability = 0.5 + 0.5 * np.tanh(logits / 2)
        gradient = weight * (probability - target) / weight.size
        if self.overlap:
            total = partial(np.sum, axis=tuple(range(1, logits.ndim)), keepdims=True)
            missed = total(weight * np.abs(probability - target))
            union = total(weight * np.maximum(probability, target)) + 1
            above = probability > target
            by_probability = np.where(above, 1 - missed / union, np.float32(-1)) * weight / union
            gradient += self.overlap * by_probability * probability * (1 - probability)
        return gradient
