"""A U-Net (Ronneberger, Fischer and Brox, 2015) whose skips are added, and its backward pass."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ..arrays import Floats, Mask
from ..jit import frozen
from ..outline import bounds
from . import layers
from .layers import LANES, ROWS

TILE = 512  # larger images go through in pieces of this side, which bounds the memory


class Layer(NamedTuple):
    filters: Floats  # (size, size, inputs, outputs)
    bias: Floats


class Pass(NamedTuple):
    source: Floats
    output: Floats
    rectified: bool


class Tile(NamedTuple):
    """Where a piece lies in the image, and what the network gives there, channels last."""

    place: tuple[slice, ...]
    hidden: Floats
    logits: Floats


@dataclass(frozen=True, eq=False)
class UNet:
    """From (inputs, height, width) to the last hidden layer, and up to `LANES` logits."""

    n_inputs: int
    #: The channels at each halving of the size; multiples of `LANES`.
    widths: tuple[int, ...]
    #: All weights, layer after layer.
    parameters: Floats

    @staticmethod
    def shapes(n_inputs: int, widths: tuple[int, ...]) -> list[tuple[int, int, int, int]]:
        """Of the layers' filters, in the order in which they run."""
        shapes = [(1, _rounded_up(n_inputs, ROWS), widths[0]), (3, widths[0], widths[0])]
        steps = list(itertools.pairwise(widths))
        for upper, lower in steps:
            shapes += [(3, upper, lower), (3, lower, lower)]
        for upper, lower in reversed(steps):
            shapes += [(1, lower, upper), (3, upper, upper)]
        shapes.append((1, widths[0], LANES))
        return [(size, size, n_in, n_out) for size, n_in, n_out in shapes]

    @classmethod
    def size(cls, n_inputs: int, widths: tuple[int, ...]) -> int:
        return sum(math.prod(shape) + shape[-1] for shape in cls.shapes(n_inputs, widths))

    @classmethod
    def random(cls, n_inputs: int, widths: tuple[int, ...], rng: np.random.Generator) -> Self:
        net = cls(n_inputs, widths, np.zeros(cls.size(n_inputs, widths), np.float32))
        for filters, _ in net.layers[:-1]:
            filters[...] = rng.normal(0, math.sqrt(1.5 / filters[..., 0].size), filters.shape)
        net.layers[0].filters[:, :, n_inputs:] = 0
        return net

    def with_more_inputs(self, n_inputs: int) -> Self:
        """The same function, which ignores the inputs that follow its own."""
        size = self.size(n_inputs, self.widths)
        net = type(self)(n_inputs, self.widths, np.zeros(size, np.float32))
        for old, new in zip(self.layers, net.layers, strict=True):
            new.filters[:, :, : old.filters.shape[2]], new.bias[:] = old
        return net

    @cached_property
    def layers(self) -> list[Layer]:
        return self.split(self.parameters)

    def split(self, vector: Floats) -> list[Layer]:
        """Views of a vector that is laid out like the parameters."""
        found, start = [], 0
        for shape in self.shapes(self.n_inputs, self.widths):
            middle = start + math.prod(shape)
            found.append(Layer(vector[start:middle].reshape(shape), vector[middle:][: shape[-1]]))
            start = middle + shape[-1]
        return found

    def tiles(self, planes: Floats, wanted: Mask | None = None) -> Iterator[Tile]:
        """Pieces that cover the image, or at least the `wanted` pixels.

        They overlap by all that a pixel sees, so they give what the whole image would.
        """
        margin = 8 * self._stride
        spans = [
            _spans(size, TILE if size > TILE + 4 * margin else size) for size in planes.shape[1:]
        ]
        for piece in itertools.product(*spans):
            if wanted is not None:
                if not wanted[piece].any():
                    continue
                piece = _shifted(bounds(wanted[piece], 0), [part.start for part in piece])
            corner = [max(part.start - margin, 0) // self._stride * self._stride for part in piece]
            seen = (
                slice(start, part.stop + margin) for start, part in zip(corner, piece, strict=True)
            )
            hidden, logits = self._forward(planes[:, *seen])
            inner = _shifted(piece, [1 - start for start in corner])
            yield Tile(piece, hidden[inner], logits[inner])

    def logits(self, planes: Floats, n_outputs: int = 1) -> Floats:
        """(outputs, height, width)"""
        found = np.empty((n_outputs, *planes.shape[1:]), np.float32)
        for piece, _, logits in self.tiles(planes):
            found[:, *piece] = np.moveaxis(logits[..., :n_outputs], -1, 0)
        return found

    def gradient(
        self, planes: Floats, n_outputs: int, slope_of: Callable[[Floats], Floats]
    ) -> Floats:
        """Of a loss by the parameters, given a function for its gradient by the logits."""
        tape: list[Pass] = []
        _, logits = self._forward(planes, tape)
        height, width = planes.shape[1:]
        inner = np.s_[1 : height + 1, 1 : width + 1, :n_outputs]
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
            turned = np.ascontiguousarray(filters[::-1, ::-1].swapaxes(2, 3))
            return layers.convolve(slope, turned, np.zeros(turned.shape[-1], np.float32), -np.inf)

        slope, skips = back(slope), []
        for _ in self.widths[1:]:
            skips.append(back(slope))
            slope = back(layers.shrink(skips[-1], 4.0))
        for skip in reversed(skips):
            slope = layers.grow(back(back(slope)), 0.25, skip)
        back(back(slope))
        return gradient

    @property
    def _stride(self) -> int:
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
        height, width = (
            max(_rounded_up(n, self._stride), 3 * self._stride) for n in planes.shape[1:]
        )
        n_channels = self.layers[0].filters.shape[2]
        found = apply(
            apply(layers.interleave(frozen(planes, np.float32), height, width, n_channels))
        )
        skips = []
        for _ in self.widths[1:]:
            skips.append(found)
            found = apply(apply(layers.shrink(found, 1.0)))
        while skips:
            found = apply(layers.grow(apply(found, rectified=False), 1.0, skips.pop()))
        return found, apply(found, rectified=False)


def _rounded_up(n: int, step: int) -> int:
    return -(-n // step) * step


def _spans(size: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]


def _shifted(box: Sequence[slice], offset: Sequence[int]) -> tuple[slice, ...]:
    return tuple(slice(part.start + n, part.stop + n) for part, n in zip(box, offset, strict=True))
