"""A folder of images, and the files that the editor keeps beside them. It changes no other file."""

import functools
import itertools
import logging
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from .._utils.arrays import Ints, Shape
from .._utils.files import remove, write_atomically
from ..data.images import ImageOptions
from ..errors import FileError, InputError, WriteError
from ..io import edits, folders, output
from ..io.classes import default_name
from ..io.convention import Convention
from ..io.dataset import Entry, find_entries, settle_masks
from ..io.edits import Slot
from ..io.fingerprints import Fingerprint, Status, hash_pixels, read_status, take_fingerprint
from ..io.images import SUFFIXES
from ..io.masks import read_mask
from ..io.objects import class_names
from ..io.replacing import free_path
from ..io.stored import Stored, read_stored, write_stored
from ..models import BUNDLED
from . import starting
from .publishing import publish
from .record import MAX_CLASSES, Record, State
from .store import Store


class Class(Stored):
    name: str = Field(max_length=100)
    colour: Annotated[str, Field(pattern=r"^#[0-9a-f]{6}$")]


class Settings(Stored):
    format: Literal["twigcut-project"] = "twigcut-project"
    version: Literal[1] = 1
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
    """The images that were opened, and their work. Making one locks its store."""

    def __init__(
        self,
        source: Path,
        background: str | None = None,
        options: ImageOptions = ImageOptions(),
        ignore: str | None = None,
    ) -> None:
        folders.require_path(source)
        self._source, self._said = edits.absolute(source), Convention(background, ignore)
        self._options = options
        self._inbox = self._source if source.is_dir() else self._source.parent
        self._store = Store(edits.root_of(self._inbox))
        self.folder = self._store.folder
        self.entries: dict[str, Entry] = {}
        self._dropped: list[Entry] = []
        self._left_out: set[Path] = set()
        self._locks: dict[str, threading.Lock] = {}
        if source.is_dir() and (source / "images").is_dir():
            self._inbox /= "images"
        self._list()

    def _list(self) -> None:
        """Find the images, and bring the work of each under its present name."""
        source, root = self._source, self.folder.parent
        found: list[Entry] = []
        if source.is_dir() or source.parent != root:
            entries = find_entries(root, None, self._said.background, options=self._options)
            found += settle_masks(root, entries, self._said)
        opened = [e for e in found if source == root or e.image.is_relative_to(source)]
        if not source.is_dir():
            opened = (opened or [Entry(source.stem, source, options=self._options)]) + self._dropped
            found += [entry for entry in opened if entry not in found]
        elif opened:
            opened = _servable(opened, source, root)
        else:
            raise FileError(f"{source} holds no images; check the path")
        with self._store.changing:
            origins = self._store.follow({entry.name: entry.image for entry in found})
            self.entries = {e.name: e for e in opened if e.image not in self._left_out}
            self._move_doubts(origins)

    def _move_doubts(self, origins: Mapping[str, Slot]) -> None:
        read = functools.cache(lambda folder: read_stored(folder / "project.json", Settings))
        doubts = {
            name: settings.doubts[slot.name]
            for name, slot in origins.items()
            if (settings := read(slot.folder)) and slot.name in settings.doubts
        }
        if doubts:
            self.save_settings(doubts=self.settings.doubts | doubts)

    def leave_out(self, names: Iterable[str]) -> None:
        self._left_out.update(self.entries.pop(name).image for name in names)

    def follow_files(self, names: Iterable[str] | None = None) -> None:
        """List the folder again if one of these images, or of all, was renamed or changed."""
        with self._store.changing:
            entries = self.entries.values() if names is None else map(self.entry, names)
            if any(read_status(each.image) != self.status(each.name) for each in entries):
                self._list()

    def status(self, name: str) -> Status | None:
        """Of the image's file, as it was when its work was found."""
        return self._store.status.get(name)

    def load(self, name: str) -> tuple[NDArray[Any], Fingerprint]:
        """Read an image, with the fingerprint under which work on it is saved."""
        self.follow_files([name])
        status, pixels = self.status(name), self.image(name)
        assert status
        return pixels, take_fingerprint(self.entry(name).image, status, hash_pixels(pixels))

    def lock_of(self, name: str) -> threading.Lock:
        return self._locks.setdefault(name, threading.Lock())

    def entry(self, name: str) -> Entry:
        if name not in self.entries:
            raise InputError(f"the folder has no image named {name}; reload the page")
        return self.entries[name]

    def image(self, name: str) -> NDArray[Any]:
        return self.entry(name).open_image().require_flat("the editor").pixels

    def path(self, part: str, name: str) -> Path:
        return Slot(self.folder, name).path(part)

    def names_in(self, part: str) -> set[str]:
        return edits.names_in(self.folder / part, edits.PARTS[part])

    @property
    def models(self) -> dict[str, str | Path]:
        """Those learned in a store further in stay there, and are named after its folder."""
        models: dict[str, str | Path] = {name: name for name in BUNDLED}
        for store in self._store.stores:
            prefix = store.parent.relative_to(self.folder.parent)
            for name in sorted(edits.names_in(store / "models", ".json")):
                models[(prefix / name).as_posix()] = store / "models" / f"{name}.json"
        return models

    @property
    def settings(self) -> Settings:
        return read_stored(self.folder / "project.json", Settings) or self._first_settings()

    def _first_settings(self) -> Settings:
        names = class_names(self.folder.parent)[:MAX_CLASSES]
        return Settings(classes=Settings().classes_up_to(len(names), names))

    def save_settings(self, **changes: object) -> None:
        with self._store.changing:
            self._store.lock()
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

    def save(self, name: str, record: Record, image: Fingerprint) -> None:
        """Store the record. A finished mask stays until the next one is written."""
        with self._store.changing:
            self._store.claim(name, self.entry(name).image, image)
            self._store.flush()
            marker = self.path("reopened", name)
            is_marked = self.path("masks", name).exists() and not marker.exists()
            if is_marked:
                write_atomically(marker, b"")
            try:
                write_stored(self.path("records", name), record)
            except WriteError:
                if is_marked:
                    remove(marker)
                raise
            if record.is_beside_done:
                self.complete(name, record)

    def complete(self, name: str, record: Record) -> None:
        """Write the files of the state that was last marked as done, unless they are there."""
        path_of, finished = functools.partial(self.path, name=name), record.finished
        with self._store.changing:
            if path_of("masks").exists() and not path_of("reopened").exists():
                return
            if finished is not None:
                self._store.lock()
                write_atomically(path_of("reopened"), b"")
                given, n_classes = self._given_labels(name), len(self.settings.classes)
                publish(finished, given, n_classes, Slot(self.folder, name))
                if record.state.done:
                    remove(path_of("reopened"))
            elif record.is_beside_done:  # the user took back that it is done; redo restores it
                for part in ("masks", "objects", "seeds", "reopened"):
                    remove(path_of(part))

    def propose(self, name: str, labels: Ints, n_labels: int, image: Fingerprint) -> None:
        """Write a proposal. `save_doubts` then stores which image it is for."""
        with self._store.changing:
            self._store.claim(name, self.entry(name).image, image)
            output.write_mask(self.path("proposals", name), labels, n_labels)

    def save_doubts(self, doubts: Mapping[str, float]) -> None:
        self._store.flush()
        self.save_settings(doubts=dict(doubts))

    def add(self, file_name: str, content: bytes) -> str:
        """Put an image beside the others, under a name that is free. Gives that name."""
        given = PurePosixPath(file_name.replace("\\", "/"))
        if given.suffix.lower() not in SUFFIXES:
            raise InputError(
                f"{given.name} is no image that twigcut knows; drop a PNG, JPEG or TIFF"
            )
        stem = "".join(c if c.isalnum() or c in " -_()" else "_" for c in given.stem[:100])
        with self._store.changing:
            inner = self._inbox.relative_to(self.folder.parent).parts
            prefix = "".join(f"{part}/" for part in inner[inner[:1] == ("images",) :])
            taken = [name.removeprefix(prefix) for name in self._store.names]
            path = free_path(self._inbox / f"{stem}{given.suffix}", taken)
            write_atomically(path, content)
            name = prefix + path.stem
            entry = Entry(name, path, options=self._options)
            try:
                entry.open_image().require_flat("the editor").load()
            except FileError:
                remove(path)
                raise
            self._dropped.append(entry)
            self._store.note(name, path)
            self.entries = self.entries | {name: entry}
        return name

    def _given_labels(self, name: str) -> Ints | None:
        """The mask that an image came with."""
        entry = self.entry(name)
        if entry.mask is None:
            return None
        return np.asarray(replace(entry, classes={}).read().truth)

    def _start(self, name: str, shape: Shape) -> State:
        entry, labels = self.entry(name), self._given_labels(name)
        if labels is None and (proposal := self.path("proposals", name)).exists():
            labels = read_mask(proposal)
        if labels is None:
            return starting.from_seeds(entry, shape)
        return starting.from_labels(entry, labels) if labels.shape == shape else State()


def _servable(entries: Sequence[Entry], source: Path, root: Path) -> list[Entry]:
    """Those that lie in the opened folder or its data set, and have a name that a page can show."""
    tops = source.resolve(), root.resolve()

    @functools.cache
    def is_inside(path: Path) -> bool:
        return any(map(path.resolve().is_relative_to, tops))

    def is_servable(entry: Entry) -> bool:
        places = (path if path.is_symlink() else path.parent for path in entry.files)
        is_text = entry.name.encode(errors="replace").decode() == entry.name
        return is_text and all(map(is_inside, places))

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
