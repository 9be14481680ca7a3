"""An image at several scales, as tiles that the encoder reads when they are first needed."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Floats, Shape
from ..._utils.resample import cells_of, resize
from ..._utils.tiling import split_into_tiles
from ..._utils.window import Window
from ...data.prepared_image import PreparedImage
from ..onnx_runtime import OnnxGraph


class Tiling(NamedTuple):
    n_levels: int
    #: The network takes multiples of this many pixels.
    stride: int
    side: int
    #: What the encoder sees around a tile. It hardly looks farther.
    margin: int


TILINGS = {2: Tiling(3, 16, 512, 32), 3: Tiling(2, 8, 96, 16)}
HEAD_MARGIN = 8  # pixels
#: The encodings of so many pixels of the first level are kept, at about 60 bytes each.
KEPT_PIXELS = 6_500_000
MOST_STRETCH = 32  # of a pixel; more would only make one axis endless
MOST_GROWTH = 4  # in the number of voxels, when thick slices are resampled to cubes


class Encoding(NamedTuple):
    """What the encoder makes of a tile and a little around it. Channels come first."""

    #: The pixels that the arrays span. It may reach past the level's far sides.
    window: Window
    #: Of the mask and of the centre line of all lines.
    logits: Floats
    #: At half the resolution.
    features: Floats
    #: At a quarter of the resolution.
    embedding: Floats

    def crop(self, window: Window) -> "Encoding":
        """Copy a part, whose corners are multiples of four."""
        inner = window.moved(np.negative(self.window.start))
        logits, features, embedding = (
            np.ascontiguousarray(planes[:, *Window.of(*np.divide(inner, step)).slices])
            for planes, step in zip(self[1:], (1, 2, 4), strict=True)
        )
        return Encoding(window, logits, features, embedding)


class Level:
    """The image at one scale, with square pixels."""

    def __init__(self, image: PreparedImage, shape: Shape, encoder: OnnxGraph, kept: float) -> None:
        self.image, self.shape, self._encoder = image, shape, encoder
        self._tiling = tiling = TILINGS[image.ndim]
        cells = Window.whole(cells_of(shape, tiling.stride))
        self._padded_shape = tuple(tiling.stride * n for n in cells.shape)
        self.tiles = [
            Window.of(*np.multiply(tile, tiling.stride)).overlap(Window.whole(shape))
            for tile in split_into_tiles(cells, tiling.side // tiling.stride)
        ]
        totals = itertools.accumulate(tile.size for tile in self.tiles)
        self._kept: dict[Window, Encoding | None] = {
            tile: None for tile, total in zip(self.tiles, totals, strict=True) if total <= kept
        }

    def encode(self, tile: Window) -> Encoding:
        if encoding := self._kept.get(tile):
            return encoding
        seen = tile.widened(self._tiling.margin, self._padded_shape, self._tiling.stride)
        colours = self._colours(seen.overlap(Window.whole(self.shape)))
        missing = np.subtract((len(colours), *seen.shape), colours.shape)
        padded = np.pad(colours, [(0, n) for n in missing], "symmetric")
        outputs = self._encoder.run(image=padded[np.newaxis])
        encoding = Encoding(seen, *(outputs[name][0] for name in Encoding._fields[1:]))
        encoding = encoding.crop(tile.widened(HEAD_MARGIN, self._padded_shape, 4))
        if tile in self._kept:
            self._kept[tile] = encoding
        return encoding

    def source_of(self, window: Window) -> tuple[Window, Floats]:
        """Find the image's pixels that a window is resampled from, and its corners among them."""
        corners = window.scaled(self.shape, self.image.shape)
        source = Window.of(*corners).widened(int(self.shape != self.image.shape), self.image.shape)
        return source, corners - source.start

    def _colours(self, window: Window) -> Floats:
        """The network for volumes reads grey."""
        source, corners = self.source_of(window)
        rgb = self.image.part(source).rgb
        return resize(rgb if self.image.ndim == 2 else rgb.mean(0)[None], window.shape, corners)


def build_pyramid(image: PreparedImage, encoder: OnnxGraph) -> list[Level]:
    """Each level has half the resolution of the one before."""
    spacing = np.minimum(image.spacing, MOST_STRETCH)
    finest = max((math.prod(spacing) / MOST_GROWTH) ** (1 / image.ndim), 1)
    extent = np.multiply(image.shape, spacing / finest)
    return [
        Level(
            image,
            tuple(max(round(side / 2**index), 1) for side in extent.tolist()),
            encoder,
            KEPT_PIXELS / 2**index,
        )
        for index in range(TILINGS[image.ndim].n_levels)
    ]
