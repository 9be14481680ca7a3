"""A folder of images with their masks and seeds."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, overload

import numpy as np

from ..errors import FileError, InputError
from ..examples import Example, as_truth
from . import folders
from .classes import colours_of, in_classes
from .images import read_image
from .marks import Mark, MarkName, Painting, read_painting
from .masks import label_table, require_dark_background
from .pairing import labels_under, read_together
from .seeds import Strokes, distinct_marks


@dataclass(frozen=True)
class Entry:
    """The files of one image."""

    name: str
    image: Path
    mask: Path | None = None
    seeds: Path | None = None
    background: MarkName | None = None
    #: The objects' marks in all files, if each is to mean one class throughout. The strokes then
    #: only settle the background, or stand in for the mask.
    classes: tuple[Mark, ...] | None = None

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.image, self.mask, self.seeds) if path]

    def read(self) -> Example:
        image = read_image(self.image)
        if self.mask is None:  # the strokes are all that is known of the truth
            strokes, background = self.read_strokes(image.shape)
            table = strokes.numbers(background, self.classes or ()).astype(np.int32) - 1
            return Example(image, as_truth(table[strokes.painting.index]), None, self.name)
        mask = self._painting(self.mask, image.shape)
        if self.seeds is None:
            truth = in_classes(mask, label_table(mask, self.background), self.classes)
            return Example(image, truth, None, self.name)
        strokes = Strokes(self._painting(self.seeds, image.shape), self.background)
        if self.classes is None:
            return Example(image, *read_together(mask, strokes), self.name)
        labels, under, background = labels_under(mask, strokes)
        ground = under.get(background, 0)
        labels = np.select([labels == ground, labels == 0], [0, ground], labels)
        return Example(image, in_classes(mask, labels, self.classes), None, self.name)

    def read_strokes(self, shape: tuple[int, ...] | None = None) -> tuple[Strokes, int]:
        """The strokes, and which is the background. The mask is read only if it must settle that.

        `shape` is the image's, if it is to be checked.
        """
        if self.seeds is None:
            raise InputError(f"nothing marks the object in {self.image}; give strokes with --seeds")
        strokes = Strokes(self._painting(self.seeds, shape), self.background)
        if strokes.background is None and self.mask is not None:
            mask = self._painting(self.mask, strokes.painting.index.shape)
            return strokes, labels_under(mask, strokes)[2]
        return strokes, strokes.require_background()

    def class_marks(self) -> list[Mark]:
        """The colours of the mask's objects, or with no mask the marks of the strokes'."""
        if self.mask is None:
            strokes, background = self.read_strokes()
            return strokes.objects(background)
        return colours_of(read_painting(self.mask), None if self.seeds else self.background)

    def _painting(self, path: Path, shape: tuple[int, ...] | None) -> Painting:
        painting = read_painting(path)
        if shape and painting.index.shape != shape[:2]:
            (height, width), (tall, wide) = painting.index.shape, shape[:2]
            raise FileError(
                f"sizes differ: {path} is {width}×{height} and {self.image} is {wide}×{tall}; "
                "draw it at the size of the image"
            )
        return painting


@dataclass(frozen=True)
class Dataset(Sequence[Example]):
    """Examples in order of name, each read from its files when it is asked for."""

    entries: tuple[Entry, ...]

    def __len__(self) -> int:
        return len(self.entries)

    @overload
    def __getitem__(self, index: int) -> Example: ...
    @overload
    def __getitem__(self, index: slice) -> "Dataset": ...
    def __getitem__(self, index: int | slice) -> "Example | Dataset":
        return (
            Dataset(self.entries[index]) if isinstance(index, slice) else self.entries[index].read()
        )

    def __add__(self, other: "Dataset") -> "Dataset":
        return Dataset(self.entries + other.entries)

    @property
    def has_seeds(self) -> bool:
        """Whether any example has seeds."""
        return any(entry.seeds and entry.classes is None for entry in self.entries)

    def select(self, names: Iterable[str]) -> "Dataset":
        """The examples of these names, in this order."""
        by_name = {entry.name: entry for entry in self.entries}
        try:
            return Dataset(tuple(by_name[name] for name in names))
        except KeyError as error:
            raise FileError(f"the data set has no image named {error}; check the name") from None


def read_dataset(path: str | os.PathLike[str], background: MarkName | None = None) -> Dataset:
    """Open a folder with ``images/``, and ``masks/`` or ``seeds/`` or both, matched by name.

    The masks settle which seed mark is the background; `background` overrules them. With no masks,
    the strokes are a partial truth and not seeds, and images without any are left out.
    """
    root = Path(path)
    if not any((root / name).is_dir() for name in ("images", folders.EDITS)):
        raise FileError(f"{root} is no data set; give a folder with images/, and masks/ or seeds/")
    entries = find_entries(root, background=background)
    has_masks, has_seeds = (any(getattr(e, part) for e in entries) for part in ("mask", "seeds"))
    is_scribbled, edits = has_seeds and not has_masks, root / folders.EDITS
    if is_scribbled:
        entries = tuple(map(_without_blank_seeds, entries))
    if is_scribbled or not has_seeds:
        entries = by_class(entries)
    if edits.is_dir():
        entries = tuple(_edited(entry, edits, is_scribbled) for entry in entries)
    elif not is_scribbled:
        require_files(entries, "mask", root / "masks")
        if has_seeds:
            require_files(entries, "seeds", f"the folder of seeds in {root}")
    found = tuple(entry for entry in entries if entry.mask or (is_scribbled and entry.seeds))
    if not found:
        raise FileError(
            f"no image in {root} has strokes or is done yet; add some, or mark some as done"
        )
    if is_scribbled and (blank := [e.image.name for e in entries if not (e.mask or e.seeds)]):
        logging.getLogger("twigcut").warning(
            f"Left out, as they have no strokes: {folders.listing(blank)}"
        )
    return Dataset(found)


def by_class(entries: Sequence[Entry]) -> tuple[Entry, ...]:
    """Entries that give no seeds, and in whose truths a colour or a number is one class."""
    known = next((entry.classes for entry in entries if entry.classes), None)
    classes = known or tuple(
        distinct_marks([e.class_marks() for e in entries if e.mask or e.seeds])
    )
    return tuple(replace(entry, classes=classes) for entry in entries)


def _without_blank_seeds(entry: Entry) -> Entry:
    is_marked = entry.seeds and Strokes(read_painting(entry.seeds), entry.background).places
    return entry if is_marked else replace(entry, seeds=None)


def _edited(entry: Entry, edits: Path, without_seeds: bool) -> Entry:
    """With the editor's mask and strokes, if it is done there."""
    mask, seeds = (edits / part / f"{entry.name}.png" for part in ("masks", "seeds"))
    if not mask.exists():
        return entry
    if without_seeds or not (seeds.exists() or entry.seeds):
        return Entry(entry.name, entry.image, mask)
    if seeds.exists():
        return Entry(entry.name, entry.image, mask, seeds)
    return replace(entry, mask=mask)


def require_files(entries: Sequence[Entry], kind: Literal["mask", "seeds"], folder: object) -> None:
    folders.require_all([entry.image for entry in entries if not getattr(entry, kind)], folder)


def find_entries(
    root: Path,
    seeds: Path | None = None,
    background: MarkName | None = None,
    skip: Iterable[Path] = (),
) -> tuple[Entry, ...]:
    """The files of a data set or a folder of images. `seeds` is a folder, or one file for all."""

    def part(*names: str) -> Path | None:
        found = (root / name for name in names if (root / name).is_dir())
        return next((folder for folder in found if any(folder.iterdir())), None)

    seeds, masks = seeds or part("seeds", "images-labels"), part("masks", "images-gt")
    images = folders.list_images(part("images") or root, filter(None, [*skip, seeds, masks]))
    mask_of = folders.match(images, masks) if masks else {}
    seeds_of = {}
    if seeds is not None:
        seeds_of = folders.match(images, seeds) if seeds.is_dir() else dict.fromkeys(images, seeds)
    if mask_of and background is None and not part(folders.OBJECTS):  # an import knows its ground
        first = next(iter(seeds_of.values()), None)
        if first is None or Strokes(read_painting(first), None).background is None:
            require_dark_background(list(mask_of.values()))
    return tuple(
        Entry(name, image, mask_of.get(name), seeds_of.get(name), background)
        for name, image in images.items()
    )
