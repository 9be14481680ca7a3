"""Write files whole or not at all."""

import io
import os
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from ..arrays import as_naturals
from ..errors import FileError


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """Create or replace a file, and the folders above it."""
    target = Path(path)
    draft = target.parent / f".twigcut-{uuid.uuid4().hex}.part"
    with _writing(target):
        try:
            draft.write_bytes(content)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def _writing(target: Path) -> Iterator[None]:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise FileError(f"cannot write {target}: {error.strerror}; choose another place") from None


def write_picture(path: str | os.PathLike[str], picture: Image.Image, **options: Any) -> None:
    content = io.BytesIO()
    picture.save(content, picture_format(path), **options)
    write_atomically(path, content.getvalue())


def picture_format(path: str | os.PathLike[str]) -> str:
    formats = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".tif": "TIFF", ".tiff": "TIFF"}
    if (kind := formats.get(Path(path).suffix.lower())) is None:
        raise FileError(f"cannot write a picture to {path}; end its name in .png, .jpg or .tif")
    return kind


def require_distinct(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Stop before anything is written over an input, or over another output."""

    def identity(path: Path) -> object:
        # The file's own number also sees through links, and disks that ignore case.
        status = path.stat() if os.path.exists(path) else None  # noqa: PTH110 (never raises)
        return (status.st_dev, status.st_ino) if status and status.st_ino else path.resolve()

    taken = dict.fromkeys(map(identity, inputs), "an input")
    for path in outputs:
        if (key := identity(path)) in taken:
            raise FileError(f"writing {path} would overwrite {taken[key]}; choose another place")
        taken[key] = "another output"


def require_writable(path: Path) -> None:
    """Stop before a long job whose result could not be kept."""
    if path.is_dir():
        raise FileError(f"{path} is a folder; give the name of a file")
    with _writing(path):
        tempfile.TemporaryFile(dir=path.parent).close()


def require_png(path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() != ".png":
        raise FileError(f"masks and seeds are written as PNG; end the name {path} in .png")


def write_mask(path: str | os.PathLike[str], mask: ArrayLike) -> None:
    """Write an 8-bit PNG that is 255 on the object and 0 elsewhere."""
    require_png(path)
    write_picture(path, Image.fromarray((as_naturals(mask, "the mask") > 0) * np.uint8(255)))
