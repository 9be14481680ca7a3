"""What every file format is read into."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..._utils.arrays import Mask, Shape
from ..._utils.tiling import split_into_strips
from ..pixels import Bytes
from ..scale import Scale

UPRIGHT = 1
#: The text field of every picture that twigcut writes.
SIGNATURE = {"Software": "twigcut"}
#: A text field of what twigcut writes for an image. It says that the format's first axis is x, as
#: in other programs' files. Without it, one of twigcut's files holds an array as it was given.
ORDER_TAG, ORDER = "twigcut-order", "xyz"
#: A text field of a mask that twigcut writes: the value of its unknown pixels, if it has any.
UNKNOWN_TAG = "twigcut-unknown"
#: ImageJ's inverting lookup table, which shows 0 as white.
INVERTING = np.array([[grey, grey, grey, 255] for grey in range(255, -1, -1)], np.uint8)

#: Which axis of a TIFF holds its channels. With None, those that the file names, if any.
ChannelAxis: TypeAlias = int | Literal["none"] | None


@dataclass(frozen=True, eq=False)
class Header:
    """What a file says of itself before it is decoded."""

    #: Of an image or a volume as it is stored, without the channels.
    shape: Shape
    n_channels: int = 1
    bytes_per_value: int = 1
    #: As in EXIF, from 1 to 8.
    orientation: int = UPRIGHT
    #: Along the stored axes. A size that the file leaves out is 0.
    scale: Scale = field(default_factory=Scale)
    texts: Mapping[Any, Any] = field(default_factory=dict)
    #: Whether the file leaves open which of its axes are channels and which are slices.
    has_loose_axes: bool = False
    #: NiBabel's header, which places the voxels in space.
    nifti: Any = None
    #: The tags that place a GeoTIFF on the earth, as tifffile writes them.
    geotags: tuple[Any, ...] = ()
    icc_profile: bytes | None = None
    nodata: float | None = None

    @property
    def upright_shape(self) -> Shape:
        return self._upright(self.shape)

    @property
    def upright_scale(self) -> Scale:
        return self.scale._replace(sizes=self._upright(self.scale.sizes))

    @property
    def rgb_profile(self) -> bytes | None:
        """The colour profile, if it is one for RGB, and so holds for pictures made from this."""
        profile = self.icc_profile
        return profile if isinstance(profile, bytes) and profile[16:20] == b"RGB " else None

    def at_scale(self, upright: Scale) -> "Header":
        return replace(self, scale=upright._replace(sizes=self._upright(upright.sizes)))

    def _upright(self, axes: tuple[Any, ...]) -> tuple[Any, ...]:
        return (*axes[:-2], *axes[:-3:-1]) if self.orientation > 4 else axes


@dataclass(frozen=True, eq=False)
class Raster:
    header: Header
    #: ``(*shape, channels)``, not yet turned.
    values: NDArray[Any]
    #: Whether the last channel is opacity, by which the others are not multiplied.
    has_alpha: bool = False
    #: ``(n, 4)``: the RGBA in which each value is shown.
    palette: Bytes | None = None
    is_lossy: bool = False
    #: Returns other pixels as they would be after this file's compression, if that is known.
    compress: Callable[[Bytes], Bytes] = np.asarray
    #: Where the file's own mask says that there is no data.
    missing: Mask | None = None

    @property
    def is_numbered(self) -> bool:
        """Whether the values are a program's own numbers, which its palette only inverts."""
        return self.palette is not None and np.array_equal(self.palette, INVERTING)


Opened: TypeAlias = tuple[Header, Callable[[], Raster]]


def is_own(header: Header) -> bool:
    return all(header.texts.get(name) == text for name, text in SIGNATURE.items())


def is_as_given(header: Header) -> bool:
    """Tell whether twigcut wrote an array in its own order, whatever the format's is."""
    return is_own(header) and ORDER_TAG not in header.texts


def as_orientation(value: object) -> int:
    """Viewers ignore a value that means nothing."""
    return int(value) if isinstance(value, int) and 1 <= value <= 8 else UPRIGHT


def turned(pixels: NDArray[Any], orientation: int, down: int = 0) -> NDArray[Any]:
    """A view, as a viewer shows the pixels. Their rows are counted along the axis `down`."""
    if orientation > 4:
        pixels = pixels.swapaxes(down, down + 1)
    flips = (orientation in (3, 4, 7, 8), orientation in (2, 3, 6, 7))
    return np.flip(pixels, tuple(down + axis for axis in (0, 1) if flips[axis]))


def unturned(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    return turned(pixels, {6: 8, 8: 6}.get(orientation, orientation))


def full_value(values: NDArray[Any]) -> float:
    """The value of white, or of full opacity."""
    return int(np.iinfo(values.dtype).max) if values.dtype.kind in "iu" else 1


def rgb_of_inks(cmyk: NDArray[Any]) -> NDArray[Any]:
    """Channels after the four inks are kept."""
    full, rgb = full_value(cmyk), np.delete(cmyk, 3, axis=-1)
    for rows in split_into_strips(cmyk.shape[:-1]):
        light = (full - cmyk[rows, ..., :3]) * (1 - cmyk[rows, ..., 3:4] / np.float32(full))
        rgb[rows, ..., :3] = light if full == 1 else np.rint(light)
    return rgb
