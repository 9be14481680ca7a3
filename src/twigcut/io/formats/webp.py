"""WebP. Pillow cannot say whether one is lossy, and refuses the largest."""

import struct
from typing import BinaryIO

from ...errors import InputError
from .pictures import orientation_in
from .raster import Header, Opened, Raster

_SIDE = (1 << 14) - 1  # the bits of a width or a height


def open_webp(file: BinaryIO) -> Opened:
    content, chunks, start = file.read(), {}, 12
    while start + 8 <= len(content):
        name, size = struct.unpack_from("<4sI", content, start)
        chunks[name] = memoryview(content)[start + 8 : start + 8 + size]
        start += 8 + size + size % 2
    if b"ANIM" in chunks:
        raise InputError("it holds several frames; save the one you want, or a TIFF stack")
    is_lossy = b"VP8L" not in chunks
    if is_lossy:
        width, height = (side & _SIDE for side in struct.unpack_from("<HH", chunks[b"VP8 "], 6))
    else:
        (bits,) = struct.unpack_from("<I", chunks[b"VP8L"], 1)
        width, height = (bits & _SIDE) + 1, (bits >> 14 & _SIDE) + 1
    header = Header(
        (height, width), 3, 1, orientation_in({"exif": bytes(chunks.get(b"EXIF", b""))})
    )

    def decode() -> Raster:
        import imagecodecs

        values = imagecodecs.webp_decode(content)
        return Raster(header, values, has_alpha=values.shape[-1] == 4, is_lossy=is_lossy)

    return header, decode
