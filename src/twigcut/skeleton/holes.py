"""Fill the pinholes of an image and the cavities of a volume, around which peeling would go."""

import math

import numpy as np

from .._utils.arrays import Floats, Ints, Mask
from .._utils.jit import at, kernel
from .voxels import Voxels

TINY_HOLE = 8  # pixels


def fill_holes(voxels: Voxels, max_hole: float | None) -> tuple[Voxels, int]:
    """The mask, changed in place, and the number of holes that were filled.

    In an image those are the holes up to `max_hole` across; by default, the tiny ones and those
    narrower than the wall around them.
    """
    n_filled = 0
    # The tiny ones go first, since they would make the walls of the others seem thin.
    for by_walls in (False, True)[: 1 + (max_hole is None and voxels.ndim == 2)]:
        gaps = np.concatenate([[0], voxels.runs.ravel(), [len(voxels.values)]]).reshape(-1, 2)
        hole = _join_gaps(gaps, voxels.strides[3 - voxels.ndim : 2])
        inner = np.flatnonzero(hole)
        inner = inner[np.argsort(gaps[inner, 0] - gaps[inner, 1], kind="stable")]
        _, longest, index = np.unique(hole[inner], return_index=True, return_inverse=True)
        areas = np.bincount(index, gaps[inner, 1] - gaps[inner, 0])
        diameters = np.sqrt(4 / np.pi * areas * voxels.spacing.prod())
        if by_walls:
            middles = gaps[inner[longest]].sum(axis=1) // 2
            is_filled = _are_narrower_than_walls(voxels, middles, diameters)
        elif voxels.ndim == 3:
            is_filled = areas > 0
        else:
            is_filled = areas <= TINY_HOLE if max_hole is None else diameters <= max_hole
        filled = inner[is_filled[index]]
        _paint(voxels.values, gaps[filled])
        runs = np.delete(gaps, filled, axis=0).ravel()[1:-1].reshape(-1, 2)
        voxels, n_filled = voxels._replace(runs=runs), n_filled + int(is_filled.sum())
        if is_filled.all():
            break
    return voxels, n_filled


@kernel
def _join_gaps(gaps: Ints, strides: Ints) -> Ints:
    """For each gap between runs, the first gap of its connected component. The outside is 0."""
    parent = np.arange(len(gaps))

    def root(gap: int) -> int:
        while parent[at(gap)] != gap:
            parent[at(gap)] = parent[at(parent[at(gap)])]
            gap = parent[at(gap)]
        return gap

    for stride in strides:
        i = j = 0
        while i < len(gaps) and j < len(gaps):
            start, stop = gaps[at(i), 0] + stride, gaps[at(i), 1] + stride
            if start < gaps[at(j), 1] and gaps[at(j), 0] < stop:
                first, second = root(i), root(j)
                parent[at(max(first, second))] = min(first, second)
            i, j = (i + 1, j) if stop < gaps[at(j), 1] else (i, j + 1)
    for gap in range(len(gaps)):
        parent[gap] = parent[at(parent[gap])]
    return parent


@kernel
def _paint(values: Ints, runs: Ints) -> None:
    for run in range(len(runs)):
        for index in range(runs[run, 0], runs[run, 1]):
            values[at(index)] = 1


@kernel
def _are_narrower_than_walls(voxels: Voxels, middles: Ints, diameters: Floats) -> Mask:
    """By four lines through each hole, which cross its wall on both sides."""
    values, (_, _, width), spacing, _ = voxels
    found = np.empty(len(middles), np.bool_)
    for i in range(len(middles)):
        longest, thinnest = 0.0, np.inf
        for dy, dx in ((0, 1), (1, -1), (1, 0), (1, 1)):
            step = math.hypot(dy * spacing[1], dx * spacing[2])
            chord, walls = -step, 0.0
            for sign in (-1, 1):
                index, stride = middles[i], sign * (dy * width + dx)
                # A diagonal line may slip out between two pixels; the hole's size then ends it.
                while 0 <= index < len(values) and not values[index] and chord < 9 * diameters[i]:
                    index, chord = index + stride, chord + step
                while 0 <= index < len(values) and values[index] and walls < 9 * diameters[i]:
                    index, walls = index + stride, walls + step
            longest, thinnest = max(longest, chord), min(thinnest, walls)
        found[i] = max(2 * diameters[i], longest) < thinnest
    return found
