"""Peel a mask down to curves, in 2-D or 3-D, in a time that grows only with its area.

scikit-image passes over the whole image for each layer, and erases a bar of even width in 3-D.

A voxel goes if that changes no topology (Malandain and Bertrand, 1992) and there is another behind
it, so a pass takes one layer and nothing unravels. Ends go too, and with them the bumps of a rough
surface. What stays is what has been the middle of a curve for some passes (Couprie and Bertrand,
2016). An axis with thick voxels is peeled that much less often.
"""

import numpy as np

from .._utils.arrays import Floats, Ints
from .._utils.jit import at, kernel
from .chains import unit
from .voxels import Voxels

# The values of the object's voxels. From LISTED on, they count the passes as a curve's middle.
PEELED, INNER, LISTED = 1, 2, 3
PASSES = {2: 3, 3: 4}  # for which a voxel must be the middle of a curve to stay
ROD_RATIO = 1.4  # of length to width, beyond what the grid may add
_REMOVABLE, _MIDDLE = 1, 2

# A neighbourhood is 27 bits, in C order.
_CUBE = np.indices((3, 3, 3)).reshape(3, -1).T - 1
_BITS = 1 << np.arange(27)
_FACES, _NO_CORNERS = (int(np.isin(np.abs(_CUBE).sum(axis=1), n) @ _BITS) for n in ([1], [1, 2]))
_X_LOW, _X_HIGH, _Y_LOW, _Y_HIGH = (
    int((_CUBE[:, axis] != side) @ _BITS) for axis in (2, 1) for side in (1, -1)
)


def peel(voxels: Voxels) -> Ints:
    """The flat indices of the curves' voxels, in order. They alone have values above `PEELED`."""
    steps, forward, strides = voxels.steps, voxels.directions, voxels.strides
    forward = forward[np.argsort(np.abs(forward).sum(axis=1), kind="stable")]
    periods = np.minimum(np.linalg.norm(forward * voxels.spacing, axis=1), 16)
    bits = np.ravel_multi_index(tuple(steps.T + 1), (3, 3, 3))
    around, directions, kept = steps @ strides, forward @ strides, LISTED + PASSES[voxels.ndim]
    indices = _peel(voxels.values, voxels.runs, around, bits, directions, periods, kept)
    stubs = _find_stubs(voxels, indices)
    voxels.values[stubs] = kept
    return np.insert(indices, indices.searchsorted(stubs), stubs)


def _find_stubs(voxels: Voxels, indices: Ints) -> Ints:
    """A short rod is peeled to one voxel, as a disc is. These, in order, give it a direction."""
    for step in (voxels.steps @ voxels.strides).tolist():
        indices = indices[voxels.values[indices + step] <= PEELED]
    chords, axes = voxels.chords(indices), unit(voxels.directions * voxels.spacing)
    along, cosines = chords.argmax(axis=1), np.abs(axes @ axes.T)
    is_across = cosines < cosines.min(axis=1, keepdims=True) + 0.4
    across = (chords * is_across[along]).max(axis=1)
    is_rod = chords.max(axis=1) > ROD_RATIO * across + 2 * voxels.spacing.max() - 1
    steps = voxels.directions[along[is_rod]] @ voxels.strides
    stubs = np.append(indices[is_rod] - steps, indices[is_rod] + steps)
    return np.sort(stubs[voxels.values[stubs] > 0])


@kernel
def _flood(reached: int, members: int, by_corners: bool) -> int:
    while True:
        grown = reached | (reached & _X_LOW) << 1 | (reached & _X_HIGH) >> 1
        source = grown if by_corners else reached
        grown |= (source & _Y_LOW) << 3 | (source & _Y_HIGH) >> 3
        source = grown if by_corners else reached
        grown = (grown | source << 9 | source >> 9) & members
        if grown == reached:
            return reached
        reached = grown


@kernel
def _kind_of(held: int) -> int:
    if _flood(held & -held, held, True) != held:
        return _MIDDLE
    empty = ~held & _NO_CORNERS
    faces = empty & _FACES
    is_one = faces != 0 and _flood(faces & -faces, empty, False) & _FACES == faces
    return _REMOVABLE if held and is_one else 0


@kernel
def _peel(
    values: Ints, runs: Ints, around: Ints, bits: Ints, directions: Ints, periods: Floats, kept: int
) -> Ints:
    n_axes = 2 if len(around) == 8 else 3

    planar = np.empty(512, np.int64)
    for plane in range(512):
        planar[plane] = _kind_of(plane << 9 & ~(1 << 13))

    def neighbours(voxel: int) -> int:
        held = 0
        for k in range(len(around)):
            held |= np.int64(values[at(voxel + around[k])] > PEELED) << bits[k]
        return held

    def kind_of(held: int) -> int:
        return planar[at(held >> 9)] if n_axes == 2 else _kind_of(held)

    area = 0
    for run in range(len(runs)):
        area += runs[run, 1] - runs[run, 0]
    # Memory that is never written to costs nothing.
    surface, exposed, n_listed = np.empty(area, np.int64), np.empty(area + 1, np.int64), 0
    for run in range(len(runs)):
        for voxel in range(runs[run, 0], runs[run, 1]):
            is_inner = True
            for k in range(n_axes):
                is_inner &= values[at(voxel - directions[k])] > 0
                is_inner &= values[at(voxel + directions[k])] > 0
            values[at(voxel)] = INNER if is_inner else LISTED
            if not is_inner:
                surface[at(n_listed)] = voxel
                n_listed += 1

    # The diagonal directions come last, for oblique sheets that have nothing behind them.
    for n_directions in (n_axes, len(directions)):
        due, is_idle = periods[:n_directions] / 2, np.zeros(n_directions, np.bool_)
        while not is_idle.all():
            turn = due.argmin()
            due[turn] += periods[turn]
            is_idle[turn] = True
            for step in (directions[turn], -directions[turn]):
                n_exposed = n_left = 0
                for i in range(n_listed):
                    voxel = surface[at(i)]
                    is_open = LISTED <= values[at(voxel)] < kept
                    surface[at(n_left)] = exposed[at(n_exposed)] = voxel
                    n_left += is_open
                    n_exposed += is_open & (values[at(voxel + step)] <= PEELED)
                n_listed = n_left
                # All are judged before any goes, or a slit could run through a sheet in one pass.
                n_going = 0
                for i in range(n_exposed):
                    voxel = exposed[at(i)]
                    held = neighbours(voxel)
                    kind = kind_of(held)
                    values[at(voxel)] += kind == _MIDDLE
                    # An end goes whichever way it points, or it would trail as the rest recedes.
                    is_backed = (values[at(voxel - step)] > PEELED) | (held & (held - 1) == 0)
                    exposed[at(n_going)] = voxel
                    n_going += (kind == _REMOVABLE) & is_backed
                for i in range(n_going):
                    voxel = exposed[at(i)]
                    if kind_of(neighbours(voxel)) == _REMOVABLE:
                        values[at(voxel)] = PEELED
                        for k in range(2 * n_axes):
                            other = voxel + directions[k >> 1] * (2 * (k & 1) - 1)
                            if values[at(other)] == INNER:
                                values[at(other)], surface[at(n_listed)] = LISTED, other
                                n_listed += 1
                for k in range(n_directions if n_going else 0):
                    is_idle[k] = False

    # Where curves meet or turn, some that were kept are not needed after all.
    n_left = 0
    for run in range(len(runs)):
        for voxel in range(runs[run, 0], runs[run, 1]):
            exposed[at(n_left)] = voxel
            n_left += values[at(voxel)] > PEELED
    n_before = -1
    while n_left != n_before:
        n_before, n_left = n_left, 0
        for i in range(n_before):
            voxel = exposed[at(i)]
            held = neighbours(voxel)
            if kind_of(held) == _REMOVABLE and held & (held - 1):
                values[at(voxel)] = PEELED
            else:
                exposed[at(n_left)] = voxel
                n_left += 1
    return exposed[:n_left].copy()
