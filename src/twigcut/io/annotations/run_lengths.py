"""COCO's run lengths: of background and object in turn, down one column after another."""

import numpy as np

from ..._utils.arrays import Ints, Mask


def parse_counts(text: str) -> list[int]:
    """Decode the compressed form. pycocotools would read past the end of a damaged one."""
    counts: list[int] = []
    value = shift = 0
    for letter in text:
        # Five bits of the value, lowest first, and one that says whether more follow.
        code = ord(letter) - 48
        if not 0 <= code < 64 or shift > 60:
            raise ValueError("run lengths are damaged")
        value |= (code & 31) << shift
        shift += 5
        if code < 32:
            value -= (code >= 16) << shift
            counts.append(value + counts[-2] if len(counts) > 2 else value)
            value = shift = 0
    if shift:
        raise ValueError("run lengths are cut short")
    return counts


def paint_runs(objects: Ints, counts: list[int], number: int) -> int:
    """Set the runs to `number` in an array of Fortran order, and return their area."""
    flat = objects.ravel(order="F")
    if sum(counts) != flat.size or min(counts) < 0:
        raise ValueError("run lengths do not add up to their image")
    ends = np.cumsum(counts).tolist()
    for start, end in zip(ends[::2], ends[1::2], strict=False):
        flat[start:end] = number
    return sum(counts[1::2])


def count_runs(mask: Mask) -> list[int]:
    changes = np.flatnonzero(np.diff(mask.ravel(order="F"), prepend=False))
    return np.diff(changes, prepend=0, append=mask.size).tolist()
