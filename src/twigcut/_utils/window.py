"""A box of pixels in an image or a volume."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats, Mask, Shape
from .outline import bounds


class Window(NamedTuple):
    """A box of pixels, in the order of an array's axes. Like slices, it leaves out `stop`."""

    start: Shape
    stop: Shape

    @classmethod
    def of(cls, start: ArrayLike, stop: ArrayLike) -> Self:
        """Make a window from fractional corners, rounded outwards."""
        return cls(tuple(map(int, np.floor(start))), tuple(map(int, np.ceil(stop))))

    @classmethod
    def whole(cls, shape: Shape) -> Self:
        return cls((0,) * len(shape), shape)

    @classmethod
    def holding(cls, mask: Mask) -> Self:
        """Make the bounding box of a mask that is not empty."""
        return cls(*zip(*((axis.start, axis.stop) for axis in bounds(mask, 0)), strict=True))

    @classmethod
    def around(cls, mask: Mask, margin: float) -> "Window":
        """Make a mask's bounding box, widened by a share of its size where the image has room."""
        box = cls.holding(mask)
        return box.widened(round(margin * box.side) + 4, mask.shape)

    @classmethod
    def centred(cls, centre: Floats, sides: ArrayLike, shape: Shape) -> Self:
        """Make a window around a point; moved, and if need be cut, to lie within an image."""
        sides = np.minimum(sides, shape)
        start = np.clip(centre - sides / 2, 0, shape - sides).astype(int)
        return cls.of(start, start + sides)

    @property
    def slices(self) -> tuple[Any, ...]:
        return tuple(map(slice, self.start, self.stop))

    @property
    def shape(self) -> Shape:
        return tuple(stop - start for start, stop in zip(*self, strict=True))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def side(self) -> float:
        """Of a square or cube of the same size."""
        return float(self.size ** (1 / len(self.start)))

    @property
    def corners(self) -> Shape:
        """As users give a box: X0, Y0, X1, Y1."""
        return *self.start[::-1], *self.stop[::-1]

    def widened(self, margin: ArrayLike, shape: Shape, step: int = 1) -> "Window":
        """Add a margin where the image has room, and round outwards to multiples of `step`."""
        start, stop = np.subtract(self.start, margin) // step, -(np.add(self.stop, margin) // -step)
        return Window.of(start * step, stop * step).overlap(Window.whole(shape))

    def overlap(self, other: "Window") -> "Window":
        return Window(
            tuple(map(max, self.start, other.start)), tuple(map(min, self.stop, other.stop))
        )

    def moved(self, offset: ArrayLike) -> "Window":
        return Window.of(*np.add(self, offset))

    def within(self, outer: "Window") -> tuple[Any, ...]:
        """Give its slices in an array that holds `outer`."""
        return self.moved(np.negative(outer.start)).slices

    def scaled(self, old: Shape, new: Shape) -> Floats:
        """Give its start and stop in the same image at another size, in fractions of pixels."""
        return np.multiply(self, new) / old

    def at_size(self, old: Shape, new: Shape) -> "Window":
        """Give the pixels that it touches in the same image at another size."""
        return Window.of(*self.scaled(old, new))
