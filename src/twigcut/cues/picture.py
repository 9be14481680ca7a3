"""The half of every cue that depends on the image alone."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from skimage.color import rgb2luv

from ..arrays import Floats, Shape, as_numbers, as_spacing
from ..errors import InputError
from ..grid import edge_ends
from ..resample import Window, fitted, resized
from . import foundation
from .geodesic import Terrain
from .palette import Palette
from .steps import OFFSETS, edge_steps
from .view import View

MAX_PIXELS = 50_000_000
WORKING_PIXELS = 320_000  # the networks are trained on images up to about this size
LARGEST_SHRINK = 3  # the most by which the side of one level exceeds the next one's

# Every sRGB colour lies within these bounds of L, u and v.
_LUV_LOW = np.array([0, -84, -135], np.float32).reshape(3, 1, 1)
_LUV_SPAN = np.array([100, 260, 243], np.float32).reshape(3, 1, 1)


class Picture:
    """An image, with whatever has been computed from it so far. Channels come first."""

    offsets = OFFSETS

    def __init__(self, image: ArrayLike, spacing: ArrayLike | None = None) -> None:
        #: Stretched to fill [0, 1], so that neither dtype nor scale changes a result.
        #: `black` is where the value 0 lies on that scale.
        self.rgb, self.black = _stretched_rgb(image)
        self.shape: Shape = self.rgb.shape[1:]
        self.spacing = as_spacing(spacing, len(self.shape))

    @cached_property
    def luv(self) -> Floats:
        """CIELUV, with the sRGB gamut scaled to [0, 1]."""
        luv = rgb2luv(self.rgb, channel_axis=0)
        return np.ascontiguousarray((luv - _LUV_LOW) / _LUV_SPAN)

    @cached_property
    def opponents(self) -> Floats:
        """Brightness, red against green, and yellow against blue. Cheaper than `luv`."""
        red, green, blue = self.rgb
        yellow = (red + green) / 2
        return np.stack([0.8 * yellow + 0.2 * blue, 1.5 * (red - green), yellow - blue])

    @cached_property
    def palette(self) -> Palette:
        return Palette(self.opponents)

    @cached_property
    def roughness(self) -> Floats:
        return self.rgb_steps.mean(axis=0)

    @cached_property
    def local_contrast(self) -> Floats:
        """`opponents` less their surroundings, in units of the usual contrast; softly clipped."""
        cells = tuple(-(-n // 12) for n in self.shape)
        detail = self.opponents - resized(resized(self.opponents, cells), self.shape)
        detail /= 2 * np.abs(detail[0]).mean() + 0.03
        return 3 * detail / (2 + np.abs(detail))

    @cached_property
    def smaller(self) -> "Picture | None":
        """The next level of a pyramid that ends at `WORKING_PIXELS`."""
        excess = self.rgb[0].size / WORKING_PIXELS
        if excess < 1.3:
            return None
        n_levels = math.ceil(math.log(excess, LARGEST_SHRINK**2))
        shape = fitted(self.shape, self.rgb[0].size / excess ** (1 / n_levels))
        return Picture(np.moveaxis(resized(self.rgb, shape), 0, -1))

    @property
    def smallest(self) -> "Picture":
        return self.smaller.smallest if self.smaller else self

    @cached_property
    def view(self) -> View:
        return self.view_of(Window.whole(self.shape))

    def view_of(self, window: Window) -> View:
        return View(self.opponents, self.roughness, self.palette, window)

    @cached_property
    def embedding(self) -> foundation.Embedding:
        return foundation.embed(self.rgb)

    @cached_property
    def rgb_steps(self) -> Floats:
        return edge_steps(self.rgb)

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
        return self.terrain(edge_steps(self.luv * _LUV_SPAN))

    def terrain(self, steps: Floats) -> Terrain:
        return Terrain(steps, self.offsets)


def _stretched_rgb(image: ArrayLike) -> tuple[Floats, float]:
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
    return rgb, -max(low, 0) / (high - low or 1)
