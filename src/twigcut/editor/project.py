"""A folder of images, and the files that the editor keeps beside them. It changes no other file."""

import functools
import itertools
import logging
import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from .._utils.arrays import Ints, Shape
from .._utils.files import remove, write_atomically
from ..data.images import ImageOptions
from ..errors import FileError, InputError
from ..io import folders, output
from ..io.classes import default_name
from ..io.dataset import Entry, by_class, find_entries
from ..io.images import SUFFIXES
from ..io.marks import Mark
from ..io.masks import read_mask
from ..io.objects import class_names
from ..io.replacing import free_path
from ..io.stored import Stored, read_stored, write_stored
from ..models import BUNDLED
from . import starting
from .publishing import publish
from .record import FORMAT_VERSION, MAX_CLASSES, Record, State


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
    def __init__(
        self, source: Path, background: str | None = None, options: ImageOptions = ImageOptions()
    ) -> None:
        folders.require_path(source)
        if source.is_dir():
            root, found = (
                source,
                _servable(find_entries(source, None, background, options=options), source),
            )
            self._inbox = root / "images" if (root / "images").is_dir() else root
        else:
            root = self._inbox = source.parent
            found = [Entry(source.stem, source, options=options)]
        self.folder, self.entries = root / folders.EDITS, {entry.name: entry for entry in found}
        self._options = options
        self._locks: dict[str, threading.Lock] = {}
        self._adding = threading.Lock()

    def lock_of(self, name: str) -> threading.Lock:
        return self._locks.setdefault(name, threading.Lock())

    def entry(self, name: str) -> Entry:
        if name not in self.entries:
            raise InputError(f"the folder has no image named {name}; reload the page")
        return self.entries[name]

    def image(self, name: str) -> NDArray[Any]:
        return self.entry(name).open_image().require_flat("the editor").pixels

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
            remove(self.path(part, name))
        write_stored(self.path("records", name), record)
        self.complete(name, record)

    def complete(self, name: str, record: Record) -> None:
        """Finish a save that a full disk or a kill cut short."""
        if record.state.done and not self.path("masks", name).exists():
            path_of = functools.partial(self.path, name=name)
            publish(record, self._given_labels(name), len(self.settings.classes), path_of)

    def add(self, file_name: str, content: bytes) -> str:
        """Put an image beside the others, under a name that is free. Gives that name."""
        given = PurePosixPath(file_name.replace("\\", "/"))
        if given.suffix.lower() not in SUFFIXES:
            raise InputError(
                f"{given.name} is no image that twigcut knows; drop a PNG, JPEG or TIFF"
            )
        stem = "".join(c if c.isalnum() or c in " -_()" else "_" for c in given.stem[:100])
        with self._adding:
            path = free_path(self._inbox / f"{stem}{given.suffix}")
            write_atomically(path, content)
        name = path.stem
        entry = Entry(name, path, options=self._options)
        try:
            entry.open_image().require_flat("the editor").load()
        except FileError:
            remove(path)
            raise
        self.entries = self.entries | {name: entry}
        return name

    @functools.cached_property
    def _colours(self) -> tuple[Mark, ...] | None:
        return by_class([entry for entry in self.entries.values() if entry.mask])[0].classes

    def _given_labels(self, name: str) -> Ints | None:
        """The mask that an image came with."""
        entry = self.entry(name)
        if entry.mask is None:
            return None
        # Only colours need all the other masks, to be numbered alike.
        numbered = replace(entry, classes=self._colours if entry.class_marks() else ())
        return np.asarray(numbered.read().truth)

    def _start(self, name: str, shape: Shape) -> State:
        entry, labels = self.entry(name), self._given_labels(name)
        if labels is None and (proposal := self.path("proposals", name)).exists():
            labels = read_mask(proposal)
        if labels is None:
            return starting.from_seeds(entry, shape)
        return starting.from_labels(entry, labels) if labels.shape == shape else State()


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
