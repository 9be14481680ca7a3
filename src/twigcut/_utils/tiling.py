"""Work on a large image in tiles, which bounds the memory and uses every core."""

import itertools
import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from .arrays import Mask, Shape
from .parallel import executor
from .window import Window

Item = TypeVar("Item")
Result = TypeVar("Result")

#: For images and volumes. Smaller tiles follow an outline more closely, but have more margin.
SIDES = {2: 400, 3: 68}
STRIP_PIXELS = 1 << 18
MOST_THREADS = 8  # each holds a tile's planes

_here = threading.local()


def split_into_tiles(window: Window, side: int | None = None, margin: int = 0) -> list[Window]:
    """Split a window evenly into tiles whose sides, with a `margin` around, are at most `side`.

    The default side suits the networks.
    """
    n = (side or SIDES[len(window.shape)]) - 2 * margin
    spans = (
        itertools.pairwise(np.linspace(start, stop, -((start - stop) // n) + 1, dtype=int).tolist())
        for start, stop in zip(*window, strict=True)
    )
    return [Window(*zip(*span, strict=True)) for span in itertools.product(*spans)]


def split_into_strips(shape: Shape) -> list[slice]:
    """Split the first axis into tiles of whole rows, or slices, that fit in the CPU's cache."""
    tiles = split_into_tiles(Window.whole(shape[:1]), max(STRIP_PIXELS // math.prod(shape[1:]), 1))
    return [tile.slices[0] for tile in tiles]


def cover_with_tiles(
    window: Window, shape: Shape, wanted: Mask | None, margin: int = 0
) -> list[Window]:
    """Split a window of an image into tiles, and trim them to the `wanted` cells.

    Those span the image at any size. With `None`, all is wanted.
    """
    if wanted is None:
        return split_into_tiles(window, margin=margin)

    def trim(tiles: list[Window]) -> Iterator[Window]:
        for tile in tiles:
            cells = tile.at_size(shape, wanted.shape)
            if (found := wanted[cells.slices]).any():
                box = Window.holding(found).moved(cells.start)
                yield box.at_size(wanted.shape, shape).overlap(tile)

    return [tile for box in trim([window]) for tile in trim(split_into_tiles(box, margin=margin))]


def for_each(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Map on threads, unless this is already one of them."""
    if len(items) < 2 or getattr(_here, "is_working", False):
        return list(map(work, items))

    def run(item: Item) -> Result:
        _here.is_working = True
        return work(item)

    with executor(min(os.cpu_count() or 1, MOST_THREADS)) as pool:
        return list(pool.map(run, items))
