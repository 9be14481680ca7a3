"""Write files whole or not at all."""

import colorsys
import io
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, PngImagePlugin

from ..arrays import Ints, as_naturals
from ..errors import FileError, InputError, WriteError

SOFTWARE = "twigcut"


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
def new_folder(path: Path) -> Iterator[Path]:
    """Yields a folder to fill, which gets its name only if all goes well."""
    if path.exists() and (path.is_file() or any(path.iterdir())):
        raise FileError(f"{path} exists already; choose a new folder")
    draft = path.absolute().parent / f".twigcut-{uuid.uuid4().hex}.part"
    try:
        with _writing(path):
            draft.mkdir()
        yield draft
        with _writing(path):
            if path.exists():
                path.rmdir()
            draft.rename(path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def remove(path: Path) -> None:
    if path.exists():
        with _writing(path):
            path.unlink()


@contextmanager
def _writing(target: Path) -> Iterator[None]:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise WriteError(f"cannot write {target}: {error.strerror}; choose another place") from None


def write_picture(path: str | os.PathLike[str], picture: Image.Image, **texts: str) -> None:
    """In the format that the name's ending gives. A PNG also gets the text fields."""
    write_atomically(path, encoded(picture, picture_format(path), **texts))


def as_file(picture: Image.Image, kind: str, **options: object) -> bytes:
    content = io.BytesIO()
    picture.save(content, kind, **options)
    return content.getvalue()


def encoded(picture: Image.Image, kind: str = "PNG", **texts: str) -> bytes:
    fields = PngImagePlugin.PngInfo()
    for name, text in ({"Software": SOFTWARE} | texts).items():
        fields.add_text(name, text)
    return as_file(picture, kind, pnginfo=fields)


def picture_format(path: str | os.PathLike[str]) -> str:
    formats = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".tif": "TIFF", ".tiff": "TIFF"}
    if (kind := formats.get(Path(path).suffix.lower())) is None:
        raise FileError(f"cannot write a picture to {path}; end its name in .png, .jpg or .tif")
    return kind


def require_distinct(
    outputs: Iterable[Path], inputs: Iterable[Path], within: Sequence[Path] = ()
) -> None:
    """Stop before anything is written over an input, or over another output.

    In the folders `within`, every picture that twigcut did not write counts as an input.
    """

    def identity(path: Path) -> object:
        # The file's own number also sees through links, and disks that ignore case.
        status = path.stat() if os.path.exists(path) else None  # noqa: PTH110 (never raises)
        return (status.st_dev, status.st_ino) if status and status.st_ino else path.resolve()

    taken = dict.fromkeys(map(identity, inputs), "an input")
    for path in outputs:
        key = identity(path)
        if any(
            path.resolve().is_relative_to(folder.resolve()) for folder in within
        ) and _is_foreign(path):
            taken[key] = "an input"
        if key in taken:
            raise FileError(f"writing {path} would overwrite {taken[key]}; choose another place")
        taken[key] = "another output"


def _is_foreign(path: Path) -> bool:
    try:
        with Image.open(path) as picture:
            return picture.info.get("Software") != SOFTWARE
    except OSError as error:
        return not isinstance(error, FileNotFoundError)


def require_writable(path: Path) -> None:
    """Stop before a long job whose result could not be kept."""
    if path.is_dir():
        raise FileError(f"{path} is a folder; give the name of a file")
    with _writing(path):
        tempfile.TemporaryFile(dir=path.parent).close()


def require_png(path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() != ".png":
        raise FileError(f"masks and seeds are written as PNG; end the name {path} in .png")


def write_mask(
    path: str | os.PathLike[str], labels: ArrayLike, n_labels: int | None = None
) -> None:
    """Write a PNG: 0 and 255 for two labels, else their numbers, with a palette or in 16 bits.

    `n_labels` is that of the whole job, if this image may lack some.
    """
    require_png(path)
    write_picture(path, mask_picture(labels, n_labels))


def mask_picture(labels: ArrayLike, n_labels: int | None = None) -> Image.Image:
    numbers = as_naturals(labels, "the mask")
    top = max(int(numbers.max(initial=0)), (n_labels or 0) - 1)
    if numbers.ndim != 2 or not numbers.size or top > 65535:
        raise InputError("a mask file holds a 2-D image of labels up to 65535; pass one")
    if top <= 1 or (n_labels is None and np.isin(numbers, (0, 255)).all()):
        picture = Image.fromarray((numbers > 0) * np.uint8(255))
    elif top < 255:  # 255 would be read as unknown
        picture = Image.fromarray(numbers.astype(np.uint8))
        picture.putpalette(label_colours(top + 1).tobytes())
    else:
        picture = Image.fromarray(numbers.astype(np.uint16))
    return picture


def label_colours(n_labels: int) -> Ints:
    """Black, then hues that go round by the golden angle, so that neighbours differ."""
    hues = (1 / 6 + 0.381966 * np.arange(n_labels - 1)) % 1
    colours = [(0, 0, 0), *(colorsys.hsv_to_rgb(hue, 0.85, 255) for hue in hues)]
    return np.array(colours).astype(np.uint8)
