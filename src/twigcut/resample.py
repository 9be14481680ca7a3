"""Change the size of planes."""

import math
from typing import NamedTuple, Self

import numpy as np
from PIL import Image

from .arrays import Floats, Ints, Mask, Shape
from .jit import at, frozen, kernel
from .outline import bounds


class Window(NamedTuple):
    """A rectangle of pixels. Like slices, it leaves out `bottom` and `right`."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def whole(cls, shape: Shape) -> Self:
        return cls(0, 0, shape[1], shape[0])

    @classmethod
    def around(cls, mask: Mask, margin: float) -> Self:
        """The box of a mask, widened by a share of its size where the image has room."""
        rows, columns = bounds(mask, 0)
        sides = rows.stop - rows.start, columns.stop - columns.start
        rows, columns = bounds(mask, round(margin * math.sqrt(math.prod(sides))) + 4)
        height, width = mask.shape
        return cls(columns.start, rows.start, min(columns.stop, width), min(rows.stop, height))

    @property
    def slices(self) -> tuple[slice, slice]:
        return np.s_[self.top : self.bottom, self.left : self.right]

    @property
    def shape(self) -> Shape:
        return self.bottom - self.top, self.right - self.left


def fitted(shape: Shape, n_pixels: float, step: int = 1) -> Shape:
    """A shape of these proportions with about `n_pixels`, whose sides are multiples of `step`."""
    scale = math.sqrt(n_pixels / math.prod(shape))
    return tuple(
        step * int(np.clip(round(n * scale / step), 1, n_pixels // step**2)) for n in shape
    )


def resized(planes: Floats | Mask, shape: Shape, part: tuple[float, ...] | None = None) -> Floats:
    """The last two axes at another size: means when shrinking, bilinear when enlarging.

    `part` is a rectangle to take, in the order of a `Window` but in fractions of pixels.
    """
    planes = np.asarray(planes, np.float32)
    if part is None and planes.shape[-2:] == shape:
        return planes
    left, top, right, bottom = np.minimum(part or (0, 0, np.inf, np.inf), planes.shape[:-3:-1] * 2)
    shrinks = shape[0] <= bottom - top and shape[1] <= right - left
    method = Image.Resampling.BOX if shrinks else Image.Resampling.BILINEAR
    result = np.empty((*planes.shape[:-2], *shape), np.float32)
    for index in np.ndindex(planes.shape[:-2]):
        plane = Image.fromarray(planes[index])
        result[index] = np.asarray(
            plane.resize((shape[1], shape[0]), method, (left, top, right, bottom))
        )
    return result


def touched(mask: Mask, shape: Shape) -> Mask:
    """`mask` at another size, with no pixel of it lost."""
    if mask.shape == shape:
        return mask
    rows, columns = (
        np.arange(new) * old // new for new, old in zip(shape, mask.shape, strict=True)
    )
    return _any_within(frozen(mask), rows, columns)


@kernel
def _any_within(mask: Mask, rows: Ints, columns: Ints) -> Mask:
    """A cell runs from its first row and column up to the next cell's, and holds at least one."""
    found = np.zeros((len(rows), len(columns)), np.bool_)
    stops = np.maximum(np.append(columns[1:], mask.shape[1]), columns + 1)
    line = np.empty(mask.shape[1], np.bool_)
    for y, top in enumerate(rows):
        line[:] = mask[top]
        for row in mask[top + 1 : rows[y + 1] if y + 1 < len(rows) else len(mask)]:
            for x in range(len(line)):
                line[x] |= row[x]
        for x in range(len(columns)):
            for i in range(columns[x], stops[x]):
                found[y, x] |= line[at(i)]
    return found
