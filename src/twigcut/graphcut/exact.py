"""Sums and differences of floats that round nothing, so that a huge cost hides no small one."""

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import Floats, Ints

_HALF = 27  # bits of a mantissa; 2²⁶ such halves add up in a double without rounding


def subtract(first: Floats, second: Floats) -> tuple[Floats, Floats | None]:
    """The difference, and what rounding took from it, if anything (Knuth's two-sum)."""
    if not second.any():
        return first, None
    difference = np.subtract(first, second, dtype=float)
    taken = first - difference
    tail = (first - (difference + taken)) + (taken - second)
    return difference, tail if tail.any() else None


def sum_by_bin(values: Floats, bins: Ints | int = 0, n_bins: int = 1) -> NDArray[Any]:
    """Like `numpy.bincount` with these weights, as an array of `Fraction`.

    >>> sum_by_bin(np.array([1e17, 0.5, -1e17]))[0]
    Fraction(1, 2)
    """
    mantissa, exponent = np.frexp(values.astype(float, copy=False))
    lowest = int(exponent.min(initial=0))
    span = int(exponent.max(initial=0)) - lowest + 1
    low, high = np.modf(mantissa * 2.0 ** (53 - _HALF))
    keys, totals = bins * span + (exponent - lowest), [0] * n_bins
    for half, shift in ((low * 2.0**_HALF, 0), (high, _HALF)):
        sums = np.bincount(keys, half)
        filled = np.flatnonzero(sums)
        for key, value in zip(filled.tolist(), sums[filled].tolist(), strict=True):
            totals[key // span] += int(value) << (key % span + shift)
    return np.array([Fraction(total, 1 << (53 - lowest)) for total in totals])
