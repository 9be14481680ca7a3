"""Read images and volumes, turned as a viewer shows them."""

import logging
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import Shape
from ..errors import FileError
from .blocks import blocks
from .formats import NIFTI, PICTURES, TIFF, read_header, read_raster
from .formats.raster import Header, Raster, full_value, turned
from .scale import Scale

SUFFIXES = set(PICTURES)


def read_image(path: str | os.PathLike[str]) -> NDArray[Any]:
    """Read an image or a volume at its own depth. Its channels, if it has several, come last.

    The file's orientation is applied, and what is transparent becomes white. A TIFF stack is
    ``(slices, height, width)``, and a NIfTI volume keeps the file's order of axes.
    """
    return ImageFile(path).pixels


def read_spacing(path: str | os.PathLike[str]) -> tuple[float, ...]:
    """The size of a pixel along each axis of `read_image`: two numbers, or three for a volume.

    They are ones unless the file is NIfTI, ImageJ or OME and states them.
    """
    return ImageFile(path).spacing


def read_flat_image(path: str | os.PathLike[str], user: str) -> NDArray[Any]:
    """Like `read_image`, for a `user` that takes no volumes."""
    require_flat(path, user)
    return read_image(path)


def require_flat(path: str | os.PathLike[str], user: str) -> None:
    if is_volume(Path(path)):
        raise FileError(f"{path} is a volume, and {user} takes 2-D images; save one slice of it")


def is_volume(path: Path) -> bool:
    """A file that cannot be read is none. Whatever needs its pixels will say why."""
    try:
        return path.name.lower().endswith((*TIFF, *NIFTI)) and len(read_header(path).shape) > 2
    except FileError:
        return False


def size_of(shape: Shape) -> str:
    """As people say it: the width first."""
    return "×".join(map(str, reversed(shape)))


class ImageFile:
    """An image that is read no further than it is needed, and only once."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._header: Header | None = None
        self._pixels: NDArray[Any] | None = None

    @property
    def header(self) -> Header:
        self._header = self._header or read_header(self.path)
        return self._header

    @property
    def pixels(self) -> NDArray[Any]:
        return self.load() if self._pixels is None else self._pixels

    def load(self) -> NDArray[Any]:
        """Read the pixels now, so that a fault of theirs is named before those of other files."""
        raster = read_raster(self.path)
        self._header = header = raster.header
        self._pixels = _packed(turned(shown(raster), header.orientation, len(header.shape) - 2))
        return self._pixels

    @property
    def shape(self) -> Shape:
        return self.header.upright_shape

    @property
    def spacing(self) -> tuple[float, ...]:
        scale = self.header.upright_scale
        if not all(scale.sizes):
            logging.getLogger("twigcut").warning(
                f"{self.path} states the size of only some axes, so all count alike."
            )
            scale = Scale()
        return tuple(scale.along(len(self.shape)).tolist())

    def fit(self, shape: Shape) -> bool:
        """Whether marks of this shape cover the image.

        Where the file leaves open which axis holds its channels, they settle it.
        """
        if shape == self.shape or not self.header.has_loose_axes:
            return shape == self.shape
        pixels = self.pixels
        if pixels.ndim == len(shape):  # what seemed to be channels are slices
            found = [each for each in (np.moveaxis(pixels, -1, 0), pixels) if each.shape == shape]
        else:
            moved = (np.moveaxis(pixels, axis, -1) for axis in range(pixels.ndim))
            found = [each for each in moved if each.shape[:-1] == shape]
        if found:
            self._pixels = _packed(found[0].reshape(*shape, -1))
            self._header = Header(shape, pixels.size // int(np.prod(shape)), pixels.itemsize)
        return bool(found)

    def settle(self, ndim: int) -> None:
        """Like `fit`, for hints that tell no more than the number of axes."""
        shape = self.shape
        if ndim > len(shape):
            self.fit((self.header.n_channels, *shape))
        elif ndim < len(shape):
            self.fit(tuple(np.delete(shape, np.argmin(shape)).tolist()))


def shown(raster: Raster) -> NDArray[Any]:
    """``(*shape, channels)`` with the palette applied, and on white where it is transparent."""
    values, has_alpha = raster.values, raster.has_alpha
    if raster.palette is not None:
        has_alpha = bool((raster.palette[:, 3] < 255).any())
        values = raster.palette[:, : 1 if raster.is_numbered else 3 + has_alpha][values[..., 0]]
    if not has_alpha:
        return values
    colours, alpha = np.ascontiguousarray(values[..., :-1]), values[..., -1]
    if alpha.min() == alpha.max():
        return colours
    # Twelve bits in a 16-bit file have their white far below the file's.
    white = 255 if colours.dtype == np.uint8 else np.fmax.reduce(colours, axis=None)
    for rows in blocks(alpha.shape):
        opacity = alpha[rows, ..., np.newaxis] / np.float32(full_value(alpha))
        if opacity.min() < 1:
            blend = colours[rows] * opacity + white * (1 - opacity)
            colours[rows] = blend if colours.dtype.kind == "f" else np.rint(blend)
    return colours


def _packed(values: NDArray[Any]) -> NDArray[Any]:
    """In C order, and without the axis of a single channel."""
    return np.ascontiguousarray(values[..., 0] if values.shape[-1] == 1 else values)
