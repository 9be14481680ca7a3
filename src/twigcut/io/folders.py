"""Find image files, and match them by name."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ..errors import FileError
from .images import SUFFIXES

#: The folder in which the editor keeps its work, beside the images or their folder.
EDITS = "twigcut-edits"
#: In a data set, beside masks/: each object's own number.
OBJECTS = "objects"
_ROLE = re.compile(r"[-_. ](anno|gt|labels?|masks?|seeds|truth)$", re.IGNORECASE)


def list_images(
    folder: Path, skip: Iterable[Path] = (), also: tuple[str, ...] = ()
) -> dict[str, Path]:
    """The images in and below `folder`, by their path within it less the extension.

    `also` holds further endings of files to list.
    """
    found: dict[str, Path] = {}
    skipped = [place.resolve() for place in skip if place.resolve() != folder.resolve()]
    skipped = [place for place in skipped if place.is_relative_to(folder.resolve())]
    for path in sorted(folder.rglob("*")):
        inner = path.relative_to(folder)
        if not path.name.lower().endswith((*SUFFIXES, *also)) or any(
            part[0] == "." or part == EDITS for part in inner.parts
        ):
            continue
        if skipped and any(map(path.resolve().is_relative_to, skipped)):
            continue
        name = inner.with_name(stem_of(inner)).as_posix()
        if name in found:
            raise FileError(f"{found[name]} and {path.name} have the same name; rename one")
        found[name] = path
    if not found:
        cause = "holds no images" if folder.is_dir() else "is no folder"
        raise FileError(f"{folder} {cause}; check the path")
    return found


def require_path(path: Path) -> None:
    if not os.path.exists(path):  # noqa: PTH110 (never raises)
        raise FileError(f"cannot read {path}: there is no such file or folder; check the path")


def stem_of(path: Path) -> str:
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


def match(names: Mapping[str, Path], folder: Path, skip: Iterable[Path] = ()) -> dict[str, Path]:
    """The file in `folder` for each of `names` that has one. Endings like ``_mask`` are ignored."""
    files = list_images(folder, skip)
    plain: dict[str, Path] = {}
    for name, path in files.items():
        stem = _ROLE.sub("", name)
        if plain.setdefault(stem, path) != path and stem in names and stem not in files:
            raise FileError(
                f"both {plain[stem]} and {path.name} match {names[stem]}; move one away"
            )
    found = {
        name: files.get(name) or plain.get(name) or plain.get(_ROLE.sub("", name)) for name in names
    }
    return {name: path for name, path in found.items() if path}


def require_all(missing: Sequence[Path], folder: object) -> None:
    """Stop if there are files that have no match in `folder`."""
    if missing:
        names = listing([path.name for path in missing])
        raise FileError(f"{folder} has no file for {names}; add one of the same name")


def listing(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
