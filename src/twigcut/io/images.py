"""Read images and volumes, turned as a viewer shows them."""

import logging
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import Shape
from .._utils.limits import MAX_VALUES
from .._utils.tiling import split_into_strips
from ..data.images import ImageOptions, mask_nodata
from ..errors import FileError
from .formats import read_header, read_raster
from .formats.raster import ChannelAxis, Header, Raster, full_value, is_as_given, turned
from .scale import Scale

_BACKDROPS = (1.0, 0.0, 0.5)  # white, black and grey, in order of preference


def read_image(
    path: str | os.PathLike[str], *, channel_axis: int | None = None, nodata: float | None = None
) -> NDArray[Any]:
    """Read an image or a volume at its own depth. Its channels, if it has several, come last.

    The file's orientation is applied. What is transparent becomes white, or if that would hide the
    rest, black or grey. A TIFF stack is ``(slices, height, width)``, and a NIfTI volume keeps the
    file's order of axes.

    `channel_axis` is the axis that holds the channels of a TIFF that does not say. `nodata` is the
    value of pixels that hold no data, in place of the file's own. If there is one, or the file has
    a mask, the result is a masked array.
    """
    return ImageFile(path, ImageOptions(channel_axis, nodata)).pixels


def read_spacing(
    path: str | os.PathLike[str], *, channel_axis: int | None = None
) -> tuple[float, ...]:
    """Read the size of a pixel along each axis of `read_image`: two numbers, or three for a volume.

    They are ones unless the file is NIfTI, ImageJ, OME or twigcut's own, and states them.
    """
    return ImageFile(path, ImageOptions(channel_axis)).spacing


def size_of(shape: Shape) -> str:
    """As people say it: the width first."""
    return "×".join(map(str, reversed(shape)))


class ImageFile:
    """An image that is read no further than it is needed, and only once."""

    def __init__(
        self, path: str | os.PathLike[str], options: ImageOptions = ImageOptions()
    ) -> None:
        self.path, self._options = Path(path), options
        self._channel_axis: ChannelAxis = self._options.channel_axis
        self._header: Header | None = None
        self._pixels: NDArray[Any] | None = None
        self._has_alpha = False

    @property
    def header(self) -> Header:
        if self._header is None:
            found = self._header = read_header(self.path, channel_axis=self._channel_axis)
            # As in an array, a last axis of up to four entries is channels.
            if found.has_loose_axes and found.n_channels == 1 and found.shape[-1] <= 4:
                self._choose(lambda _: True, [-1])
        return self._header

    @property
    def pixels(self) -> NDArray[Any]:
        self._require_axes()
        return self.load() if self._pixels is None else self._pixels

    def load(self) -> NDArray[Any]:
        """Read the pixels now, so that a fault of theirs is named before those of other files."""
        raster = self._read()
        self._header = header = raster.header
        self._has_alpha = raster.has_alpha or raster.palette is not None
        nodata = header.nodata if self._options.nodata is None else self._options.nodata
        missing = None if raster.missing is None else raster.missing[..., np.newaxis]
        if nodata is not None:
            stored = raster.values[..., : -1 if raster.has_alpha else None]
            named = np.ma.getmaskarray(mask_nodata(stored, nodata, has_channels=True))
            missing = named if missing is None else named | missing
        values = shown(raster, None)
        self._pixels = _turn_upright(values, header)
        if missing is not None:
            mask = _turn_upright(np.broadcast_to(missing, values.shape), header)
            self._pixels = np.ma.MaskedArray(self._pixels, mask.copy())
        return self._pixels

    @property
    def on_white(self) -> NDArray[Any]:
        """The pixels as a paint program shows them."""
        pixels = np.asarray(self.pixels)
        return _turn_upright(shown(self._read()), self.header) if self._has_alpha else pixels

    @property
    def shape(self) -> Shape:
        self._require_axes()
        return self.header.upright_shape

    @property
    def is_volume(self) -> bool:
        """A file that cannot be read is none. Whatever needs its pixels will say why."""
        try:
            return len(self.header.shape) > 2
        except FileError:
            return False

    def require_flat(self, user: str) -> Self:
        if self.is_volume:
            fix = ", or name its channels with --channel-axis" * self.header.has_loose_axes
            raise FileError(
                f"{self.path} is a volume, and {user} takes 2-D images; save one slice of it{fix}"
            )
        return self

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
        """Tell whether marks of this shape cover the image.

        Where the file leaves open which axis holds its channels, they settle it.
        """
        return shape == self.header.upright_shape or self._choose(
            lambda header: header.upright_shape == shape, ["none", -1, 0, 1, 2, 3]
        )

    def settle(self, ndim: int, axes: Iterable[ChannelAxis] = ("none", -1, 0, 1)) -> None:
        """Like `fit`, for hints that tell only the number of axes. Channels are the shortest."""
        if ndim != len(self.header.shape):
            self._choose(lambda h: len(h.shape) == ndim and h.n_channels < min(h.shape), axes)

    def _choose(self, is_right: Callable[[Header], bool], axes: Iterable[ChannelAxis]) -> bool:
        """Take the first of the channel axes that is right, if neither file nor user names one."""
        if self.header.has_loose_axes and self._options.channel_axis is None:
            for axis in axes:
                with suppress(FileError):
                    if is_right(header := read_header(self.path, channel_axis=axis)):
                        self._channel_axis, self._header, self._pixels = axis, header, None
                        return True
        return False

    def _read(self) -> Raster:
        self.header  # noqa: B018 (it settles the channel axis)
        return read_raster(self.path, channel_axis=self._channel_axis)

    def _require_axes(self) -> None:
        if len(shape := self.header.shape) > 3:
            raise FileError(
                f"{self.path} has the axes {shape}, and does not say which holds channels; "
                "give --channel-axis, or channel_axis= in Python"
            )


def shown(raster: Raster, backdrop: float | None = 1.0) -> NDArray[Any]:
    """Apply the palette, and lay what is transparent on a `backdrop` from black, 0, to white, 1.

    With None, it is one against which the rest stands out.
    """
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
    white = 255 if colours.dtype == np.uint8 else float(np.fmax.reduce(colours, axis=None)) or 1
    grey = white * (_choose_backdrop(colours, alpha, white) if backdrop is None else backdrop)
    for rows in split_into_strips(alpha.shape):
        opacity = alpha[rows, ..., np.newaxis] / np.float32(full_value(alpha))
        if opacity.min() < 1:
            blend = colours[rows] * opacity + grey * (1 - opacity)
            colours[rows] = blend if colours.dtype.kind == "f" else np.rint(blend)
    return colours


def _choose_backdrop(colours: NDArray[Any], alpha: NDArray[Any], white: float) -> float:
    """Choose the first on which next to nothing would vanish, or else the best."""
    hidden, half = np.zeros(len(_BACKDROPS)), alpha.max() / 2
    for rows in split_into_strips(alpha.shape):
        seen = colours[rows][alpha[rows] > half] / np.float32(white)
        hidden += [(np.abs(seen - grey) < 0.15).all(axis=1).sum() for grey in _BACKDROPS]
    return _BACKDROPS[np.maximum(hidden, np.count_nonzero(alpha) / 1000).argmin()]


def _turn_upright(values: NDArray[Any], header: Header) -> NDArray[Any]:
    """Turn as a viewer does, in C order and without the axis of a single channel."""
    values = turned(values, header.orientation, len(header.shape) - 2)
    return np.ascontiguousarray(values[..., 0] if values.shape[-1] == 1 else values)


def read_scale(image: ImageFile | None, mask: Path | None) -> Scale:
    """Read the image's scale if it has one, and else its mask's, in the image's order of axes."""
    own = image.header.upright_scale if image else Scale()
    if mask is None or (own != Scale() and all(own.sizes)):
        return own
    header = read_header(mask, MAX_VALUES)
    scale = header.upright_scale
    if image is None:
        return scale
    is_reversed = (header.nifti is None) != (image.header.nifti is None) and not is_as_given(header)
    return scale._replace(sizes=scale.sizes[::-1]) if is_reversed else scale
