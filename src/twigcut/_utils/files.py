"""Write files whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import FileError, WriteError


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """Create or replace a file, and the folders above it."""
    with drafting(Path(path)) as draft:
        draft.write_bytes(content)


@contextmanager
def drafting(target: Path) -> Iterator[Path]:
    """Yields a file to write, which gets its name only if all goes well."""
    draft = target.parent / f".twigcut-{uuid.uuid4().hex}.part"
    with writing(target):
        try:
            yield draft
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
        with writing(path):
            draft.mkdir()
        yield draft
        with writing(path):
            if path.exists():
                path.rmdir()
            draft.rename(path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def remove(path: Path) -> None:
    if path.exists():
        with writing(path):
            path.unlink()


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror}; check the path") from None


@contextmanager
def writing(target: Path) -> Iterator[None]:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        cause = error.strerror or error
        raise WriteError(f"cannot write {target}: {cause}; choose another place") from None
