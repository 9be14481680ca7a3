"""An image in the form that every model takes: colours in [0, 1], windows and a pyramid."""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from .._utils.arrays import Floats, Ints, Mask, Shape, as_numbers, as_spacing, spatial_shape
from .._utils.components import fill_from_nearest
from .._utils.grid import edge_ends
from .._utils.jit import cached_property
from .._utils.limits import require_within
from .._utils.resample import fit_shape, resize, resize_in_tiles, sampling
from .._utils.window import Window
from ..errors import InputError
from .edge_differences import OFFSETS, edge_differences
from .tone import Tone

WORKING_PIXELS = 320_000  # the networks are trained on images up to about this size
LARGE = 2_200_000  # pixels, past which an image is never held whole as floats
LARGEST_SHRINK = 3  # the most by which the side of one level exceeds the next one's
#: What writers of rasters put where there is no data; and so is any value of this size or more.
NO_DATA_VALUES = -999, -9999, -99999, -999999, -32767, -32768, 1 - 2**31, -(2**31)
NO_DATA_SIZE = 9e19


class PreparedImage:
    """An image or a volume, checked, with no gaps, and with its colours scaled to [0, 1].

    It holds only what all models share; what one model computes belongs in that model's encoding.
    Derived arrays have their channels first.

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
        #: Of a part: where it lies in the image that it was taken from.
        self.window = Window.whole(self.shape)
        self._owner: PreparedImage | None = None
        self._remixed: tuple[Floats, PreparedImage] | None = None
        return self

    @classmethod
    def _of(cls, pixels: NDArray[Any], tone: Tone, spacing: Floats) -> Self:
        return cls.__new__(cls)._set(pixels, tone, spacing)

    @property
    def whole(self) -> "PreparedImage":
        return self._owner or self

    def part(self, window: Window) -> "PreparedImage":
        """Take a window that keeps the whole image's scaling, so that parts fit together."""
        if window.shape == self.shape:
            return self
        part = self._of(self.pixels[window.slices], self.tone, self.spacing)
        part._owner, part.window = self.whole, window.moved(self.window.start)
        return part

    def crop(self, window: Window) -> "PreparedImage":
        """Take a window as an image of its own, with its own scaling of the colours."""
        pixels = self.pixels[window.slices]
        return self._of(pixels, Tone.of(pixels), self.spacing)

    def choose_colours(self, seeds: Ints) -> "PreparedImage":
        """Mix the channels anew, if the present colours miss what separates the seeds.

        The latest mixture is kept, since a further stroke seldom changes it.
        """
        mixer, remixed = self.tone.mixer, self._remixed
        if mixer is None or not len(first := mixer.find_directions(self.pixels, seeds)):
            return self
        if remixed is None or not np.array_equal(remixed[0], first):
            tone = Tone.of_mixture(self.pixels, mixer, first)
            remixed = self._remixed = first, self._of(self.pixels, tone, self.spacing)
        return remixed[1]

    @cached_property
    def rgb(self) -> Floats:
        """The colours, stretched to fill [0, 1] so that no dtype or scale changes a result."""
        return self.tone.colours(self.pixels)

    @cached_property
    def sampled(self) -> tuple[slice, ...]:
        """The pixels from which statistics are taken: all, unless the image is large."""
        return sampling(self.shape, WORKING_PIXELS if self.is_large else self.size)

    @property
    def sample(self) -> "PreparedImage":
        return self._sample if self.is_large else self

    @cached_property
    def _sample(self) -> "PreparedImage":
        return self._of(self.pixels[self.sampled], self.tone, self.spacing)

    def spread(self, planes: Floats | Mask) -> Floats:
        """Resample planes of any size that span the whole image to the pixels of this part."""
        part = self.window.scaled(self.whole.shape, planes.shape[-self.ndim :])
        return resize(planes, self.shape, part)

    def downsample(
        self, shape: Shape, planes_of: Callable[["PreparedImage"], Floats] = lambda part: part.rgb
    ) -> Floats:
        """Shrink the colours, or other planes that each pixel gives by itself."""
        if not self.is_large:
            return resize(planes_of(self), shape)
        new = len(planes_of(self.sample)), *shape
        return resize_in_tiles(lambda window: planes_of(self.part(window)), self.shape, new)

    def copy(self) -> "PreparedImage":
        """Share the pixels and no cache."""
        image = self._of(self.pixels, self.tone, self.spacing)
        image.no_data = self.no_data
        return image

    @cached_property
    def smaller(self) -> "PreparedImage | None":
        """The next level of a pyramid that ends at `WORKING_PIXELS`."""
        excess = self.size / WORKING_PIXELS
        if excess < 1.3:
            return None
        n_levels = math.ceil(math.log(excess, LARGEST_SHRINK**self.ndim))
        return self.reduced_to(self.size / excess ** (1 / n_levels))

    def reduced_to(self, n_pixels: float) -> "PreparedImage":
        """Shrink the image to about so many pixels, along its fine axes first."""
        extent = self.spacing * self.shape
        shape = fit_shape(extent, n_pixels, most=self.shape)
        return self._of(np.moveaxis(self.downsample(shape), 0, -1), Tone((0, 1, 2)), extent / shape)

    @property
    def smallest(self) -> "PreparedImage":
        return self.smaller.smallest if self.smaller else self

    @cached_property
    def rgb_differences(self) -> Floats:
        return edge_differences(self.rgb)

    @cached_property
    def mean_square_difference(self) -> float:
        if self._owner:
            return self._owner.mean_square_difference
        edges = [edge_ends(self.shape, offset) for offset in self.offsets]
        if not self.is_large:
            n_edges = sum(self.rgb[0][tails].size for tails, _ in edges)
            return float(np.square(self.rgb_differences).sum(dtype=float)) / max(n_edges, 1)
        differences = [
            np.subtract(*(self.tone.colours(self.pixels[end][self.sampled]) for end in ends))
            for ends in edges
        ]
        # The floor is for a flat image, whose few edges the sample may miss.
        return max(3 * float(np.square(np.concatenate(differences, None)).mean(dtype=float)), 1e-6)

    @cached_property
    def edge_lengths(self) -> Floats:
        return np.linalg.norm(self.offsets * self.spacing, axis=1).astype(np.float32)


def _declared_blank(image: ArrayLike, pixels: NDArray[Any]) -> Mask | None:
    """Find no data: a masked array's mask, or a usual fill value far from all the rest."""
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
    """Replace NaN and infinity by the nearest data. Also gives the gaps that reach the edge."""
    if pixels.dtype.kind != "f" or np.isfinite([pixels.min(), pixels.max()]).all():
        return pixels, None
    missing = ~np.isfinite(pixels)
    empty = missing.all(axis=tuple(range(pixels.ndim - 1)))
    if empty.all():
        raise InputError("the image holds nothing but NaN or infinite values; check the file")
    gaps = missing[..., ~empty].any(axis=-1)
    if gaps.all():
        raise InputError("every pixel is NaN or infinite in some channel; leave such channels out")
    filled = fill_from_nearest(pixels, gaps)
    filled[..., empty] = 0
    return filled, ndimage.binary_propagation(np.zeros_like(gaps), mask=gaps, border_value=1)
