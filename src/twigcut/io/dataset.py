"""A folder of images with their masks and seeds."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import overload

import numpy as np

from ..arrays import Ints
from ..errors import FileError
from ..examples import UNKNOWN, Example, as_truth
from . import folders
from .images import read_image
from .marks import MarkName, Painting, read_painting
from .masks import label_table, read_mask, require_dark_background
from .seeds import Strokes


@dataclass(frozen=True)
class Entry:
    """The files of one image."""

    name: str
    image: Path
    mask: Path | None = None
    seeds: Path | None = None
    background: MarkName | None = None

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.image, self.mask, self.seeds) if path]

    def read(self) -> Example:
        image = read_image(self.image)
        if self.mask is None:
            raise FileError(f"{self.image} has no mask; add one of the same name")
        if self.seeds is None:
            return Example(image, read_mask(self.mask, self.background), None, self.name)
        mask, seeds = (self._painting(path, image.shape) for path in (self.mask, self.seeds))
        return Example(image, *_read_together(mask, Strokes(seeds, self.background)), self.name)

    def read_seeds(self, shape: tuple[int, ...]) -> Ints | None:
        """The seeds for an image of `shape`. The mask is read only if it has to settle them."""
        if self.seeds is None:
            return None
        strokes = Strokes(self._painting(self.seeds, shape), self.background)
        if strokes.background is None and self.mask is not None:
            return _read_together(self._painting(self.mask, shape), strokes)[1]
        return strokes.seeds(strokes.require_background())

    def _painting(self, path: Path, shape: tuple[int, ...]) -> Painting:
        painting = read_painting(path)
        if painting.index.shape != shape[:2]:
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

    def select(self, names: Iterable[str]) -> "Dataset":
        """The examples of these names, in this order."""
        by_name = {entry.name: entry for entry in self.entries}
        try:
            return Dataset(tuple(by_name[name] for name in names))
        except KeyError as error:
            raise FileError(f"the data set has no image named {error}; check the name") from None


def read_dataset(path: str | os.PathLike[str], background: MarkName | None = None) -> Dataset:
    """Open a folder with ``images/``, ``masks/`` and perhaps ``seeds/``, matched by name.

    The masks settle which seed mark is the background; `background` overrules them.
    """
    root = Path(path)
    if not (root / "images").is_dir():
        raise FileError(f"{root} is no data set; give a folder with images/, masks/ and seeds/")
    entries = find_entries(root, background=background)
    images = {entry.name: entry.image for entry in entries}
    folders.require_all(images, {e.name: e.mask for e in entries if e.mask}, root / "masks")
    return Dataset(entries)


def find_entries(
    root: Path,
    seeds: Path | None = None,
    background: MarkName | None = None,
    skip: Iterable[Path] = (),
) -> tuple[Entry, ...]:
    """The files of a data set or a folder of images. `seeds` is a folder, or one file for all."""

    def part(*names: str) -> Path | None:
        return next((root / name for name in names if (root / name).is_dir()), None)

    seeds, masks = seeds or part("seeds", "images-labels"), part("masks", "images-gt")
    images = folders.list_images(part("images") or root, filter(None, [*skip, seeds, masks]))
    mask_of = folders.match(images, masks) if masks else {}
    seeds_of = {}
    if seeds is not None:
        seeds_of = folders.match(images, seeds) if seeds.is_dir() else dict.fromkeys(images, seeds)
        folders.require_all(images, seeds_of, seeds)
    if mask_of and background is None:
        first = next(iter(seeds_of.values()), None)
        if first is None or Strokes(read_painting(first), None).background is None:
            require_dark_background(list(mask_of.values()))
    return tuple(
        Entry(name, image, mask_of.get(name), seeds_of.get(name), background)
        for name, image in images.items()
    )


def _read_together(mask: Painting, strokes: Strokes) -> tuple[Ints, Ints]:
    """The truth and the seeds, numbered alike: each stroke names the label that lies under it."""
    from scipy.optimize import linear_sum_assignment  # slow to import; one image has no need of it

    named = strokes.named if strokes.background is None else None
    if len(strokes.places) < 2 or (named is not None and mask.find(named) is None):
        strokes.require_background()
    labels = label_table(mask, named)[mask.index]
    known = labels != UNKNOWN
    shares = np.zeros((len(strokes.painting.marks), labels.max(initial=0) + 1))
    np.add.at(shares, (strokes.painting.index[known], labels[known]), 1)
    shares = shares[strokes.places] / strokes.painting.sizes[strokes.places, np.newaxis]
    under = {
        strokes.places[row]: int(label)
        for row, label in zip(*linear_sum_assignment(shares, maximize=True), strict=True)
        if shares[row, label]
    }
    background = strokes.background
    if background is None:  # on the truth's background; or, if all are classes, on the first
        background = min(under, key=under.__getitem__, default=strokes.places[0])

    seeds = strokes.seeds(background)
    marked = [background, *(place for place in strokes.places if place != background)]
    table = np.full(shares.shape[1] + 1, UNKNOWN)  # the last entry serves the unknown pixels
    for number, place in enumerate(marked):
        if place in under:
            table[under[place]] = number
    present = np.flatnonzero(np.bincount(labels[known]))
    unmarked = present[table[present] == UNKNOWN]
    if len(marked) == 2:  # the strokes know of one object, and all of the truth's belong to it
        table[unmarked] = unmarked > 0
    else:
        table[unmarked] = len(marked) + np.arange(len(unmarked))
    return as_truth(table[labels]), seeds
