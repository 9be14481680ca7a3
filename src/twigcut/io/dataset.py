"""A folder of images with their masks and seeds."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, overload

import numpy as np

from .._utils.arrays import Ints
from ..data.examples import Example
from ..data.images import ImageOptions
from ..errors import FileError, InputError, TwigcutError
from . import folders
from .edits import Work, has_edits
from .images import ImageFile, size_of
from .marks import Mark, MarkName, Painting, read_painting, read_strokes
from .masks import as_labels, label_table, require_dark_background
from .matching import find_finished
from .numbering import colours_of, in_classes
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
    #: The image on whose copy the strokes are painted, if that is another one.
    painted_on: Path | None = None
    options: ImageOptions = ImageOptions()
    #: The objects' own numbers, if the editor has them.
    objects: Path | None = None

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.image, self.mask, self.seeds) if path]

    def open_image(self) -> ImageFile:
        return ImageFile(self.image, self.options)

    def read(self) -> Example:
        image = self.open_image()
        image.load()
        truth, seeds = self._truth_and_seeds(image)
        return Example(image.pixels, truth, seeds, self.name, image.spacing)

    def _truth_and_seeds(self, image: ImageFile) -> tuple[Ints, Ints | None]:
        if self.mask is None:  # the strokes are all that is known of the truth
            strokes, background = self.read_strokes(image)
            table = strokes.numbers(background, self.classes or ()).astype(np.int32) - 1
            return as_labels(strokes.painting, table), None
        mask = fitted_painting(self.mask, image)
        if self.seeds is None:
            return in_classes(mask, label_table(mask, self.background), self.classes), None
        strokes = self.strokes(image)
        if self.classes is None:
            return read_together(mask, strokes)
        labels, under, background = labels_under(mask, strokes)
        ground = under.get(background, 0)
        labels = np.select([labels == ground, labels == 0], [0, ground], labels)
        return in_classes(mask, labels, self.classes), None

    def strokes(self, image: ImageFile | None = None) -> Strokes:
        """Lined up with the image, which a caller that reads it anyway passes in."""
        if self.seeds is None:
            raise InputError(f"nothing marks the object in {self.image}; give strokes with --seeds")
        image = image or self.open_image()
        painting = read_strokes(
            self.seeds, ImageFile(self.painted_on, self.options) if self.painted_on else image
        )
        return Strokes(_fitted(painting, image), self.background)

    def read_strokes(self, image: ImageFile | None = None) -> tuple[Strokes, int]:
        """The strokes, and which is the background. The mask is read only to settle that."""
        image = image or self.open_image()
        strokes = self.strokes(image)
        if strokes.background is None and self.mask is not None:
            return strokes, labels_under(fitted_painting(self.mask, image), strokes)[2]
        return strokes, strokes.require_background()

    def class_marks(self) -> list[Mark]:
        """The colours of the mask's objects, or with no mask the marks of the strokes'."""
        if self.mask is None:
            strokes, background = self.read_strokes()
            return strokes.objects(background)
        return colours_of(read_painting(self.mask), None if self.seeds else self.background)


def fitted_painting(path: Path, image: ImageFile) -> Painting:
    return _fitted(read_painting(path, image), image)


def _fitted(painting: Painting, image: ImageFile) -> Painting:
    shape = painting.index.shape
    if image.fit(shape):
        return painting
    fix = "draw it at the size of the image"
    if len(shape) != len(image.shape):
        fix = "a volume needs marks in a stack of as many slices, and an image in one picture"
    elif sorted(shape) == sorted(image.shape):
        fix = "it seems to be turned, so save it with its axes in the image's order"
    raise FileError(
        f"sizes differ: {painting.path} is {size_of(shape)} and {image.path} is "
        f"{size_of(image.shape)}; {fix}"
    )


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


def read_dataset(
    path: str | os.PathLike[str],
    background: MarkName | None = None,
    *,
    channel_axis: int | None = None,
    nodata: float | None = None,
) -> Dataset:
    """Open a folder with ``images/``, and ``masks/`` or ``seeds/`` or both, matched by name.

    The masks settle which seed mark is the background; `background` overrules them. With no masks,
    the strokes are a partial truth and not seeds, and images without any are left out.
    `channel_axis` and `nodata` are those of `read_image`.
    """
    root = Path(path)
    is_edited = has_edits(root)
    if not (is_edited or (root / "images").is_dir()):
        raise FileError(f"{root} is no data set; give a folder with images/, and masks/ or seeds/")
    entries = find_entries(root, background=background, options=ImageOptions(channel_axis, nodata))
    has_masks, has_seeds = (any(getattr(e, part) for e in entries) for part in ("mask", "seeds"))
    is_scribbled = has_seeds and not has_masks
    if is_scribbled:
        entries = tuple(map(_without_blank_seeds, entries))
    if is_scribbled or not has_seeds:
        entries = by_class(entries)
    if is_edited:
        done = find_finished(root, {entry.name: entry.image for entry in entries})
        entries = tuple(_edited(entry, done.get(entry.name), is_scribbled) for entry in entries)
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
    classes = known or tuple(distinct_marks(list(_class_marks(entries))))
    return tuple(replace(entry, classes=classes) for entry in entries)


def _class_marks(entries: Sequence[Entry]) -> Iterator[list[Mark]]:
    for entry in entries:
        if entry.mask or entry.seeds:
            with suppress(FileError):  # reading the example will say what is wrong
                yield entry.class_marks()


def _without_blank_seeds(entry: Entry) -> Entry:
    with suppress(FileError):  # reading the example will say what is wrong
        if entry.seeds and not entry.strokes().places:
            return replace(entry, seeds=None)
    return entry


def _edited(entry: Entry, work: Work | None, without_seeds: bool) -> Entry:
    """With the editor's mask and strokes, if it is done there."""
    if work is None:
        return entry
    mask, seeds, objects = map(work.find, ("masks", "seeds", folders.OBJECTS))
    if without_seeds or not (seeds or entry.seeds):
        return Entry(entry.name, entry.image, mask, options=entry.options, objects=objects)
    if seeds:
        return Entry(entry.name, entry.image, mask, seeds, options=entry.options, objects=objects)
    return replace(entry, mask=mask, objects=objects)


def require_files(entries: Sequence[Entry], kind: Literal["mask", "seeds"], folder: object) -> None:
    folders.require_all([entry.image for entry in entries if not getattr(entry, kind)], folder)


def find_entries(
    root: Path,
    seeds: Path | None = None,
    background: MarkName | None = None,
    skip: Iterable[Path] = (),
    twins: bool = False,
    options: ImageOptions = ImageOptions(),
) -> tuple[Entry, ...]:
    """The files of a data set or a folder of images. `seeds` is a folder, or one file for all.

    With `twins`, ``a.jpg`` may lie beside ``a.png``.
    """

    def part(*names: str) -> Path | None:
        found = (root / name for name in names if (root / name).is_dir())
        return next((folder for folder in found if any(folder.iterdir())), None)

    seeds, masks = seeds or part("seeds", "images-labels"), part("masks", "images-gt")
    skip = [path for path in (*skip, seeds, masks) if path]
    images = folders.list_images(part("images") or root, skip, twins)
    if part("images"):
        folders.name_outsiders(root, skip, is_dataset=bool(masks or part("seeds", "tracings")))
    mask_of = folders.match(images, masks) if masks else {}
    seeds_of = {}
    if seeds is not None:
        seeds_of = folders.match(images, seeds) if seeds.is_dir() else dict.fromkeys(images, seeds)
    entries = tuple(
        Entry(name, image, mask_of.get(name), seeds_of.get(name), background, options=options)
        for name, image in images.items()
    )
    # An import knows its ground, and so do strokes that name theirs.
    is_open = mask_of and background is None and not part(folders.OBJECTS)
    if is_open and not _names_background(entries):
        require_dark_background(list(mask_of.values()))
    return entries


def _names_background(entries: Sequence[Entry]) -> bool:
    """By the first strokes that can be read. Whatever needs the others will say what is wrong."""
    for entry in entries:
        with suppress(TwigcutError):
            return entry.strokes().background is not None
    return False
