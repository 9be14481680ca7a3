"""Decide which existing files a command may replace.

There is one rule. A file is replaced only if the user named that very file, or if it is provably
twigcut's output of the same kind, unchanged. An input is never replaced.

A raster's proof is a stamp in a text field, with a hash of its pixels, since paint programs may
keep the field. Imported truths and the editor's masks get no stamp: they are the user's work.
Text files have no such field, so a hidden file beside them lists their hashes.
"""

import hashlib
import itertools
import logging
import os
import sqlite3
import tempfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import closing
from enum import Enum, StrEnum, auto
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import Field

from .._utils.files import write_atomically, writing
from .._utils.limits import MAX_VALUES
from ..errors import FileError, WriteError
from . import folders
from .classes import CLASSES_FILE, NAMES_FILE
from .fingerprints import hash_file
from .formats import NIFTI, PICTURES, read_header, read_raster
from .output import write_picture
from .stored import Stored, read_stored, write_stored

TAG, FORMAT_VERSION = "twigcut-job", 3
DIGITS = 12  # of each hash; NIfTI has room for 80 characters of text
RECEIPTS = ".twigcut-written.json"
_OLD_REPORT = b'<!doctype html><html lang="en">\n<meta charset="utf-8"><title>Ranking study</title>'


class Kind(StrEnum):
    """Of output. One kind never replaces another."""

    MASK = auto()
    OVERLAY = auto()
    #: The drawings of `measure`, `score` and `evaluate`.
    WIDTHS = auto()
    LOSS = auto()
    PLOT = auto()
    TEXT = auto()
    CHECKPOINT = auto()


class State(Enum):
    """Of the file that lies where an output is to go."""

    #: There is none, or only an output that was cut short.
    FREE = auto()
    UNCHANGED = auto()
    #: It has the stamp of this kind, and other pixels.
    RETOUCHED = auto()
    FOREIGN = auto()


class Stamp(NamedTuple):
    version: int
    kind: str
    #: A hash of all that the output was made from; empty if that was not noted.
    recipe: str
    pixels: str


class Receipts(Stored):
    format: Literal["twigcut-written"] = "twigcut-written"
    version: Literal[1] = 1
    #: For each file's name, the SHA-256 of what was last written, and of what that replaced.
    files: dict[str, tuple[str, ...]] = Field(default_factory=dict)


def require_replaceable(
    *,
    named: Iterable[Path | None] = (),
    derived: Mapping[Path, Kind] | None = None,
    known: Mapping[Path, NDArray[Any]] | None = None,
    inputs: Iterable[Path | None] = (),
) -> None:
    """Raise a `FileError` unless every output may be written. Call it before the work.

    Parameters
    ----------
    named
        Single files that the user named as outputs.
    derived
        Outputs whose names twigcut chose, as in a folder, each with its kind.
    known
        Such outputs whose pixels are known already. A file that has those needs no writing.
    inputs
        Files, and folders whose images and class lists all count as inputs.
    """
    derived, known = derived or {}, known or {}
    require_apart([*filter(None, named), *known, *derived], inputs)
    kept = [path for path, values in known.items() if not _is_absent_or(path, values)]
    kept += [path for path, kind in derived.items() if not is_replaceable(path, kind)]
    if kept:
        raise FileError(refusal(kept))


def refusal(kept: Sequence[Path]) -> str:
    each, them = ("each", "them") if len(kept) > 1 else ("it", "it")
    return (
        f"{folders.listing([str(path) for path in kept])} may be your work, or an older "
        f"twigcut's that cannot be told from it, so {each} is left as it is; "
        f"delete or move {them} and run this again, or write to a new folder"
    )


def require_apart(outputs: Sequence[Path], inputs: Iterable[Path | None]) -> None:
    """The half of the rule that reads no pixels: outputs are writable, distinct and no inputs."""
    given = set(filter(None, inputs))
    sources = [_real(path) for path in given if os.path.isdir(path)]  # noqa: PTH112 (never raises)
    taken = dict.fromkeys(map(_identity, given), "an input")
    for path in outputs:
        key, real = _identity(path), _real(path)
        if os.path.isdir(path):  # noqa: PTH112 (never raises)
            raise FileError(f"{path} is a folder; give the name of a file")
        if _is_editors(real):
            raise FileError(f"{path} lies among the editor's files; choose another place")
        if any(map(real.is_relative_to, sources)) and _is_data(real):
            taken[key] = "an input"
        if key in taken:
            raise FileError(f"writing {path} would overwrite {taken[key]}; choose another place")
        taken[key] = "another output"
    for path in {path.parent: path for path in outputs}.values():
        _require_writable(path)


def is_replaceable(path: Path, kind: Kind) -> bool:
    return state_of(path, kind) in (State.FREE, State.UNCHANGED)


def state_of(path: Path, kind: Kind) -> State:
    if not os.path.lexists(path):
        return State.FREE
    if kind is Kind.TEXT:
        hashes = _receipts(path.parent).files.get(path.name, ())
        return State.UNCHANGED if _hash_of_file(path) in hashes else State.FOREIGN
    if kind is Kind.CHECKPOINT:
        return State.UNCHANGED if _is_checkpoint(path) else State.FOREIGN
    found = read_stamp(path)
    if found is None or found.kind != kind:
        return State.FOREIGN
    try:
        raster = read_raster(path, MAX_VALUES)
    except FileError:
        return State.FREE
    if found.version > 2:
        palette = raster.palette if path.suffix.lower() == ".png" else None
        is_same = _hash_of_pixels(raster.values, palette) == found.pixels
    else:  # of the values alone, in the file's order of axes
        orders = (raster.values, raster.values.T)[: 1 + path.name.lower().endswith(NIFTI)]
        is_same = any(_sha256(each).hexdigest().startswith(found.pixels) for each in orders)
    return State.UNCHANGED if is_same else State.RETOUCHED


def read_stamp(path: Path) -> Stamp | None:
    """None for a file that has none, or that cannot be read."""
    try:
        header = read_header(path, MAX_VALUES)
    except FileError:
        return None
    match str(header.texts.get(TAG)).split("-"):
        case ["v3", kind, recipe, pixels]:
            return Stamp(3, kind, recipe, pixels)
        case ["v2", recipe, pixels] if pixels:  # an overlay has the stamp of its mask
            return Stamp(2, Kind.MASK if header.n_channels == 1 else Kind.OVERLAY, recipe, pixels)
    return None


def stamp(
    kind: Kind, values: NDArray[Any], palette: NDArray[Any] | None = None, recipe: str = ""
) -> dict[str, str]:
    """The text field for a file that holds these values, and if it is a PNG this palette."""
    return {TAG: f"v{FORMAT_VERSION}-{kind}-{recipe}-{_hash_of_pixels(values, palette)}"}


def write_drawing(path: Path, picture: Image.Image, kind: Kind, recipe: str = "") -> None:
    """Write a picture with the stamp that lets a later run replace it."""
    write_picture(path, picture, **stamp(kind, np.asarray(picture), recipe=recipe))


def write_text(path: Path, text: str) -> None:
    """Write a text file with the receipt that lets a later run replace it."""
    content = text.encode()
    # The receipt comes first and has both hashes, so it holds wherever this is cut short.
    hashes = tuple(filter(None, (hashlib.sha256(content).hexdigest(), _hash_of_file(path))))
    files = _receipts(path.parent).files | {path.name: hashes}
    write_stored(path.parent / RECEIPTS, Receipts(files=files))
    write_atomically(path, content)


def set_aside_old_report(paths: Sequence[Path], answers: Path | None) -> None:
    """Move a study's report that predates receipts into a new folder, since nothing proves it.

    The first of `paths` is its page. `answers` is an input, and stays.
    """
    page = paths[0]
    if not page.is_file() or page.name in _receipts(page.parent).files:
        return
    require_apart(paths, [answers])
    if page.read_bytes().startswith(_OLD_REPORT):
        folder = free_path(page.with_name("earlier-report"))
        for path in filter(os.path.lexists, reversed(paths)):
            with writing(folder / path.name):
                path.rename(folder / path.name)
        logging.getLogger("twigcut").warning(f"The earlier report is now in {folder}")


def free_path(path: Path, taken: Collection[str] = ()) -> Path:
    """`path`, or it with a number, such that no file beside it and none of `taken` has its stem."""
    stems = {stem.casefold() for stem in (*taken, *map(folders.stem_of, path.parent.glob("*")))}
    tries = itertools.chain([path.stem], (f"{path.stem}-{k}" for k in itertools.count(2)))
    return path.with_stem(next(stem for stem in tries if stem.casefold() not in stems))


def _is_absent_or(path: Path, values: NDArray[Any]) -> bool:
    try:
        return np.array_equal(read_raster(path).values.squeeze(), values)
    except FileError:
        return not os.path.lexists(path)


def _is_checkpoint(path: Path) -> bool:
    """Whether the file is a database with none but a training's tables."""
    try:
        with closing(sqlite3.connect(path)) as database:
            tables = database.execute("SELECT tbl_name FROM sqlite_master").fetchall()
    except sqlite3.Error:
        return False
    return all(name.startswith("answers_v") for (name,) in tables)


def _sha256(values: NDArray[Any]) -> "hashlib._Hash":
    return hashlib.sha256(np.ascontiguousarray(values).data)


def _hash_of_pixels(values: NDArray[Any], palette: NDArray[Any] | None) -> str:
    digest = _sha256(values)
    digest.update(str(values.squeeze().shape).encode())
    if palette is not None:
        digest.update(palette[: int(values.max()) + 1, :3].astype(np.uint8).tobytes())
    return digest.hexdigest()[:DIGITS]


def _hash_of_file(path: Path) -> str | None:
    return hash_file(path) if os.path.isfile(path) else None  # noqa: PTH113 (never raises)


def _receipts(folder: Path) -> Receipts:
    return read_stored(folder / RECEIPTS, Receipts) or Receipts()


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `resolve` raises on a loop of links


def _identity(path: Path) -> object:
    """The file's own number, which sees through links, and disks that ignore case."""
    status = path.stat() if os.path.exists(path) else None  # noqa: PTH110 (never raises)
    return (status.st_dev, status.st_ino) if status and status.st_ino else _real(path)


def _is_editors(path: Path) -> bool:
    """Whether the editor keeps such a file. Models, tables and the like may go into its folder."""
    pairs = itertools.pairwise(path.parts)
    return any(outer == folders.EDITS and inner in folders.EDITORS_OWN for outer, inner in pairs)


def _is_data(path: Path) -> bool:
    """Whether a data set would read this file, other than as an earlier output."""
    if not os.path.lexists(path):
        return False
    if path.name.lower().endswith((*PICTURES, *NIFTI)):
        return read_stamp(path) is None
    return path.name in (NAMES_FILE, CLASSES_FILE)


def _require_writable(path: Path) -> None:
    folder = next(each for each in path.absolute().parents if os.path.lexists(each))
    try:
        tempfile.TemporaryFile(dir=folder).close()
        path.lstat()  # finds a name that is too long
    except OSError as error:
        if not isinstance(error, FileNotFoundError) or not folder.exists():
            raise WriteError(
                f"cannot write {path}: {error.strerror}; choose another place"
            ) from None
