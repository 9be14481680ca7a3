"""Know a finished output when it is met again.

An output's stamp is a hash of all that it was made from, and one of the mask's own pixels. The
first tells that an input, an option or the model has changed; the second, that the user retouched.
"""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path

import numpy as np

from .._utils.arrays import Ints
from ..errors import FileError
from ..io.folders import files_in
from ..io.formats import read_header, read_raster
from ..io.formats.raster import is_own

TAG, FORMAT_VERSION = "twigcut-job", 2
_DIGITS = 20  # of each hash; NIfTI has room for 80 characters of text


class State(Enum):
    """Of a job's outputs."""

    #: Missing, damaged, or twigcut's own from other inputs.
    DUE = auto()
    DONE = auto()
    #: Done, and since changed by the user.
    RETOUCHED = auto()
    #: Someone's work, which may have nothing to do with these inputs.
    FOREIGN = auto()


def recipe_of(settings: str, inputs: Iterable[Path]) -> str:
    """By the files' content, which unlike their times survives a copy and notices a restore."""
    recipe = hashlib.sha256(settings.encode(errors="backslashreplace"))
    for path in inputs:
        try:
            with path.open("rb") as file:
                recipe.update(hashlib.file_digest(file, "sha256").digest())
        except OSError as error:
            raise FileError(f"cannot read {path}: {error.strerror}; check the path") from None
    return f"v{FORMAT_VERSION}-{recipe.hexdigest()[:_DIGITS]}"


def stamp(recipe: str, mask: Ints) -> dict[str, str]:
    """The text field for a mask that holds these values, and for its overlay."""
    return {TAG: f"{recipe}-{_digest(mask)}"}


def _digest(mask: Ints) -> str:
    return hashlib.sha256(np.ascontiguousarray(mask).data).hexdigest()[:_DIGITS]


def stamped_in(folder: Path, skip: Iterable[Path]) -> list[Path]:
    """The outputs of earlier runs."""
    return list(filter(_is_stamped, files_in(folder, skip)))


def _is_stamped(path: Path) -> bool:
    try:
        return TAG in read_header(path).texts
    except FileError:
        return False


def state_of(recipe: str, mask: Path, overlay: Path | None) -> State:
    with suppress(FileError):
        raster = read_raster(mask)
        found = str(raster.header.texts.get(TAG))
        made_from, _, pixels = found.rpartition("-")
        if not made_from.startswith(f"v{FORMAT_VERSION}-"):
            return State.DUE if is_own(raster.header) else State.FOREIGN
        if pixels != _digest(raster.values):
            return State.RETOUCHED if made_from == recipe else State.FOREIGN
        if made_from == recipe and (
            overlay is None or read_raster(overlay).header.texts.get(TAG) == found
        ):
            return State.DONE
    return State.DUE
