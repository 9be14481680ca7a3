"""Masks as numbered objects with classes: from a file, a folder, a data set or the editor."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from ..arrays import Ints, require_shape
from ..errors import FileError
from . import folders
from .dataset import Entry, by_class, read_dataset
from .masks import read_mask, require_dark_background
from .volumes import NIFTI, read_labels

#: In a data set: the classes' names, a line each.
CLASS_NAMES = "classes.txt"


@dataclass(frozen=True)
class Labelled:
    """One image's masks."""

    name: str
    #: The image's file name if there is one, and else the mask's; with its subfolders.
    file: str
    mask: Path
    background: str | None = None
    #: Only in a data set.
    entry: Entry | None = None
    objects: Path | None = None
    class_names: tuple[str, ...] = ()

    @property
    def files(self) -> list[Path]:
        return [
            path
            for path in (self.mask, self.objects, *(self.entry.files if self.entry else ()))
            if path
        ]

    def class_name(self, number: int) -> str:
        return (
            self.class_names[number - 1]
            if number <= len(self.class_names)
            else default_name(number)
        )

    def read_labels(self) -> Ints:
        """Objects that have numbers of their own stay apart. Unknown pixels are background."""
        return np.maximum(read_mask(self.objects) if self.objects else self._read_mask(), 0)

    def read_objects(self, labels_are_classes: bool = False) -> tuple[Ints, dict[int, int]]:
        """Each pixel's object, and each object's class."""
        return objects_of(self._read_mask(), self.objects, labels_are_classes)

    def _read_mask(self) -> Ints:
        return (
            np.asarray(self.entry.read().truth)
            if self.entry
            else read_labels(self.mask, self.background)
        )


def default_name(number: int) -> str:
    return "object" if number == 1 else f"class {number}"


def objects_of(
    labels: Ints, numbered: Path | None, labels_are_classes: bool
) -> tuple[Ints, dict[int, int]]:
    """By the file of their numbers, if any. Else each label is one, or each piece of a mask."""
    labels = np.maximum(labels, 0)
    if numbered:
        objects = np.maximum(read_mask(numbered), 0)
        require_shape(objects, labels.shape, str(numbered), "its mask")
    elif labels_are_classes or labels.max() <= 1:
        from skimage.measure import label  # slow to import

        objects = label(labels)
    else:
        objects, labels = labels, np.minimum(labels, 1)
    boxes = {k: box for k, box in enumerate(ndimage.find_objects(objects), 1) if box}
    return objects, {k: int(labels[box][objects[box] == k].max()) or 1 for k, box in boxes.items()}


def find_labelled(source: Path, background: str | None, skip: Path | None = None) -> list[Labelled]:
    if not os.path.exists(source):  # noqa: PTH110 (never raises)
        raise FileError(f"cannot read {source}: there is no such file or folder; check the path")
    if (source / "images").is_dir() or (source / folders.EDITS).is_dir():
        return _of_dataset(source, background)
    masks = (
        folders.list_images(source, filter(None, [skip]), NIFTI)
        if source.is_dir()
        else {folders.stem_of(source): source}
    )
    if background is None:
        require_dark_background(list(masks.values()))
    root = source if source.is_dir() else source.parent
    return [
        Labelled(name, path.relative_to(root).as_posix(), path, background)
        for name, path in masks.items()
    ]


def class_names(root: Path) -> tuple[str, ...]:
    try:
        project = root / folders.EDITS / "project.json"
        if project.exists() and (classes := json.loads(project.read_bytes())["classes"]):
            return tuple(each["name"] for each in classes)
        if (listed := root / CLASS_NAMES).exists():
            return tuple(
                line.strip() for line in listed.read_text("utf-8-sig").strip().splitlines()
            )
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise FileError(f"cannot read the names of the classes in {root}: {error}") from None
    return ()


def objects_beside(entry: Entry) -> Path | None:
    """The file of objects' numbers that goes with a data set's mask."""
    if entry.mask is None:
        return None
    path = entry.mask.parents[entry.name.count("/") + 1] / folders.OBJECTS / f"{entry.name}.png"
    return path if path.exists() else None


def _of_dataset(root: Path, background: str | None) -> list[Labelled]:
    entries = [entry for entry in read_dataset(root, background).entries if entry.mask]
    if not entries:
        raise FileError(f"{root} has no masks; give a folder of masks, or a data set with some")
    names = class_names(root)
    return [
        Labelled(
            each.name,
            f"{each.name}{each.image.suffix}",
            each.mask,
            background,
            each,
            objects_beside(each),
            names,
        )
        for each in by_class(entries)
        if each.mask
    ]
