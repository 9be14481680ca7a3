"""What every file format is read into."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..._utils.arrays import Shape
from ..blocks import Bytes, blocks
from ..scale import Scale

UPRIGHT = 1
#: The text field of every picture that twigcut writes.
SIGNATURE = {"Software": "twigcut"}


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
    #: Whether its last axis is taken for channels only because it is short.
    has_guessed_channels: bool = False
    #: NiBabel's header, which places the voxels in space.
    nifti: Any = None

    @property
    def upright_shape(self) -> Shape:
        return self._upright(self.shape)

    @property
    def upright_scale(self) -> Scale:
        return self.scale._replace(sizes=self._upright(self.scale.sizes))

    def as_marks(self) -> "Header":
        """Seeds and masks have no channels to guess."""
        if not self.has_guessed_channels:
            return self
        shape = (*self.shape, self.n_channels)
        return replace(self, shape=shape, n_channels=1, has_guessed_channels=False)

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
    #: Whether the values are a program's own numbers, whatever the palette makes of them.
    is_numbered: bool = False
    is_lossy: bool = False
    #: What Pillow needs to compress another picture as this JPEG was.
    jpeg_options: Mapping[str, Any] | None = None


Opened: TypeAlias = tuple[Header, Callable[[], Raster]]


def is_own(header: Header) -> bool:
    return all(header.texts.get(name) == text for name, text in SIGNATURE.items())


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
    for rows in blocks(cmyk.shape[:-1]):
        light = (full - cmyk[rows, ..., :3]) * (1 - cmyk[rows, ..., 3:4] / np.float32(full))
        rgb[rows, ..., :3] = light if full == 1 else np.rint(light)
    return rgb
