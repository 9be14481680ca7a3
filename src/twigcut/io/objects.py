"""Masks as numbered objects with classes: from a file, a folder, a data set or the editor."""

import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage

from .._utils.arrays import Ints
from .._utils.limits import MAX_VALUES
from ..errors import FileError, TwigcutError
from . import folders
from .classes import ClassList, read_classes
from .dataset import Entry, by_class, read_dataset
from .edits import has_edits
from .marks import Mark, read_painting
from .masks import label_table, read_mask, require_dark_background
from .numbering import colours_of, in_classes
from .seeds import distinct_marks

#: In a data set: the classes' names, a line each.
CLASS_NAMES = "classes.txt"


@dataclass(frozen=True)
class Labelled:
    """One image's masks."""

    name: str
    #: The image's file name if there is one, and else the mask's; with its subfolders.
    file: str
    mask: Path
    read_mask: Callable[[], Ints]
    #: Whether a label is a class whose pieces are objects, and not one object.
    has_classes: bool = False
    image: Path | None = None
    objects: Path | None = None
    classes: ClassList = field(default_factory=ClassList)

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.mask, self.image, self.objects) if path]

    def class_name(self, number: int) -> str:
        return self.classes.get(number).name

    def read_labels(self) -> Ints:
        """Objects that have numbers of their own stay apart. Unknown pixels are background."""
        labels = np.maximum(self.read_mask(), 0)
        numbers = numbered_objects(self.objects, labels)
        return labels if numbers is None else numbers

    def read_objects(self) -> tuple[Ints, dict[int, int]]:
        """Each pixel's object, and each object's class."""
        labels = np.maximum(self.read_mask(), 0)
        objects = numbered_objects(self.objects, labels)
        if objects is None and (self.has_classes or labels.max() <= 1):
            from skimage.measure import label  # slow to import

            objects = label(labels)
        elif objects is None:
            objects, labels = labels, np.minimum(labels, 1)
        return objects, classes_of(objects, labels)


def numbered_objects(path: Path | None, labels: Ints) -> Ints | None:
    """The objects' own numbers, unless the mask has changed since they were written."""
    objects = None if path is None else np.maximum(read_mask(path), 0)
    if objects is None or np.array_equal(objects > 0, labels > 0):
        return objects
    logging.getLogger("twigcut").warning(f"Ignored {path}, which no longer matches its mask.")
    return None


def classes_of(objects: Ints, labels: Ints) -> dict[int, int]:
    boxes = enumerate(ndimage.find_objects(objects), 1)
    return {k: int(labels[box][objects[box] == k].max()) for k, box in boxes if box}


def find_labelled(
    source: Path, background: str | None, has_classes: bool, skip: Path | None = None
) -> list[Labelled]:
    folders.require_path(source)
    if (source / "images").is_dir() or has_edits(source):
        return _of_dataset(source, background, has_classes)
    root, masks = source.parent, {folders.stem_of(source): source}
    if source.is_dir():
        root, masks = source, folders.list_images(source, filter(None, [skip]))
    if background is None:
        require_dark_background(list(masks.values()))
    colours = _colours(masks.values(), background) if has_classes else ()
    return [
        Labelled(
            name,
            path.relative_to(root).as_posix(),
            path,
            partial(_read_labels, path, background, colours),
            has_classes,
        )
        for name, path in masks.items()
    ]


def _read_labels(path: Path, background: str | None, colours: Sequence[Mark]) -> Ints:
    """`colours` are the classes of the whole folder."""
    mask = read_painting(path, max_pixels=MAX_VALUES)
    if background is None and mask.index.ndim > 2:  # no glance would show that it is inverted
        require_dark_background([path])
    return in_classes(mask, label_table(mask, background), colours)


def _colours(paths: Iterable[Path], background: str | None) -> Sequence[Mark]:
    found = []
    for path in paths:
        with suppress(TwigcutError):  # a bad file is reported later
            found.append(colours_of(read_painting(path), background))
    return distinct_marks(found)


def class_names(root: Path) -> tuple[str, ...]:
    classes = read_classes(root)
    return tuple(classes.get(number).name for number in range(1, classes.top + 1))


def objects_beside(entry: Entry) -> Path | None:
    """The file of objects' numbers that goes with a data set's mask."""
    if entry.mask is None or entry.objects:
        return entry.objects
    path = entry.mask.parents[entry.name.count("/") + 1] / folders.OBJECTS / f"{entry.name}.png"
    return path if path.exists() else None


def _of_dataset(root: Path, background: str | None, has_classes: bool) -> list[Labelled]:
    entries = [entry for entry in read_dataset(root, background).entries if entry.mask]
    if not entries:
        raise FileError(f"{root} has no masks; give a folder of masks, or a data set with some")
    classes = read_classes(root)

    def truth(entry: Entry) -> Ints:
        return np.asarray(entry.read().truth)

    return [
        Labelled(
            e.name,
            f"{e.name}{folders.ending_of(e.image)}",
            e.mask,
            partial(truth, e),
            has_classes or len(classes.classes) > 1,
            e.image,
            objects_beside(e),
            classes,
        )
        for e in by_class(entries)
        if e.mask
    ]
