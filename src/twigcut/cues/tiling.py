"""Work on a large image in tiles, which bounds the memory and uses every core."""

import os
from collections.abc import Callable, Sequence
from typing import TypeVar

from ..arrays import Mask, Shape
from ..parallel import executor
from ..resample import Window

Result = TypeVar("Result")

#: For images and volumes. Smaller tiles follow an outline more closely, but have more margin.
SIDES = {2: 384, 3: 64}
UNDIVIDED = 1.7  # times the side; smaller windows would gain too little
MOST_THREADS = 8  # each holds a tile's planes


def tiles_of(window: Window, shape: Shape, wanted: Mask | None = None) -> list[Window]:
    """Tiles that cover a window of an image, or at least what the `wanted` cells hold of it."""
    side = SIDES[len(shape)]
    tiles = window.tiles(side) if max(window.shape) > UNDIVIDED * side else [window]
    if wanted is None:
        return tiles
    found = []
    for tile in tiles:
        cells = Window.of(*tile.scaled(shape, wanted.shape))
        if wanted[cells.slices].any():
            held = Window.holding(wanted[cells.slices]).moved(cells.start)
            found.append(Window.of(*held.scaled(wanted.shape, shape)).overlap(tile))
    return found


def for_each(work: Callable[[Window], Result], tiles: Sequence[Window]) -> list[Result]:
    if len(tiles) < 2:
        return list(map(work, tiles))
    with executor(min(os.cpu_count() or 1, MOST_THREADS)) as pool:
        return list(pool.map(work, tiles))
