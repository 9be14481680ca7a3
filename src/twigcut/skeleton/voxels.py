"""A mask as a flat, framed array and as runs, so that work grows with the object and not the image.

An image is a volume of one slice. Lengths are in units of the shortest side of a voxel.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from .._utils.arrays import Floats, Ints, Mask
from .._utils.jit import at, kernel

_FULL_WORD = np.uint64(0x0101010101010101)


class Voxels(NamedTuple):
    #: 0 outside the object. The other values belong to `peeling`.
    values: Ints
    #: Of the framed volume. Only the axes that the mask has are framed.
    shape: tuple[int, int, int]
    spacing: Floats
    #: (runs, 2): the flat start and stop of each run of the object.
    runs: Ints

    @classmethod
    def of(cls, mask: Mask, spacing: Floats) -> Self:
        depth, height, width = (1, *(n + 2 for n in mask.shape))[-3:]
        size = depth * height * width
        values = np.zeros(size + -size % 8, np.uint8)
        framed = values[:size].reshape((depth, height, width)[-mask.ndim :])
        framed[(slice(1, -1),) * mask.ndim] = mask
        runs = _find_changes(values, values.view(np.uint64)).reshape(-1, 2)
        return cls(
            values, (depth, height, width), np.append(1.0, spacing / spacing.min())[-3:], runs
        )

    @property
    def ndim(self) -> int:
        return 2 if self.shape[0] == 1 else 3

    @property
    def framed(self) -> Ints:
        return self.values[: math.prod(self.shape)].reshape(self.shape)

    @property
    def area(self) -> int:
        return int(np.diff(self.runs).sum())

    @property
    def strides(self) -> Ints:
        return np.array([self.shape[1] * self.shape[2], self.shape[2], 1])

    @property
    def steps(self) -> Ints:
        """(8 or 26, 3): to the voxels that touch one, in C order."""
        cube = np.indices((3, 3, 3)).reshape(3, -1).T - 1
        return cube[cube.any(axis=1) & ((cube[:, 0] == 0) | (self.ndim == 3))]

    @property
    def directions(self) -> Ints:
        """(4 or 13, 3): one of each two opposite `steps`."""
        return self.steps[len(self.steps) // 2 :]

    def chords(self, indices: Ints) -> Floats:
        """(indices, directions): the length of the object through each of these voxels."""
        counts = _count_in_line(self.values, indices, self.directions @ self.strides)
        return counts * np.linalg.norm(self.directions * self.spacing, axis=1)

    def positions(self, indices: Ints) -> Floats:
        return np.column_stack(np.unravel_index(indices, self.shape)) * self.spacing

    def holds(self, points: Floats) -> Mask:
        """Whether each of these points is in the object."""
        coordinates = np.rint(points / self.spacing).astype(int).clip(0, np.subtract(self.shape, 1))
        return self.values[coordinates @ self.strides] > 0

    def radii(self, indices: Ints) -> Floats:
        """From the middle of each of these voxels to the object's surface."""
        row_starts = np.arange(self.shape[0] * self.shape[1] + 1) * self.shape[2]
        return _find_radii(self, np.searchsorted(self.runs[:, 0], row_starts), indices)


@kernel
def _find_changes(values: Ints, words: Ints) -> Ints:
    found = np.empty(0, np.int64)
    for _ in range(2):  # first to count them
        count, last = 0, np.uint8(0)
        for word in range(len(words)):
            if words[word] != (_FULL_WORD if last else np.uint64(0)):
                for index in range(8 * word, 8 * word + 8):
                    if values[at(index)] != last:
                        if len(found):
                            found[at(count)] = index
                        count, last = count + 1, values[at(index)]
        if not len(found):
            found = np.empty(count, np.int64)
    return found


@kernel
def _count_in_line(values: Ints, indices: Ints, strides: Ints) -> Ints:
    counts = np.ones((len(indices), len(strides)), np.int32)
    for i in range(len(indices)):
        for k in range(len(strides)):
            for stride in (strides[k], -strides[k]):
                index = indices[i] + stride
                while values[at(index)]:
                    counts[i, k] += 1
                    index += stride
    return counts


@kernel
def _squared(steps: int, size: float) -> float:
    """The way to the near side of a voxel so many steps off."""
    return (max(abs(steps) - 0.5, 0) * size) ** 2


@kernel
def _find_radii(voxels: Voxels, first_run: Ints, indices: Ints) -> Floats:
    values, (depth, height, width), spacing, runs = voxels
    radii = np.empty(len(indices))
    for i in range(len(indices)):
        least, own_row = np.inf, indices[i] // width
        # Offsets go 0, 1, -1, 2, ..., and the frame ends them before they leave the array.
        for k in range(2 * depth - 1):
            dz = (k + 1) // 2 * (k % 2 * 2 - 1)
            if _squared(dz, spacing[0]) >= least:
                break
            for j in range(2 * height):
                dy = (j + 1) // 2 * (j % 2 * 2 - 1)
                way = _squared(dz, spacing[0]) + _squared(dy, spacing[1])
                if way >= least:
                    break
                row, index = own_row + dz * height + dy, indices[i] + (dz * height + dy) * width
                if values[at(index)]:
                    run, n_runs = first_run[at(row)], first_run[at(row + 1)] - first_run[at(row)]
                    while n_runs > 1:
                        half = n_runs >> 1
                        run += half * (runs[at(run + half), 0] <= index)
                        n_runs -= half
                    steps = min(index - runs[at(run), 0] + 1, runs[at(run), 1] - index)
                    way += _squared(steps, spacing[2])
                least = min(least, way)
        radii[i] = math.sqrt(least)
    return radii
