"""Find the editor's stores, and read what work they hold. Nothing here changes a file.

A store keeps each image's files under the image's name, and an index with the fingerprint of the
image that they were made for.
"""

import itertools
import logging
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator

from .fingerprints import Fingerprint
from .folders import EDITS, MASKS, OBJECTS, has_images_folder, listing
from .stored import Stored, read_stored

INDEX, DETACHED = "images.json", "detached"
#: The folders of a store that have a file for an image, and its ending. An empty file in
#: ``reopened`` says that the record has moved on since the mask was written.
PARTS = {"records": ".json", "reopened": ".txt"} | dict.fromkeys(
    ("masks", OBJECTS, "seeds", "proposals"), ".png"
)
_OF_DATASETS = (EDITS, "masks", "images-gt", "seeds", "images-labels", "classes.txt")


def _require_inner(path: str) -> str:
    if Path(path).anchor or ".." in Path(path).parts:
        raise ValueError("it leads out of the folder")
    return path


_Inner = Annotated[str, AfterValidator(_require_inner)]


class Listed(Stored):
    """One image's work in the index. Paths are from the folder that holds the store."""

    folder: _Inner
    name: _Inner
    image: _Inner | None = None
    fingerprint: Fingerprint | None = None
    #: The folder and name from which its files are being moved.
    origin: tuple[_Inner, _Inner] | None = None


class Index(Stored):
    format: Literal["twigcut-images"] = "twigcut-images"
    version: Literal[1] = 1
    works: tuple[Listed, ...] = ()


class Slot(NamedTuple):
    """Where one image's files lie: in a store, or in one of its ``detached`` folders."""

    folder: Path
    name: str

    def path(self, part: str) -> Path:
        return self.folder / part / f"{self.name}{PARTS[part]}"

    @property
    def is_detached(self) -> bool:
        return self.folder.name != EDITS


@dataclass(frozen=True, eq=False)
class Work:
    """All that the editor keeps of one image."""

    slot: Slot
    #: The image, when it was last seen. A store of version 1 has neither.
    image: Path | None = None
    fingerprint: Fingerprint | None = None
    #: Where some of its files still are, if a move was cut short.
    origin: Slot | None = None

    def find(self, part: str) -> Path | None:
        paths = (slot.path(part) for slot in (self.origin, self.slot) if slot)
        return next(filter(Path.exists, paths), None)


def absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (keeps links)


def owner_of(path: Path) -> Path:
    """Return the folder that a store stands for, since users name either. Other paths stay."""
    return Path(os.path.normpath(path / "..")) if absolute(path).name == EDITS else path


def root_of(folder: Path) -> Path:
    """Return the folder whose store is the one for the images in `folder`.

    That is the data set in whose ``images/`` it lies; or a folder above it whose store has work
    on it already; or else itself.
    """
    folder = absolute(folder)
    if folder.parent.name == EDITS and folder.name in PARTS:
        return folder.parents[1]
    if has_images_folder(folder):
        return folder
    for below, above in zip((folder, *folder.parents), folder.parents, strict=False):
        if below.name == "images" and any(os.path.lexists(above / each) for each in _OF_DATASETS):
            return above
        if os.path.isdir(above / EDITS / "records" / folder.relative_to(above)):  # noqa: PTH112
            return above
    return folder


def has_edits(folder: Path) -> bool:
    """Whether the editor has work on images in or below `folder`."""
    folder = absolute(folder)
    if not folder.is_dir() or EDITS in folder.parts[-2:]:
        return False
    root = root_of(folder)
    inner = folder.relative_to(root).parts
    own = root.joinpath(EDITS, "records", *inner[inner[:1] == ("images",) :])
    stores = itertools.chain([folder / EDITS], _stores_below(folder))
    return own.is_dir() or any(map(_has_work, stores))


def name_passed_over(masks: Path) -> None:
    """Say so if this is a data set's ``masks/``, and the editor has finished newer ones."""
    root = absolute(masks).parent
    if absolute(masks).name in MASKS and (names := names_in(root / EDITS / "masks", ".png")):
        logging.getLogger("twigcut").warning(
            f"{masks} lacks the editor's work on {listing(sorted(names))}; "
            f"to use that too, give {masks.parent if masks.name else root} instead"
        )


def find_inner_stores(root: Path) -> list[Path]:
    """Return the stores further in that still hold work."""
    return find_stores(root, filter(_has_work, _stores_below(root)))[1:]


def _stores_below(folder: Path) -> Iterator[Path]:
    for parent, names, _ in os.walk(folder / "images" if has_images_folder(folder) else folder):
        if EDITS in names:
            names.remove(EDITS)
            yield Path(parent, EDITS)


def _has_work(store: Path) -> bool:
    return any((store / part).is_dir() for part in ("records", "masks", DETACHED))


def find_stores(root: Path, images: Iterable[Path]) -> list[Path]:
    """Return the store of `root`, and then those that lie further in, beside these images.

    A data set further in keeps its stores to itself.
    """
    parents = {image.parent for image in images}
    inner = {each for parent in parents for each in (parent, *parent.parents)}
    inner -= {root, *root.parents}
    datasets = [each for each in inner if has_images_folder(each)]
    own = (each for each in inner if not any(map(each.is_relative_to, datasets)))
    return [root / EDITS, *sorted(each / EDITS for each in own if (each / EDITS).is_dir())]


def names_in(folder: Path, ending: str) -> set[str]:
    """Return the paths of the files below `folder` that have this ending, without it."""
    names: set[str] = set()
    for parent, _, files in os.walk(folder):
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        names.update(prefix + file.removesuffix(ending) for file in files if file.endswith(ending))
    return names


def read_works(stores: Iterable[Path]) -> list[Work]:
    """Read all work that has files, whether an index lists it or not."""
    present: dict[Path, set[str]] = {}

    def names_at(folder: Path) -> set[str]:
        if folder not in present:
            parts = ("records", "masks", "proposals")
            present[folder] = set().union(*(names_in(folder / p, PARTS[p]) for p in parts))
        return present[folder]

    works, taken = [], set()
    for store in stores:
        unlisted = (Work(Slot(store, name)) for name in sorted(names_at(store)))
        for work in (*_read_index(store), *unlisted):
            slots = [slot for slot in (work.slot, work.origin) if slot]
            if work.slot not in taken and any(s.name in names_at(s.folder) for s in slots):
                works.append(work)
                taken.update(slots)
    return works


def _read_index(store: Path) -> Iterator[Work]:
    root = store.parent
    for each in (read_stored(store / INDEX, Index) or Index()).works:
        origin = Slot(root / each.origin[0], each.origin[1]) if each.origin else None
        slot = Slot(store if each.folder == EDITS else root / each.folder, each.name)
        yield Work(slot, root / each.image if each.image else None, each.fingerprint, origin)
