"""Know a finished output when it is met again.

An output's stamp is a hash of all that it was made from, and of the mask's own pixels. So it no
longer holds once an input, an option or the model has changed, or the mask itself.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..arrays import Ints
from ..errors import FileError
from ..io.formats import read_header, read_raster

TAG, FORMAT_VERSION = "twigcut-job", 1
_DIGITS = 32  # NIfTI has room for 80 characters of text


def recipe_of(settings: str, inputs: Iterable[Path]) -> str:
    """By the files' content, which unlike their times survives a copy and notices a restore."""
    recipe = hashlib.sha256(settings.encode(errors="backslashreplace"))
    for path in inputs:
        try:
            with path.open("rb") as file:
                recipe.update(hashlib.file_digest(file, "sha256").digest())
        except OSError as error:
            raise FileError(f"cannot read {path}: {error.strerror}; check the path") from None
    return recipe.hexdigest()


def stamp(recipe: str, mask: Ints) -> dict[str, str]:
    """The text field for a mask that holds these values, and for its overlay."""
    digest = hashlib.sha256(recipe.encode())
    digest.update(np.ascontiguousarray(mask).data)
    return {TAG: f"v{FORMAT_VERSION}-{digest.hexdigest()[:_DIGITS]}"}


def stamped_in(folder: Path) -> Iterator[Path]:
    """The outputs of earlier runs."""
    for path in filter(Path.is_file, folder.rglob("*")):
        with suppress(FileError):
            if TAG in read_header(path).texts:
                yield path


def are_current(recipe: str, outputs: Sequence[Path]) -> bool:
    """Whether the outputs, the mask first, are whole and were made from `recipe`."""
    try:
        mask = read_raster(outputs[0])
        wanted = stamp(recipe, mask.values)[TAG]
        return mask.header.texts.get(TAG) == wanted and all(
            read_raster(path).header.texts.get(TAG) == wanted for path in outputs[1:]
        )
    except FileError:
        return False
