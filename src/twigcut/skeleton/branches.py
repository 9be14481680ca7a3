"""The curves of a skeleton as branches between tips and junctions, without spurs.

skan would do the tracing, but takes over four seconds to start in every process.
"""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, depth_first_order
from scipy.spatial import KDTree

from .._utils.arrays import Floats, Ints

TIP = -1
# A spur stands out from its parent by less than this many pixels, or this share of its radius.
SPUR_PIXELS, SPUR_SHARE = 3.0, 0.8


class Branch(NamedTuple):
    #: In order, in the unit of the spacing. A ring ends where it starts.
    points: Floats
    #: The number of the junction at each end, or `TIP`. A ring has none.
    ends: tuple[int, ...]

    def reversed(self) -> "Branch":
        return Branch(self.points[::-1], self.ends[::-1])


def trace(pixels: Ints, spacing: Floats) -> list[Branch]:
    """Touching pixels with more than two neighbours are one junction."""
    n, points = len(pixels), pixels * spacing
    pairs = KDTree(pixels).query_pairs(1, p=np.inf, output_type="ndarray")
    pairs = np.vstack([pairs, pairs[:, ::-1]])
    is_joint = np.bincount(pairs[:, 0], minlength=n) > 2
    alike = is_joint[pairs[:, 0]] == is_joint[pairs[:, 1]]
    n_parts, part = connected_components(graph_of(pairs[alike], n), directed=False)
    sizes = np.bincount(part, minlength=n_parts)
    centres = np.column_stack([np.bincount(part, axis, n_parts) / sizes for axis in points.T])
    joints: dict[int, list[int]] = {}
    for pixel, joint in pairs[~alike & ~is_joint[pairs[:, 0]]].tolist():
        joints.setdefault(pixel, []).append(int(part[joint]))

    # Chains are walked from an end, and each start leads on to the next, so one walk does for all.
    links = pairs[alike & ~is_joint[pairs[:, 0]]]
    degrees, plain = np.bincount(links[:, 0], minlength=n), np.flatnonzero(~is_joint)
    plain = plain[np.argsort(degrees[plain], kind="stable")]
    starts = plain[np.unique(part[plain], return_index=True)[1]]
    order = np.empty(0, int)
    if len(starts):
        chained = np.vstack([links, np.column_stack([starts[:-1], starts[1:]])])
        order = depth_first_order(graph_of(chained, n), starts[0], return_predecessors=False)
    order = order[np.argsort(part[order], kind="stable")]
    branches = []
    for chain in np.split(order, np.flatnonzero(np.diff(part[order])) + 1) if len(order) else []:
        if degrees[chain[0]] == 2:
            branches.append(Branch(points[[*chain, chain[0]]], ()))
            continue
        first, last = (joints.get(int(end), []) for end in chain[[0, -1]])
        first, last = (first[:1], last[1:]) if len(chain) == 1 else (first, last)
        ends = (first[0] if first else TIP, last[0] if last else TIP)
        branches.append(Branch(np.vstack([centres[first], points[chain], centres[last]]), ends))
    return branches


def pruned(
    branches: list[Branch], radius_at: Callable[[Floats], Floats], pixel: float
) -> list[Branch]:
    """Spurs go, and the two branches that are left at a junction become one."""
    while True:
        branches = [
            each.reversed() if each.ends[:1] == (TIP,) else each for each in _joined(branches)
        ]
        twigs = [
            k for k, each in enumerate(branches) if each.ends[1:] == (TIP,) and each.ends[0] != TIP
        ]
        if not twigs:
            return branches
        roots, tips = (np.array([branches[k].points[end] for k in twigs]) for end in (0, -1))
        reach = np.array(
            [
                np.linalg.norm(branches[k].points - root, axis=1).max()
                for k, root in zip(twigs, roots, strict=True)
            ]
        )
        thick = radius_at(roots)
        is_spur = reach + radius_at(tips) - thick < np.maximum(
            SPUR_PIXELS * pixel, SPUR_SHARE * thick
        )
        if not is_spur.any():
            return branches
        spurs = set(np.compress(is_spur, twigs).tolist())
        kept = [each for k, each in enumerate(branches) if k not in spurs]
        # Of a blob, which is all spurs, the middle stays.
        held = {end for each in kept for end in each.ends}
        middles = {
            branches[k].ends[0]: branches[k].points[:1]
            for k in sorted(spurs)
            if branches[k].ends[0] not in held
        }
        branches = kept + [Branch(point, (TIP, TIP)) for point in middles.values()]


def _joined(branches: list[Branch]) -> list[Branch]:
    """Without the junctions at which fewer than three branches meet."""
    counts = Counter(end for each in branches for end in each.ends if end != TIP)
    waiting = dict(enumerate(branches))
    meeting: dict[int, list[int]] = {}
    for k, each in waiting.items():
        for end in each.ends:
            meeting.setdefault(end, []).append(k)
    found = []
    while waiting:
        _, branch = waiting.popitem()
        for _ in range(2 if branch.ends else 0):
            parts, (start, end) = [branch.points], branch.ends
            while counts[end] == 2 and (nexts := [k for k in meeting[end] if k in waiting]):
                other = waiting.pop(nexts[0])
                other = other if other.ends[0] == end else other.reversed()
                parts, end = [*parts, other.points[1:]], other.ends[1]
            branch = Branch(np.vstack(parts), (start, end)).reversed()
        is_ring = any(counts[end] == 2 for end in branch.ends)
        found.append(
            Branch(
                branch.points,
                () if is_ring else tuple(end if counts[end] > 2 else TIP for end in branch.ends),
            )
        )
    return found


def graph_of(pairs: Ints, n: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(pairs), bool), pairs.T), (n, n))
