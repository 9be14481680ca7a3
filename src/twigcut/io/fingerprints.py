"""Know an image file by its content, while reading as little of it as possible."""

import hashlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._utils.files import reading
from .stored import Stored

_SAMPLE = 4096  # bytes


class Status(NamedTuple):
    """What the file system says of a file. While it stays the same, so does the content."""

    size: int
    inode: int
    modified: int
    #: Unlike `modified`, no program can set it back. A rename changes it.
    changed: int

    @property
    def identity(self) -> tuple[int, int, int]:
        """What a rename keeps, and a copy does not."""
        return self.size, self.inode, self.modified


class Fingerprint(Stored):
    status: Status
    #: A hash of a few blocks, which rules out most other files of the same size.
    sample: str
    sha256: str
    #: A hash of the decoded pixels, which a file keeps when only its tags are changed.
    pixels: str | None = None


def read_status(path: Path) -> Status | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return Status(found.st_size, found.st_ino, found.st_mtime_ns, found.st_ctime_ns)


def hash_sample(path: Path, size: int) -> str:
    digest = hashlib.sha256()
    with reading(path), path.open("rb", buffering=0) as file:
        for start in (0, size // 2, max(size - _SAMPLE, 0)):
            file.seek(start)
            digest.update(file.read(_SAMPLE))
    return digest.hexdigest()[:16]


def hash_pixels(pixels: NDArray[Any]) -> str:
    digest = hashlib.sha256(str(pixels.shape).encode())
    digest.update(np.ascontiguousarray(pixels).data)
    return digest.hexdigest()


def hash_file(path: Path) -> str:
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def take_fingerprint(path: Path, status: Status, pixels: str | None = None) -> Fingerprint:
    sample, sha256 = hash_sample(path, status.size), hash_file(path)
    return Fingerprint(status=status, sample=sample, sha256=sha256, pixels=pixels)
