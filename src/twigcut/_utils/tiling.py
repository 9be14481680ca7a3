"""Work on a large image in tiles, which bounds the memory and uses every core."""

import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from .arrays import Floats, Mask, Shape
from .parallel import executor
from .resample import Window, resized

Item = TypeVar("Item")
Result = TypeVar("Result")

#: For images and volumes. Smaller tiles follow an outline more closely, but have more margin.
SIDES = {2: 400, 3: 68}
MOST_THREADS = 8  # each holds a tile's planes

_here = threading.local()


def tiles_of(
    window: Window, shape: Shape, wanted: Mask | None = None, spare: int = 0
) -> list[Window]:
    """Tiles that cover a window of an image, or at least what the `wanted` cells hold of it.

    They are still one tile each when they are widened by `spare`.
    """
    if wanted is None:
        return window.tiles(SIDES[len(shape)] - 2 * spare)

    def needed(tiles: list[Window]) -> Iterator[Window]:
        for tile in tiles:
            cells = tile.at_size(shape, wanted.shape)
            if (found := wanted[cells.slices]).any():
                held = Window.holding(found).moved(cells.start)
                yield held.at_size(wanted.shape, shape).overlap(tile)

    return [tile for box in needed([window]) for tile in needed(tiles_of(box, shape, spare=spare))]


def shrunk_in_tiles(planes_in: Callable[[Window], Floats | Mask], old: Shape, new: Shape) -> Floats:
    """From an image that is never held whole. `new` may start with the number of planes."""
    found, shape = np.zeros(new, np.float32), new[-len(old) :]

    def fill(tile: Window) -> None:
        source = tile.scaled(shape, old)
        window = Window.of(*source)
        if (planes := planes_in(window)).any():
            found[..., *tile.slices] = resized(planes, tile.shape, source - window.start)

    side = SIDES[len(old)] * (2 * math.prod(shape) / math.prod(old)) ** (1 / len(old))
    for_each(fill, Window.whole(shape).tiles(math.ceil(side)))
    return found


def for_each(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """On threads, unless it is already on one of them."""
    if len(items) < 2 or getattr(_here, "is_working", False):
        return list(map(work, items))

    def run(item: Item) -> Result:
        _here.is_working = True
        return work(item)

    with executor(min(os.cpu_count() or 1, MOST_THREADS)) as pool:
        return list(pool.map(run, items))
