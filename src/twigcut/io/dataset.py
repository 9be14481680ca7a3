"""A folder of images with their masks and seeds."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, overload

import numpy as np

from .._utils.arrays import Ints
from ..data.examples import Example, as_truth
from ..data.images import ImageOptions
from ..errors import FileError, InputError, TwigcutError
from . import folders
from .classes import merge_classes
from .convention import Convention
from .edits import Work, has_edits, owner_of, root_of
from .images import ImageFile, size_of
from .marks import Mark, MarkName, Painting, find_mark, read_painting, read_strokes
from .matching import find_finished
from .pairing import labels_under, read_together
from .seeds import Strokes, number_objects
from .tracings import list_tracings, read_truth


@dataclass(frozen=True)
class Entry:
    """The files of one image."""

    name: str
    image: Path
    mask: Path | None = None
    seeds: Path | None = None
    background: MarkName | None = None
    #: Set where a label is one class throughout, so that the strokes only settle the background.
    #: Where they stand in for the mask, it has the rank of each object's mark.
    classes: Mapping[Mark, int] | None = field(default=None, hash=False)
    #: The image on whose copy the strokes are painted, if that is another one.
    painted_on: Path | None = None
    options: ImageOptions = ImageOptions()
    #: The objects' own numbers, if the editor has them.
    objects: Path | None = None
    #: That of all masks in its data set.
    convention: Convention = field(default_factory=Convention, hash=False, repr=False)
    #: RSML or SWC, which is the truth if there is no mask.
    tracing: Path | None = None

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.image, self.mask, self.seeds, self.tracing) if path]

    def open_image(self) -> ImageFile:
        return ImageFile(self.image, self.options)

    def read(self) -> Example:
        image = self.open_image()
        image.load()
        truth, seeds = self._truth_and_seeds(image)
        return Example(image.pixels, truth, seeds, self.name, image.spacing)

    def _truth_and_seeds(self, image: ImageFile) -> tuple[Ints, Ints | None]:
        if self.mask is None and self.tracing:
            seeds = None
            if self.seeds and self.classes is None:
                strokes, background = self.read_strokes(image)
                seeds = strokes.numbers(background)[strokes.painting.index]
            return read_truth(self.tracing, image), seeds
        if self.mask is None:  # the strokes are all that is known of the truth
            strokes, background = self.read_strokes(image)
            table = strokes.numbers(background, self.classes).astype(np.int32) - 1
            return as_truth(table)[strokes.painting.index], None
        mask = fitted_painting(self.mask, image)
        if self.seeds is None:
            return self.convention.apply(mask), None
        strokes = self.strokes(image)
        if self.classes is None:
            return read_together(mask, self.convention, strokes)
        labels, under, background = labels_under(mask, self.convention, strokes)
        if ground := under.get(background, 0):
            labels = np.select([labels == ground, labels == 0], [0, ground], labels)
        return labels.astype(np.min_scalar_type(-labels.max(initial=0) - 1))[mask.index], None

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
            mask = fitted_painting(self.mask, image)
            return strokes, labels_under(mask, self.convention, strokes)[2]
        return strokes, strokes.require_background()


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
    ignore: MarkName | None = None,
    channel_axis: int | None = None,
    nodata: float | None = None,
) -> Dataset:
    """Open a folder with ``images/``, and ``masks/`` or ``seeds/`` or both, matched by name.

    ``tracings/`` of RSML or SWC may stand in for the masks.
    The masks settle which seed mark is the background; `background` overrules them. With no masks,
    the strokes are a partial truth and not seeds, and images without any are left out.
    A value means the same in every mask; `ignore` is that of `read_mask`.
    `channel_axis` and `nodata` are those of `read_image`.
    """
    convention = Convention(background, ignore)
    return open_dataset(Path(path), convention, ImageOptions(channel_axis, nodata))


def open_dataset(root: Path, convention: Convention, options: ImageOptions) -> Dataset:
    """Open it like `read_dataset`, given what the user says of its labels."""
    root = owner_of(root)
    is_edited = has_edits(root)
    if not (is_edited or folders.has_images_folder(root)):
        raise FileError(f"{root} is no data set; give a folder with images/, and masks/ or seeds/")
    found = find_entries(root, background=convention.background, options=options)
    entries = settle_masks(root, found, convention)
    has_masks, has_seeds = (any(getattr(e, part) for e in entries) for part in ("mask", "seeds"))
    tracings = list_tracings(root / folders.TRACINGS)
    traced = folders.match_files({e.name: e.image for e in entries}, tracings)
    entries = tuple(replace(entry, tracing=traced.get(entry.name)) for entry in entries)
    is_scribbled = has_seeds and not (has_masks or tracings)
    if is_scribbled:
        entries = tuple(map(_without_blank_seeds, entries))
    if is_scribbled or not has_seeds:
        entries = by_class(entries)
    if is_edited:
        done = find_finished(root, {entry.name: entry.image for entry in entries})
        numbers = merge_classes(root_of(root))[1]
        entries = tuple(_edited(e, done.get(e.name), is_scribbled, numbers) for e in entries)
    elif not is_scribbled:
        truths = root / (folders.TRACINGS if tracings and not has_masks else "masks")
        require_files([entry for entry in entries if not entry.tracing], "mask", truths)
        if has_seeds:
            require_files(entries, "seeds", f"the folder of seeds in {root}")
    found = tuple(e for e in entries if e.mask or e.tracing or (is_scribbled and e.seeds))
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
    classes = known or number_objects(list(_scribbled_objects(entries)))
    return tuple(replace(entry, classes=classes) for entry in entries)


def _scribbled_objects(entries: Sequence[Entry]) -> Iterator[list[Mark]]:
    for entry in entries:
        if entry.seeds and not (entry.mask or entry.tracing):
            with suppress(FileError):  # reading the example will say what is wrong
                yield Strokes.objects(*entry.read_strokes())


def _without_blank_seeds(entry: Entry) -> Entry:
    with suppress(FileError):  # reading the example will say what is wrong
        if entry.seeds and not entry.strokes().painted:
            return replace(entry, seeds=None)
    return entry


def _edited(
    entry: Entry, work: Work | None, without_seeds: bool, numbers: Mapping[Path, Mapping[int, int]]
) -> Entry:
    """With the editor's mask and strokes, if it is done there.

    `numbers` has the classes that each store numbers otherwise.
    """
    if work is None:
        return entry
    mask, seeds, objects = map(work.find, ("masks", "seeds", folders.OBJECTS))
    renumbering = numbers.get(work.slot.folder, {})
    # It is twigcut's own.
    convention = replace(entry.convention, background=0, labels=None, renumbering=renumbering)
    seeds = None if renumbering else seeds
    edited = replace(entry, mask=mask, objects=objects, convention=convention)
    if without_seeds or seeds:
        return replace(
            edited, seeds=None if without_seeds else seeds, background=None, classes=None
        )
    return edited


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

    seeds, masks = seeds or part("seeds", "images-labels"), part(*folders.MASKS)
    skip = [path for path in (*skip, seeds, masks) if path]
    inner = None
    if folders.has_images_folder(root):
        inner = root / "images" if masks else part("images")
    images = folders.list_images(inner or root, skip, twins)
    if inner:
        folders.name_outsiders(
            root, skip, is_dataset=bool(masks or part("seeds", folders.TRACINGS))
        )
    mask_of = folders.match(images, masks) if masks else {}
    seeds_of = {}
    if seeds is not None:
        seeds_of = folders.match(images, seeds) if seeds.is_dir() else dict.fromkeys(images, seeds)
    return tuple(
        Entry(name, image, mask_of.get(name), seeds_of.get(name), background, options=options)
        for name, image in images.items()
    )


def settle_masks(root: Path, entries: Sequence[Entry], said: Convention) -> tuple[Entry, ...]:
    """Give the entries the convention of their masks, starting from what the user `said`."""
    is_named = names_background(entries)
    if is_named:  # the background's name is then about the strokes
        said = replace(said, background=None)
    masks = [entry.mask for entry in entries if entry.mask]
    is_other = said.background not in (None, 0, "0", "black") and masks and entries[0].seeds
    if is_other and find_mark(read_painting(masks[0]).marks, said.background or 0) is None:
        entries[0].strokes().require_background()  # it was meant for them
    # An import knows its background, and so do strokes that name theirs.
    is_known = is_named or (root / folders.OBJECTS).is_dir()
    convention = said.with_classes_of(root).settle(
        masks, not is_known, has_strokes=any(e.seeds for e in entries)
    )
    return tuple(replace(entry, convention=convention) for entry in entries)


def names_background(entries: Sequence[Entry]) -> bool:
    """By the first strokes that can be read. Whatever needs the others will say what is wrong."""
    for entry in entries:
        with suppress(TwigcutError):
            return entry.strokes().background is not None
    return False
