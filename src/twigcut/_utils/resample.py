"""Windows of images and volumes, and changes of their size."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from .arrays import Floats, Ints, Mask, Shape
from .jit import at, frozen, kernel
from .outline import bounds


class Window(NamedTuple):
    """A box of pixels, in the order of an array's axes. Like slices, it leaves out `stop`."""

    start: Shape
    stop: Shape

    @classmethod
    def of(cls, start: ArrayLike, stop: ArrayLike) -> Self:
        """Rounded outwards."""
        return cls(tuple(map(int, np.floor(start))), tuple(map(int, np.ceil(stop))))

    @classmethod
    def whole(cls, shape: Shape) -> Self:
        return cls((0,) * len(shape), shape)

    @classmethod
    def holding(cls, mask: Mask) -> Self:
        """The box of a mask that is not empty."""
        return cls(*zip(*((axis.start, axis.stop) for axis in bounds(mask, 0)), strict=True))

    @classmethod
    def around(cls, mask: Mask, margin: float) -> "Window":
        """The box of a mask, widened by a share of its size where the image has room."""
        box = cls.holding(mask)
        return box.widened(round(margin * box.side) + 4, mask.shape)

    @classmethod
    def centred(cls, centre: Floats, sides: ArrayLike, shape: Shape) -> Self:
        """Moved, and if need be cut, to lie within an image."""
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
        """Where the image has room, and on to multiples of `step`."""
        start, stop = np.subtract(self.start, margin) // step, -(np.add(self.stop, margin) // -step)
        return Window.of(start * step, stop * step).overlap(Window.whole(shape))

    def overlap(self, other: "Window") -> "Window":
        return Window(
            tuple(map(max, self.start, other.start)), tuple(map(min, self.stop, other.stop))
        )

    def moved(self, offset: ArrayLike) -> "Window":
        return Window.of(*np.add(self, offset))

    def within(self, outer: "Window") -> tuple[Any, ...]:
        """Its slices in an array that holds `outer`."""
        return self.moved(np.negative(outer.start)).slices

    def scaled(self, old: Shape, new: Shape) -> Floats:
        """Its start and stop in the same image at another size, in fractions of pixels."""
        return np.multiply(self, new) / old

    def at_size(self, old: Shape, new: Shape) -> "Window":
        """What it touches in the same image at another size."""
        return Window.of(*self.scaled(old, new))

    def tiles(self, side: int) -> list["Window"]:
        """Even parts with sides of at most `side`."""
        spans = (
            itertools.pairwise(
                np.linspace(start, stop, -((start - stop) // side) + 1, dtype=int).tolist()
            )
            for start, stop in zip(*self, strict=True)
        )
        return [Window(*zip(*span, strict=True)) for span in itertools.product(*spans)]


def cells_of(shape: Shape, side: int) -> Shape:
    """The shape of a grid whose cells have at most this side."""
    return tuple(-(-n // side) for n in shape)


def sampling(shape: Shape, n_pixels: int = 130_000) -> tuple[slice, ...]:
    """Slices that take about so many evenly spread pixels, or all."""
    steps = [1] * len(shape)
    while (
        math.prod(taken := [-(-n // step) for n, step in zip(shape, steps, strict=True)])
        > 2 * n_pixels
    ):
        # The least step grows, so that they stay even, but not along an axis that is used up.
        steps[min(range(len(shape)), key=lambda k: (taken[k] < min(8, max(taken)), steps[k]))] += 1
    return tuple(slice(None, None, step) for step in steps)


def fitted(
    extent: Sequence[float] | Floats, n_pixels: float, step: int = 1, most: ArrayLike = np.inf
) -> Shape:
    """A shape of these proportions with about `n_pixels`, whose sides are multiples of `step`.

    Where a side cannot be so short, or so long as `most`, the others make up for it.
    """
    sides, free = np.array(extent, float), np.ones(len(extent), bool)
    while free.any():
        sides[free] *= (n_pixels / sides.prod()) ** (1 / free.sum())
        # Rounding a side of a few pixels changes the size by much.
        stuck = free & ((sides < max(step, 8)) | (sides > most))
        if not stuck.any():
            break
        sides[stuck], free = np.clip(np.rint(sides), step, most)[stuck], free & ~stuck
    return tuple(step * round(side / step) for side in sides.tolist())


def resized(planes: Floats | Mask, shape: Shape, part: Floats | None = None) -> Floats:
    """The last axes at another size: means when shrinking, linear when enlarging.

    `part` is the start and the stop of a box to take, in fractions of pixels.
    """
    old = planes.shape[-len(shape) :]
    if part is None:
        part = np.array(Window.whole(old), float)
    else:
        reach = np.ceil((part[1] - part[0]) / shape).astype(int) + 1
        needed = Window.of(*part)
        if needed.shape != shape or (part != needed).any():
            needed = needed.widened(reach, old)
        planes, part = planes[..., *needed.slices], np.minimum(part, old) - needed.start
    planes = np.asarray(planes, np.float32)
    if planes.shape[-len(shape) :] == shape and (part[1] - part[0] == shape).all():
        return planes
    planes = _resized_planes(planes, shape[-2:], part[:, -2:])
    if len(shape) == 3:  # across the slices, each of which is then one long row
        length = shape[1] * shape[2]
        rows = planes.reshape(*planes.shape[:-2], length)
        planes = _resized_planes(rows, (shape[0], length), np.c_[part[:, 0], [0, length]])
    return planes.reshape(*planes.shape[:-2], *shape)


def _resized_planes(planes: Floats, shape: Shape, part: Floats) -> Floats:
    shrinks = (part[1] - part[0] >= shape).all()
    method = Image.Resampling.BOX if shrinks else Image.Resampling.BILINEAR
    (top, left), (bottom, right) = part.tolist()
    box = left, top, right, bottom
    result = np.empty((*planes.shape[:-2], *shape), np.float32)
    for index in np.ndindex(planes.shape[:-2]):
        result[index] = np.asarray(
            Image.fromarray(planes[index]).resize((shape[1], shape[0]), method, box)
        )
    return result


def resize_nearest(values: np.ndarray, shape: Shape) -> np.ndarray:
    """`values` at another size, each from the pixel in its middle."""
    for axis, (new, old) in reversed(list(enumerate(zip(shape, values.shape, strict=True)))):
        values = values.take((2 * np.arange(new) + 1) * old // (2 * new), axis)
    return values


def resize_any(mask: Mask, shape: Shape) -> Mask:
    """`mask` at another size, with no pixel of it lost."""
    for axis, (new, old) in enumerate(zip(shape, mask.shape, strict=True)):
        if new != old:
            lines = frozen(mask).reshape(math.prod(shape[:axis]), old, -1)
            mask = np.zeros((*shape[: axis + 1], *mask.shape[axis + 1 :]), bool)
            _any_within(lines, np.arange(new + 1) * old // new, mask.reshape(len(lines), new, -1))
    return mask


@kernel
def _any_within(lines: Mask, starts: Ints, found: Mask) -> None:
    """Along the middle axis. A cell runs up to the next one, and holds at least one pixel."""
    before, new, after = found.shape
    for i in range(before):
        for cell in range(new):
            for pixel in range(starts[cell], max(starts[cell + 1], starts[cell] + 1)):
                for k in range(after):
                    found[i, cell, k] |= lines[i, at(pixel), k]
