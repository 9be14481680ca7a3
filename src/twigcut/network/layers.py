"""The layers of a network, and their gradients.

An activation is a float32 array (height + 2, width + 2, channels) with a frame of zeros. Flattened,
the three taps of a filter row are then one run of numbers, and a convolution is a matrix product.
Every sum has one fixed order, so results do not depend on threads.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from ..arrays import Floats
from ..jit import at, kernel

ROWS, LANES = 8, 16  # a tile of a product; it fills 8 AVX-512 registers, or 16 of AVX2
INPUT_LIMIT = 5  # cues are of about size 1; a wild one must not carry the output away
_BLOCK = 128  # pixels whose activations stay in the first-level cache


def _emit_tile(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    vector = ir.VectorType(ir.FloatType(), LANES)
    places = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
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
            left = builder.shuffle_vector(left, left, places)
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


@kernel
def convolve(source: Floats, filters: Floats, bias: Floats, floor: float) -> Floats:
    """Filter, add the bias, and raise to `floor`. `filters` is (size, size, inputs, outputs)."""
    height, width, n_in = source.shape
    size, _, _, n_out = filters.shape
    result = np.empty((height, width, n_out), np.float32)
    flat, biases = result.reshape(-1), bias.repeat(ROWS).reshape(n_out, ROWS).T.copy().reshape(-1)
    first, stop, run = width + 1, (height - 1) * width - 1, size * n_in
    for start in range(first, stop, ROWS):
        pixel = min(start, stop - ROWS)
        tile = flat[pixel * n_out : (pixel + ROWS) * n_out]
        for i in range(len(tile)):
            tile[i] = biases[i]
        for row in range(size):
            corner = pixel + row * width - size // 2 * first
            for lane in range(0, n_out, LANES):
                _add_tile(
                    (source, corner * n_in, n_in, 1),
                    (filters, row * run * n_out + lane, n_out, 1),
                    (result, pixel * n_out + lane, n_out, 1),
                    run,
                )
        for i in range(len(tile)):
            tile[i] = max(tile[i], np.float32(floor))
    result[0] = result[-1] = result[:, 0] = result[:, -1] = 0
    return result


@kernel
def add_filter_gradient(source: Floats, slope: Floats, filters: Floats, bias: Floats) -> None:
    """Add to `filters` and `bias` their gradients, given that of the convolution's output."""
    height, width, n_in = source.shape
    size, _, _, n_out = filters.shape
    first, stop, run = width + 1, (height - 1) * width - 1, size * n_in
    pixels = slope.reshape(-1, n_out)
    for pixel in range(first, stop, _BLOCK):
        n = min(_BLOCK, stop - pixel)
        for row in range(size):
            corner = pixel + row * width - size // 2 * first
            for tap in range(0, run, ROWS):
                for lane in range(0, n_out, LANES):
                    _add_tile(
                        (source, corner * n_in + tap, 1, n_in),
                        (slope, pixel * n_out + lane, n_out, 1),
                        (filters, (row * run + tap) * n_out + lane, n_out, 1),
                        n,
                    )
        for i in range(pixel, pixel + n):
            for c in range(n_out):
                bias[c] += pixels[at(i), c]


@kernel
def gate(slope: Floats, output: Floats) -> None:
    """The gradient through ``max(·, 0)``, in place."""
    slopes, outputs = slope.reshape(-1), output.reshape(-1)
    for i in range(len(slopes)):
        slopes[i] = slopes[i] if outputs[i] > 0 else 0


@kernel
def shrink(source: Floats, gain: float) -> Floats:
    """Half the size, by the filter 1 3 3 1. With a gain of 4 it is the adjoint of `grow`."""
    height, width, n = source.shape
    result = np.zeros((height // 2 + 1, width // 2 + 1, n), np.float32)
    rows, line = source.reshape(height, -1), np.empty(width * n, np.float32)
    three, scale = np.float32(3), np.float32(gain / 64)
    for y in range(1, len(result) - 1):
        a, b, c, d = rows[2 * y - 2], rows[2 * y - 1], rows[2 * y], rows[2 * y + 1]
        for i in range(len(line)):
            line[i] = a[i] + d[i] + three * (b[i] + c[i])
        out = result[y].reshape(-1)
        for x in range(1, result.shape[1] - 1):
            for k in range(n):
                i = (2 * x - 2) * n + k
                inner = line[at(i + n)] + line[at(i + 2 * n)]
                out[at(x * n + k)] = scale * (line[at(i)] + line[at(i + 3 * n)] + three * inner)
    return result


@kernel
def grow(source: Floats, gain: float, base: Floats) -> Floats:
    """`base` plus `source` at twice its size, bilinearly."""
    height, width, n = base.shape
    result = base.copy()
    rows = source.reshape(len(source), -1)
    line = np.empty(rows.shape[1], np.float32)
    three, scale = np.float32(3), np.float32(gain / 16)
    for y in range(1, height - 1):
        near, far = rows[(y + 1) // 2], rows[(y + 1) // 2 + 1 - 2 * (y % 2)]
        for i in range(len(line)):
            line[i] = scale * (three * near[i] + far[i])
        out = result[y].reshape(-1)
        for x in range(1, width - 1):
            i, step = (x + 1) // 2 * n, n - 2 * n * (x % 2)
            for k in range(n):
                out[at(x * n + k)] += three * line[at(i + k)] + line[at(i + step + k)]
    return result


@kernel
def interleave(planes: Floats, height: int, width: int, n_channels: int) -> Floats:
    """An activation from (channels, rows, columns), whose last row and column fill the rest."""
    result = np.zeros((height + 2, width + 2, n_channels), np.float32)
    n, rows, columns = planes.shape
    limit = np.float32(INPUT_LIMIT)
    for y in range(height):
        out = result[y + 1].reshape(-1)[n_channels:]
        for c in range(n):
            line = planes[c, min(y, rows - 1)]
            for x in range(columns):
                out[at(x * n_channels + c)] = line[x]
        for i in range(columns * n_channels, width * n_channels):
            out[i] = out[i - n_channels]
        for i in range(len(out)):
            out[i] = min(max(out[i], -limit), limit)
    return result
