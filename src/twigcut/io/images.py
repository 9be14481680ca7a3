"""Read image files, turned as a viewer shows them."""

import os
from pathlib import Path
from typing import Any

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
    if "deep_colour" in picture.info:
        pixels: NDArray[Any] = picture.info["deep_colour"]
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
    """The decoded, upright picture. If it has 16-bit colour, that is in ``info["deep_colour"]``."""
    try:
        # From a file object: given a path, Pillow misreads turned, uncompressed TIFFs.
        with Path(path).open("rb") as file, Image.open(file) as picture:
            if picture.format != "MPO" and getattr(picture, "n_frames", 1) > 1:
                raise FileError(f"{path} holds several pages or frames; save the one you want")
            turn = picture.getexif().get(ExifTags.Base.Orientation, 1) if _is_deep(picture) else 0
            upright = ImageOps.exif_transpose(picture)
        if turn:
            upright.info["deep_colour"] = _read_deep_colour(Path(path), turn)
        return upright
    except UnidentifiedImageError:
        reason = "it is no image that twigcut knows; save it as PNG, JPEG or TIFF"
    except Image.DecompressionBombError:
        reason = "it has too many pixels; crop or shrink it"
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        missing = getattr(error, "strerror", None)
        reason = (
            f"{missing}; check the path" if missing else f"it is damaged ({error}); save it again"
        )
    raise FileError(f"cannot read {path}: {reason}")


def _is_deep(picture: Any) -> bool:
    """Whether Pillow would cut this picture's colours to 8 bits."""
    if picture.format == "TIFF":
        return bool(picture.mode[:3] == "RGB" and 16 in picture.tag_v2[ExifTags.Base.BitsPerSample])
    return picture.format == "PNG" and picture.mode[:3] == "RGB" and ";16" in picture.tile[0].args


def _read_deep_colour(path: Path, orientation: int) -> NDArray[Any]:
    import imagecodecs  # slow to import, and seldom needed

    pixels: NDArray[Any] = imagecodecs.imread(path.read_bytes(), codec=["png", "tiff"])
    if pixels.shape[-1] > 4:  # stored plane by plane
        pixels = np.moveaxis(pixels, 0, -1)
    if orientation > 4:
        pixels = pixels.swapaxes(0, 1)
    rows = -1 if orientation in (3, 4, 7, 8) else 1
    columns = -1 if orientation in (2, 3, 6, 7) else 1
    return pixels[::rows, ::columns]
