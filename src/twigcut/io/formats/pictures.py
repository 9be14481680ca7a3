"""PNG, JPEG, BMP, GIF and PPM, through Pillow.

Its decoders are called directly. `Image.open` would add a limit on pixels that is lower than ours,
and that can only be lifted for the whole program.
"""

import re
import struct
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import (
    BmpImagePlugin,
    ExifTags,
    GifImagePlugin,
    Image,
    JpegImagePlugin,
    PngImagePlugin,
    PpmImagePlugin,
)
from PIL.ImageFile import ImageFile

from ...errors import InputError
from ..blocks import Bytes, blocks
from .jpeg import JpegFile
from .raster import UPRIGHT, Header, Opened, Raster, as_orientation

#: By the bytes that their files start with.
DECODERS: dict[bytes, type[ImageFile]] = {
    b"\x89PNG": PngImagePlugin.PngImageFile,
    b"\xff\xd8\xff": JpegFile,
    b"BM": BmpImagePlugin.BmpImageFile,
    b"GIF8": GifImagePlugin.GifImageFile,
    **{b"P%d" % kind: PpmImagePlugin.PpmImageFile for kind in range(1, 7)},
}
_KEPT_MODES = ("L", "LA", "P", "RGB", "RGBA", "I", "I;16", "I;16B", "F")
_CONVERTED = {"1": "L", "PA": "RGBA"}


def open_picture(decoder: type[ImageFile], file: BinaryIO) -> Opened:
    picture = decoder(file)
    if getattr(picture, "is_animated", False):
        raise InputError("it holds several frames; save the one you want, or a TIFF stack")
    tile: Any = picture.tile[0]
    is_deep = picture.format == "PNG" and ";16" in str(tile.args)
    is_deep |= picture.mode == "RGB" and "ppm" in tile.codec_name and tile.args[1] > 255
    header = Header(
        picture.size[::-1],
        len(picture.getbands()),
        1 + is_deep,
        orientation_in(picture.info),
        texts=picture.info,
    )

    def decode() -> Raster:
        if picture.format == "PNG":  # decoding alone skips the checksums
            file.seek(0)
            decoder(file).verify()
        if is_deep and picture.mode.startswith("RGB"):  # Pillow would cut it to 8 bits
            values = _deep_colours(picture, file)
            return Raster(header, values, has_alpha=values.shape[-1] != 3)
        raster = raster_of(picture, header)
        # A PNG may state its orientation after its pixels.
        return replace(raster, header=replace(header, orientation=orientation_in(picture.info)))

    return header, decode


def _deep_colours(picture: ImageFile, file: BinaryIO) -> NDArray[np.uint16]:
    if picture.format == "PPM":
        tile: Any = picture.tile[0]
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


def raster_of(picture: Image.Image, header: Header) -> Raster:
    picture.load()
    mode = picture.mode if picture.mode in _KEPT_MODES else _CONVERTED.get(picture.mode, "RGB")
    values = _values(picture, mode)
    if mode == "P":
        return Raster(header, values, palette=_palette(picture))
    if isinstance(picture, JpegImagePlugin.JpegImageFile):
        sampling = JpegImagePlugin.get_sampling(picture)
        options = {"qtables": picture.quantization, "subsampling": sampling}
        return Raster(header, values, is_lossy=True, jpeg_options=options)
    if mode in ("L", "RGB") and (key := picture.info.get("transparency")) is not None:
        alpha = (values != np.array(key)).any(axis=-1) * np.uint8(255)
        return Raster(header, np.dstack([values, alpha]), has_alpha=True)
    return Raster(header, values, has_alpha=mode.endswith("A"))


def orientation_in(info: Mapping[Any, Any]) -> int:
    """By the EXIF or XMP among a picture's fields. Viewers ignore what they cannot parse."""
    blank = Image.new("1", (0, 0))  # the picture itself would decode, or give an earlier answer
    blank.info = dict(info)
    try:
        return as_orientation(blank.getexif().get(ExifTags.Base.Orientation))
    except (SyntaxError, ValueError, struct.error):
        return UPRIGHT


def _values(picture: Image.Image, mode: str) -> NDArray[Any]:
    """In strips, since `numpy.array` holds two more copies of a picture while it works."""
    width, height = picture.size
    pixel = np.asarray(Image.new(mode, (1, 1)))
    values = np.empty((height, width, pixel.size), pixel.dtype.newbyteorder("="))
    for rows in blocks((height, width)):
        strip = Image.new(picture.mode, (width, rows.stop - rows.start))
        strip.paste(picture, (0, -rows.start))  # `crop` has the limit of `Image.open`
        if picture.mode == "PA":
            strip.putpalette(picture.getpalette() or [])
        strip = strip if strip.mode == mode else strip.convert(mode)
        values[rows] = np.atleast_3d(np.asarray(strip))
    return values


def _palette(picture: Image.Image) -> Bytes:
    swatches = Image.frombytes("P", (256, 1), bytes(range(256)))
    swatches.putpalette(picture.getpalette("RGBA") or [], "RGBA")
    swatches.info = picture.info  # it says what is transparent
    return np.array(swatches.convert("RGBA"))[0]
