"""Write masks and pictures."""

import colorsys
import io
import os
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, PngImagePlugin

from .._utils.arrays import Ints, as_naturals
from .._utils.files import drafting
from .._utils.limits import MAX_LABELS
from ..errors import FileError, InputError
from .formats import NIFTI, TIFF
from .formats.raster import SIGNATURE, Header
from .images import ImageFile
from .scale import Scale

_LARGE = 4_000_000  # pixels, above which a picture is compressed in haste


def write_picture(path: str | os.PathLike[str], picture: Image.Image, **texts: str) -> None:
    """In the format that the name's ending gives. A PNG also gets the text fields."""
    kind = picture_format(path)
    with drafting(Path(path)) as draft:
        picture.save(draft, kind, **_options(picture, texts))


def as_file(picture: Image.Image, kind: str, **options: object) -> bytes:
    content = io.BytesIO()
    picture.save(content, kind, **options)
    return content.getvalue()


def encoded(picture: Image.Image, kind: str = "PNG", **texts: str) -> bytes:
    return as_file(picture, kind, **_options(picture, texts))


def _options(picture: Image.Image, texts: Mapping[str, str]) -> dict[str, Any]:
    fields = PngImagePlugin.PngInfo()
    for name, text in {**SIGNATURE, **texts}.items():
        fields.add_text(name, text)
    is_large = picture.width * picture.height > _LARGE
    return {"pnginfo": fields, "compress_type": zlib.Z_RLE if is_large else zlib.Z_DEFAULT_STRATEGY}


def picture_format(path: str | os.PathLike[str]) -> str:
    formats = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".tif": "TIFF", ".tiff": "TIFF"}
    if (kind := formats.get(Path(path).suffix.lower())) is None:
        raise FileError(f"cannot write a picture to {path}; end its name in .png, .jpg or .tif")
    return kind


def require_mask_name(path: str | os.PathLike[str], ndim: int = 2) -> None:
    endings = (*TIFF, *NIFTI) if ndim > 2 else (".png", *TIFF, *NIFTI)
    if not Path(path).name.lower().endswith(endings):
        kind, fix = (
            ("a volume", ".tif or .nii.gz") if ndim > 2 else ("masks or seeds", ".png or .tif")
        )
        raise FileError(f"cannot write {kind} to {path}; end its name in {fix}")


def write_mask(
    path: str | os.PathLike[str],
    labels: ArrayLike,
    n_labels: int | None = None,
    *,
    image: str | os.PathLike[str] | None = None,
) -> None:
    """Write a PNG, a TIFF or a NIfTI file, as the name's ending says.

    Two labels are 0 and 255, except in NIfTI. More keep their numbers, in a PNG with a palette or
    in 16 bits. `n_labels` is that of the whole job, if this image may lack some. A TIFF or NIfTI
    file gets the geometry of the `image` at that path.
    """
    like = None if image is None else ImageFile(image).header
    write_numbers(path, *mask_values(labels, n_labels, path), like, {})


def mask_values(
    labels: ArrayLike, n_labels: int | None, path: str | os.PathLike[str] = ""
) -> tuple[Ints, Ints | None]:
    """What the file at `path` is to hold, and its palette."""
    numbers = as_naturals(labels, "the mask")
    top = max(int(numbers.max(initial=0)), (n_labels or 0) - 1)
    if top > MAX_LABELS:
        raise InputError(f"a mask file holds labels up to {MAX_LABELS:,}; number them from 1")
    if top <= 1 or (n_labels is None and top == 255 and ((numbers == 0) | (numbers == 255)).all()):
        return (numbers > 0) * np.uint8(1 if _is_nifti(path) else 255), None
    if top < 255:  # 255 would be read as unknown
        return numbers.astype(np.uint8, copy=False), label_colours(top + 1)
    return numbers.astype(np.uint16, copy=False), None


def mask_picture(labels: ArrayLike, n_labels: int | None = None) -> Image.Image:
    return _picture(*mask_values(labels, n_labels))


def write_numbers(
    path: str | os.PathLike[str],
    values: Ints,
    palette: Ints | None,
    like: Header | None,
    texts: Mapping[str, str],
) -> None:
    """Only a PNG gets the palette, and only the others the geometry of the image `like`."""
    if values.ndim not in (2, 3) or not values.size:
        raise InputError(f"a file holds an image or a volume, and not the shape {values.shape}")
    require_mask_name(path, values.ndim)
    if like is not None and like.upright_shape != values.shape and not like.has_loose_axes:
        raise InputError(
            f"sizes differ: the array has shape {values.shape} and the image {like.upright_shape}"
        )
    if Path(path).suffix.lower() == ".png":
        write_picture(path, _picture(values, palette), **texts)
    else:
        write_stack(path, values, values.ndim, like, texts)


def write_stack(
    path: str | os.PathLike[str],
    values: Ints,
    ndim: int,
    like: Header | None,
    texts: Mapping[str, str],
) -> None:
    """As TIFF or NIfTI. A TIFF may also have an axis of RGB, after the `ndim` in space."""
    scale = like.upright_scale if like and all(like.scale.sizes) else Scale()
    with drafting(Path(path)) as draft:
        if _is_nifti(path):
            from .formats.nifti import write_nifti  # slow to import

            is_zipped = Path(path).suffix.lower() == ".gz"
            write_nifti(draft, values, like and like.nifti, scale, SIGNATURE | {**texts}, is_zipped)
        else:
            from .formats.tiff import write_tiff  # slow to import

            write_tiff(draft, values, ndim, scale, SIGNATURE | {**texts})


def _is_nifti(path: str | os.PathLike[str]) -> bool:
    return Path(path).name.lower().endswith(NIFTI)


def _picture(values: Ints, palette: Ints | None) -> Image.Image:
    picture = Image.fromarray(values)
    if palette is not None:
        picture.putpalette(palette.astype(np.uint8).tobytes())
    return picture


def label_colours(n_labels: int) -> Ints:
    """Black, then hues that go round by the golden angle, so that neighbours differ."""
    hues = (1 / 6 + 0.381966 * np.arange(n_labels - 1)) % 1
    colours = [(0, 0, 0), *(colorsys.hsv_to_rgb(hue, 0.85, 255) for hue in hues)]
    return np.array(colours).astype(np.uint8)
