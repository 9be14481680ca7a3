"""The one way in which twigcut compiles a kernel, and what lets threads share the work."""

import contextlib
import functools
import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Owner = TypeVar("Owner")
Value = TypeVar("Value")

#: Index arrays with ``at(i)`` in a hot loop: an unsigned index skips the test for wrap-around.
at = cast(Callable[[Any], int], np.uint64)


_uncached: list[str] = []


def kernel(function: Function) -> Function:
    """Compile on first use, release the GIL, and cache on disk where a folder is writable.

    The cache misses edits to other files, so a kernel calls helpers of its own file only.
    Assigning an array to a slice adds four seconds to the first run, so kernels copy in loops.
    """
    compile_ = functools.partial(numba.njit, nogil=True, error_model="numpy")
    try:
        return cast(Function, compile_(cache=True)(function))
    except RuntimeError:  # no writable cache folder
        _uncached.append(function.__name__)
        return cast(Function, compile_()(function))


class cached_property(functools.cached_property[Value]):
    """A cached property without the lock that Python 3.11 shares among all instances.

    With it, threads that work on different images would wait for one another.
    """

    def __init__(self, function: Callable[[Any], Value]) -> None:
        super().__init__(function)
        self.lock = contextlib.nullcontext()


def cached_on_argument(function: Callable[[Owner], Value]) -> Callable[[Owner], Value]:
    """Keep the result with the argument, like a cached property that another module adds."""
    key = f"{function.__module__}.{function.__qualname__}"

    @functools.wraps(function)
    def cached(owner: Owner) -> Value:
        if key not in vars(owner):
            vars(owner)[key] = function(owner)
        return cast(Value, vars(owner)[key])

    return cached


def frozen(array: NDArray[Any], dtype: Any = None) -> NDArray[Any]:
    """Make a C-ordered, read-only view or copy, so that a kernel compiles once for all inputs."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


@functools.cache
def _announce_compiling() -> None:
    advice = (
        "set NUMBA_CACHE_DIR to a writable folder to keep it"
        if _uncached
        else "later runs start at once"
    )
    logging.getLogger("twigcut").info(f"Compiling for this machine; {advice}.")


class _CompileListener(event.Listener):
    def on_start(self, event: Any) -> None:
        if str(event.data["dispatcher"].py_func.__module__).startswith("twigcut."):  # or None
            _announce_compiling()

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _CompileListener())
