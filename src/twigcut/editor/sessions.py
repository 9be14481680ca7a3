"""The images that are open."""

import math
import threading

from .project import Project
from .session import ImageSession, Method

MOST_OPEN = 3  # so that tabs on different images do not close one another's
MOST_OPEN_PIXELS = 50_000_000  # of them all; a larger image is open alone


class ImageSessions:
    """Keeps the latest few, so memory does not grow with the folder."""

    def __init__(self, project: Project, method: Method) -> None:
        self._project, self._method = project, method
        self._open: dict[str, ImageSession] = {}  # the one used last comes last
        self._lock = threading.Lock()

    def __getitem__(self, name: str) -> ImageSession:
        with self._lock:
            found = self._open.pop(name, None)
            if found is None or found.fingerprint.status != self._project.status(name):
                del found  # frees its memory first
                found = self._opened(name)
            self._open[name] = found
            return found

    def fresh(self, name: str) -> ImageSession:
        """Read again, if another program has changed the image."""
        self._project.follow_files([name])
        return self[name]

    def _opened(self, name: str) -> ImageSession:
        room = MOST_OPEN_PIXELS - math.prod(self._project.entry(name).open_image().shape)
        # First, so that two large images are never held at once.
        while self._open and (len(self._open) >= MOST_OPEN or self._n_pixels > room):
            del self._open[next(iter(self._open))]
        return ImageSession(self._project, name, self._method)

    @property
    def _n_pixels(self) -> int:
        return sum(math.prod(each.shape) for each in self._open.values())
