"""The layers of a U-Net and their gradients, for training.

An activation is a float32 array (*shape, channels) with a frame of zeros around it. Flattened,
the three taps of a filter row are then one run of numbers, and a convolution is a matrix product.
Every sum has one fixed order, so results do not depend on threads.
"""

import functools
import itertools
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from ..._utils.arrays import Floats, Ints, Shape
from ..._utils.grid import flat_offset
from ..._utils.jit import at, frozen, kernel
from ...models.unet.weights import INPUT_LIMIT

ROWS, LANES = 8, 16  # a tile of a product; it fills 8 AVX-512 registers, or 16 of AVX2
_BLOCK = 128  # pixels whose activations stay in the first-level cache
_ONE_SLICE = np.zeros((1, 2), int), np.ones(1)


def _emit_tile(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    vector = ir.VectorType(ir.FloatType(), LANES)
    zeros = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
    fma = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{LANES}f32"
    )

    def matrix(argument: int) -> Any:
        kind = signature.args[argument][0]
        array, start, down, across = cgutils.unpack_tuple(builder, values[argument])
        data = context.make_array(kind)(context, builder, array).data

        def address(row: Any, column: Any = 0) -> Any:
            row, column = (start.type(i) if isinstance(i, int) else i for i in (row, column))
            offset = builder.add(builder.mul(row, down), builder.mul(column, across))
            return builder.gep(data, [builder.add(start, offset)])

        return address

    def lanes(address: Any) -> Any:
        return builder.bitcast(address, vector.as_pointer())

    a, b, out = map(matrix, range(3))
    sums = [
        cgutils.alloca_once_value(builder, builder.load(lanes(out(row)), align=4))
        for row in range(ROWS)
    ]
    with cgutils.for_range(builder, values[3]) as loop:
        right = builder.load(lanes(b(loop.index)), align=4)
        for row, total in enumerate(sums):
            left = builder.load(a(row, loop.index))
            left = builder.insert_element(vector(None), left, ir.IntType(32)(0))
            left = builder.shuffle_vector(left, left, zeros)
            builder.store(builder.call(fma, [left, right, builder.load(total)]), total)
    for row, total in enumerate(sums):
        builder.store(builder.load(total), lanes(out(row)), align=4)
    return context.get_dummy_value()


def _type_tile(_: Any, a: Any, b: Any, out: Any, n: Any) -> Any:
    """``out[:ROWS, :LANES] += a[:ROWS, :n] @ b[:n, :LANES]``, in vector registers.

    A matrix is (array, first element, step down, step across). Numba does not keep such a tile in
    registers by itself, and BLAS is slow on matrices this thin.
    """
    return types.void(a, b, out, types.intp), _emit_tile


_add_tile: Any = intrinsic(_type_tile)


def convolve(source: Floats, filters: Floats, bias: Floats, floor: float) -> Floats:
    """Filter, add the bias, and raise to `floor`. `filters` is (*sizes, inputs, outputs)."""
    result = np.empty((*source.shape[:-1], len(bias)), np.float32)
    taps = _taps(source.shape[:-1], len(filters))
    _convolve(
        _pixels(source), *taps, filters.reshape(-1), np.tile(bias, ROWS), floor, _pixels(result)
    )
    for axis in range(result.ndim - 1):
        result.swapaxes(0, axis)[:: result.shape[axis] - 1] = 0
    return result


def add_filter_gradient(source: Floats, delta: Floats, filters: Floats, bias: Floats) -> None:
    """Add to `filters` and `bias` their gradients, given that of the convolution's output."""
    taps = _taps(source.shape[:-1], len(filters))
    _add_filter_gradient(_pixels(source), *taps, _pixels(delta), filters.reshape(-1), bias)


def relu_backward(delta: Floats, output: Floats) -> None:
    """Pass a gradient through ``max(·, 0)``, in place."""
    _relu_backward(delta.reshape(-1), output.reshape(-1))


def downsample(source: Floats, gain: float = 1) -> Floats:
    """Halve the size by the filter 1 3 3 1. A gain of 2 an axis gives `upsample`'s adjoint."""
    result = np.zeros((*(n // 2 + 1 for n in source.shape[:-1]), source.shape[-1]), np.float32)
    slices, shares = _ONE_SLICE
    if source.ndim == 4:
        z = np.arange(1, len(result) - 1)[:, np.newaxis]
        slices, shares = np.c_[z, 2 * z + np.arange(-2, 2)], np.array([1, 3, 3, 1]) / 8
    _downsample(_stack(source), slices, (gain * shares).astype(np.float32), _stack(result))
    return result


def upsample(source: Floats, base: Floats, gain: float = 1) -> Floats:
    """Double the size of `source` linearly, and add `base`."""
    result, (slices, shares) = base.copy(), _ONE_SLICE
    if source.ndim == 4:
        z = np.arange(1, len(base) - 1)
        slices = np.c_[z, (z + 1) // 2, (z + 1) // 2 + 1 - 2 * (z % 2)]
        shares = np.array([3, 1]) / 4
    _upsample(_stack(source), slices, (gain * shares).astype(np.float32), _stack(result))
    return result


def interleave(planes: Floats, shape: Shape, n_channels: int) -> Floats:
    """Make an activation from (channels, *smaller shape), whose last pixels fill the rest."""
    result = np.zeros((*(n + 2 for n in shape), n_channels), np.float32)
    slices = frozen(planes, np.float32).reshape(len(planes), -1, *planes.shape[-2:])
    _interleave(slices, INPUT_LIMIT, result[1:-1] if len(shape) == 3 else _stack(result))
    return result


def _pixels(activation: Floats) -> Floats:
    return activation.reshape(-1, activation.shape[-1])


def _stack(activation: Floats) -> Floats:
    """An image as a volume of one slice."""
    return activation.reshape(-1, *activation.shape[-3:])


@functools.lru_cache(256)
def _taps(shape: Shape, size: int) -> tuple[int, Ints]:
    """The first pixel within the frame, and how far from a pixel each row of a filter starts."""
    rows = itertools.product(range(size), repeat=len(shape) - 1)
    first = flat_offset(shape, (1,) * len(shape))
    return first, np.array([flat_offset(shape, (*row, 0)) - size // 2 * first for row in rows])


@kernel
def _convolve(
    source: Floats,
    first: int,
    rows: Ints,
    filters: Floats,
    biases: Floats,
    floor: float,
    result: Floats,
) -> None:
    (n_pixels, n_in), n_out, flat = source.shape, result.shape[1], result.reshape(-1)
    stop, run = n_pixels - first, len(filters) // (len(rows) * n_out)
    for start in range(first, stop, ROWS):
        pixel = min(start, stop - ROWS)
        tile = flat[pixel * n_out : (pixel + ROWS) * n_out]
        for i in range(len(tile)):
            tile[i] = biases[i]
        for row in range(len(rows)):
            for lane in range(0, n_out, LANES):
                _add_tile(
                    (source, (pixel + rows[row]) * n_in, n_in, 1),
                    (filters, row * run * n_out + lane, n_out, 1),
                    (result, pixel * n_out + lane, n_out, 1),
                    run,
                )
        for i in range(len(tile)):
            tile[i] = max(tile[i], np.float32(floor))


@kernel
def _add_filter_gradient(
    source: Floats, first: int, rows: Ints, delta: Floats, filters: Floats, bias: Floats
) -> None:
    (n_pixels, n_in), n_out = source.shape, len(bias)
    stop, run = n_pixels - first, len(filters) // (len(rows) * n_out)
    for pixel in range(first, stop, _BLOCK):
        n = min(_BLOCK, stop - pixel)
        for row in range(len(rows)):
            for tap in range(0, run, ROWS):
                for lane in range(0, n_out, LANES):
                    _add_tile(
                        (source, (pixel + rows[row]) * n_in + tap, 1, n_in),
                        (delta, pixel * n_out + lane, n_out, 1),
                        (filters, (row * run + tap) * n_out + lane, n_out, 1),
                        n,
                    )
        for i in range(pixel, pixel + n):
            for c in range(n_out):
                bias[c] += delta[at(i), c]


@kernel
def _relu_backward(deltas: Floats, outputs: Floats) -> None:
    for i in range(len(deltas)):
        deltas[i] = deltas[i] if outputs[i] > 0 else 0


@kernel
def _downsample(source: Floats, slices: Ints, shares: Floats, result: Floats) -> None:
    """Downsample. A row of `slices` names one of the result, then those it has `shares` of."""
    depth, height, width, n = source.shape
    rows, line = source.reshape(depth, height, -1), np.empty(width * n, np.float32)
    three, scale = np.float32(3), np.float32(1 / 64)
    for z in slices:
        for y in range(1, result.shape[1] - 1):
            line[:] = 0
            for tap, share in enumerate(shares):
                near = rows[z[1 + tap]]
                a, b, c, d = near[2 * y - 2], near[2 * y - 1], near[2 * y], near[2 * y + 1]
                for i in range(len(line)):
                    line[i] += share * (a[i] + d[i] + three * (b[i] + c[i]))
            out = result[z[0], y].reshape(-1)
            for x in range(1, result.shape[2] - 1):
                for k in range(n):
                    i = (2 * x - 2) * n + k
                    inner = line[at(i + n)] + line[at(i + 2 * n)]
                    out[at(x * n + k)] = scale * (line[at(i)] + line[at(i + 3 * n)] + three * inner)


@kernel
def _upsample(source: Floats, slices: Ints, shares: Floats, result: Floats) -> None:
    _, height, width, n = result.shape
    rows = source.reshape(*source.shape[:2], -1)
    line, three = np.empty(rows.shape[2], np.float32), np.float32(3)
    for z in slices:
        for y in range(1, height - 1):
            line[:] = 0
            for tap, share in enumerate(shares):
                row, scale = (y + 1) // 2, share / np.float32(16)
                near, far = rows[z[1 + tap], row], rows[z[1 + tap], row + 1 - 2 * (y % 2)]
                for i in range(len(line)):
                    line[i] += scale * (three * near[i] + far[i])
            out = result[z[0], y].reshape(-1)
            for x in range(1, width - 1):
                i, step = (x + 1) // 2 * n, n - 2 * n * (x % 2)
                for k in range(n):
                    out[at(x * n + k)] += three * line[at(i + k)] + line[at(i + step + k)]


@kernel
def _interleave(planes: Floats, largest: int, result: Floats) -> None:
    n, slices, rows, columns = planes.shape
    depth, height, width, n_channels = result.shape
    limit = np.float32(largest)
    for z, y in np.ndindex(depth, height - 2):
        out = result[z, y + 1].reshape(-1)[n_channels:-n_channels]
        for c in range(n):
            line = planes[c, min(z, slices - 1), min(y, rows - 1)]
            for x in range(columns):
                out[at(x * n_channels + c)] = line[x]
        for i in range(columns * n_channels, (width - 2) * n_channels):
            out[i] = out[i - n_channels]
        for i in range(len(out)):
            out[i] = min(max(out[i], -limit), limit)
