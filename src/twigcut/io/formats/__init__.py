"""Files to arrays. A file's first bytes tell its format, whatever its name."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ..._utils.limits import MAX_PIXELS, require_within
from ...errors import FileError, InputError
from .pictures import open_picture
from .raster import ChannelAxis, Header, Opened, Raster

NIFTI, TIFF = (".nii", ".nii.gz"), (".tif", ".tiff")
PICTURES = (".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".webp", *TIFF)


def read_header(
    path: str | os.PathLike[str], max_pixels: int = MAX_PIXELS, channel_axis: ChannelAxis = None
) -> Header:
    with _open_file(path, max_pixels, channel_axis) as (header, _):
        return header


def read_raster(
    path: str | os.PathLike[str], max_pixels: int = MAX_PIXELS, channel_axis: ChannelAxis = None
) -> Raster:
    with _open_file(path, max_pixels, channel_axis) as (_, decode):
        raster = decode()
        if raster.values.dtype.kind not in "iuf":
            raise InputError(f"its values are {raster.values.dtype}; save real numbers")
        return raster


@contextmanager
def _open_file(
    path: str | os.PathLike[str], max_pixels: int, channel_axis: ChannelAxis
) -> Iterator[Opened]:
    try:
        file = Path(path).open("rb")  # noqa: SIM115 (its errors are not a decoder's)
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror}; check the path") from None
    try:
        with file:
            header, decode = _open(file, channel_axis)
            require_within(header.shape, header.n_channels, max_pixels)
            if len(header.shape) < 2 or min(*header.shape, header.n_channels) < 1:
                raise ValueError("it has no pixels")
            yield header, decode
    except InputError as error:
        raise FileError(f"cannot read {path}: {error}") from None
    except MemoryError:
        raise FileError(f"cannot read {path}: it is damaged, or too large for the memory") from None
    except Exception as error:  # on a damaged file, decoders raise errors of every kind
        cause = " ".join(str(error).split()) or type(error).__name__
        raise FileError(f"cannot read {path}: it is damaged ({cause}); save it again") from None


def _open(file: BinaryIO, channel_axis: ChannelAxis) -> Opened:
    start = file.read(348)
    file.seek(0)
    if start.startswith((b"II*", b"II+", b"MM\0")):
        from .tiff import open_tiff  # slow to import

        return open_tiff(file, channel_axis)
    is_zipped = start.startswith(b"\x1f\x8b")
    if is_zipped or start[344:347] == b"n+1" or start[4:7] == b"n+2":
        from .nifti import open_nifti  # slow to import

        return open_nifti(file, is_zipped)
    return open_picture(file)
