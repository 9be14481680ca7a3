"""Masks as numbered objects with classes: from a file, a folder, a data set or the editor."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage

from .._utils.arrays import Ints
from .._utils.components import fill_from_nearest
from .._utils.limits import MAX_VALUES
from .._utils.outline import bounds
from ..data.images import ImageOptions
from ..errors import FileError
from . import folders
from .classes import ClassList
from .convention import Convention
from .dataset import Entry, by_class, fitted_painting, open_dataset
from .edits import has_edits, name_passed_over, owner_of
from .images import ImageFile
from .marks import read_painting
from .masks import read_mask


@dataclass(frozen=True)
class Labelled:
    """One image's masks."""

    name: str
    #: The image's file name in a data set, and else the mask's; with its subfolders.
    file: str
    mask: Path
    read_mask: Callable[[], Ints]
    #: Whether a label is a class whose pieces are objects, and not one object.
    has_classes: bool = False
    #: Whether plain masks lie among the label images, and so a lone label 1 is no one object.
    has_plain: bool = False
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
        if objects is None and (self.has_classes or (self.has_plain and labels.max() <= 1)):
            from skimage.measure import label  # slow to import

            objects = label(labels)
        elif objects is None:
            objects = labels
        return objects, classes_of(objects, labels if self.has_classes else np.minimum(labels, 1))


def numbered_objects(path: Path | None, labels: Ints) -> Ints | None:
    """The objects' own numbers, unless the mask has changed since they were written."""
    if path is None:
        return None
    objects = np.maximum(read_mask(path, ignore="none"), 0)
    if np.array_equal(objects > 0, labels > 0):
        classes = np.zeros(int(objects.max()) + 1, labels.dtype)
        classes[objects] = labels
        if ((classes[objects] == labels) | (objects == 0)).all():  # none is repainted in part
            return objects
    logging.getLogger("twigcut").warning(f"Ignored {path}, which no longer matches its mask.")
    return None


def classes_of(objects: Ints, labels: Ints) -> dict[int, int]:
    boxes = enumerate(ndimage.find_objects(objects), 1)
    return {k: int(labels[box][objects[box] == k].max()) for k, box in boxes if box}


def find_labelled(
    source: Path, said: Convention, skip: Path | None = None, images: Path | None = None
) -> list[Labelled]:
    """Find the masks in a file, a folder or a data set, given what the user `said` of them."""
    folders.require_path(source)
    source = owner_of(source)
    if folders.has_images_folder(source) or has_edits(source):
        if images:
            raise FileError(f"{source} is a data set, which has its own images; drop --images")
        return _of_dataset(source, said)
    name_passed_over(source)
    root, masks = source.parent, {folders.stem_of(source): source}
    if source.is_dir():
        root, masks = source, folders.list_images(source, filter(None, [skip, images]))
    photos = folders.match(masks, images, filter(None, [source, skip]), True) if images else {}
    if images:
        folders.require_all([path for name, path in masks.items() if name not in photos], images)
    convention = said.with_classes_of(source).settle(masks.values())
    convention.require_objects(next(iter(masks.values())))
    return [
        Labelled(
            name,
            path.relative_to(root).as_posix(),
            path,
            partial(_read_labels, path, convention, photos.get(name)),
            not convention.has_instances or find_objects(root, name) is not None,
            convention.has_plain,
            image=photos.get(name),
            objects=find_objects(root, name),
            classes=convention.classes,
        )
        for name, path in masks.items()
    ]


def _read_labels(path: Path, convention: Convention, image: Path | None) -> Ints:
    if image:
        return convention.apply(fitted_painting(path, ImageFile(image)))
    return convention.apply(read_painting(path, max_pixels=MAX_VALUES))


def find_objects(masks: Path, name: str) -> Path | None:
    """Find the file of objects' numbers that goes with the mask of this name in a folder."""
    paths = [masks / folders.RESULT_OBJECTS / f"{name}.png"]
    if masks.absolute().name in folders.MASKS:
        paths.append(masks.absolute().parent / folders.OBJECTS / f"{name}.png")
    return next(filter(Path.is_file, paths), None)


def carry_objects(objects: Ints, before: Ints, after: Ints) -> Ints:
    """Number a repaired mask's pixels as the nearest of the objects that had their class."""
    carried = objects.astype(np.int32) * (after > 0)
    for label in np.unique(after[after > 0]).tolist():
        box = bounds((before == label) | (after == label), 0)
        was, own = before[box] == label, after[box] == label
        nearest = (
            fill_from_nearest(objects[box], ~was)[own]
            if was.any()
            else max(int(objects.max()), carried.max()) + 1
        )
        carried[box][own] = nearest
    return carried


def objects_beside(entry: Entry) -> Path | None:
    """The file of objects' numbers that goes with a data set's mask."""
    if entry.mask is None or entry.objects:
        return entry.objects
    return find_objects(entry.mask.parents[entry.name.count("/")], entry.name)


def _of_dataset(root: Path, said: Convention) -> list[Labelled]:
    entries = [entry for entry in open_dataset(root, said, ImageOptions()).entries if entry.mask]
    if not entries:
        raise FileError(f"{root} has no masks; give a folder of masks, or a data set with some")
    entries[0].convention.require_objects(entries[0].mask or root)

    def truth(entry: Entry) -> Ints:
        return np.asarray(entry.read().truth)

    return [
        Labelled(
            e.name,
            f"{e.name}{folders.ending_of(e.image)}",
            e.mask,
            partial(truth, e),
            not e.convention.has_instances or (objects_beside(e) is not None and not e.objects),
            e.convention.has_plain,
            e.image,
            objects_beside(e),
            e.convention.classes,
        )
        for e in by_class(entries)
        if e.mask
    ]
