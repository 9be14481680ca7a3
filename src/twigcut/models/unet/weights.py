"""The weights of a U-Net (Ronneberger, Fischer and Brox, 2015) whose skips are added."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ..._utils.arrays import Floats, Shape

#: Model files pad the inputs to a multiple of the first, and the outputs to the second.
INPUT_STEP, MAX_OUTPUTS = 8, 16
INPUT_LIMIT = 5  # cues are of about size 1; a wild one must not carry the output away


class Layer(NamedTuple):
    filters: Floats  # (*sizes, inputs, outputs)
    bias: Floats


@dataclass(frozen=True, eq=False)
class UNet:
    """Maps ``(inputs, *shape)`` to as many as `MAX_OUTPUTS` logits for each pixel."""

    n_inputs: int
    #: The channels at each halving of the size; multiples of 16.
    widths: tuple[int, ...]
    #: All weights, layer after layer.
    parameters: Floats
    ndim: int = 2

    @staticmethod
    def shapes(n_inputs: int, widths: tuple[int, ...], ndim: int) -> list[Shape]:
        """List the shapes of the layers' filters, in the order in which they run."""
        shapes = [(1, _round_up(n_inputs, INPUT_STEP), widths[0]), (3, widths[0], widths[0])]
        steps = list(itertools.pairwise(widths))
        for upper, lower in steps:
            shapes += [(3, upper, lower), (3, lower, lower)]
        for upper, lower in reversed(steps):
            shapes += [(1, lower, upper), (3, upper, upper)]
        shapes.append((1, widths[0], MAX_OUTPUTS))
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

    @cached_property
    def layers(self) -> list[Layer]:
        return self.split(self.parameters)

    def split(self, vector: Floats) -> list[Layer]:
        """Split a vector that is laid out like the parameters into views for each layer."""
        found, start = [], 0
        for shape in self.shapes(self.n_inputs, self.widths, self.ndim):
            middle = start + math.prod(shape)
            found.append(Layer(vector[start:middle].reshape(shape), vector[middle:][: shape[-1]]))
            start = middle + shape[-1]
        return found

    @property
    def stride(self) -> int:
        """Windows that start at multiples of this give the same results where they overlap."""
        return int(2 ** (len(self.widths) - 1))

    def padded_shape(self, shape: Shape) -> Shape:
        """Round a shape up to one that every level can halve."""
        least = self.stride * (3 if self.ndim == 2 else 2)  # as it was trained
        return tuple(max(_round_up(n, self.stride), least) for n in shape)


def _round_up(n: int, step: int) -> int:
    return -(-n // step) * step
