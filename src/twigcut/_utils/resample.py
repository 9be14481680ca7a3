"""Resize and subsample images and volumes."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from .arrays import Floats, Ints, Mask, Shape
from .jit import at, frozen, kernel
from .tiling import SIDES, for_each, split_into_tiles
from .window import Window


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


def fit_shape(
    extent: Sequence[float] | Floats, n_pixels: float, step: int = 1, most: ArrayLike = np.inf
) -> Shape:
    """Find a shape of these proportions with about `n_pixels`, in multiples of `step`.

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


def resize(planes: Floats | Mask, shape: Shape, part: Floats | None = None) -> Floats:
    """Resize the last axes: by means when shrinking, and linearly when enlarging.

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
    planes = _resize_planes(planes, shape[-2:], part[:, -2:])
    if len(shape) == 3:  # across the slices, each of which is then one long row
        length = shape[1] * shape[2]
        rows = planes.reshape(*planes.shape[:-2], length)
        planes = _resize_planes(rows, (shape[0], length), np.c_[part[:, 0], [0, length]])
    return planes.reshape(*planes.shape[:-2], *shape)


def _resize_planes(planes: Floats, shape: Shape, part: Floats) -> Floats:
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


def resize_in_tiles(planes_in: Callable[[Window], Floats | Mask], old: Shape, new: Shape) -> Floats:
    """Shrink an image that is never held whole. `new` may start with the number of planes."""
    found, shape = np.zeros(new, np.float32), new[-len(old) :]

    def fill(tile: Window) -> None:
        source = tile.scaled(shape, old)
        window = Window.of(*source)
        if (planes := planes_in(window)).any():
            found[..., *tile.slices] = resize(planes, tile.shape, source - window.start)

    side = SIDES[len(old)] * (2 * math.prod(shape) / math.prod(old)) ** (1 / len(old))
    for_each(fill, split_into_tiles(Window.whole(shape), math.ceil(side)))
    return found


def resize_nearest(values: np.ndarray, shape: Shape) -> np.ndarray:
    """Resize by taking the pixel in the middle of each new one."""
    for axis, (new, old) in reversed(list(enumerate(zip(shape, values.shape, strict=True)))):
        values = values.take((2 * np.arange(new) + 1) * old // (2 * new), axis)
    return values


def resize_any(mask: Mask, shape: Shape) -> Mask:
    """Resize a mask by max pooling, so that no pixel of it is lost."""
    for axis, (new, old) in enumerate(zip(shape, mask.shape, strict=True)):
        if new != old:
            lines = frozen(mask).reshape(math.prod(shape[:axis]), old, -1)
            mask = np.zeros((*shape[: axis + 1], *mask.shape[axis + 1 :]), bool)
            _any_within(lines, np.arange(new + 1) * old // new, mask.reshape(len(lines), new, -1))
    return mask


@kernel
def _any_within(lines: Mask, starts: Ints, found: Mask) -> None:
    """Max-pool the middle axis. A cell runs up to the next one, and holds at least one pixel."""
    before, new, after = found.shape
    for i in range(before):
        for cell in range(new):
            for pixel in range(starts[cell], max(starts[cell + 1], starts[cell] + 1)):
                for k in range(after):
                    found[i, cell, k] |= lines[i, at(pixel), k]
