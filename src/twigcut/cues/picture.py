"""The half of every cue that depends on the image alone."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from skimage.color import rgb2luv

from ..arrays import Floats, Shape, as_numbers
from ..errors import InputError
from ..grid import all_neighbours, edge_ends
from .geodesic import Terrain

MAX_PIXELS = 50_000_000

# Every sRGB colour lies within these bounds of L, u and v.
_LUV_LOW = np.array([0, -84, -135], np.float32).reshape(3, 1, 1)
_LUV_SPAN = np.array([100, 260, 243], np.float32).reshape(3, 1, 1)


class Picture:
    """An image, with whatever has been computed from it so far. Channels come first."""

    offsets = all_neighbours(2)

    def __init__(self, image: ArrayLike) -> None:
        #: Stretched to fill [0, 1], so that neither dtype nor scale changes a result.
        self.rgb = _stretched_rgb(image)
        self.shape: Shape = self.rgb.shape[1:]

    @cached_property
    def luv(self) -> Floats:
        """CIELUV, with the sRGB gamut scaled to [0, 1]."""
        luv = rgb2luv(self.rgb, channel_axis=0)
        return np.ascontiguousarray((luv - _LUV_LOW) / _LUV_SPAN)

    @cached_property
    def rgb_steps(self) -> Floats:
        return self.steps(self.rgb)

    @cached_property
    def mean_square_step(self) -> float:
        n_edges = sum(self.rgb[0][edge_ends(self.shape, o)[0]].size for o in self.offsets)
        return float(np.square(self.rgb_steps).sum(dtype=float)) / max(n_edges, 1)

    @cached_property
    def flat_terrain(self) -> Terrain:
        lengths = np.linalg.norm(self.offsets, axis=1).astype(np.float32)
        return self.terrain(np.broadcast_to(lengths.reshape(-1, 1, 1), self.rgb_steps.shape))

    @cached_property
    def rgb_terrain(self) -> Terrain:
        return self.terrain(self.rgb_steps)

    @cached_property
    def luv_terrain(self) -> Terrain:
        return self.terrain(self.steps(self.luv * _LUV_SPAN))

    def terrain(self, steps: Floats) -> Terrain:
        return Terrain(steps, self.offsets)

    def steps(self, channels: Floats) -> Floats:
        """(offsets, *shape): how far `channels` change along each edge; 0 off the grid."""
        squares = np.zeros((len(self.offsets), *self.shape), np.float32)
        for plane, offset in zip(squares, self.offsets, strict=True):
            tails, heads = edge_ends(self.shape, offset)
            for channel in channels:
                plane[tails] += np.square(channel[tails] - channel[heads])
        return np.sqrt(squares, out=squares)


def _stretched_rgb(image: ArrayLike) -> Floats:
    pixels = as_numbers(image, "the image")
    if pixels.ndim == 2:
        pixels = pixels[..., np.newaxis]
    if pixels.ndim != 3 or pixels.shape[2] > 4 or not pixels.size:
        raise InputError(
            f"the image has shape {np.shape(image)}; pass (height, width) or (height, width, 3)"
        )
    if pixels[..., 0].size > MAX_PIXELS:
        raise InputError(f"the image has more than {MAX_PIXELS:,} pixels; crop or shrink it")
    if pixels.shape[2] in (2, 4):
        if (pixels[..., -1] != pixels[0, 0, -1]).any():
            raise InputError(
                f"the image has {pixels.shape[2]} channels and the last is no opaque alpha; "
                "pass one channel or three"
            )
        pixels = pixels[..., :-1]
    low, high = float(pixels.min()), float(pixels.max())
    if not np.isfinite(high - low):
        raise InputError("the image holds NaN or infinite values; replace them with numbers")
    rgb = np.empty((3, *pixels.shape[:2]), np.float32)
    for channel, plane in enumerate(rgb):
        values = pixels[..., channel % pixels.shape[2]]
        plane[...] = np.subtract(values, low, dtype=float) / (high - low or 1)
    return rgb
