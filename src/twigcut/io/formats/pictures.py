"""PNG, JPEG, WebP, BMP, GIF and PPM, through Pillow."""

import importlib.util
import io
import re
import struct
import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
import PIL
from numpy.typing import NDArray

from ..._utils.tiling import split_into_strips
from ...errors import InputError
from ..pixels import Bytes
from ..scale import SCALE_TAG, Scale
from .raster import UPRIGHT, Header, Opened, Raster, as_orientation

if TYPE_CHECKING:
    from PIL import Image, JpegImagePlugin, UnidentifiedImageError
else:
    # Pillow's settings are global, so we import it a second time under a name of our own. The rest
    # of the program keeps its limit on pixels, and its LOAD_TRUNCATED_IMAGES does not reach us.
    _spec = importlib.util.spec_from_file_location("_twigcut_pil", PIL.__file__)
    sys.modules[_spec.name] = importlib.util.module_from_spec(_spec)
    _spec.loader.exec_module(sys.modules[_spec.name])
    from _twigcut_pil import Image, JpegImagePlugin, UnidentifiedImageError
Image.MAX_IMAGE_PIXELS = None  # ours is checked before anything is decoded

_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "WEBP", "TIFF")
_KEPT_MODES = ("L", "LA", "P", "RGB", "RGBA", "I", "I;16", "I;16B", "F")
_CONVERTED = {"1": "L", "PA": "RGBA"}
_ORIENTATION = 274  # in EXIF
_LOSSY_WEBP = re.compile(rb"VP8 .{7}\x9d\x01\x2a", re.DOTALL)  # Pillow does not tell


def open_picture(file: BinaryIO) -> Opened:
    try:
        picture = Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError:
        raise InputError(
            "it is damaged, or no image that twigcut knows; save it as PNG, JPEG, TIFF or NIfTI"
        ) from None
    # The further pictures in a camera's JPEG are previews and gain maps.
    if getattr(picture, "is_animated", False) and picture.format not in ("MPO", "TIFF"):
        raise InputError("it holds several frames; save the one you want, or a TIFF stack")
    tile: Any = picture.tile[0] if picture.tile else None
    is_deep = picture.format == "PNG" and ";16" in str(tile.args)
    if (picture.format, picture.mode) == ("PPM", "RGB"):
        is_deep = "ppm" in tile.codec_name and tile.args[1] > 255
    header = Header(
        picture.size[::-1],
        len(picture.getbands()),
        1 + is_deep,
        _orientation(picture.info),
        Scale.from_field(picture.info.get(SCALE_TAG, "")),
        picture.info,
        icc_profile=picture.info.get("icc_profile"),
    )

    def decode() -> Raster:
        if picture.format == "PNG":  # decoding alone skips the checksums
            Image.open(file, formats=_FORMATS).verify()
        if is_deep and picture.mode.startswith("RGB"):  # Pillow would cut it to 8 bits
            values = _deep_colours(picture, tile, file)
            return Raster(header, values, has_alpha=values.shape[-1] != 3)
        raster = _raster(picture, header)
        if picture.format == "WEBP":
            file.seek(0)
            return replace(raster, is_lossy=bool(_LOSSY_WEBP.search(file.read())))
        # A PNG may state its orientation after its pixels.
        return replace(raster, header=replace(header, orientation=_orientation(picture.info)))

    return header, decode


def _deep_colours(picture: Image.Image, tile: Any, file: BinaryIO) -> NDArray[np.uint16]:
    if picture.format == "PPM":
        file.seek(tile.offset)
        text, top, size = file.read(), tile.args[1], 3 * picture.width * picture.height
        if tile.codec_name == "ppm_plain":
            values = np.array(re.sub(rb"#.*", b"", text).split()[:size], np.uint16)
        else:
            values = np.frombuffer(text, ">u2", size)
        stretched = (np.arange(top + 1) * 65535 // top).astype(np.uint16)
        return stretched[values.reshape(picture.height, picture.width, 3)]
    import imagecodecs

    file.seek(0)
    return np.asarray(imagecodecs.png_decode(file.read()))


def _raster(picture: Image.Image, header: Header) -> Raster:
    picture.load()
    mode = picture.mode if picture.mode in _KEPT_MODES else _CONVERTED.get(picture.mode, "RGB")
    values = _values(picture, mode)
    if mode == "P":
        return Raster(header, values, palette=_palette(picture))
    if isinstance(picture, JpegImagePlugin.JpegImageFile):
        return Raster(header, values, is_lossy=True, compress=partial(_compress_like, picture))
    if mode in ("L", "RGB") and (key := picture.info.get("transparency")) is not None:
        alpha = (values != np.array(key)).any(axis=-1) * np.uint8(255)
        return Raster(header, np.dstack([values, alpha]), has_alpha=True)
    return Raster(header, values, has_alpha=mode.endswith("A"))


def _compress_like(jpeg: JpegImagePlugin.JpegImageFile, pixels: Bytes) -> Bytes:
    if jpeg.mode not in ("L", "RGB"):
        return pixels
    file, sampling = io.BytesIO(), JpegImagePlugin.get_sampling(jpeg)
    picture = Image.fromarray(pixels[..., 0] if jpeg.mode == "L" else pixels)
    picture.save(file, "JPEG", qtables=jpeg.quantization, subsampling=sampling)
    return _values(Image.open(file), jpeg.mode)


def _orientation(info: Mapping[Any, Any]) -> int:
    """Read it from the EXIF or XMP in a picture's fields. Viewers ignore what they cannot parse."""
    blank = Image.new("1", (0, 0))  # the picture itself would decode, or give an earlier answer
    blank.info = dict(info)
    try:
        return as_orientation(blank.getexif().get(_ORIENTATION))
    except (SyntaxError, ValueError, struct.error):
        return UPRIGHT


def _values(picture: Image.Image, mode: str) -> NDArray[Any]:
    """Copy the pixels in strips, since `numpy.array` holds two more copies while it works."""
    width, height = picture.size
    pixel = np.asarray(Image.new(mode, (1, 1)))
    values = np.empty((height, width, pixel.size), pixel.dtype.newbyteorder("="))
    for rows in split_into_strips((height, width)):
        strip = picture.crop((0, rows.start, width, rows.stop))
        values[rows] = np.atleast_3d(np.asarray(strip.convert(mode)))
    return values


def _palette(picture: Image.Image) -> Bytes:
    swatches = Image.frombytes("P", (256, 1), bytes(range(256)))
    swatches.putpalette(picture.getpalette("RGBA") or [], "RGBA")
    swatches.info = picture.info  # it says what is transparent
    return np.array(swatches.convert("RGBA"))[0]
