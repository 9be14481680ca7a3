"""The half of every cue that depends on the image alone."""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage
from skimage.color import rgb2luv

from .._utils.arrays import Floats, Ints, Mask, Shape, as_numbers, as_spacing, spatial_shape
from .._utils.components import filled_from_nearest
from .._utils.grid import edge_ends
from .._utils.jit import remembered
from .._utils.limits import require_within
from .._utils.resample import Window, cells_of, fitted, resized, sampling
from .._utils.tiling import for_each, shrunk_in_tiles, tiles_of
from ..errors import InputError
from . import foundation
from .geodesic import Terrain
from .palette import Palette
from .steps import OFFSETS, edge_steps
from .tone import Tone
from .view import View

WORKING_PIXELS = 320_000  # the networks are trained on images up to about this size
LARGE = 2_200_000  # pixels, past which an image is never held whole as floats
LARGEST_SHRINK = 3  # the most by which the side of one level exceeds the next one's
SURROUNDINGS = 12  # pixels
#: What writers of rasters put where there is no data; and so is any value of this size or more.
NO_DATA_VALUES = -999, -9999, -99999, -999999, -32767, -32768, 1 - 2**31, -(2**31)
NO_DATA_SIZE = 9e19

# Every sRGB colour lies within these bounds of L, u and v.
_LUV_LOW, _LUV_SPAN = np.array([[0, -84, -135], [100, 260, 243]], np.float32)


class PreparedImage:
    """An image or a volume, with whatever has been computed from it so far. Channels come first.

    The length of `spacing`, or else the shape of a hint that it is `like`, tells a volume from an
    image with channels.
    """

    def __init__(
        self, image: ArrayLike, spacing: ArrayLike | None = None, like: Shape | None = None
    ) -> None:
        pixels = as_numbers(image, "the image")
        shape = spatial_shape(pixels.shape, spacing, like)
        pixels = pixels if pixels.ndim > len(shape) else pixels[..., np.newaxis]
        require_within(shape, pixels.shape[-1])
        if (blank := _declared_blank(image, pixels)) is not None:
            pixels = np.where(blank.reshape(pixels.shape), np.float32(np.nan), pixels)
        pixels, no_data = _filled(pixels.view(np.uint8) if pixels.dtype == bool else pixels)
        self._set(pixels, Tone.of(pixels), as_spacing(spacing, len(shape)), no_data)

    def _set(
        self, pixels: NDArray[Any], tone: Tone, spacing: Floats, no_data: Mask | None = None
    ) -> Self:
        #: As they were given, with the channels last.
        self.pixels, self.tone = pixels, tone
        self.shape: Shape = pixels.shape[:-1]
        self.ndim, self.size = len(self.shape), math.prod(self.shape)
        self.spacing, self.offsets = spacing / spacing.min(), OFFSETS[self.ndim]
        self.is_large = self.size > LARGE
        #: Where the image's NaN pixels reach its edge, if it has any.
        self.no_data = no_data
        #: Of a part: where it lies in the picture that it was taken from.
        self.window = Window.whole(self.shape)
        self._owner: PreparedImage | None = None
        self._crop: tuple[Window, PreparedImage] | None = None
        return self

    @classmethod
    def _of(cls, pixels: NDArray[Any], tone: Tone, spacing: Floats) -> Self:
        return cls.__new__(cls)._set(pixels, tone, spacing)

    @property
    def whole(self) -> "PreparedImage":
        return self._owner or self

    def part(self, window: Window) -> "PreparedImage":
        """A window that is measured against the whole picture, so that parts fit together."""
        if window.shape == self.shape:
            return self
        part = self._of(self.pixels[window.slices], self.tone, self.spacing)
        part._owner, part.window = self.whole, window.moved(self.window.start)
        if not self.whole.is_large:
            part.opponents = np.ascontiguousarray(self.opponents[:, *window.slices])
        return part

    def cropped(self, window: Window) -> "PreparedImage":
        """A window as an image of its own. The latest is kept, since edits seldom move it."""
        crop = self._crop
        if crop is None or crop[0] != window:
            pixels = self.pixels[window.slices]
            crop = self._crop = window, self._of(pixels, Tone.of(pixels), self.spacing)
        return crop[1]

    def telling_apart(self, seeds: Ints) -> "PreparedImage":
        """With those of many channels as its colours in which the seeds differ."""
        if not self.tone.is_mixed:
            return self
        return self._of(self.pixels, Tone.of(self.pixels, seeds), self.spacing)

    @remembered
    def rgb(self) -> Floats:
        """Stretched to fill [0, 1], so that neither dtype nor scale changes a result."""
        return self.tone.colours(self.pixels)

    @remembered
    def luv(self) -> Floats:
        """CIELUV, with the sRGB gamut scaled to [0, 1]."""
        luv = rgb2luv(self.rgb, channel_axis=0)
        return np.ascontiguousarray(((luv.T - _LUV_LOW) / _LUV_SPAN).T)

    @remembered
    def opponents(self) -> Floats:
        return _opponents(self.rgb)

    @remembered
    def sampled(self) -> tuple[slice, ...]:
        """The pixels from which statistics are taken: all, unless the picture is large."""
        return sampling(self.shape, WORKING_PIXELS if self.is_large else self.size)

    @property
    def sample(self) -> "PreparedImage":
        return self._sample if self.is_large else self

    @remembered
    def _sample(self) -> "PreparedImage":
        return self._of(self.pixels[self.sampled], self.tone, self.spacing)

    @remembered
    def palette(self) -> Palette:
        return self._owner.palette if self._owner else Palette(self.sample.opponents)

    @remembered
    def bins(self) -> Ints:
        """Each pixel's bin in the `palette`."""
        if self._owner:
            return np.ascontiguousarray(self._owner.bins[self.window.slices])
        if not self.is_large:
            return self.palette.sampled
        bins, palette = np.empty(self.shape, np.uint16), self.palette

        def fill(tile: Window) -> None:
            bins[tile.slices] = palette.bins_of(self.part(tile).opponents)

        for_each(fill, tiles_of(self.window, self.shape))
        return bins

    @remembered
    def roughness(self) -> Floats:
        return self.rgb_steps.mean(axis=0)

    @remembered
    def local_contrast(self) -> Floats:
        """`opponents` less their surroundings, in units of the usual contrast; softly clipped."""
        whole = self.whole
        if self._owner and not whole.is_large:
            return whole.local_contrast[:, *self.window.slices]
        detail = self.opponents - self.spread(whole._surroundings)
        detail /= whole._usual_contrast
        return 3 * detail / (2 + np.abs(detail))

    @remembered
    def _surroundings(self) -> Floats:
        source = self.smaller if self.is_large and self.smaller else self
        return _opponents(source.shrunk(cells_of(self.shape, SURROUNDINGS)))

    @remembered
    def _usual_contrast(self) -> float:
        brightness = self.sample.opponents[0]
        return float(
            2 * np.abs(brightness - resized(self._surroundings[0], brightness.shape)).mean() + 0.03
        )

    def spread(self, planes: Floats | Mask) -> Floats:
        """Planes of any size that span the whole picture, at the pixels of this part."""
        part = self.window.scaled(self.whole.shape, planes.shape[-self.ndim :])
        return resized(planes, self.shape, part)

    def shrunk(
        self, shape: Shape, planes_of: Callable[["PreparedImage"], Floats] = lambda part: part.rgb
    ) -> Floats:
        """The colours, or other planes that each pixel gives by itself, at a smaller size."""
        if not self.is_large:
            return resized(planes_of(self), shape)
        new = len(planes_of(self.sample)), *shape
        return shrunk_in_tiles(lambda window: planes_of(self.part(window)), self.shape, new)

    @remembered
    def smaller(self) -> "PreparedImage | None":
        """The next level of a pyramid that ends at `WORKING_PIXELS`."""
        excess = self.size / WORKING_PIXELS
        if excess < 1.3:
            return None
        n_levels = math.ceil(math.log(excess, LARGEST_SHRINK**self.ndim))
        return self.reduced_to(self.size / excess ** (1 / n_levels))

    def reduced_to(self, n_pixels: float) -> "PreparedImage":
        """Fine axes shrink first."""
        extent = self.spacing * self.shape
        shape = fitted(extent, n_pixels, most=self.shape)
        return self._of(np.moveaxis(self.shrunk(shape), 0, -1), Tone((0, 1, 2)), extent / shape)

    @property
    def smallest(self) -> "PreparedImage":
        return self.smaller.smallest if self.smaller else self

    @remembered
    def view(self) -> View:
        return self._view(Window.whole(self.shape))

    def view_of(self, window: Window) -> View:
        return self.view if window.shape == self.shape else self._view(window)

    def _view(self, window: Window) -> View:
        return View(self.opponents, self.roughness, self.palette, self.spacing, window)

    @remembered
    def embedding(self) -> foundation.Embedding:
        return foundation.embed(self.rgb)

    @remembered
    def rgb_steps(self) -> Floats:
        return edge_steps(self.rgb)

    @remembered
    def mean_square_step(self) -> float:
        if self._owner:
            return self._owner.mean_square_step
        edges = [edge_ends(self.shape, offset) for offset in self.offsets]
        if not self.is_large:
            n_edges = sum(self.rgb[0][tails].size for tails, _ in edges)
            return float(np.square(self.rgb_steps).sum(dtype=float)) / max(n_edges, 1)
        steps = [
            np.subtract(*(self.tone.colours(self.pixels[end][self.sampled]) for end in ends))
            for ends in edges
        ]
        # The floor is for a flat image, whose few edges the sample may miss.
        return max(3 * float(np.square(np.concatenate(steps, None)).mean(dtype=float)), 1e-6)

    @remembered
    def edge_lengths(self) -> Floats:
        return np.linalg.norm(self.offsets * self.spacing, axis=1).astype(np.float32)

    @remembered
    def flat_terrain(self) -> Terrain:
        return Terrain(np.broadcast_to(self.edge_lengths, self.rgb_steps.T.shape).T)

    @remembered
    def rgb_terrain(self) -> Terrain:
        return Terrain(self.rgb_steps)

    @remembered
    def luv_terrain(self) -> Terrain:
        return Terrain(edge_steps((self.luv.T * _LUV_SPAN).T))


def _opponents(rgb: Floats) -> Floats:
    """Brightness, red against green, and yellow against blue. Cheaper than CIELUV."""
    red, green, blue = rgb
    yellow = (red + green) / 2
    return np.stack([0.8 * yellow + 0.2 * blue, 1.5 * (red - green), yellow - blue])


def _declared_blank(image: ArrayLike, pixels: NDArray[Any]) -> Mask | None:
    """A masked array's mask, or where a usual value for no data lies far from all the rest."""
    if isinstance(image, np.ma.MaskedArray):
        return np.ma.getmaskarray(image) if np.ma.is_masked(image) else None
    if pixels.dtype.kind not in "if":
        return None
    ends = (pick.reduce(pixels, None) for pick in (np.fmin, np.fmax))
    fills = [e for e in ends if float(e) in NO_DATA_VALUES or NO_DATA_SIZE < abs(float(e)) < np.inf]
    if not fills or not (is_data := np.isfinite(pixels) & ~np.isin(pixels, fills)).all(-1).any():
        return None
    low, high = (float(pick(pixels[is_data])) for pick in (np.min, np.max))
    far = [each for each in fills if 0 < high - low < max(low - float(each), float(each) - high)]
    return np.isin(pixels, far) if far else None


def _filled(pixels: NDArray[Any]) -> tuple[NDArray[Any], Mask | None]:
    """With the nearest data in place of NaN and infinity; and the gaps that reach the edge."""
    if pixels.dtype.kind != "f" or np.isfinite([pixels.min(), pixels.max()]).all():
        return pixels, None
    missing = ~np.isfinite(pixels)
    empty = missing.all(axis=tuple(range(pixels.ndim - 1)))
    if empty.all():
        raise InputError("the image holds nothing but NaN or infinite values; check the file")
    gaps = missing[..., ~empty].any(axis=-1)
    if gaps.all():
        raise InputError("every pixel is NaN or infinite in some channel; leave such channels out")
    filled = filled_from_nearest(pixels, gaps)
    filled[..., empty] = 0
    return filled, ndimage.binary_propagation(np.zeros_like(gaps), mask=gaps, border_value=1)
