"""PNG, JPEG, BMP, GIF and PPM, through Pillow.

Its decoders are called directly. `Image.open` would add a limit on pixels that is lower than ours,
and that can only be lifted for the whole program.
"""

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
from .raster import Header, Opened, Raster, as_orientation

#: By the bytes that their files start with.
DECODERS: dict[bytes, type[ImageFile]] = {
    b"\x89PNG": PngImagePlugin.PngImageFile,
    b"\xff\xd8\xff": JpegImagePlugin.JpegImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
    b"GIF8": GifImagePlugin.GifImageFile,
    **{b"P%d" % kind: PpmImagePlugin.PpmImageFile for kind in range(1, 7)},
}
_KEPT_MODES = ("L", "LA", "P", "RGB", "RGBA", "I", "I;16", "I;16B", "F")


def open_picture(decoder: type[ImageFile], file: BinaryIO) -> Opened:
    picture = decoder(file)
    if getattr(picture, "is_animated", False):
        raise InputError("it holds several frames; save the one you want, or a TIFF stack")
    is_deep = picture.format == "PNG" and ";16" in str(picture.tile[0].args)
    header = Header(
        picture.size[::-1],
        len(picture.getbands()),
        1 + is_deep,
        _orientation(picture),
        texts=picture.info,
    )

    def decode() -> Raster:
        if picture.format == "PNG":  # decoding alone skips the checksums
            file.seek(0)
            decoder(file).verify()
        if is_deep and picture.mode.startswith("RGB"):  # Pillow would cut it to 8 bits
            import imagecodecs

            file.seek(0)
            values = imagecodecs.png_decode(file.read())
            return Raster(header, values, has_alpha=values.shape[-1] != 3)
        raster = raster_of(picture, header)
        # A PNG may state its orientation after its pixels.
        return replace(raster, header=replace(header, orientation=_orientation(picture)))

    return header, decode


def raster_of(picture: Image.Image, header: Header) -> Raster:
    picture.load()
    mode = picture.mode if picture.mode in _KEPT_MODES else "L" if picture.mode == "1" else "RGB"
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


def _orientation(picture: Image.Image) -> int:
    exif = Image.Exif()
    exif.load(picture.info.get("exif", b""))
    # The base class also looks in XMP, and unlike the PNG's own method does not decode for it.
    tag = ExifTags.Base.Orientation
    return as_orientation(exif.get(tag) or Image.Image.getexif(picture).get(tag))


def _values(picture: Image.Image, mode: str) -> NDArray[Any]:
    """In strips, since `numpy.array` holds two more copies of a picture while it works."""
    width, height = picture.size
    pixel = np.asarray(Image.new(mode, (1, 1)))
    values = np.empty((height, width, pixel.size), pixel.dtype.newbyteorder("="))
    for rows in blocks((height, width)):
        strip = Image.new(picture.mode, (width, rows.stop - rows.start))
        strip.paste(picture, (0, -rows.start))  # `crop` has the limit of `Image.open`
        strip = strip if strip.mode == mode else strip.convert(mode)
        values[rows] = np.atleast_3d(np.asarray(strip))
    return values


def _palette(picture: Image.Image) -> Bytes:
    swatches = Image.frombytes("P", (256, 1), bytes(range(256)))
    swatches.putpalette(picture.getpalette("RGBA") or [], "RGBA")
    swatches.info = picture.info  # it says what is transparent
    return np.array(swatches.convert("RGBA"))[0]
