"""Run networks with ONNX Runtime. Only this file imports it, and only when a network first runs."""

import base64
import functools
import os
import threading
from types import ModuleType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, Field, RootModel, model_validator

from ..errors import InputError
from .onnx_format import require_self_contained

MAX_SESSIONS = 24  # a cascade has three; training makes new networks that soon go out of use
_FATAL_ONLY = 4  # errors come as exceptions

_lock = threading.Lock()


class OnnxGraph(RootModel[str]):
    """An exported network, as a field of a `Predictor`. A model file holds it in base 64.

    It must hold its own weights, and use only standard operators.
    """

    model_config = ConfigDict(frozen=True)

    root: str = Field(repr=False)

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """Wrap the content of an ``.onnx`` file."""
        return cls(base64.b64encode(content).decode())

    @model_validator(mode="after")
    def _check(self) -> Self:
        require_self_contained(self._content)
        return self

    def run(self, **inputs: NDArray[Any]) -> dict[str, NDArray[Any]]:
        """Compute all outputs, by name. Floating-point inputs are passed as float32."""
        return run_graph(self._content, inputs)

    @functools.cached_property
    def _content(self) -> bytes:
        return base64.b64decode(self.root, validate=True)


def run_graph(
    graph: bytes, inputs: dict[str, NDArray[Any]], keeps_buffers: bool = False
) -> dict[str, NDArray[Any]]:
    """Run a serialized graph on the calling thread. Many threads may do so at once.

    With `keeps_buffers`, later runs save their page faults, and the memory is never given back.
    """
    arrays = {
        name: np.asarray(values, np.float32 if values.dtype.kind == "f" else None, order="C")
        for name, values in inputs.items()
    }
    with _lock:
        runtime = _import_runtime()
    try:
        with _lock:
            session, names = _open_session(runtime, graph, keeps_buffers)
        return dict(zip(names, session.run(names, arrays), strict=True))
    except Exception as error:  # the runtime's errors share no other base
        if any(sign in str(error) for sign in ("bad_alloc", "Failed to allocate")):
            raise MemoryError from None
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"the model's network cannot run ({cause}); upgrade onnxruntime, or train it again"
        ) from error


@functools.cache
def _import_runtime() -> ModuleType:
    # The official builds report to Microsoft. The variable acts at import, and the call after it.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


@functools.lru_cache(MAX_SESSIONS)
def _open_session(runtime: ModuleType, graph: bytes, keeps_buffers: bool) -> tuple[Any, list[str]]:
    options = runtime.SessionOptions()
    # Threads would split sums by their number. Tiles, labels and images run side by side instead.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it is planned for each shape, and shapes seldom repeat
    options.enable_cpu_mem_arena = keeps_buffers
    options.log_severity_level = _FATAL_ONLY
    # Only this format is checked for references to files.
    options.add_session_config_entry("session.load_model_format", "ONNX")
    session = runtime.InferenceSession(
        graph, options, ["CPUExecutionProvider"], enable_fallback=False, read_config_from_model=0
    )
    return session, [output.name for output in session.get_outputs()]
