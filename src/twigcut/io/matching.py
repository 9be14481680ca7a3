"""Say which image each of the editor's works belongs to, by content first and by name last."""

import functools
import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ..errors import FileError
from . import folders
from .edits import Work, absolute, find_stores, read_works, root_of
from .fingerprints import (
    Fingerprint,
    Status,
    hash_file,
    hash_pixels,
    hash_sample,
    read_status,
    take_fingerprint,
)
from .images import read_image
from .outline_matching import correct_names


class Matching:
    """The works of some stores, paired with some images. Paths are absolute.

    A file is read only if a work's image is not where and as it was, and then at first only a
    sample of it.
    """

    def __init__(self, works: Sequence[Work], images: Collection[Path]) -> None:
        self.status: dict[Path, Status] = {p: s for p in images if (s := read_status(p))}
        #: Each image's work, as it is stored.
        self.works: dict[Path, Work] = {}
        self._fingerprints: dict[Path, Fingerprint] = {}
        self._samples: dict[int, dict[str, list[Path]]] = {}
        if len({work.slot.folder for work in works}) > 1:
            works = sorted(works, key=_rank, reverse=True)
        rest = [work for work in works if work.fingerprint]
        for candidates in (self._same_file, self._same_path, self._same_sample):
            rest = [work for work in rest if not self._claim(work, candidates(work))]
        rest = [work for work in rest if not self._claim_by_pixels(work)]
        namesakes = {work: self.namesake(work) for work in works if not work.fingerprint}
        for work, path in correct_names(namesakes).items():
            rest += filter(None, [self._claim_by_name(work, path)])
        #: The works that belong to none of the images.
        self.rest = rest

    def fingerprint(self, image: Path) -> Fingerprint:
        if image not in self._fingerprints:
            self._fingerprints[image] = take_fingerprint(image, self.status[image])
        return self._fingerprints[image]

    def namesake(self, work: Work) -> Path | None:
        """Return the image that the work is named after."""
        if work.slot.is_detached:
            return None
        root = work.slot.folder.parent
        stems = (root / "images" / work.slot.name, root / work.slot.name)
        return next(filter(None, map(self._by_stem.get, stems)), None)

    @functools.cached_property
    def _by_stem(self) -> dict[Path, Path]:
        return {path.with_name(folders.stem_of(path)): path for path in self.status}

    @functools.cached_property
    def _by_size(self) -> dict[int, list[Path]]:
        found = defaultdict(list)
        for path, status in self.status.items():
            found[status.size].append(path)
        return found

    @functools.cached_property
    def _by_identity(self) -> dict[object, Path]:
        return {status.identity: path for path, status in self.status.items()}

    def _same_file(self, work: Work) -> Iterable[Path]:
        """First, since it tells files of equal content apart."""
        assert work.fingerprint
        identity = work.fingerprint.status.identity
        if work.image in self.status and self.status[work.image].identity == identity:
            return [work.image]
        return filter(None, [self._by_identity.get(identity)])

    def _same_path(self, work: Work) -> Iterable[Path]:
        return [work.image] if work.image in self.status else []

    def _same_sample(self, work: Work) -> Iterable[Path]:
        assert work.fingerprint
        size = work.fingerprint.status.size
        if size not in self._samples:
            self._samples[size] = defaultdict(list)
            for path in self._by_size.get(size, ()):
                with suppress(FileError):
                    if path not in self.works:
                        self._samples[size][hash_sample(path, size)].append(path)
        found = self._samples[size][work.fingerprint.sample]
        # A copy does not take the work of an image that is just not among these.
        return () if found and self._is_elsewhere(work) else found

    def _is_elsewhere(self, work: Work) -> bool:
        if not work.image or work.image in self.status or not work.image.is_file():
            return False
        assert work.fingerprint
        return hash_file(work.image) == work.fingerprint.sha256

    def _claim(self, work: Work, candidates: Iterable[Path]) -> bool:
        known = work.fingerprint
        assert known
        for path in (path for path in candidates if path not in self.works):
            if path == work.image and self.status[path] == known.status:
                self._fingerprints[path], self.works[path] = known, work
                return True
            with suppress(FileError):
                if self.status[path].size != known.status.size:
                    continue
                if self.fingerprint(path).sha256 == known.sha256:
                    self._accept(work, path)
                    return True
        return False

    def _claim_by_pixels(self, work: Work) -> bool:
        """Photo managers rewrite a file's tags, and people convert TIFF to PNG."""
        assert work.fingerprint
        path, pixels = self.namesake(work), work.fingerprint.pixels
        with suppress(FileError):
            if path and pixels and path not in self.works:
                if hash_pixels(read_image(path)) != pixels:
                    return False
                self._accept(work, path)
                return True
        return False

    def _accept(self, work: Work, path: Path) -> None:
        assert work.fingerprint
        update = {"pixels": work.fingerprint.pixels}
        self._fingerprints[path] = self.fingerprint(path).model_copy(update=update)
        self.works[path] = work

    def _claim_by_name(self, work: Work, path: Path | None) -> Work | None:
        """Return the work that is left over: this one, the one that it outranks, or none."""
        if path is None:
            return work
        rival = self.works.get(path)
        if rival and (rival.image != path or _rank(rival) >= _rank(work)):
            return work
        self.works[path] = work
        return rival


def _rank(work: Work) -> tuple[bool, bool, int]:
    """Of two stores' works on one image, a finished one wins, and then the later."""
    record = work.find("records")
    time = record.stat().st_mtime_ns if record else 0
    return not work.slot.is_detached, work.find("masks") is not None, time


def find_finished(folder: Path, images: Mapping[str, Path]) -> dict[str, Work]:
    """Return the work on each of the images in `folder` that has a finished mask."""
    paths = {absolute(path): name for name, path in images.items()}
    found = Matching(read_works(find_stores(root_of(folder), paths)), paths)
    done = {paths[path]: work for path, work in found.works.items() if work.find("masks")}
    notes = {
        "Left out the editor's masks whose images are gone or have changed": _lost(found, folder),
        "Took the last finished mask, as they are being edited again": (
            images[name].name for name, work in done.items() if work.find("reopened")
        ),
    }
    for note, names in notes.items():
        if listed := sorted(names):
            logging.getLogger("twigcut").warning(f"{note}: {folders.listing(listed)}")
    return done


def _lost(found: Matching, folder: Path) -> Iterator[str]:
    for work in found.rest:
        image = work.image or work.slot.folder.parent / work.slot.name
        is_lost = not work.slot.is_detached and found.namesake(work) not in found.works
        if is_lost and image.is_relative_to(absolute(folder)) and work.find("masks"):
            yield image.name
