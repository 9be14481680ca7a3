"""The executor on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from ..errors import TwigcutError, missing_extra

Result = TypeVar("Result")


class WorkerLostError(TwigcutError):
    """A task that every worker died of."""


def connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise missing_extra("a cluster", "cluster") from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError):
        raise TwigcutError(
            f"no Dask scheduler answers at {address}; start one with `dask scheduler`"
        ) from None
    try:
        client.wait_for_workers(1, timeout=60)
    except TimeoutError:
        client.close()
        raise TwigcutError(
            f"no worker has joined {address}; start one with `dask worker`"
        ) from None
    return client


@dataclass(frozen=True)
class _Held:
    future: Any


class Cluster:
    """Tasks are tied to the worker that holds their value, or Dask would move it to idle ones.

    When that worker dies, Dask makes the value again on another, and the task is sent after it.
    """

    def __init__(self, client: Any) -> None:
        self._client = client

    def map(
        self, function: Callable[..., Result], items: Iterable[Any], *args: Any
    ) -> Iterator[Result]:
        for future in self._finished(function, items, args):
            yield future.result()

    def hold(self, function: Callable[..., Any], items: Iterable[Any], *args: Any) -> Iterator[Any]:
        return map(_Held, self._finished(function, items, args))

    def _finished(
        self, function: Callable[..., Any], items: Iterable[Any], args: tuple[Any, ...]
    ) -> Iterator[Any]:
        def submit(item: Any) -> tuple[Any, Any, list[str]]:
            if not isinstance(item, _Held):
                return item, self._client.submit(function, item, *args, pure=False), []
            home = list(homes.get(item.future.key, ()))
            future = self._client.submit(
                function, item.future, *args, pure=False, workers=home or None
            )
            return item, future, home

        listed = list(items)
        homes = self._client.who_has([item.future for item in listed if isinstance(item, _Held)])
        for item, future, home in [submit(item) for item in listed]:
            while not future.done():
                with suppress(TimeoutError):
                    future.exception(timeout=1)
                if home and not future.done() and not self._client.nthreads(home):
                    homes = self._client.who_has([item.future])
                    item, future, home = submit(item)
            if (error := future.exception()) is not None:
                raise _as_ours(error)
            yield future


def _as_ours(error: BaseException) -> BaseException:
    from distributed import KilledWorker

    if isinstance(error, KilledWorker):
        return WorkerLostError("each worker that tried it died; give them more memory")
    return error
