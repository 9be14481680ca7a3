"""Objects as polygons that follow the pixels' edges, and so lose nothing."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import shapely
from scipy import ndimage, sparse
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import Delaunay

from ..._utils.arrays import Floats, Ints


def trace_outlines(objects: Ints) -> Iterator[tuple[int, Any]]:
    """Yield each object's number and Shapely geometry. Pixel (x, y) reaches to (x + 1, y + 1)."""
    for number, box in enumerate(ndimage.find_objects(objects), 1):
        if box is not None:
            changes = np.diff(objects[box] == number, axis=1, prepend=False, append=False)
            rows, columns = np.nonzero(changes)
            rows, columns = rows[::2] + box[0].start, columns + box[1].start
            runs = shapely.box(columns[::2], rows, columns[1::2], rows + 1)
            yield number, shapely.orient_polygons(shapely.simplify(shapely.union_all(runs), 0))


def join_rings(geometry: Any) -> Floats:
    """Return one ring of ``(x, y)`` for formats that know no holes and no separate parts.

    The shortest bridges of no width join the rings, so a hole's bridge runs inside the object.
    """
    rings = shapely.get_rings(shapely.get_parts(geometry))
    if len(rings) == 1:
        return shapely.get_coordinates(rings[0])[:-1]
    # With a vertex at every pixel, a bridge may start anywhere along a side.
    vertices = [shapely.get_coordinates(ring)[:-1] for ring in shapely.segmentize(rings, 1)]
    points, sizes = np.concatenate(vertices), [len(each) for each in vertices]
    ring_of = np.arange(len(sizes)).repeat(sizes)
    return _drop_straight_vertices(points[_walk(sizes, _find_bridges(points, ring_of))])


def _find_bridges(points: Floats, ring_of: Ints) -> Ints:
    """Return the pairs of points that form the rings' minimum spanning tree."""
    # That tree lies in the Delaunay triangulation. The jitter and the frame spare Qhull the
    # coincident, collinear and cocircular points of a grid.
    centred = points - points.mean(axis=0)
    frame = np.array([[-4, -4], [4, -4], [0, 4]]) * (np.abs(centred).max() + 1)
    jitter = np.random.default_rng(0).uniform(-0.01, 0.01, points.shape)
    triangles = Delaunay(np.vstack([centred + jitter, frame]), qhull_options="Qbb QJ").simplices
    pairs = np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2))
    pairs = pairs[pairs[:, 1] < len(points)]
    pairs = pairs[ring_of[pairs[:, 0]] != ring_of[pairs[:, 1]]]
    lengths = np.hypot(*(points[pairs[:, 0]] - points[pairs[:, 1]]).T)
    pairs = pairs[np.argsort(lengths, kind="stable")]
    links, shortest = np.unique(ring_of[pairs], axis=0, return_index=True)
    # A pair's rank serves as its weight, and so names it in the tree.
    graph = sparse.coo_matrix((shortest + 1, tuple(links.T)), shape=(ring_of[-1] + 1,) * 2)
    return pairs[minimum_spanning_tree(graph).data.astype(int) - 1]


def _walk(sizes: Sequence[int], bridges: Ints) -> list[int]:
    """Return the points in the order of a tour round every ring, and over each bridge and back."""
    ends = np.cumsum(sizes)
    successors = np.arange(1, ends[-1] + 1)
    successors[ends - 1] = ends - sizes
    following, point_of = successors.tolist(), list(range(ends[-1]))
    for one, other in bridges.tolist():
        # Each end is visited twice: the tour leaves from it, and later comes back to a copy.
        following += [following[one], following[other]]
        point_of += [one, other]
        following[one], following[other] = len(following) - 1, len(following) - 2
    tour = [0]
    while following[tour[-1]]:
        tour.append(following[tour[-1]])
    return [point_of[node] for node in tour]


def _drop_straight_vertices(ring: Floats) -> Floats:
    ring = ring[(ring != np.roll(ring, 1, axis=0)).any(axis=1)]
    steps = ring - np.roll(ring, 1, axis=0)
    directions = steps / np.hypot(*steps.T)[:, np.newaxis]
    return ring[np.abs(directions - np.roll(directions, -1, axis=0)).max(axis=1) > 1e-9]
