"""One executor for many images, whether on this machine's threads or on a Dask cluster."""

import heapq
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import accumulate
from pathlib import Path
from typing import Any, Protocol, TypeVar

from ..errors import InputError, TwigcutError
from .cluster import Cluster, connect

Result = TypeVar("Result")

_USABLE = 0.8  # of the free memory
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


class Executor(Protocol):
    def map(
        self, function: Callable[..., Result], items: Iterable[Any], *args: Any
    ) -> Iterator[Result]:
        """``function(item, *args)`` for each item or handle, in order however they finish."""

    def hold(self, function: Callable[..., Any], items: Iterable[Any], *args: Any) -> Iterator[Any]:
        """Like `map`, but the results stay where they were made. Yields handles for `map`.

        A held value may be made again at any time, so nothing may change it.
        """


@contextmanager
def executor(workers: int | None = None, cluster: str | None = None) -> Iterator[Executor]:
    """Open `workers` threads, by default one for each core; or the Dask scheduler at `cluster`."""
    if cluster is not None:
        with connect(cluster) as client:
            yield Cluster(client)
        return
    if workers is not None and workers < 1:
        raise InputError(f"there cannot be {workers} workers; ask for 1 or more")
    workers = workers or os.cpu_count() or 1
    pool = ThreadPoolExecutor(workers)
    try:
        yield _Threads(pool, workers)
    finally:
        pool.shutdown(cancel_futures=True)


def attempted(item: Any, function: Callable[..., Result], *args: Any) -> Result | TwigcutError:
    """Call a function and return its error, so that one bad item does not stop a `map`."""
    try:
        return function(item, *args)
    except TwigcutError as error:
        return type(error)(*error.args)  # without the traceback, which holds its images


def affordable_workers(needs: Iterable[int], most: int | None = None) -> int:
    """How many tasks fit in memory at once, even the largest together. `needs` are their bytes."""
    room = _USABLE * free_memory()
    largest = heapq.nlargest(most or os.cpu_count() or 1, needs)
    return max(sum(total <= room for total in accumulate(largest)), 1)


def free_memory() -> int:
    import psutil  # type: ignore[import-untyped, unused-ignore]

    free = int(psutil.virtual_memory().available)
    with suppress(OSError, ValueError):  # in a container, psutil sees the whole machine
        return min(free, int(_CONTAINER_LIMIT.read_text()))
    return free


class _Threads:
    def __init__(self, pool: ThreadPoolExecutor, workers: int) -> None:
        self._pool, self._ahead = pool, 4 * workers

    def map(
        self, function: Callable[..., Result], items: Iterable[Any], *args: Any
    ) -> Iterator[Result]:
        # Only a few tasks run ahead, so that results which nobody has taken do not fill memory.
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(self._pool.submit(function, item, *args))
            if len(pending) > self._ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    hold = map
