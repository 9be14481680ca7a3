"""Work off the window's thread."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Any, TypeAlias

from napari.utils.notifications import notification_manager, show_error
from qtpy.QtCore import QObject, QTimer, Signal

from ..errors import TwigcutError

POLL = 15  # milliseconds

Then: TypeAlias = Callable[[Future[Any]], None]


class Background(QObject):
    """Runs one job at a time. Of the jobs that wait under one key, only the latest runs.

    The window asks whether a job is done, so no thread ever calls into a window that has closed.
    """

    #: Sent while a job runs, and once after the last.
    ticked = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._waiting: dict[Hashable, tuple[Callable[[], Any], Then]] = {}
        self._running: tuple[Future[Any], Then] | None = None
        self._has_outlasted = False
        self._timer = QTimer(self)
        self._timer.setInterval(POLL)
        self._timer.timeout.connect(self._advance)

    @property
    def is_busy(self) -> bool:
        return bool(self._running or self._waiting)

    @property
    def is_slow(self) -> bool:
        """Whether a job has outlasted a tick, so that it is worth showing."""
        return self._running is not None and self._has_outlasted

    def submit(self, job: Callable[[], Any], then: Then, key: Hashable = None) -> None:
        """`then` gets the finished job on the window's thread. What it raises is notified."""
        self._waiting[key] = job, then
        if not self._timer.isActive():
            self._timer.start()

    def _advance(self) -> None:
        if self._running and self._running[0].done():
            (future, then), self._running = self._running, None
            try:
                then(future)
            except Exception as error:
                notify(error)
        self._has_outlasted = self._running is not None
        if not self._running and self._waiting:
            job, then = self._waiting.pop(next(iter(self._waiting)))
            self._running = _started(job), then
        if not self._running:
            self._timer.stop()
        self.ticked.emit()


def notify(error: Exception) -> None:
    """twigcut's own errors say all in a line. Others keep their traceback."""
    if isinstance(error, TwigcutError):
        show_error(f"twigcut: {error}")
    else:
        notification_manager.receive_error(type(error), error, error.__traceback__)


def _started(job: Callable[[], Any]) -> Future[Any]:
    future: Future[Any] = Future()

    def work() -> None:
        try:
            future.set_result(job())
        except BaseException as error:
            future.set_exception(error)

    # An executor's thread would keep napari from quitting until the job ends.
    threading.Thread(target=work, name="twigcut", daemon=True).start()
    return future
