"""Read image files, turned as a viewer shows them."""

import os
import struct
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from ..errors import FileError

SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


def read_image(path: str | os.PathLike[str]) -> NDArray[Any]:
    """Read a photo as ``(height, width)`` grey or ``(height, width, 3)`` RGB, at its own depth.

    The file's orientation is applied, and what is transparent becomes white.
    """
    picture = open_picture(path)
    if "deep" in picture.info:
        pixels: NDArray[Any] = picture.info["deep"]
    elif picture.has_transparency_data and not picture.mode.startswith(("I", "F")):
        pixels = np.array(picture.convert("RGBA"))
    elif picture.mode.startswith(("L", "I", "F")) and picture.mode != "LAB":
        pixels = np.array(picture)
    else:
        pixels = np.array(picture.convert("L" if picture.mode == "1" else "RGB"))
    if pixels.ndim == 3 and pixels.shape[2] != 3:
        white = np.iinfo(pixels.dtype).max
        opacity = pixels[..., -1:] / np.float32(white)
        pixels = np.rint(pixels[..., :-1] * opacity + white * (1 - opacity)).astype(pixels.dtype)
    return pixels


def open_picture(path: str | os.PathLike[str]) -> Image.Image:
    """The decoded, upright picture, with two notes in its `info`.

    ``"lossy"`` says whether it is a JPEG. ``"deep"`` holds its pixels if Pillow cannot.
    """
    try:
        # From a file object: given a path, Pillow misreads turned, uncompressed TIFFs.
        with Path(path).open("rb") as file:
            if (deep := _read_deep_tiff(file, path)) is not None:
                picture = Image.fromarray(_as_bytes(deep))
                picture.info = {"deep": deep, "lossy": False}
                return picture
            with Image.open(file) as source:
                if source.format != "MPO" and getattr(source, "n_frames", 1) > 1:
                    raise _several_pages(path)
                is_deep = (
                    source.format == "PNG"
                    and source.mode[:3] == "RGB"
                    and ";16" in str(source.tile[0].args)
                )
                orientation = source.getexif().get(ExifTags.Base.Orientation, 1) if is_deep else 1
                picture = ImageOps.exif_transpose(source)
                picture.info["lossy"] = source.format in ("JPEG", "MPO")
        if is_deep:  # Pillow cuts 16-bit colour to 8
            import imagecodecs

            deep = imagecodecs.png_decode(Path(path).read_bytes())
            picture.info["deep"] = _turned(deep, orientation)
        return picture
    except UnidentifiedImageError:
        reason = "it is no image that twigcut knows; save it as PNG, JPEG or TIFF"
    except Image.DecompressionBombError:
        reason = "it has too many pixels; crop or shrink it"
    except (
        OSError,
        SyntaxError,
        ValueError,
        EOFError,
        RuntimeError,
        LookupError,
        struct.error,
    ) as error:
        missing = getattr(error, "strerror", None)
        reason = (
            f"{missing}; check the path" if missing else f"it is damaged ({error}); save it again"
        )
    raise FileError(f"cannot read {path}: {reason}")


def _several_pages(path: str | os.PathLike[str]) -> FileError:
    return FileError(f"{path} holds several pages or frames; save the one you want")


def _read_deep_tiff(file: BinaryIO, path: str | os.PathLike[str]) -> NDArray[Any] | None:
    """The pixels of a grey or RGB TIFF that has more than 8 bits."""
    if file.read(2) not in (b"II", b"MM"):
        return None
    import tifffile  # slow to import

    file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        page = tiff.pages.first
        if page.bitspersample <= 8 or page.photometric not in (1, 2):
            return None
        if len(tiff.pages) > 1:
            raise _several_pages(path)
        if page.imagelength * page.imagewidth > 2 * (Image.MAX_IMAGE_PIXELS or np.inf):
            raise Image.DecompressionBombError
        pixels = page.asarray()
        pixels = np.moveaxis(pixels, 0, -1) if page.axes[0] == "S" else pixels
        if pixels.shape[2:] not in ((), (3,)) and (pixels.shape[2], pixels.dtype.kind) != (4, "u"):
            raise FileError(f"{path} has {pixels.shape[2]} channels; save it as grey or RGB")
        return _turned(pixels, page.tags.valueof("Orientation", 1))


def _as_bytes(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    white = np.iinfo(pixels.dtype).max if pixels.dtype.kind in "iu" else 1
    return (np.nan_to_num(pixels / white).clip(0, 1) * 255).astype(np.uint8)


def _turned(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    if orientation > 4:
        pixels = pixels.swapaxes(0, 1)
    rows = -1 if orientation in (3, 4, 7, 8) else 1
    columns = -1 if orientation in (2, 3, 6, 7) else 1
    return pixels[::rows, ::columns]
