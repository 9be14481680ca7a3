"""Pillow's JPEG decoder, without the limit on pixels that its newer versions check."""

import io
import struct
from typing import IO

from PIL.JpegImagePlugin import MARKER, SOF, JpegImageFile

_START_OF_SCAN = 0xFFDA


class JpegFile(JpegImageFile):
    """Pillow parses a copy of the header that states one pixel, and then learns the true size."""

    def _open(self) -> None:
        assert self.fp is not None
        file = self.fp
        header, size = _without_size(file)
        self.fp = io.BytesIO(header)
        super()._open()
        self.fp, self._size = file, size
        self.tile = [tile._replace(extents=(0, 0, *size)) for tile in self.tile]


def _without_size(file: IO[bytes]) -> tuple[bytes, tuple[int, int]]:
    """The segments before the pixels, and the width and height that they held."""
    header, width, height = bytearray(), 0, 0
    marker = 0
    while marker != _START_OF_SCAN and (byte := file.read(1)):
        header += byte
        marker = (marker & 0xFF) << 8 | byte[0]
        if marker in MARKER and (handler := MARKER[marker][2]):  # else no segment follows
            length = file.read(2)
            segment = bytearray(file.read(max(int.from_bytes(length) - 2, 0)))
            if handler is SOF and len(segment) >= 5:  # Pillow reports a shorter one
                height, width = struct.unpack_from(">HH", segment, 1)
                struct.pack_into(">HH", segment, 1, 1, 1)
            header += length + segment
    return bytes(header), (width, height)
