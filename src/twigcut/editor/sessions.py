"""The images that are open."""

import math
import threading
from contextlib import suppress
from typing import NamedTuple

from .project import Project
from .session import ImageSession, Method

MOST_OPEN = 3  # so that tabs on different images do not close one another's
MOST_OPEN_PIXELS = 50_000_000  # of them all; a larger image is open alone


class _Open(NamedTuple):
    desk: ImageSession
    file_time: int | None


class ImageSessions:
    """Keeps the latest few, so memory does not grow with the folder."""

    def __init__(self, project: Project, method: Method) -> None:
        self._project, self._method = project, method
        self._open: dict[str, _Open] = {}  # the one used last comes last
        self._lock = threading.Lock()

    def __getitem__(self, name: str) -> ImageSession:
        with self._lock:
            found = self._open.pop(name) if name in self._open else self._opened(name)
            self._open[name] = found
            return found.desk

    def fresh(self, name: str) -> ImageSession:
        """Read again, if another program has changed the image."""
        with self._lock:
            if name in self._open and self._open[name].file_time != self._file_time(name):
                del self._open[name]
        return self[name]

    def _opened(self, name: str) -> _Open:
        file_time = self._file_time(name)
        room = MOST_OPEN_PIXELS - math.prod(self._project.entry(name).open_image().shape)
        # First, so that two large images are never held at once.
        while self._open and (len(self._open) >= MOST_OPEN or self._n_pixels > room):
            del self._open[next(iter(self._open))]
        return _Open(ImageSession(self._project, name, self._method), file_time)

    @property
    def _n_pixels(self) -> int:
        return sum(math.prod(each.desk.shape) for each in self._open.values())

    def _file_time(self, name: str) -> int | None:
        with suppress(OSError):
            return self._project.entry(name).image.stat().st_mtime_ns
        return None
