"""A folder of images, and the files that the editor keeps beside them. It changes no other file."""

import functools
import itertools
import logging
import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy import ndimage

from ..arrays import Ints, Shape
from ..errors import FileError, InputError
from ..hints import BACKGROUND, OBJECT
from ..io import folders, output
from ..io.dataset import Entry, by_class, find_entries
from ..io.images import SUFFIXES, read_image
from ..io.marks import Mark, read_painting
from ..io.masks import read_mask
from ..io.objects import class_names, classes_of, default_name, numbered_objects, objects_beside
from ..io.seeds import Strokes, write_seeds
from ..io.stored import Stored, read_stored, write_stored
from ..model import BUNDLED
from ..model.recogniser import MAX_LABELS
from .record import FORMAT_VERSION, MAX_CLASSES, Draft, Piece, Record, Region, State


class Class(Stored):
    name: str = Field(max_length=100)
    colour: Annotated[str, Field(pattern=r"^#[0-9a-f]{6}$")]


class Settings(Stored):
    format: Literal["twigcut-project"] = "twigcut-project"
    version: Literal[1] = FORMAT_VERSION
    classes: tuple[Class, ...] = Field(default=(), max_length=MAX_CLASSES)
    #: For each image with a proposal, the share of that mask which the model doubts.
    doubts: dict[str, float] = Field(default_factory=dict)

    def classes_up_to(self, n: int, given: Sequence[str] = ()) -> tuple[Class, ...]:
        """At least `n` classes, of which new ones get a name and a colour."""
        colours = ["#" + colour.tobytes().hex() for colour in output.label_colours(n + 1)]
        names = [*given, *map(default_name, range(len(given) + 1, n + 1))]
        new = range(len(self.classes), n)
        return (*self.classes, *(Class(name=names[k][:100], colour=colours[k + 1]) for k in new))


class Project:
    def __init__(self, source: Path, background: str | None = None) -> None:
        folders.require_path(source)
        if source.is_dir():
            root, found = source, _servable(find_entries(source, None, background), source)
            self._inbox = root / "images" if (root / "images").is_dir() else root
        else:
            root = self._inbox = source.parent
            found = [Entry(source.stem, source)]
        self.folder, self.entries = root / folders.EDITS, {entry.name: entry for entry in found}
        self._locks: dict[str, threading.Lock] = {}

    def lock_of(self, name: str) -> threading.Lock:
        return self._locks.setdefault(name, threading.Lock())

    def entry(self, name: str) -> Entry:
        if name not in self.entries:
            raise InputError(f"the folder has no image named {name}; reload the page")
        return self.entries[name]

    def path(self, part: str, name: str) -> Path:
        return self.folder / part / f"{name}.{'json' if part in ('records', 'models') else 'png'}"

    def names_in(self, part: str) -> set[str]:
        folder = self.folder / part
        files = (path for path in folder.rglob("*") if path.suffix in (".png", ".json"))
        return {path.relative_to(folder).with_suffix("").as_posix() for path in files}

    @property
    def models(self) -> dict[str, str | Path]:
        learned = {name: self.path("models", name) for name in sorted(self.names_in("models"))}
        return {**{name: name for name in BUNDLED}, **learned}

    @property
    def settings(self) -> Settings:
        return read_stored(self.folder / "project.json", Settings) or self._first_settings()

    def _first_settings(self) -> Settings:
        names = class_names(self.folder.parent)[:MAX_CLASSES]
        return Settings(classes=Settings().classes_up_to(len(names), names))

    def save_settings(self, **changes: object) -> None:
        write_stored(self.folder / "project.json", self.settings.model_copy(update=changes))

    def record(self, name: str, shape: Shape) -> Record:
        """What was done to an image; or else a start from its mask or its proposal."""
        record = read_stored(self.path("records", name), Record)
        if record is None:
            return Record(shape=(shape[0], shape[1]), start=self._start(name, shape))
        if record.shape != shape:
            raise FileError(
                f"{self.entry(name).image} has changed its size since it was edited; put it back, "
                f"or remove {self.path('records', name)}"
            )
        return record

    def save(self, name: str, record: Record) -> None:
        """In such an order that an image with a mask among the edits is always done."""
        for part in ("masks", "objects", "seeds"):
            output.remove(self.path(part, name))
        write_stored(self.path("records", name), record)
        self.complete(name, record)

    def complete(self, name: str, record: Record) -> None:
        """Finish a save that a full disk or a kill cut short."""
        if record.state.done and not self.path("masks", name).exists():
            self._publish(name, record.state, record.shape)

    def add(self, file_name: str, content: bytes) -> str:
        """Put an image beside the others, under a name that is free. Gives that name."""
        given = PurePosixPath(file_name.replace("\\", "/"))
        if given.suffix.lower() not in SUFFIXES:
            raise InputError(
                f"{given.name} is no image that twigcut knows; drop a PNG, JPEG or TIFF"
            )
        stem = "".join(c if c.isalnum() or c in " -_()" else "_" for c in given.stem[:100])
        taken = {path.stem.casefold() for path in self._inbox.iterdir()}
        names = itertools.chain([stem], (f"{stem}-{k}" for k in itertools.count(2)))
        name = next(each for each in names if each.casefold() not in taken)
        path = self._inbox / f"{name}{given.suffix}"
        output.write_atomically(path, content)
        try:
            read_image(path)
        except FileError:
            output.remove(path)
            raise
        self.entries = self.entries | {name: Entry(name, path)}
        return name

    @functools.cached_property
    def _colours(self) -> tuple[Mark, ...] | None:
        return by_class([entry for entry in self.entries.values() if entry.mask])[0].classes

    def _start(self, name: str, shape: Shape) -> State:
        entry, proposal = self.entry(name), self.path("proposals", name)
        if entry.mask is None and not proposal.exists():
            return State(draft=Draft(given=_given_seeds(entry, shape)))
        if entry.mask:  # only colours need all the other masks, to be numbered alike
            entry = replace(entry, classes=self._colours if entry.class_marks() else ())
        labels = np.asarray(entry.read().truth) if entry.mask else read_mask(proposal)
        if labels.shape != shape:
            return State()
        labels = np.maximum(labels, 0)
        objects = numbered_objects(objects_beside(entry), labels)
        if objects is None and labels.max() >= MAX_LABELS:  # many numbers are objects
            objects, labels = labels, np.minimum(labels, 1)
        objects = labels if objects is None else objects  # and few are classes
        classes, labels = classes_of(objects, labels), objects
        if max(classes.values(), default=0) > MAX_CLASSES:
            raise FileError(
                f"{entry.mask} has a class above {MAX_CLASSES}, the most that the editor takes"
            )
        boxes = ndimage.find_objects(labels)
        pieces = tuple(
            Piece(
                draft=Draft(number=k, class_number=classes[number]),
                mask=Region.of(labels[boxes[number - 1]] == number, boxes[number - 1]),
            )
            for k, number in enumerate(classes, 1)
        )
        if len(pieces) == 1:
            return State(draft=pieces[0].draft.model_copy(update={"keep": pieces[0].mask}))
        return State(draft=Draft(number=len(pieces) + 1), pieces=pieces)

    def _publish(self, name: str, state: State, shape: Shape) -> None:
        classes = state.labels(shape, by_class=True)
        seeds = _class_seeds(state, classes)
        marked = np.unique(seeds[seeds >= OBJECT]) - 1
        if len(marked) and np.array_equal(marked, np.unique(classes[classes > 0])):
            write_seeds(self.path("seeds", name), seeds)
        output.write_mask(self.path("objects", name), state.labels(shape, by_class=False), 256)
        n_classes = max(len(self.settings.classes), int(classes.max()), 1)
        output.write_mask(self.path("masks", name), classes, n_classes + 1)


def _servable(entries: Sequence[Entry], root: Path) -> list[Entry]:
    """Those that lie in the folder, and have a name that a page can show."""
    inside, resolved = root.resolve(), functools.cache(Path.resolve)

    def is_servable(entry: Entry) -> bool:
        places = (resolved(path if path.is_symlink() else path.parent) for path in entry.files)
        is_text = entry.name.encode(errors="replace").decode() == entry.name
        return is_text and all(place.is_relative_to(inside) for place in places)

    verdicts = list(map(is_servable, entries))
    if not all(verdicts):
        names = folders.listing(
            [e.image.name for e, ok in zip(entries, verdicts, strict=True) if not ok]
        )
        cause = f"link out of {root} or have names that are no Unicode: {names}"
        if not any(verdicts):
            raise FileError(f"all images {cause}; open the folder that they lie in")
        logging.getLogger("twigcut").warning(f"Left out, as they {cause}")
    return list(itertools.compress(entries, verdicts))


def _given_seeds(entry: Entry, shape: Shape) -> tuple[Region, Region] | None:
    if entry.seeds is None:
        return None
    strokes = Strokes(read_painting(entry.seeds), entry.background)
    if not strokes.places or strokes.painting.index.shape != shape:
        return None
    seeds = strokes.numbers(strokes.require_background())[strokes.painting.index]
    return Region.of(seeds == BACKGROUND), Region.of(seeds >= OBJECT)


def _class_seeds(state: State, classes: Ints) -> Ints:
    """All objects' strokes. One's background may be another object, so the mask names them."""
    marked = np.zeros(classes.shape, bool)
    for piece in state.pieces:
        marked |= piece.draft.seeds(classes.shape) >= BACKGROUND
    return (classes + 1) * marked
