"""Write masks and pictures."""

import colorsys
import io
import logging
import os
import zlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, PngImagePlugin

from .._utils.arrays import Ints, Shape, as_naturals, as_numbers
from .._utils.files import drafting
from .._utils.limits import MAX_LABELS
from ..data.examples import UNKNOWN
from ..errors import FileError, InputError
from .formats import NIFTI, TIFF
from .formats.raster import ORDER, ORDER_TAG, SIGNATURE, UNKNOWN_TAG, Header
from .images import ImageFile
from .scale import SCALE_TAG, Scale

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
    return {
        "pnginfo": fields,
        "compress_type": zlib.Z_RLE if is_large else zlib.Z_DEFAULT_STRATEGY,
        "icc_profile": picture.info.get("icc_profile"),
    }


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
    in 16 bits. Pixels of -1 are unknown, and get a spare value that the file names. `n_labels` is
    that of the whole job, if this image may lack some. The file gets the geometry of the `image`
    at that path, and lies on it in other programs.
    """
    numbers = as_numbers(labels, "the mask")
    write_labels(path, numbers, n_labels, header_of(image, numbers.shape))


def write_labels(
    path: str | os.PathLike[str], numbers: Ints, n_labels: int | None, like: Header | None
) -> None:
    """Write a mask like `write_mask`, with the geometry of the header `like`."""
    texts = {}
    has_unknown = (unknown := numbers == UNKNOWN).any()
    values, palette = mask_values(numbers * ~unknown if has_unknown else numbers, n_labels, path)
    if has_unknown:
        spare = _find_spare(values, palette)
        values[unknown], texts[UNKNOWN_TAG] = spare, str(spare)
        if palette is not None:
            palette = np.pad(palette, [(0, 256 - len(palette)), (0, 0)], constant_values=128)
    write_numbers(path, values, palette, like, texts)


def _find_spare(values: Ints, palette: Ints | None) -> int:
    """Return a trimap's 128 beside one object, and else the highest value that is no label."""
    if values.dtype == np.uint8:
        return 128 if palette is None else 255
    if not len(spare := np.setdiff1d(np.arange(1, MAX_LABELS + 1), values)):
        raise InputError("the mask's labels leave no value for its unknown pixels; use fewer")
    return int(spare[-1])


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
    """Write labels, given in the order of the image `like`. Only a PNG gets the palette."""
    if values.ndim not in (2, 3) or not values.size:
        raise InputError(f"a file holds an image or a volume, and not the shape {values.shape}")
    require_mask_name(path, values.ndim)
    write_raster(path, values, values.ndim, like, texts, palette)


def write_raster(
    path: str | os.PathLike[str],
    values: Ints,
    ndim: int,
    like: Header | None,
    texts: Mapping[str, str],
    palette: Ints | None = None,
) -> None:
    """Write labels, or RGB after `ndim` axes in space, with the geometry of the image `like`."""
    shape, has_colours = values.shape[:ndim], values.ndim > ndim
    header = Header(shape, texts=SIGNATURE | {**texts})
    if like is not None:
        if like.upright_shape != shape:
            raise InputError(
                f"sizes differ: the array has shape {shape} and the image {like.upright_shape}"
            )
        scale = like.upright_scale if all(like.scale.sizes) else Scale()
        if (stored := in_file_order(path, values, like)) is not values:
            values, scale = stored, scale._replace(sizes=scale.sizes[::-1])
        profile = like.rgb_profile if has_colours else None
        texts = {**header.texts, ORDER_TAG: ORDER}
        header = replace(like, shape=values.shape[:ndim], scale=scale, texts=texts)
        header = replace(header, icc_profile=profile)
    is_tiff = Path(path).suffix.lower() in TIFF
    if header.geotags and not is_tiff and not has_colours:
        logging.getLogger("twigcut").warning(
            f"Note: {path} cannot hold the image's place on the earth; a name in .tif can."
        )
    if _is_nifti(path):
        from .formats.nifti import write_nifti  # slow to import

        with drafting(Path(path)) as draft:
            write_nifti(draft, values, header, Path(path).suffix.lower() == ".gz")
    elif is_tiff:
        from .formats.tiff import write_tiff  # slow to import

        with drafting(Path(path)) as draft:
            write_tiff(draft, values, header)
    else:
        picture = _picture(values, palette)
        picture.info["icc_profile"] = header.icc_profile
        size = {} if header.scale == Scale() else {SCALE_TAG: header.scale.as_field()}
        write_picture(path, picture, **header.texts, **size)


def in_file_order(path: str | os.PathLike[str], values: Ints, like: Header) -> Ints:
    """Reverse the image's axes if only one of it and the file is NIfTI, which has x first."""
    is_same = _is_nifti(path) == (like.nifti is not None)
    return values if is_same else values.swapaxes(0, len(like.shape) - 1)


def header_of(image: str | os.PathLike[str] | None, shape: Shape) -> Header | None:
    """Read the header of the image, if any, that marks of this shape are for."""
    if image is None:
        return None
    file = ImageFile(image)
    file.fit(shape)
    return file.header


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
