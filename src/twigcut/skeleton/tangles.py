"""Take out what peeling leaves within one tube of a volume: handles, and curves side by side."""

import heapq
import itertools
from collections import defaultdict

import numpy as np
from scipy.spatial import KDTree

from .._utils.arrays import Floats, Mask
from .chains import norm
from .curves import Curves, least_reach
from .voxels import Voxels

# A handle makes a loop shorter than so many radii and voxels. A ring with a hole as wide as its
# wall has 4π radii.
HANDLE_RADII, HANDLE_VOXELS = 8, 6


def untangle(curves: Curves, voxels: Voxels, max_hole: float | None) -> tuple[Curves, int, int]:
    """The curves, and how many handles were cut and branches pruned."""
    if not len(curves.chains.vertices):
        return curves, 0, 0
    hosts = _find_hosts(curves, voxels.spacing)
    curves, n_handles = _cut_handles(curves, hosts, voxels.spacing, max_hole)
    curves, n_buried = _prune_buried(curves, hosts, voxels)
    return curves, n_handles, n_buried


def _find_hosts(curves: Curves, spacing: Floats) -> Floats:
    """For each vertex, the radius of a much thicker tube in whose surface it lies, or 0."""
    vertices, hosts = curves.chains.vertices, np.zeros(len(curves.radii))
    thick = vertices[curves.radii[vertices] > 2]
    thick = thick[np.argsort(-curves.radii[thick], kind="stable")]
    # The thickest in each cell of a grid will do, or a rough ball would take quadratic time.
    sides = 2 ** np.floor(np.log2(curves.radii[thick]))
    cells = np.column_stack([curves.points[thick] // sides[:, np.newaxis], sides])
    thick = thick[np.sort(np.unique(cells, axis=0, return_index=True)[1])[::-1]]
    radii = curves.radii[thick]
    reach = radii + least_reach(radii, spacing)
    found = KDTree(curves.points).query_ball_point(curves.points[thick], reach)
    near = np.fromiter(itertools.chain.from_iterable(found), np.int64)
    host = radii.repeat(list(map(len, found)))
    is_thinner = 2 * curves.radii[near] < host
    hosts[near[is_thinner]] = host[is_thinner]
    return hosts


def _are_hosted(curves: Curves, hosts: Floats) -> Mask:
    """Which chains run mostly in the surface of a thicker tube."""
    chains = curves.chains
    return np.add.reduceat(hosts[chains.vertices] > 0, chains.offsets[:-1]) > 0.6 * chains.sizes


def _prune_buried(curves: Curves, hosts: Floats, voxels: Voxels) -> tuple[Curves, int]:
    """Without the branches that end beside another or stay in its surface, and their number.

    Thick slices give a tube terraces, and peeling may leave a curve in each.
    """
    n_pruned = 0
    while len((found := curves.twigs())[0]):
        chains, (twigs, root, tip) = curves.chains, found
        points = curves.points[chains.vertices]
        distances, nearest = KDTree(points).query(curves.points[tip], min(64, len(points)))
        owners = chains.owners(nearest)
        first = np.arange(len(twigs)), (owners != twigs[:, np.newaxis]).argmax(axis=1)
        distance, other, rival = distances[first], chains.vertices[nearest[first]], owners[first]
        sight = np.linspace(curves.points[tip], curves.points[other], 24)
        is_buried = np.zeros(len(chains.sizes), bool)
        is_buried[twigs] = (
            (rival != twigs)
            & (distance < curves.radii[tip] + curves.radii[other] + 2 * voxels.spacing.max())
            & (distance < 0.75 * norm(curves.points[tip] - curves.points[root]))
            & voxels.holds(sight).all(axis=0)
        )
        # Of two that bury each other, the longer stays.
        is_longer = (chains.sizes[twigs] - chains.sizes[rival] + 0.5 * np.sign(twigs - rival)) > 0
        is_buried[twigs[is_buried[rival] & is_longer]] = False
        is_buried[twigs] |= _are_hosted(curves, hosts)[twigs] & (hosts[tip] > 0)
        if not is_buried.any():
            break
        n_pruned += int(is_buried.sum())
        curves = curves.with_edges(chains.select(~is_buried).edges)
    return curves, n_pruned


def _cut_handles(
    curves: Curves, hosts: Floats, spacing: Floats, max_hole: float | None
) -> tuple[Curves, int]:
    """Open the loops around a volume's narrow tunnels where they are thinnest, and count them."""
    from scipy.cluster.hierarchy import DisjointSet  # slow to import

    chains = curves.chains
    radii, starts = curves.radii[chains.vertices], chains.offsets[:-1]
    lengths = chains.lengths(curves.points)
    thickest = np.maximum.reduceat(radii, starts)
    limits = HANDLE_RADII * thickest + HANDLE_VOXELS * spacing.max()
    around = np.maximum.reduceat(hosts[chains.vertices], starts) * _are_hosted(curves, hosts)
    limits += 2 * HANDLE_RADII * around
    if max_hole is not None:
        limits = np.pi * (max_hole + 2 * thickest) * (max_hole > 0)
    inner = np.flatnonzero(curves.degrees.min(axis=1) > 1)
    ends = chains.ends.tolist()
    leaving: dict[int, dict[int, tuple[int, float]]] = defaultdict(dict)
    for k in inner.tolist():
        for here, there in (ends[k], ends[k][::-1]):
            leaving[here][k] = there, lengths[k]

    def closes_loop(k: int) -> bool:
        waiting, seen = [(lengths[k], ends[k][0])], set()
        while waiting and waiting[0][0] < limits[k]:
            way, here = heapq.heappop(waiting)
            if here == ends[k][1]:
                return True
            if here not in seen:
                seen.add(here)
                for other, (there, length) in leaving[here].items():
                    if other != k:
                        heapq.heappush(waiting, (way + length, there))
        return False

    # The thickest chains that join everything stay, and need no search.
    joined, spare = DisjointSet(leaving), []
    thinnest = np.minimum.reduceat(radii, starts)
    for k in inner[np.lexsort([lengths[inner], -thinnest[inner]])].tolist():
        if not joined.merge(*ends[k]) and lengths[k] < limits[k]:
            spare.append(k)
    cuts = []
    for k in reversed(spare):
        if closes_loop(k):
            for end in ends[k]:
                leaving[end].pop(k, None)
            along = radii[starts[k] : chains.offsets[k + 1]]
            cuts.append(starts[k] - k + (along[:-1] + along[1:]).argmin())
    return curves.with_edges(np.delete(chains.edges, np.array(cuts, int), axis=0)), len(cuts)
