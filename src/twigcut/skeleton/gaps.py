"""Bridge the gaps of a mask where the image shows that the line goes on."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree

from .._utils.arrays import Ints
from .chains import label_vertices, norm, unit
from .curves import Curves
from .junctions import Arms
from .voxels import Voxels

GAP_PIXELS, GAP_RADII = 20, 8  # together, the longest gap by default
AHEAD = np.cos(np.radians(50))  # a bridge ends within this angle of the line's direction
SHORTEST_LINE = 5  # pixels; a shorter one has no direction
# What a bridge must show, as a share of its line's contrast: on average over its surroundings, and
# all the way. It must also stand out by so many deviations of the noise, as the best path through
# noise does not.
LEAST_MEAN, LEAST_ANYWHERE, LEAST_DEVIATIONS = 0.2, 0.08, 2.5
SHORT_GAP_PIXELS, LEAST_IF_SHORT = 4, 0.5  # a short gap is this and the line's width at most


class _Tip(NamedTuple):
    radius: float
    #: Some voxels of the line behind it, and those that a bridge may end at, the likeliest first.
    behind: Ints
    ahead: Ints


def bridge_gaps(
    voxels: Voxels, curves: Curves, image: NDArray[Any], max_gap: float | None
) -> tuple[Curves, int]:
    """The curves with bridges from tips, and how many. `image` has channels, and no frame."""
    chains, arms = curves.chains, Arms.of(curves)
    tips = np.flatnonzero(arms.degrees == 1)
    if not len(tips) or max_gap == 0:
        return curves, 0
    vertices = np.unique(chains.vertices)
    tree, ends = KDTree(curves.points[vertices]), curves.points[arms.nodes[tips]]
    coordinates = np.rint(curves.points / voxels.spacing).astype(int)
    open_tips, bridges = set(arms.nodes[tips].tolist()), []
    for arm, end in sorted(
        zip(tips.tolist(), ends, strict=True), key=lambda x: -arms.lengths[x[0]]
    ):
        vertex, radius = int(arms.nodes[arm]), float(arms.radii[arm])
        if vertex not in open_tips or arms.lengths[arm] < SHORTEST_LINE:
            continue
        longest = GAP_PIXELS + GAP_RADII * radius if max_gap is None else max_gap
        peeled = 2 * radius + 4 * voxels.spacing.max()  # what a tip has lost
        near = vertices[tree.query_ball_point(end, longest + 2 * peeled)]
        offsets = curves.points[near] - end
        cosines = unit(offsets) @ -arms.directions[arm]
        order = np.argsort(norm(offsets) * (2 - cosines))
        if not len(ahead := near[order[cosines[order] > AHEAD]]):
            continue
        line = chains.vertices[slice(*chains.offsets[arm // 2 :][:2])][:: 1 - 2 * (arm % 2)]
        tip = _Tip(radius, coordinates[line[:12]], coordinates[ahead])
        if (path := _find_bridge(voxels, image, tip, longest)) is None:
            continue
        target = int(ahead[(tip.ahead == path[-1]).all(axis=1).argmax()])
        # A bridge that lands beside a tip is meant for it.
        distances = norm(ends - curves.points[target])
        facing = int(arms.nodes[tips[distances.argmin()]])
        if distances.min() < peeled and facing in open_tips - {vertex}:
            target = facing if curves.components[facing] == curves.components[target] else target
        open_tips -= {vertex, target}
        bridges.append((vertex, path[1:-1], target, radius))
    return _with_bridges(voxels, curves, bridges), len(bridges)


def _find_bridge(voxels: Voxels, image: NDArray[Any], tip: _Tip, longest: float) -> Ints | None:
    """The voxels of the path from a tip that looks most like its line, if it does enough."""
    from skimage.graph import MCP_Geometric  # slow to import

    spacing, frame = voxels.spacing, np.array([voxels.ndim - 2, 1, 1])
    image = image.reshape(-1, *image.shape[-3:])
    margin = 0.3 * norm((tip.ahead[0] - tip.behind[0]) * spacing) + 3 * tip.radius + 8
    held, margins = np.vstack([tip.behind, tip.ahead[:1]]), np.ceil(margin / spacing).astype(int)
    low = np.maximum(held.min(axis=0) - margins, frame)
    high = np.minimum(held.max(axis=0) + margins + 1, frame + image.shape[:3])
    inside = voxels.framed[tuple(map(slice, low, high))] > 0
    colours = image[tuple(map(slice, low - frame, high - frame))].astype(float)
    if inside.all() or not np.isfinite(colours).all():
        return None

    # 0 on the ground, and 1 on the line behind the tip.
    blur = np.append(max(0.8, tip.radius / 2) / spacing, 0)
    colours = ndimage.gaussian_filter(colours - np.median(colours[~inside], axis=0), blur)
    contrast = colours[tuple((tip.behind - low).T)].mean(axis=0)
    if not contrast.any():
        return None
    likeness = colours @ contrast / (contrast @ contrast)

    search = MCP_Geometric((0.1 + likeness.clip(0, 1)) ** -2, sampling=tuple(spacing))
    ends = tip.ahead[((low <= tip.ahead) & (tip.ahead < high)).all(axis=1)] - low
    costs, _ = search.find_costs(tip.behind[:1] - low, ends, find_all_ends=False)
    path = np.array(search.traceback(tuple(ends[costs[tuple(ends.T)].argmin()])))
    is_gap = ~inside[tuple(path.T)]
    gap = norm(np.diff(path, axis=0) * spacing)[is_gap[1:]].sum()
    if not 0 < gap <= longest:
        return None

    # Between two lines that nearly touch, their own blur leaves no surroundings to compare with.
    if gap <= SHORT_GAP_PIXELS + 2 * tip.radius and likeness[tuple(path.T)].min() > LEAST_IF_SHORT:
        return path + low

    is_far = np.ones(inside.shape, bool)
    is_far[tuple(path[is_gap].T)] = False
    distance = ndimage.distance_transform_edt(is_far, spacing) - 2 * tip.radius
    beside, shown = likeness[~inside & (distance > 1.5) & (distance < 6)], likeness[tuple(path.T)]
    noise = 1.4826 * np.median(np.abs(likeness[~inside]))
    # The upper quartile, since along the edge of a wide thing half of the surroundings are alike.
    ground = np.quantile(beside, 0.75) - 0.67 * noise if len(beside) else np.inf
    stands_out = shown[is_gap].mean() - max(ground, 0) > max(LEAST_MEAN, LEAST_DEVIATIONS * noise)
    is_unbroken = ndimage.uniform_filter1d(shown, 5).min() > LEAST_ANYWHERE
    return path + low if stands_out and is_unbroken else None


def _with_bridges(
    voxels: Voxels, curves: Curves, bridges: list[tuple[int, Ints, int, float]]
) -> Curves:
    if not bridges:
        return curves
    n, edges = len(curves.points), [curves.chains.edges]
    for start, path, stop, _ in bridges:
        line = np.r_[start, n + np.arange(len(path)), stop]
        edges.append(np.column_stack([line[:-1], line[1:]]))
        n += len(path)
    starts, paths, stops, radii = zip(*bridges, strict=True)
    sizes, indices = list(map(len, paths)), np.vstack(paths) @ voxels.strides
    joined = curves.components[np.column_stack([starts, stops])]
    merged = label_vertices(joined, int(curves.components.max()) + 1)[1]
    return curves._replace(
        indices=np.append(curves.indices, np.where(voxels.values[indices] > 0, indices, -1)),
        points=np.vstack([curves.points, voxels.positions(indices)]),
        radii=np.append(curves.radii, np.repeat(radii, sizes)),
        components=merged[np.append(curves.components, joined[:, 0].repeat(sizes))],
    ).with_edges(np.vstack(edges))
