"""Write small ONNX graphs, and check that a given one is self-contained.

The numbers are the fields of onnx.proto. The `onnx` package would do both, but importing it takes
longer than segmenting a photo. The tests hold this file against that package.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError

IR_VERSION, OPSET = 8, 17
_FLOAT, _INT64 = 1, 7  # element types
_VARINT, _BYTES, _FIXED_SIZES = 0, 2, {1: 8, 5: 4}  # protobuf's wire types

#: For each kind of message, the fields that can lead to a tensor or an operator.
_CHILDREN = {
    "model": {7: "graph", 20: "training", 25: "function"},
    "training": {1: "graph", 2: "graph"},
    "function": {7: "node", 11: "attribute"},
    "graph": {1: "node", 5: "tensor", 15: "sparse"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse", 23: "sparse"},
    "sparse": {1: "tensor", 2: "tensor"},
    "tensor": {},
}
_EXTERNAL_DATA, _DATA_LOCATION, _DOMAIN = 13, 14, 7
_STANDARD_DOMAINS = memoryview(b""), memoryview(b"ai.onnx")


class GraphWriter:
    """Collects the nodes of a graph on float32 tensors. Values are referred to by name."""

    def __init__(self) -> None:
        self._fields = [_field(2, "twigcut")]

    def add_input(self, name: str, shape: Sequence[int | str]) -> str:
        """Declare an input. A string in `shape` stands for any size."""
        self._fields.append(_field(11, _value_info(name, shape)))
        return name

    def add_output(self, name: str, value: str, shape: Sequence[int | str]) -> None:
        self._fields.append(_field(1, _message((1, value), (2, name), (4, "Identity"))))
        self._fields.append(_field(12, _value_info(name, shape)))

    def declare(self, value: str, shape: Sequence[int | str]) -> str:
        """State a value's shape, which lets the runtime fuse operators on it."""
        self._fields.append(_field(13, _value_info(value, shape)))
        return value

    def add(
        self, operator: str, *inputs: str | NDArray[Any], **attributes: int | str | Sequence[int]
    ) -> str:
        """Add a node with one output. An array among the `inputs` becomes a constant."""
        names = [each if isinstance(each, str) else self._add_constant(each) for each in inputs]
        output = f"v{len(self._fields)}"
        settings = [(5, _attribute(*pair)) for pair in attributes.items()]
        node = _message(*((1, name) for name in names), (2, output), (4, operator), *settings)
        self._fields.append(_field(1, node))
        return output

    def serialize(self) -> bytes:
        return _message((1, IR_VERSION), (7, b"".join(self._fields)), (8, _field(2, OPSET)))

    def _add_constant(self, values: NDArray[Any]) -> str:
        name = f"v{len(self._fields)}"
        kind, dtype = (_FLOAT, "<f4") if values.dtype.kind == "f" else (_INT64, "<i8")
        sizes, content = ((1, n) for n in values.shape), np.asarray(values, dtype).tobytes()
        self._fields.append(_field(5, _message(*sizes, (2, kind), (8, name), (9, content))))
        return name


def require_self_contained(model: bytes) -> None:
    """Refuse a graph that could make the runtime read a file.

    A tensor can name a file for its data, and so can some operators outside the standard domain.
    """
    pending = [("model", memoryview(model))]
    while pending:
        kind, message = pending.pop()
        for number, value in _read_fields(message):
            if kind == "tensor" and number in (_EXTERNAL_DATA, _DATA_LOCATION) and value != 0:
                raise InputError(
                    "its network keeps weights in another file; export it without external data"
                )
            if kind == "node" and number == _DOMAIN and value not in _STANDARD_DOMAINS:
                raise InputError("its network has a custom operator; export it with standard ones")
            if number in _CHILDREN[kind] and isinstance(value, memoryview):
                pending.append((_CHILDREN[kind][number], value))


def _read_fields(message: memoryview) -> Iterator[tuple[int, int | memoryview]]:
    position = 0
    while position < len(message):
        tag, position = _read_varint(message, position)
        number, wire_type = divmod(tag, 8)
        if tag >= 2**32 or wire_type not in (_VARINT, _BYTES, *_FIXED_SIZES):
            raise _damage_error()
        if wire_type in _FIXED_SIZES:
            value = _FIXED_SIZES[wire_type]
        else:
            value, position = _read_varint(message, position)
        if wire_type == _VARINT:
            yield number, value
            continue
        start, position = position, position + value
        if position > len(message):
            raise _damage_error()
        yield number, message[start:position]


def _read_varint(message: memoryview, start: int) -> tuple[int, int]:
    value = 0
    for i, byte in enumerate(message[start : start + 10]):
        value |= (byte & 127) << 7 * i
        if byte < 128:
            return value, start + i + 1
    raise _damage_error()


def _damage_error() -> InputError:
    return InputError("the graph of its network is damaged; train it again")


def _varint(value: int) -> bytes:
    value %= 2**64
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


def _field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(8 * number + _VARINT) + _varint(value)
    content = value.encode() if isinstance(value, str) else value
    return _varint(8 * number + _BYTES) + _varint(len(content)) + content


def _message(*fields: tuple[int, int | str | bytes]) -> bytes:
    return b"".join(_field(*each) for each in fields)


def _attribute(name: str, value: int | str | Sequence[int]) -> bytes:
    if isinstance(value, int):
        return _message((1, name), (3, value), (20, 2))
    if isinstance(value, str):
        return _message((1, name), (4, value), (20, 3))
    return _message((1, name), *((8, each) for each in value), (20, 7))


def _value_info(name: str, shape: Sequence[int | str]) -> bytes:
    sizes = _message(*((1, _field(2 if isinstance(n, str) else 1, n)) for n in shape))
    return _message((1, name), (2, _field(1, _message((1, _FLOAT), (2, sizes)))))
