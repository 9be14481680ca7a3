"""A folder of images, and the files that the editor keeps beside them. It changes no other file."""

import functools
import itertools
import logging
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from .._utils.arrays import Ints, Shape
from .._utils.files import remove, write_atomically
from ..data.images import ImageOptions
from ..errors import FileError, InputError, WriteError
from ..io import edits, folders, output
from ..io.classes import (
    CLASSES_FILE,
    ClassList,
    LabelClass,
    default_name,
    merge_classes,
    read_changes,
    read_classes,
)
from ..io.convention import Convention
from ..io.dataset import Entry, find_entries
from ..io.edits import Slot, Work
from ..io.fingerprints import Fingerprint, Status, hash_pixels, read_status, take_fingerprint
from ..io.formats import PICTURES
from ..io.images import read_scale
from ..io.masks import read_mask
from ..io.replacing import free_path
from ..io.stored import Stored, read_stored, write_stored
from ..models import BUNDLED
from . import starting
from .given import GivenMasks
from .publishing import keep_retouched, publish
from .record import Record, State
from .store import Store


class Settings(Stored):
    format: Literal["twigcut-project"] = "twigcut-project"
    version: Literal[1] = 1
    #: Read where the store has no ``classes.json``, and no longer written.
    classes: tuple[dict[str, str], ...] = ()
    #: For each image with a proposal, the share of that mask which the model doubts.
    doubts: dict[str, float] = Field(default_factory=dict)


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
        source = edits.owner_of(source)
        self._source, self._said = edits.absolute(source), Convention(background, ignore)
        self._options = options
        self._inbox = self._source if source.is_dir() else self._source.parent
        self._store = Store(edits.root_of(self._inbox))
        self.folder = self._store.folder
        self.entries: dict[str, Entry] = {}
        self._dropped: list[Entry] = []
        self._left_out: set[Path] = set()
        self._locks: dict[str, threading.Lock] = {}
        if folders.has_images_folder(source):
            self._inbox /= "images"
        self._list()

    def _list(self) -> None:
        """Find the images, and bring the work of each under its present name."""
        source, root = self._source, self.folder.parent
        found: list[Entry] = []
        if source.is_dir() or source.parent != root:
            found += find_entries(root, None, self._said.background, options=self._options)
        opened = [e for e in found if source == root or e.image.is_relative_to(source)]
        if not source.is_dir():
            opened = (opened or [Entry(source.stem, source, options=self._options)]) + self._dropped
            found += [entry for entry in opened if entry not in found]
        elif opened:
            opened = _servable(opened, source, root)
        else:
            raise FileError(f"{source} holds no images; check the path")
        with self._store.changing:
            self._classes, renumberings = merge_classes(root)
            self._given = GivenMasks(root, found, self._said)
            images = {entry.name: entry.image for entry in found}
            origins = self._store.follow(images, functools.partial(self._adopt, renumberings))
            self.entries = {e.name: e for e in opened if e.image not in self._left_out}
            self._move_doubts(origins)

    def _adopt(
        self, renumberings: Mapping[Path, Mapping[int, int]], work: Work, copy: Slot
    ) -> bool:
        """Take in another store's classes. Where their numbers differ, write the work to `copy`."""
        if work.slot.folder not in renumberings:
            return False
        own = set(read_classes(self.folder.parent, edited=False).classes)
        self.save_classes(set(self._classes.classes) - own)
        numbers, path = renumberings[work.slot.folder], work.find("records")
        if not numbers:
            return False
        if proposal := work.find("proposals"):
            labels = read_mask(proposal)
            table = np.array([numbers.get(k, k) for k in range(labels.max() + 1)])
            output.write_mask(copy.path("proposals"), table[labels], self._classes.top + 1)
        if record := path and read_stored(path, Record):
            record = record.renumbered(numbers)
            write_stored(copy.path("records"), record)
            if finished := record.finished:
                mask = work.find("masks")
                given = read_mask(mask) if mask else None
                publish(finished, given, read_scale(None, mask), self._classes.top, copy)
                if not record.state.done:
                    write_atomically(copy.path("reopened"), b"")
        return True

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
        return read_stored(self.folder / "project.json", Settings) or Settings()

    @property
    def classes(self) -> ClassList:
        return self._given.convention.classes.with_changes(self._classes.classes)

    @property
    def top_label(self) -> int:
        """The highest label in the data set's masks, at least 1. New classes come after it."""
        return max(self._given.convention.top, 1)

    def save_classes(self, changes: Iterable[LabelClass]) -> None:
        """Store changes alone, so that the data set's own list still counts for the rest."""
        with self._store.changing:
            if changes := list(changes):
                stored = read_changes(self.folder)
                if (changed := stored.with_changes(changes)) != stored:
                    self._store.lock()
                    write_stored(self.folder / CLASSES_FILE, changed)
                self._classes = self._classes.with_changes(changes)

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
            self._keep_colours()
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

    def _keep_colours(self) -> None:
        """Store the number of each colour in the masks, so that no new mask changes it."""
        kept = {None, *(each.mask_colour for each in self._classes.classes)}
        self.save_classes(
            LabelClass(number=c.number, name=default_name(c.number), mask_colour=c.mask_colour)
            for c in self._given.convention.classes.classes
            if c.mask_colour not in kept
        )

    def complete(self, name: str, record: Record) -> None:
        """Write the files of the state that was last marked as done, unless they are there."""
        path_of, finished = functools.partial(self.path, name=name), record.finished
        with self._store.changing:
            if path_of("masks").exists() and not path_of("reopened").exists():
                return
            if finished is not None or record.is_beside_done:
                keep_retouched(record, Slot(self.folder, name))
            if finished is not None:
                self._store.lock()
                write_atomically(path_of("reopened"), b"")
                entry = self.entry(name)
                given, scale = self._given.read(entry), read_scale(entry.open_image(), entry.mask)
                publish(finished, given, scale, self.classes.top, Slot(self.folder, name))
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
        if given.suffix.lower() not in PICTURES:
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

    def _start(self, name: str, shape: Shape) -> State:
        entry = self.entry(name)
        labels = self._given.read(entry)
        convention = replace(self._given.convention, classes=self.classes)
        if labels is None and (proposal := self.path("proposals", name)).exists():
            labels, convention = read_mask(proposal), replace(convention, has_instances=False)
        if labels is None:
            return starting.from_seeds(entry, shape)
        return starting.from_labels(entry, labels, convention) if labels.shape == shape else State()


def _servable(entries: Sequence[Entry], source: Path, root: Path) -> list[Entry]:
    """Those that lie in the opened folder or its data set, and have a name that a page can show."""
    tops = source.resolve(), root.resolve()

    @functools.cache
    def is_inside(path: Path) -> bool:
        return any(map(path.resolve().is_relative_to, tops))

    def is_servable(entry: Entry) -> bool:
        paths = (path if path.is_symlink() else path.parent for path in entry.files)
        is_text = entry.name.encode(errors="replace").decode() == entry.name
        return is_text and all(map(is_inside, paths))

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
