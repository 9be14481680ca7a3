"""The peeled curves as a graph, without the spurs and specks of a rough mask."""

from typing import NamedTuple, Self

import numpy as np

from .._utils.arrays import Floats, Ints, Mask
from .chains import Chains, label_vertices, norm
from .peeling import PEELED, peel
from .voxels import Voxels

# A spur stands out from its parent by less than so many pixels, or this share of its radius.
SPUR_PIXELS, SPUR_SHARE = 3.0, 0.8
# A speck is shorter than so many pixels or radii, and than this share of the longest component.
SPECK_PIXELS, SPECK_RADII, SPECK_SHARE = 10, 5, 0.25
CRUMB_RADII, CRUMB_SHARE = 20, 0.01  # beside a whole root system, longer pieces are specks too


class Curves(NamedTuple):
    """A vertex for each voxel of the curves. Vertices that no chain holds any more stay."""

    #: The flat index of each one's voxel, or -1 on a bridge over a gap.
    indices: Ints
    points: Floats
    radii: Floats
    chains: Chains
    #: The connected component of each vertex.
    components: Ints

    @classmethod
    def of(cls, voxels: Voxels) -> Self:
        """Peels the voxels. Touching voxels with more than two neighbours are one vertex."""
        indices, pairs = peel(voxels), []
        n, steps = len(indices), voxels.steps @ voxels.strides
        for step in steps[steps > 0].tolist():
            tails = np.flatnonzero(voxels.values[indices + step] > PEELED)
            pairs.append(np.column_stack([tails, indices.searchsorted(indices[tails] + step)]))
        edges, points, radii = np.vstack(pairs), voxels.positions(indices), voxels.radii(indices)
        is_joint = np.bincount(edges.ravel(), minlength=n) > 2
        joints, n_joint_ends = np.flatnonzero(is_joint), np.add(*is_joint.view(np.uint8)[edges.T])
        count, junction = label_vertices(joints.searchsorted(edges[n_joint_ends == 2]), len(joints))
        order = np.argsort(radii[joints], kind="stable")
        deepest, vertex = np.empty(count, np.int64), np.arange(n)
        deepest[junction[order]] = joints[order]
        vertex[joints] = deepest[junction]
        chains = Chains.of(vertex[edges[n_joint_ends < 2]], n)
        return cls(indices, points, radii, chains, label_vertices(edges, n)[1])

    @property
    def degrees(self) -> Ints:
        """(chains, 2): how many chains meet at each end."""
        ends = self.chains.ends
        return np.bincount(ends.ravel())[ends]

    def twigs(self) -> tuple[Ints, Ints, Ints]:
        """The chains from a junction to a tip, with those two vertices."""
        ends, degrees = self.chains.ends, self.degrees
        twigs = np.flatnonzero((np.minimum(*degrees.T) == 1) & (np.maximum(*degrees.T) > 2))
        side = degrees[twigs].argmax(axis=1)
        return twigs, ends[twigs, side], ends[twigs, 1 - side]

    def with_edges(self, edges: Ints) -> Self:
        return self._replace(chains=Chains.of(edges, len(self.points)))


def least_reach(radii: Floats, spacing: Floats) -> Floats:
    """How far a branch must stand out from parents of these radii."""
    return np.maximum(SPUR_PIXELS, SPUR_SHARE * radii) + spacing.max() - 1


def prune_spurs(curves: Curves, spacing: Floats, min_branch: float | None) -> tuple[Curves, int]:
    """Without the side branches that hardly leave their parent, and how many those were."""
    n_pruned = 0
    while True:
        ends, sizes, (twigs, root, tip) = curves.chains.ends, curves.chains.sizes, curves.twigs()
        chord, thick, thin = curves.points[tip] - curves.points[root], *curves.radii[[root, tip]]
        # A long hook may end near its root.
        reach = np.maximum(norm(chord), (sizes[twigs] - 1) / 2) + thin - thick
        least = least_reach(thick, spacing)
        is_spur = reach < (least if min_branch is None else min_branch)
        # Where a line would end in spurs and thin laterals, a spur as thick as the line is its end.
        inward = np.minimum(2 * curves.radii[ends].astype(int) + 2, sizes[:, np.newaxis] - 1)
        probes = curves.chains.vertices[curves.chains.limits + inward * [1, -1]]
        goes_on = 2 * curves.radii[probes] + 1 > curves.radii[ends]
        goes_on[twigs[is_spur]] = False
        n_left = np.bincount(ends.ravel(), goes_on.ravel())[root]
        last = np.flatnonzero(is_spur & (n_left == 1) & (2 * thin > thick))
        last = last[np.argsort(-reach[last], kind="stable")]
        is_spur[last[np.unique(root[last], return_index=True)[1]]] = False
        is_kept = (ends[:, 0] != ends[:, 1]) | (sizes > 3)  # two voxels make no loop
        is_kept[twigs[is_spur]] = False
        if is_kept.all():
            return curves, n_pruned
        n_pruned += int(is_spur.sum())
        curves = curves.with_edges(curves.chains.select(is_kept).edges)


def find_specks(curves: Curves, min_piece: float | None) -> Mask:
    """Which connected components are too small to be lines."""
    chains, n = curves.chains, int(curves.components.max()) + 1
    lengths = chains.lengths(curves.points)
    radii = np.zeros(n)
    np.maximum.at(radii, curves.components, curves.radii)
    extents = np.bincount(curves.components[chains.ends[:, 0]], lengths, n) + 2 * radii
    if min_piece is not None:
        return extents < min_piece
    least = np.maximum(SPECK_PIXELS, SPECK_RADII * radii)
    is_crumb = extents < np.minimum(CRUMB_RADII * radii, CRUMB_SHARE * extents.max())
    return is_crumb | (extents < np.minimum(least, SPECK_SHARE * extents.max()))
