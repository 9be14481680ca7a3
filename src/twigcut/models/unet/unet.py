"""A U-Net (Ronneberger, Fischer and Brox, 2015) whose skips are added, and its backward pass."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ..._utils.arrays import Floats, Shape
from . import layers
from .layers import LANES, ROWS


class Layer(NamedTuple):
    filters: Floats  # (*sizes, inputs, outputs)
    bias: Floats


class Pass(NamedTuple):
    source: Floats
    output: Floats
    rectified: bool


@dataclass(frozen=True, eq=False)
class UNet:
    """From (inputs, *shape) to the last hidden layer, and up to `LANES` logits."""

    n_inputs: int
    #: The channels at each halving of the size; multiples of `LANES`.
    widths: tuple[int, ...]
    #: All weights, layer after layer.
    parameters: Floats
    ndim: int = 2

    @staticmethod
    def shapes(n_inputs: int, widths: tuple[int, ...], ndim: int) -> list[Shape]:
        """Of the layers' filters, in the order in which they run."""
        shapes = [(1, _rounded_up(n_inputs, ROWS), widths[0]), (3, widths[0], widths[0])]
        steps = list(itertools.pairwise(widths))
        for upper, lower in steps:
            shapes += [(3, upper, lower), (3, lower, lower)]
        for upper, lower in reversed(steps):
            shapes += [(1, lower, upper), (3, upper, upper)]
        shapes.append((1, widths[0], LANES))
        return [(*[size] * ndim, n_in, n_out) for size, n_in, n_out in shapes]

    @classmethod
    def size(cls, n_inputs: int, widths: tuple[int, ...], ndim: int) -> int:
        return sum(math.prod(shape) + shape[-1] for shape in cls.shapes(n_inputs, widths, ndim))

    @classmethod
    def random(
        cls, n_inputs: int, widths: tuple[int, ...], rng: np.random.Generator, ndim: int = 2
    ) -> Self:
        net = cls(n_inputs, widths, np.zeros(cls.size(n_inputs, widths, ndim), np.float32), ndim)
        for filters, _ in net.layers[:-1]:
            filters[...] = rng.normal(0, math.sqrt(1.5 / filters[..., 0].size), filters.shape)
        net.layers[0].filters[..., n_inputs:, :] = 0
        return net

    def steadied(self) -> Self:
        """A start for a long training: centred, and with the smaller levels silent."""
        net = replace(self, parameters=self.parameters.copy())
        for filters, _ in net.layers[1:-1]:
            filters[...] = centred(filters).reshape(filters.shape)
        for upward in net.layers[2 * len(self.widths) : -1 : 2]:
            upward.filters[...] = 0
        return net

    def with_more_inputs(self, n_inputs: int) -> Self:
        """The same function, which ignores the inputs that follow its own."""
        size = self.size(n_inputs, self.widths, self.ndim)
        net = type(self)(n_inputs, self.widths, np.zeros(size, np.float32), self.ndim)
        for old, new in zip(self.layers, net.layers, strict=True):
            new.filters[..., : old.filters.shape[-2], :], new.bias[:] = old
        return net

    @cached_property
    def layers(self) -> list[Layer]:
        return self.split(self.parameters)

    def split(self, vector: Floats) -> list[Layer]:
        """Views of a vector that is laid out like the parameters."""
        found, start = [], 0
        for shape in self.shapes(self.n_inputs, self.widths, self.ndim):
            middle = start + math.prod(shape)
            found.append(Layer(vector[start:middle].reshape(shape), vector[middle:][: shape[-1]]))
            start = middle + shape[-1]
        return found

    def run(self, planes: Floats) -> tuple[Floats, Floats]:
        """The last hidden layer and the logits, with the channels last."""
        hidden, logits = self._forward(planes)
        return hidden[_inner(planes)], logits[_inner(planes)]

    def logits(self, planes: Floats, n_outputs: int = 1) -> Floats:
        """(outputs, *shape)"""
        return np.ascontiguousarray(np.moveaxis(self.run(planes)[1][..., :n_outputs], -1, 0))

    def gradient(
        self, planes: Floats, n_outputs: int, slope_of: Callable[[Floats], Floats]
    ) -> Floats:
        """Of a loss by the parameters, given a function for its gradient by the logits."""
        tape: list[Pass] = []
        _, logits = self._forward(planes, tape)
        inner = *_inner(planes), slice(n_outputs)
        by_logits = slope_of(np.ascontiguousarray(np.moveaxis(logits[inner], -1, 0)))
        slope = np.zeros_like(logits)
        slope[inner] = np.moveaxis(by_logits, 0, -1)
        gradient = np.zeros_like(self.parameters)
        remaining = list(zip(tape, self.layers, self.split(gradient), strict=True))

        def back(slope: Floats) -> Floats:
            (source, output, rectified), (filters, _), into = remaining.pop()
            if rectified:
                layers.gate(slope, output)
            layers.add_filter_gradient(source, slope, *into)
            if not remaining:
                return slope
            turned = np.ascontiguousarray(
                np.flip(filters, tuple(range(self.ndim))).swapaxes(-1, -2)
            )
            return layers.convolve(slope, turned, np.zeros(turned.shape[-1], np.float32), -np.inf)

        slope, skips = back(slope), []
        for _ in self.widths[1:]:
            skips.append(back(slope))
            slope = back(layers.shrink(skips[-1], 2**self.ndim))
        for skip in reversed(skips):
            slope = layers.grow(back(back(slope)), skip, 0.5**self.ndim)
        back(back(slope))
        return gradient

    @property
    def stride(self) -> int:
        """Windows that start at multiples of this give the same results where they overlap."""
        return int(2 ** (len(self.widths) - 1))

    def _forward(self, planes: Floats, tape: list[Pass] | None = None) -> tuple[Floats, Floats]:
        """The last hidden layer and the logits. Each layer leaves on the `tape` what it did."""
        waiting = iter(self.layers)

        def apply(source: Floats, rectified: bool = True) -> Floats:
            output = layers.convolve(source, *next(waiting), 0.0 if rectified else -np.inf)
            if tape is not None:
                tape.append(Pass(source, output, rectified))
            return output

        # The smallest level needs more pixels than a tile has rows.
        least = self.stride * (3 if self.ndim == 2 else 2)
        shape = tuple(max(_rounded_up(n, self.stride), least) for n in planes.shape[1:])
        found = apply(apply(layers.interleave(planes, shape, self.layers[0].filters.shape[-2])))
        skips = []
        for _ in self.widths[1:]:
            skips.append(found)
            found = apply(apply(layers.shrink(found)))
        while skips:
            found = apply(layers.grow(apply(found, rectified=False), skips.pop()))
        return found, apply(found, rectified=False)


def centred(filters: Floats) -> Floats:
    """As a matrix with a column for each output, which sums to 0 (Yong et al., 2020).

    Rectified inputs are never negative. Without this, a filter's sum drifts until its output is
    always on or always off, and whole levels of a network die.
    """
    matrix = filters.reshape(-1, filters.shape[-1])
    return np.asarray(matrix - matrix.mean(axis=0))


def _rounded_up(n: int, step: int) -> int:
    return -(-n // step) * step


def _inner(planes: Floats) -> tuple[slice, ...]:
    """Where the pixels of `planes` lie in an activation."""
    return tuple(slice(1, n + 1) for n in planes.shape[1:])
