"""Cross-sections and ends of a line, from sums over its voxels.

Sums have no bias for even or odd widths, or for any direction or shape of voxel. Only voxels that
are joined to the line count, so a neighbour across the narrowest gap does not.
"""

import math
from typing import NamedTuple

import numpy as np

from .._utils.arrays import Floats, Ints, Mask
from .._utils.jit import at, frozen, kernel
from .chains import unit
from .peeling import PEELED
from .voxels import Voxels

#: In radii: the core of an end; how far that leads the rim if the end is round; and how far a round
#: end then reaches past its centre on average.
ROUND_ENDS = {2: (0.55, 0.27, 0.81), 3: (0.7, 0.31, 0.7)}
REACH = {2: 2.0, 3: 4.0}  # of a section, in inscribed radii; a tube may be flat
_VISITED = 128
_FIRST_TAG, _N_TAGS = PEELED + 1, 113


class Sections(NamedTuple):
    centres: Floats
    #: In 3-D, the diameter of a disc as large as the section.
    widths: Floats
    #: Whether the section is the line's alone, and does not run on into something else.
    is_closed: Mask


def tag_strands(voxels: Voxels, curves: Ints, indices: Ints, strands: Ints) -> None:
    """Mark these of the `curves`' voxels by their strand, so that a section notices another."""
    voxels.values[curves[curves >= 0]] = PEELED
    voxels.values[indices[indices >= 0]] = _FIRST_TAG + strands[indices >= 0] % _N_TAGS


def measure_sections(
    voxels: Voxels, starts: Ints, points: Floats, tangents: Floats, radii: Floats, depths: Floats
) -> Sections:
    """At `points`, each beside a voxel of `starts`, averaged over `depths` on both sides."""
    extent = _voxel_extent(voxels, tangents)
    depths = np.ceil(depths / extent) * extent  # so that a line along an axis has the whole weight
    reach = REACH[voxels.ndim] * radii + 2.5 * voxels.spacing.max()
    sums = _sum_over(voxels, starts, points, tangents, [-depths, depths, reach, 0 * reach, extent])
    weight, moments = sums[:, 0], sums[:, 1:4]
    area = weight * voxels.spacing.prod() / depths
    widths = area if voxels.ndim == 2 else 2 * np.sqrt(area / np.pi)
    shifts = moments / np.maximum(weight, 1e-9)[:, np.newaxis]
    shifts -= tangents * (shifts * tangents).sum(axis=1, keepdims=True)
    return Sections(points + shifts, widths, (sums[:, 4] == 0) & (weight > 0))


def measure_ends(
    voxels: Voxels, starts: Ints, points: Floats, tangents: Floats, radii: Floats, ways: Floats
) -> tuple[Floats, Floats]:
    """How far and which way the line goes on from `points`, whose curves go on for `ways`.

    A cut end counts up to the cut, and a round one up to its centre. They differ in how much
    farther the line's core reaches than its rim.
    """
    voxel, extent = voxels.spacing.max(), _voxel_extent(voxels, tangents)
    share, lead, depth = ROUND_ENDS[voxels.ndim]
    core = np.maximum(share * radii, 0.75)
    limits = [-extent, ways + 3 * radii + 5 * voxel, 1.4 * radii + 1.5 * voxel, core, extent]
    # The line may curve, so a first look aims at the middle of what is left.
    sums = _sum_over(voxels, starts, points, tangents, limits)
    tangents = unit(sums[:, 1:4] + tangents * (0.25 * voxel * sums[:, :1] + 1e-9))
    volume, *_, moment, core_volume, core_moment = _sum_over(
        voxels, starts, points, tangents, limits
    ).T
    parts = (
        (volume, moment),
        (core_volume, core_moment),
        (volume - core_volume, moment - core_moment),
    )
    mean, inner, outer = (2 * each / np.maximum(total, 1e-9) for total, each in parts)
    has_both = (core_volume > 0) & (volume > core_volume + 1e-9)
    roundness = (inner - outer) * has_both / (lead * radii)
    # An end of few voxels hardly shows its form, and gets something between the two.
    is_round = np.clip(0.5 + (roundness - 0.42) * np.minimum(radii / voxel, 5), 0, 1)
    return mean - is_round * depth * radii, tangents


def _voxel_extent(voxels: Voxels, tangents: Floats) -> Floats:
    return np.maximum(np.linalg.norm(tangents * voxels.spacing, axis=1), 1)


def _sum_over(
    voxels: Voxels, starts: Ints, points: Floats, tangents: Floats, limits: list[Floats]
) -> Floats:
    probes = np.column_stack([points - voxels.positions(starts), tangents, *limits])
    steps = voxels.steps
    given = frozen(starts, np.int64), frozen(probes, float), steps @ voxels.strides
    farthest = np.abs(probes[:, [0, 1, 2, 6, 7, 8]]).sum(axis=1).max(initial=0)
    box = np.prod(2 * farthest / voxels.spacing[-voxels.ndim :] + 2 * voxels.spacing.max() + 5)
    return _flood(voxels.values, *given, steps * voxels.spacing, int(min(voxels.area, box)))


@kernel
def _flood(
    values: Ints, starts: Ints, probes: Floats, around: Ints, moves: Floats, most: int
) -> Floats:
    """Sum over the voxels that are joined to each start within a cylinder, `most` at the most.

    A probe is its centre as seen from the start, its axis, its back, front and radius, the radius
    of its core, and a voxel's extent along the axis. The sums start with a weight and its three
    moments. With no core, the weight falls to 0 at the back and the front, and the fifth sum is 1
    if the section is not closed. With one, the weight is the volume ahead of the centre; then come
    its moment along the axis, and those two within the core.
    """
    sums, ahead = np.zeros((len(starts), 7)), np.empty(len(around))
    queue, offsets = np.empty(most, np.int64), np.empty((most, 4))
    for i in range(len(starts)):
        cz, cy, cx, tz, ty, tx, back, front, radius, core, extent = probes[i]
        for k in range(len(around)):
            ahead[k] = moves[k, 0] * tz + moves[k, 1] * ty + moves[k, 2] * tx
        queue[0], taken, queued = starts[i], 0, 1
        offsets[0, 0], offsets[0, 1], offsets[0, 2] = -cz, -cy, -cx
        offsets[0, 3] = -(cz * tz + cy * ty + cx * tx)
        own = values[at(starts[i])] = values[at(starts[i])] | _VISITED
        total = by_z = by_y = by_x = 0.0
        while taken < queued:
            voxel, row = queue[at(taken)], at(taken)
            z, y, x, along = offsets[row, 0], offsets[row, 1], offsets[row, 2], offsets[row, 3]
            taken += 1
            squared = z * z + y * y + x * x - along * along
            is_beyond = squared > radius * radius and taken > 1
            if not core and (is_beyond or own != values[at(voxel)] > _VISITED + PEELED):
                sums[i, 4] = 1
                break
            if is_beyond:
                continue
            if core:
                low, high = max(along - extent / 2, 0), max(along + extent / 2, 0)
                weight, moment = high - low, (high * high - low * low) / 2
                sums[i, 4] += moment
                if squared < core * core:
                    sums[i, 5] += weight
                    sums[i, 6] += moment
            else:
                weight = max(1 - math.fabs(along) / front, 0)
            total, by_z = total + weight, by_z + weight * z
            by_y, by_x = by_y + weight * y, by_x + weight * x
            for k in range(len(around)):
                other, there = at(voxel + around[k]), along + ahead[k]
                is_new = np.uint8(values[other] - 1) < _VISITED - 1
                if is_new & (there < front) & ((there > back) | (there > along)):
                    values[other] |= _VISITED
                    row = at(queued)
                    queue[row], offsets[row, 3] = other, there
                    offsets[row, 0], offsets[row, 1] = z + moves[k, 0], y + moves[k, 1]
                    offsets[row, 2] = x + moves[k, 2]
                    queued += 1
        for k in range(queued):
            values[at(queue[k])] -= _VISITED
        sums[i, 0], sums[i, 1], sums[i, 2], sums[i, 3] = total, by_z, by_y, by_x
    return sums
