"""Fit a network by stochastic gradients. The result does not depend on the number of threads."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._utils.arrays import Floats, Ints
from ..._utils.parallel import Executor
from ..._utils.resample import Window
from .unet import UNet, centred

MOMENTUM, SQUARES_MOMENTUM = 0.9, 0.99
DECAY = 0.1
_PER_UNIT = 24  # steps of a packed value
WARM_UP = 0.03  # of the steps
LONGEST_FILTER = 1.2


def packed(values: NDArray[Any]) -> Ints:
    """In a byte each, since thousands of lessons are kept."""
    return np.rint(values * np.float32(_PER_UNIT)).clip(-127, 127).astype(np.int8)


def unpacked(values: Ints) -> Floats:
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

    def turned(self, turn: int) -> "Sample":
        """One of the 8 symmetries of a square, or 48 of a cube. The first ones only mirror."""
        ndim = self.weight.ndim
        axes = range(-ndim, 0)
        mirrored = tuple(axis for axis in axes if turn >> (-1 - axis) & 1)
        order = list(itertools.permutations(axes))[turn >> ndim]
        return self._with(lambda array: np.moveaxis(np.flip(array, mirrored), axes, order))

    def cropped(self, window: Window) -> "Sample":
        return self._with(lambda array: array[..., *window.slices])

    def packed(self) -> "Sample":
        return self._with(packed)

    def unpacked(self) -> "Sample":
        return self._with(unpacked)

    def _with(self, change: Callable[[NDArray[Any]], NDArray[Any]]) -> "Sample":
        return Sample(change(self.planes), change(self.target), change(self.weight), self.overlap)

    def slope(self, logits: Floats) -> Floats:
        """The gradient of the loss by the logits."""
        target, weight = self.target, self.weight
        chance = 0.5 + 0.5 * np.tanh(logits / 2)
        slope = weight * (chance - target) / weight.size
        if self.overlap:
            total = partial(np.sum, axis=tuple(range(1, logits.ndim)), keepdims=True)
            missed = total(weight * np.abs(chance - target))
            union = total(weight * np.maximum(chance, target)) + 1
            above = chance > target
            by_chance = np.where(above, 1 - missed / union, np.float32(-1)) * weight / union
            slope += self.overlap * by_chance * chance * (1 - chance)
        return slope


def fit(
    start: UNet,
    draw: Callable[[np.random.Generator], Sample],
    pool: Executor,
    steps: int,
    batch: int = 8,
    rate: float = 0.01,
    steady: bool = False,
) -> Iterator[UNet]:
    """Yields the network after each step. It is one object, changed in place.

    Inner filters move along their orthogonalised momentum (Muon: Jordan et al., 2024), the rest
    as in Adam (Kingma and Ba, 2015).

    A filter moves as fast where it matters little. Over thousands of steps the smallest levels then
    grow until the network shuts them off for good. With `steady`, the steps are `centred` and each
    filter's length is held, which prevents that but slows a short training.
    """
    net = replace(start, parameters=start.parameters.copy())
    momentum, squares = np.zeros((2, len(net.parameters)), np.float32)
    inner = [filters.reshape(-1, len(bias)) for filters, bias in net.layers[1:-1] if steady]
    limits = [np.maximum(np.linalg.norm(matrix, axis=0), LONGEST_FILTER) for matrix in inner]

    def study(seed: tuple[int, int]) -> Floats:
        lesson = draw(np.random.default_rng(seed))
        return net.gradient(lesson.planes, len(lesson.target), lesson.slope)

    for step in range(steps):
        gradient = reduce(np.add, pool.map(study, [(step, i) for i in range(batch)]))
        gradient /= np.sqrt(np.square(gradient).sum()) + 1e-12  # so that no odd batch dominates
        momentum += (1 - MOMENTUM) * (gradient - momentum)
        squares += (1 - SQUARES_MOMENTUM) * (np.square(gradient) - squares)
        change = momentum / (np.sqrt(squares / (1 - SQUARES_MOMENTUM ** (step + 1))) + 1e-8)
        ahead = MOMENTUM * momentum + (1 - MOMENTUM) * gradient
        for (into, _), (filters, _) in zip(
            net.split(change)[1:-1], net.split(ahead)[1:-1], strict=True
        ):
            matrix = centred(filters) if steady else filters.reshape(-1, filters.shape[-1])
            into[...] = _orthogonal(matrix).reshape(into.shape)
        now = rate * min((step + 1) / (WARM_UP * steps), 1.5 * (1 - step / steps), 1)
        net.parameters[:] -= now * (change + DECAY * net.parameters)
        for columns, limit in zip(inner, limits, strict=True):
            columns /= np.maximum(np.linalg.norm(columns, axis=0) / limit, 1)
        yield net


def _orthogonal(matrix: Floats) -> Floats:
    """`matrix` with its singular values made nearly equal, and entries of about Adam's size."""
    spreads, axes = np.linalg.eigh(np.einsum("ni,nj->ij", matrix, matrix).astype(float))
    gains = 0.2 * math.sqrt(len(matrix)) / np.sqrt(spreads + 1e-5 * spreads.sum() + 1e-30)
    return matrix @ ((axes * gains) @ axes.T).astype(np.float32)
