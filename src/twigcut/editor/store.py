"""The folder in which the editor keeps its work, of which one server at a time has the use."""

import logging
import os
import threading
import uuid
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from .._utils.files import writing
from ..errors import FileError, WriteError
from ..io import edits, folders
from ..io.edits import DETACHED, INDEX, PARTS, Index, Listed, Slot, Work
from ..io.fingerprints import Fingerprint, Status, read_status
from ..io.matching import Matching
from ..io.stored import write_stored


class Store:
    """Keeps each image's work under the name that the image has now."""

    def __init__(self, root: Path) -> None:
        self.folder = root / folders.EDITS
        #: This one, and those further in that it takes work from.
        self.stores = [self.folder]
        #: Of each image, when the work was last matched with it.
        self.status: dict[str, Status] = {}
        #: Held while files are saved or moved.
        self.changing = threading.RLock()
        self._works: dict[Slot, Work] = {}
        self._locks: dict[Path, BaseFileLock] = {}
        self._is_index_current = True

    def lock(self) -> None:
        """Keep other servers out until this process ends, however it ends."""
        for folder in set(self.stores).difference(self._locks):
            lock = FileLock(folder / ".lock", thread_local=False, is_singleton=True)
            with writing(folder / ".lock"):
                try:
                    lock.acquire(blocking=False)
                except Timeout:
                    raise InUseError(
                        f"another `twigcut edit` is working in {folder}; use its page, or stop it"
                    ) from None
            self._locks[folder] = lock

    def follow(
        self, images: Mapping[str, Path], adopt: Callable[[Work, Slot], bool]
    ) -> dict[str, Slot]:
        """Move each image's work to its name. Return where that which moved has come from.

        Work that is in the way is detached, and comes back with its image. Work that is to move is
        first passed to `adopt`, which may write a changed copy to the slot and say so.
        """
        self.stores = edits.find_stores(self.folder.parent, images.values())
        try:
            self.lock()
        except InUseError:
            raise
        except WriteError:  # a read-only folder can be looked at, and a save tries again
            pass
        works = edits.read_works(self.stores)
        if any(work.origin for work in works):
            self._move(works)
            works = edits.read_works(self.stores)
        found = Matching(works, images.values())
        names = {path: name for name, path in images.items()}
        self.status = {names[path]: status for path, status in found.status.items()}
        own = {
            Slot(self.folder, names[path]): _seen_at(work, path, found)
            for path, work in found.works.items()
        }
        used = {name.casefold() for name in images}
        staying, leaving = [], []
        for work in found.rest:
            is_own = work.slot.folder == self.folder
            if found.namesake(work) or (is_own and work.slot.name.casefold() in used):
                leaving.append(work)
            elif work.slot.folder.is_relative_to(self.folder):
                staying.append(work)
        staying += [work for slot, work in own.items() if work.slot == slot]
        moving = {slot: work for slot, work in own.items() if work.slot != slot}
        origins = {slot.name: work.slot for slot, work in moving.items()}
        for slot, work in moving.items():
            if adopt(work, copy := self._parked(work).slot):
                moving[slot] = replace(work, slot=copy)
                leaving.append(Work(work.slot))
        self._works = {work.slot: work for work in staying}
        if moving or leaving:
            # By way of free slots, so that names can be swapped.
            parked = [self._parked(work) for work in (*moving.values(), *leaving)]
            self._move([*staying, *parked])
            parked = [replace(work, origin=None) for work in parked]
            back = (replace(w, slot=s, origin=w.slot) for s, w in zip(moving, parked, strict=False))
            self._move([*staying, *back, *parked[len(moving) :]])
            _report(moving, parked[len(moving) :])
        elif not set(works).issuperset(staying):
            with suppress(WriteError):  # it only saves the next start some reading
                self._write_index()
        return origins

    def note(self, name: str, image: Path) -> None:
        """Take in a new image, whose name has no work."""
        if status := read_status(image):
            self.status[name] = status

    def claim(self, name: str, image: Path, fingerprint: Fingerprint) -> None:
        """Note that the files under this name are for that image. `flush` stores it."""
        self.lock()
        if self.status.get(name) != fingerprint.status:
            raise WriteError(f"{image} has just been changed; try again")
        slot = Slot(self.folder, name)
        if slot not in self._works or self._works[slot].fingerprint != fingerprint:
            self._works[slot], self._is_index_current = Work(slot, image, fingerprint), False

    def flush(self) -> None:
        with self.changing:
            if not (self._is_index_current and (self.folder / INDEX).exists()):
                self._write_index()

    @property
    def names(self) -> list[str]:
        """Those that have work under them, also for images that are gone."""
        return [slot.name for slot in self._works if slot.folder == self.folder]

    def _parked(self, work: Work) -> Work:
        return replace(work, slot=new_detached_slot(self.folder, work.slot.name), origin=work.slot)

    def _move(self, works: Iterable[Work]) -> None:
        """The index names both ends first, so a move that is cut short loses nothing."""
        self.lock()
        self._works = {
            work.slot: work for work in works if work.slot.folder.is_relative_to(self.folder)
        }
        self._write_index()
        for work in self._works.values():
            for part in PARTS if work.origin else ():
                assert work.origin
                source, target = work.origin.path(part), work.slot.path(part)
                if source.exists():
                    with writing(target):
                        source.rename(target)
                    with suppress(OSError):
                        os.removedirs(source.parent)  # as far as they are empty
        self._works = {slot: replace(work, origin=None) for slot, work in self._works.items()}
        self._write_index()

    def _write_index(self) -> None:
        self.lock()
        start = len(self.folder.parent.parts)

        def inner(path: Path) -> str:
            return "/".join(path.parts[start:])

        listed = (
            Listed(
                folder=inner(slot.folder),
                name=slot.name,
                image=inner(work.image) if work.image else None,
                fingerprint=work.fingerprint,
                origin=work.origin and (inner(work.origin.folder), work.origin.name),
            )
            for slot, work in self._works.items()
        )
        write_stored(self.folder / INDEX, Index(works=tuple(listed)))
        self._is_index_current = True


class InUseError(WriteError):
    """Another server has the store."""


def new_detached_slot(store: Path, name: str) -> Slot:
    return Slot(store / DETACHED / uuid.uuid4().hex[:12], name)


def _seen_at(work: Work, image: Path, found: Matching) -> Work:
    """Return the work with its image's present path and fingerprint."""
    with suppress(FileError):  # opening the image will say what is wrong
        if (work.image, work.fingerprint) != (image, found.fingerprint(image)):
            return replace(work, image=image, fingerprint=found.fingerprint(image))
    return work


def _report(moved: Mapping[Slot, Work], detached: Iterable[Work]) -> None:
    logger = logging.getLogger("twigcut")
    if moved:
        names = folders.listing([slot.name for slot in moved])
        logger.info(f"Took over the work from another name or folder for: {names}")
    for work in detached:
        if work.find("records"):
            logger.warning(
                f"The earlier work named {work.slot.name} is for another image, or outdated; "
                f"it is kept in {work.slot.folder}"
            )
