"""Find the image that a file of annotations names."""

import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path, PurePosixPath


def make_relative(file_name: str) -> PurePosixPath:
    """Return the name with its folders if they stay inside a data set, and else without.

    No part starts with a dot, since a data set passes over hidden files.
    """
    given = _parse(file_name)
    parts = [given.name] if _is_absolute(given) or ".." in given.parts else given.parts
    return PurePosixPath(*(part.lstrip(".") for part in parts))


def name_subset(path: Path, source: Path) -> PurePosixPath:
    """Return ``train`` for ``instances_train.json``, and for other files their folder."""
    if path.stem.startswith("instances_"):
        return PurePosixPath(path.stem.removeprefix("instances_"))
    return PurePosixPath(path.parent.relative_to(source).as_posix() if source.is_dir() else "")


def find_image(file_name: str, path: Path, subset: str, images: Path | None) -> Path | None:
    """Find the image that the annotations at `path` name, in `images` if that is given."""
    # macOS splits an accent from its letter, and Linux tells the two spellings apart.
    names = [file_name, *(unicodedata.normalize(form, file_name) for form in ("NFC", "NFD"))]
    found = (
        each for name in names for each in _list_candidates(_parse(name), path, subset, images)
    )
    return next(filter(os.path.isfile, found), None)  # which never raises


def _list_candidates(
    given: PurePosixPath, path: Path, subset: str, images: Path | None
) -> Iterator[Path]:
    if images:
        roots = [images / subset, images / "images" / subset, images]
    else:
        roots = [path.parent, path.parent / "images"]
        if not _is_absolute(given):
            yield path.parent / given
        if path.resolve().parent.name == "annotations":  # as in CVAT, and in COCO itself
            above = path.resolve().parents[1]
            roots += [above / "images" / subset, above / subset, above / "images", above]
    # A path from another computer may end as one here does.
    for start in range(len(given.parts)):
        tail = PurePosixPath(*given.parts[start:])
        if not _is_absolute(tail) and ".." not in tail.parts:
            yield from (root / tail for root in roots)


def _parse(file_name: str) -> PurePosixPath:
    return PurePosixPath(file_name.replace("\\", "/"))


def _is_absolute(path: PurePosixPath) -> bool:
    return path.is_absolute() or (len(path.parts) > 0 and ":" in path.parts[0])
