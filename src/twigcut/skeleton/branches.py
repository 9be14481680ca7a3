"""Split strands into branches between nodes."""

from typing import NamedTuple

import numpy as np

from .._utils.arrays import Floats, Ints, Mask
from .chains import Chains, dot, label_vertices, norm, offsets_of, ranges, unit
from .curves import least_reach
from .ends import Ends
from .junctions import NONE, Junctions
from .strands import Strands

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


class _Lines(NamedTuple):
    """Each strand as its two ends and the samples between them, of which there is at least one."""

    chains: Chains
    points: Floats
    #: The sample that each point is, or for an end the nearest.
    samples: Ints
    lengths: Floats
    is_ring: Mask

    def locate(self, samples: Ints, owners: Ints) -> Ints:
        """The points of these strands nearest to these samples. Only a ring's may be an end."""
        first, last = self.chains.limits[owners].T
        inner = ~self.is_ring[owners]
        return (first + 1 + samples - self.samples[first]).clip(first + inner, last - inner)


def split_strands(
    strands: Strands, junctions: Junctions, ends: Ends, spacing: Floats, min_branch: float | None
) -> tuple[Branches, Ints, int]:
    """The branches, a vertex of the curves for each, and how many strands proved to be spurs."""
    lines = _trim(strands, ends, junctions.partners[strands.ends[:, 0]] != NONE)
    is_side, is_tip = junctions.is_side[strands.ends], junctions.is_tip[strands.ends]
    limits, parents = lines.chains.limits, strands.samples.owners(ends.meetings)
    crossings = _find_crossings(strands, junctions, lines)

    # Only now are lengths and widths known well enough to tell the last spurs.
    is_bare = np.ones(len(limits), bool)
    is_bare[parents[is_side]] = is_bare[lines.chains.owners(crossings)] = False
    is_spur = is_bare & is_side.any(axis=1) & is_tip.any(axis=1)
    twigs, side = np.flatnonzero(is_spur), is_side[is_spur].argmax(axis=1)
    meetings, tips = ends.meetings[twigs, side], lines.points[limits[twigs, 1 - side]]
    radii, lengths = strands.widths[meetings] / 2, lines.lengths[twigs]
    least = least_reach(radii, spacing) if min_branch is None else min_branch
    heights = norm(np.cross(tips - strands.points[meetings], strands.tangents[meetings])) - radii
    is_spur[twigs] = (lengths < least) | ((heights < least / 2) & (lengths < 3 * least))
    least = np.maximum(ROUND * strands.widths[ends.anchors[:, 0]], 1)
    is_dot = is_bare & is_tip.all(axis=1) & (lines.lengths < least)
    is_side[is_spur] = False

    joints = np.column_stack(
        [limits[is_side], lines.locate(ends.joints[is_side], parents[is_side])]
    )
    links = np.vstack([joints, crossings, limits[lines.is_ring, ::-1]])
    marks = np.unique(np.append(limits[~(is_spur | is_dot)], links))
    branches, owners = _split(strands, lines, marks, links)
    return branches, junctions.arms.nodes[strands.ends[owners, 0]], int(is_spur.sum())


def _trim(strands: Strands, ends: Ends, is_ring: Mask) -> _Lines:
    tips = strands.points[ends.anchors] + ends.outward * ends.ways[..., np.newaxis]
    tips[is_ring] = tips[is_ring].mean(axis=1, keepdims=True)
    dropped = np.ceil(0.3 - ends.ways / strands.steps[:, np.newaxis]).clip(0).astype(int)
    low, high = (ends.anchors + dropped * [1, -1]).T
    is_short = low > high
    low[is_short] = high[is_short] = ends.anchors[is_short].sum(axis=1) // 2
    chains = Chains.consecutive(high - low + 3)
    samples = ranges(low - 1, chains.sizes).clip(chains.spread(low), chains.spread(high))
    points = strands.points[samples]
    points[chains.limits] = tips
    points[chains.limits[is_short, 0] + 1] = tips[is_short].mean(axis=1)
    # The ends of a disc may pass each other.
    extents = dot(tips[:, 1] - tips[:, 0], unit(ends.outward[:, 1] - ends.outward[:, 0]))
    lengths = np.where(is_short, extents, chains.lengths(points))
    return _Lines(chains, points, samples, lengths, is_ring)


def _find_crossings(strands: Strands, junctions: Junctions, lines: _Lines) -> Ints:
    """(n, 2): the points at which a strand crosses the main one of a junction, and that one's."""
    partners, mains = junctions.partners, junctions.mains
    arms = np.flatnonzero((partners != NONE) & (partners != mains))
    arms = arms[arms != mains[arms]]
    samples = strands.meetings[np.append(arms, mains[arms])]
    return lines.locate(samples, strands.samples.owners(samples)).reshape(2, -1).T


def _split(strands: Strands, lines: _Lines, marks: Ints, links: Ints) -> tuple[Branches, Ints]:
    """The branches between marked points, and their strands. Linked points are one node."""
    n_nodes, node = label_vertices(marks.searchsorted(links), len(marks))
    nodes, hosts = np.empty((n_nodes, 3)), np.setdiff1d(links[:, 1], links[:, 0])
    nodes[node] = lines.points[marks]
    nodes[node[marks.searchsorted(hosts)]] = lines.points[hosts]

    owners = lines.chains.owners(marks)
    first = np.flatnonzero(owners[:-1] == owners[1:])
    sizes, owners, index = marks[first + 1] - marks[first] + 1, owners[first], np.arange(len(first))
    onward = np.column_stack([2 * index - 1, 2 * index + 2])
    heads, tails = np.diff(owners, prepend=-1) > 0, np.diff(owners, append=len(lines.is_ring)) > 0
    is_ring = lines.is_ring[owners[heads]]
    onward[heads, 0] = np.where(is_ring, 2 * index[tails] + 1, NONE)
    onward[tails, 1] = np.where(is_ring, 2 * index[heads], NONE)
    taken = ranges(marks[first], sizes)
    samples = lines.samples[taken]
    paths = lines.points[taken], strands.widths[samples], strands.indices[samples] < 0
    ends = node[np.column_stack([first, first + 1])]
    return Branches(*paths, offsets_of(sizes), nodes, ends, onward), owners
