"""Give strands their true ends, and split them into branches between nodes."""

from typing import NamedTuple

import numpy as np

from .._utils.arrays import Floats, Ints, Mask
from .chains import Chains, dot, label_components, norm, offsets_of, ranges, unit
from .junctions import NONE, Junctions
from .sections import measure_ends
from .strands import Strands
from .voxels import Voxels

SHALLOWEST = 0.25  # the sine of the least angle at which a side branch is taken to leave
ROUND = 0.25  # a line that is shorter than this share of its width, or than a pixel, is a dot


class Branches(NamedTuple):
    """As the fields of `Tracing`."""

    points: Floats
    widths: Floats
    bridged: Mask
    offsets: Ints
    nodes: Floats
    ends: Ints
    onward: Ints


def split_strands(voxels: Voxels, strands: Strands, junctions: Junctions) -> tuple[Branches, Ints]:
    """The branches, and a vertex of the curves for each. A strand that has no length has none."""
    samples, anchors, (arms, partners, mains, _) = strands.samples, strands.anchors, junctions
    is_ring, is_tip = partners[strands.ends] != NONE, mains[strands.ends] == NONE
    is_side = ~is_ring & ~is_tip
    meetings = strands.meetings[mains[strands.ends[is_side]]]

    def aim(anchors: Ints) -> tuple[Floats, Floats, Floats, Ints]:
        starts, outward = strands.points[anchors], strands.tangents[anchors] * [[-1], [1]]
        ways = np.abs(anchors - samples.limits) * strands.steps[:, np.newaxis]
        ways[is_side], joints = _reach_parents(
            strands, meetings, starts[is_side], outward[is_side], ways[is_side]
        )
        return starts, outward, ways, joints

    # A side branch that curves misses its parent from afar, and is then aimed from close by.
    starts, outward, ways, _ = aim(anchors)
    probes = (starts + outward * way[..., np.newaxis] for way in (ways / 2, ways + 1))
    misses = is_side & ~np.logical_and(*map(voxels.holds, probes))
    margins = np.ceil((arms.hubs[strands.ends] + 1) / strands.steps[:, np.newaxis]).astype(int)
    margins = np.minimum(margins, np.abs(anchors - samples.limits))
    anchors = np.where(misses, samples.limits + margins * [1, -1], anchors)
    starts, outward, ways, joints = aim(anchors)

    is_felt = is_tip & (strands.indices[anchors] >= 0)
    felt = anchors[is_felt]
    ways[is_felt], outward[is_felt] = measure_ends(
        voxels,
        strands.indices[felt],
        strands.points[felt],
        outward[is_felt],
        strands.widths[felt] / 2,
        ways[is_felt],
    )
    tips = starts + outward * ways[..., np.newaxis]
    tips[is_ring[:, 0]] = starts[is_ring[:, 0]].mean(axis=1, keepdims=True)

    # Each strand is now its two ends and the samples between them, of which there is at least one.
    dropped = np.ceil(0.3 - ways / strands.steps[:, np.newaxis]).clip(0).astype(int)
    low, high = (anchors + dropped * [1, -1]).T
    is_short = low > high
    low[is_short] = high[is_short] = anchors[is_short].sum(axis=1) // 2
    offsets = offsets_of(high - low + 3)
    lines = Chains(ranges(low - 1, high - low + 3), offsets)
    source = lines.vertices.clip(lines.spread(low), lines.spread(high))
    points, widths = strands.points[source], strands.widths[source]
    points[lines.limits] = tips
    points[offsets[:-1][is_short] + 1] = tips[is_short].mean(axis=1)

    def point_of(sample: Ints, owner: Ints) -> Ints:
        spare = is_ring[owner, 0]
        return (
            offsets[owner] + 1 + sample.clip(low[owner] - spare, high[owner] + spare) - low[owner]
        )

    def owner_of(sample: Ints) -> Ints:
        return samples.offsets.searchsorted(sample, "right") - 1

    crossing = np.flatnonzero((partners != NONE) & (mains != NONE))
    crossing = crossing[(crossing != mains[crossing]) & (partners[crossing] != mains[crossing])]
    own, main = strands.meetings[crossing], strands.meetings[mains[crossing]]
    links = np.vstack(
        [
            np.column_stack([lines.limits[is_side], point_of(joints, owner_of(meetings))]),
            np.column_stack([point_of(own, owner_of(own)), point_of(main, owner_of(main))]),
            lines.limits[is_ring[:, 0], ::-1],
        ]
    )
    extent = dot(tips[:, 1] - tips[:, 0], unit(outward[:, 1] - outward[:, 0]))
    lengths = np.diff(Chains(np.arange(len(points)), offsets).arcs(points)[lines.limits]).ravel()
    least = np.maximum(ROUND * widths[offsets[:-1]], 1)
    is_dot = is_tip.all(axis=1) & (np.where(is_short, extent, lengths) < least)
    is_dot[offsets.searchsorted(links.ravel(), "right") - 1] = False

    marks = np.unique(np.append(lines.limits[~is_dot], links))
    n_nodes, node = label_components(marks.searchsorted(links), len(marks))
    nodes = np.empty((n_nodes, 3))
    nodes[node] = points[marks]
    inner = links[:, 1][~np.isin(links[:, 1], links[:, 0])]
    nodes[node[marks.searchsorted(inner)]] = points[inner]

    owner = offsets.searchsorted(marks, "right") - 1
    first = np.flatnonzero(owner[:-1] == owner[1:])
    sizes, owner = marks[first + 1] - marks[first] + 1, owner[first]
    taken, index = ranges(marks[first], sizes), np.arange(len(first))
    onward = np.column_stack([2 * index - 1, 2 * index + 2])
    heads, tails = np.diff(owner, prepend=-1) > 0, np.diff(owner, append=len(low)) > 0
    closes = is_ring[owner[heads], 0]
    onward[heads, 0] = np.where(closes, 2 * index[tails] + 1, NONE)
    onward[tails, 1] = np.where(closes, 2 * index[heads], NONE)
    bridged = strands.indices[source[taken]] < 0
    ends = node[np.column_stack([first, first + 1])]
    branches = Branches(
        points[taken], widths[taken], bridged, offsets_of(sizes), nodes, ends, onward
    )
    return branches, arms.nodes[strands.ends[owner, 0]]


def _reach_parents(
    strands: Strands, meetings: Ints, starts: Floats, directions: Floats, ways: Floats
) -> tuple[Floats, Ints]:
    """How far side branches go on to their parents' surfaces, and the samples that they aim at."""
    axes, radii = strands.tangents[meetings], strands.widths[meetings] / 2
    offsets = starts - strands.points[meetings]
    across = offsets - axes * dot(offsets, axes)[:, np.newaxis]
    distances, rates = norm(across), np.maximum(-dot(unit(across), directions), SHALLOWEST)
    to_surface = np.clip((distances - radii) / rates, -ways, ways + 3 * radii)
    to_axis = to_surface + np.minimum(radii, distances) / np.maximum(rates, 0.5)
    along = dot(offsets + directions * to_axis[:, np.newaxis], axes)
    owner = strands.samples.offsets.searchsorted(meetings, "right") - 1
    is_seam = np.isin(meetings, strands.samples.limits)
    return to_surface, meetings + np.rint(along / strands.steps[owner]).astype(int) * ~is_seam
