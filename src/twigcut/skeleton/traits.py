"""The columns of the tables: for a whole tracing, for each root and for each branch."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np

from .._utils.arrays import Floats, Ints
from .chains import norm, unit
from .measures import Measurement
from .roots import Forest, Root
from .tracing import Cleaned, Tracing

#: None is an empty cell.
Row: TypeAlias = dict[str, float | str | None]

BASIC_COLUMNS = ("area", "length", "mean_width", "max_width", "tips", "branch_points", "pieces")
_ORDERS = ("roots_order_1", "roots_order_2", "roots_order_3", "roots_from_order_4")
_CLEANED = tuple(f"cleaned_{name}" for name in Cleaned._fields)
SYSTEM_COLUMNS = (
    *("crossings", "branch_density", "volume", "surface", "depth", "width", "convex_hull"),
    *("roots", "root_length", *_ORDERS, "sholl_max", "sholl_radius", *_CLEANED, "bridged_length"),
)
_POSITIONS = ("x", "y", "z", "end_x", "end_y", "end_z")
_LINE_COLUMNS = ("length", "mean_width", "max_width", "tortuosity", "angle", "direction")
_SHARED_COLUMNS = ("root", "parent", "order", *_POSITIONS, *_LINE_COLUMNS, "bridged_length")
ROOT_COLUMNS = ("tree", *_SHARED_COLUMNS, "insertion", "side_roots")
BRANCH_COLUMNS = ("branch", *_SHARED_COLUMNS, "end")


def describe_system(tracing: Tracing, forest: Forest, radii: Sequence[float] = ()) -> Row:
    """Describe a whole tracing. Its Sholl crossings are counted at `radii`, as ``sholl_RADIUS``."""
    found = Measurement.of(tracing)
    lengths, widths = found.lengths, found.widths
    outline = _outline(tracing)
    extent = np.ptp(outline, axis=0) if len(outline) else np.zeros(2)
    orders = np.bincount(forest.orders.clip(max=len(_ORDERS)) - 1, minlength=len(_ORDERS))
    forks = found.branch_points - found.crossings
    return {
        **{name: getattr(found, name) for name in (*BASIC_COLUMNS, "crossings")},
        "branch_density": forks / found.length if found.length else 0.0,
        "volume": float(np.pi / 4 * lengths @ widths**2),
        "surface": float(np.pi * lengths @ widths),
        "depth": float(extent[-2]),
        "width": float(extent[-1]),
        "convex_hull": _measure_hull(outline),
        "roots": len(forest.roots),
        "root_length": forest.length,
        **dict(zip(_ORDERS, orders.tolist(), strict=True)),
        **_count_sholl_crossings(forest, radii),
        **dict(zip(_CLEANED, tracing.cleaned, strict=True)),
        "bridged_length": float(_measure_bridges(tracing).sum()),
    }


def describe_roots(tracing: Tracing, forest: Forest, axes: Floats) -> Iterator[Row]:
    """Describe each root. `axes` is the matrix that turns its points into x, y and z."""
    bridges = _measure_bridges(tracing)
    children = np.bincount([root.parent + 1 for root in forest.roots], None, len(forest.roots) + 1)
    for k, root in enumerate(forest.roots):
        yield {
            **_describe_kin(forest, k),
            **_describe_line(root, axes),
            "tree": root.tree + 1,
            "angle": _measure_angle(forest, k, tracing.spacing.min()),
            "insertion": float(forest.insertions[k]) if root.parent >= 0 else None,
            "side_roots": int(children[k + 1]),
            "bridged_length": float(bridges[np.array(root.ends) // 2].sum()),
        }


def describe_branches(tracing: Tracing, forest: Forest, axes: Floats) -> Iterator[Row]:
    """Describe each branch once, along the first root that holds it."""
    bridges, degrees = _measure_bridges(tracing), tracing.degrees
    is_kind = [degrees == 1, degrees == 2, tracing.is_crossing]
    kinds = np.select(is_kind, ["tip", "ring", "crossing"], "branch point").tolist()
    seen: set[int] = set()
    for k, root in enumerate(forest.roots):
        for end in root.ends:
            if (branch := end // 2) in seen:
                continue
            seen.add(branch)
            part, step = slice(*tracing.offsets[branch : branch + 2]), -1 if end % 2 else 1
            line = Root(tracing.points[part][::step], tracing.widths[part][::step])
            is_first = end == root.ends[0]
            yield {
                "branch": len(seen),
                **_describe_kin(forest, k),
                **_describe_line(line, axes),
                "angle": _measure_angle(forest, k, tracing.spacing.min()) if is_first else None,
                "end": kinds[tracing.ends[branch, 1 - end % 2]],
                "bridged_length": float(bridges[branch]),
            }


def _describe_kin(forest: Forest, k: int) -> Row:
    parent = forest.roots[k].parent
    return {"root": k + 1, "parent": parent + 1 or None, "order": int(forest.orders[k])}


def _describe_line(line: Root, axes: Floats) -> Row:
    chord = line.points[-1] - line.points[0]
    span = float(np.linalg.norm(chord))
    start, end = ((*(line.points[k] @ axes).tolist(), None)[:3] for k in (0, -1))
    area = np.trapezoid(line.widths, line.distances)
    is_open = span > 1e-6 * line.length
    return {
        **dict(zip(_POSITIONS, (*start, *end), strict=True)),
        "length": line.length,
        "mean_width": float(area / line.length if line.length else line.widths.mean()),
        "max_width": float(line.widths.max()),
        "tortuosity": line.length / span if is_open else None,
        "direction": _degrees(chord[-2] / span) if is_open else None,
    }


def _measure_angle(forest: Forest, k: int, pixel: float) -> float | None:
    """Return the angle between a root's first stretch and its parent's way to the tip."""
    root = forest.roots[k]
    if root.parent < 0:
        return None
    parent, reach = forest.roots[root.parent], 3 * root.widths[0] + 15 * pixel
    own = root.locate(reach) - root.points[0]
    before, after = parent.locate(forest.insertions[k] + np.array([-reach, reach]))
    first, second = unit(np.array([own, after - before]))
    return _degrees(first @ second)


def _degrees(cosine: float) -> float:
    return float(np.degrees(np.arccos(np.clip(cosine, -1, 1))))


def _measure_bridges(tracing: Tracing) -> Floats:
    """Return how much of each branch's length lies in gaps of the mask."""
    first, second = tracing.segments.T
    shares = tracing.bridged[tracing.segments].mean(axis=1)
    lengths = shares * norm(tracing.points[second] - tracing.points[first])
    branches = tracing.offsets.searchsorted(first, "right") - 1
    return np.bincount(branches, lengths, len(tracing.ends)).astype(float)


def _outline(tracing: Tracing) -> Floats:
    """Return points on the surface of the traced tubes and dots."""
    segments, ndim = tracing.segments, len(tracing.shape)
    tangents = unit(np.diff(tracing.points[segments], axis=1)[:, 0]).repeat(2, axis=0)
    points, radii = tracing.points[segments.ravel()], tracing.widths[segments.ravel(), None] / 2
    # Each axis, less its part along the tube, points to the tube's extreme along that axis.
    across = [radii * unit(axis - tangents * (tangents @ axis)[:, None]) for axis in np.eye(ndim)]
    sphere = unit(np.indices([5] * ndim).reshape(ndim, -1).T - 2.0)
    dots = [tracing.dots + np.outer(tracing.dot_widths / 2, direction) for direction in sphere]
    return np.vstack([*dots, *(points + sign * each for each in across for sign in (1, -1))])


def _measure_hull(points: Floats) -> float:
    from scipy.spatial import ConvexHull, QhullError  # slow to import

    try:
        return float(ConvexHull(points).volume) if len(points) else 0.0
    except QhullError:  # it is flat
        return 0.0


def _count_sholl_crossings(forest: Forest, radii: Sequence[float]) -> Row:
    """Count how often the roots cross circles or spheres about the first tree's origin."""
    names = [f"sholl_{radius:g}" for radius in radii]
    if not forest.roots:
        return {"sholl_max": 0, "sholl_radius": None, **dict.fromkeys(names, 0)}
    centre = forest.roots[0].points[0]
    distances = [norm(root.points - centre) for root in forest.roots]
    spans = np.sort(np.vstack([np.column_stack([each[:-1], each[1:]]) for each in distances]))
    inner, outer = np.sort(spans, axis=0).T

    def count(at: Floats) -> Ints:
        return inner.searchsorted(at) - outer.searchsorted(at)

    # Not at every radius, where a root that grazes the circle would count several times.
    steps = (np.arange(100) + 0.5) / 100 * outer[-1]
    counts = count(steps)
    most = np.flatnonzero(counts == counts.max())
    return {
        "sholl_max": int(counts.max()),
        "sholl_radius": float(steps[most[len(most) // 2]]),
        **dict(zip(names, count(np.array(radii)).tolist(), strict=True)),
    }
