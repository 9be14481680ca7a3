"""Where strands truly end: at a tip, or at the surface of their parent."""

from typing import NamedTuple

import numpy as np

from .._utils.arrays import Floats, Ints
from .chains import dot, norm, unit
from .junctions import Junctions
from .sections import measure_ends
from .strands import Strands
from .voxels import Voxels

SHALLOWEST = 0.25  # the sine of the least angle at which a side branch is taken to leave


class Ends(NamedTuple):
    """Each (strands, 2, ...). An end lies some way outward from the sample that is its anchor."""

    anchors: Ints
    outward: Floats
    #: Negative where the end lies behind its anchor.
    ways: Floats
    #: For a side branch: the sample of its parent at its junction, and the one that it aims at.
    meetings: Ints
    joints: Ints


def find_ends(voxels: Voxels, strands: Strands, junctions: Junctions) -> Ends:
    ends, limits = _aim(strands, junctions, strands.anchors), strands.samples.limits
    # A side branch that curves misses its parent from afar, and is then aimed from close by.
    starts, ways = strands.points[ends.anchors], ends.ways[..., np.newaxis]
    halfway, beyond = (voxels.holds(starts + ends.outward * way) for way in (ways / 2, ways + 1))
    misses = junctions.is_side[strands.ends] & ~(halfway & beyond)
    margins = np.ceil((junctions.arms.hubs[strands.ends] + 1) / strands.steps[:, np.newaxis])
    close = limits + np.minimum(margins.astype(int), np.abs(ends.anchors - limits)) * [1, -1]
    ends = _aim(strands, junctions, np.where(misses, close, ends.anchors))

    is_tip = junctions.is_tip[strands.ends] & (strands.indices[ends.anchors] >= 0)
    anchors = ends.anchors[is_tip]
    ends.ways[is_tip], ends.outward[is_tip] = measure_ends(
        voxels,
        strands.indices[anchors],
        strands.points[anchors],
        ends.outward[is_tip],
        strands.widths[anchors] / 2,
        ends.ways[is_tip],
    )
    return ends


def _aim(strands: Strands, junctions: Junctions, anchors: Ints) -> Ends:
    """Side branches go straight on to their parents' surfaces. Other ends stay where they are."""
    samples, is_side = strands.samples, junctions.is_side[strands.ends]
    outward = strands.tangents[anchors] * [[-1], [1]]
    ways = np.abs(anchors - samples.limits) * strands.steps[:, np.newaxis]
    meetings = strands.meetings[junctions.mains[strands.ends]]

    axes, radii = strands.tangents[meetings], strands.widths[meetings] / 2
    offsets = strands.points[anchors] - strands.points[meetings]
    across = offsets - axes * dot(offsets, axes)[..., np.newaxis]
    distances, rates = norm(across), np.maximum(-dot(unit(across), outward), SHALLOWEST)
    to_surface = np.clip((distances - radii) / rates, -ways, ways + 3 * radii)
    to_axis = to_surface + np.minimum(radii, distances) / np.maximum(rates, 0.5)
    along = dot(offsets + outward * to_axis[..., np.newaxis], axes)
    shifts = np.rint(along / strands.steps[samples.owners(meetings)]).astype(int)
    joints = meetings + shifts * ~np.isin(meetings, samples.limits)  # a ring's seam stays a node
    return Ends(anchors, outward, np.where(is_side, to_surface, ways), meetings, joints)
