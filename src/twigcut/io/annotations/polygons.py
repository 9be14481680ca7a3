"""Objects as polygons that follow the pixels' edges, and so lose nothing."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import shapely
from scipy import ndimage
from scipy.spatial import KDTree

from ..._utils.arrays import Floats, Ints


def outlines(objects: Ints) -> Iterator[tuple[int, Any]]:
    """Each object's number and its Shapely geometry. The pixel (x, y) reaches to (x + 1, y + 1)."""
    for number, box in enumerate(ndimage.find_objects(objects), 1):
        if box is not None:
            changes = np.diff(objects[box] == number, axis=1, prepend=False, append=False)
            rows, columns = np.nonzero(changes)
            rows, columns = rows[::2] + box[0].start, columns + box[1].start
            runs = shapely.box(columns[::2], rows, columns[1::2], rows + 1)
            yield number, shapely.orient_polygons(shapely.simplify(shapely.union_all(runs), 0))


def one_ring(geometry: Any) -> Floats:
    """For formats that know no holes or pieces: all rings, joined by bridges of no width."""
    rings = [
        shapely.get_coordinates(ring)[:-1]
        for ring in shapely.get_rings(shapely.get_parts(geometry))
    ]
    return _bridged(sorted(rings, key=len, reverse=True))


def _bridged(rings: Sequence[Floats]) -> Floats:
    first, tree = rings[0], KDTree(rings[0])
    places, detours = [], []
    for ring in rings[1:]:
        distances, nearest = tree.query(ring)
        start = distances.argmin()
        detours.append(np.vstack([first[nearest[start]], ring[start:], ring[: start + 1]]))
        places += [nearest[start]] * len(detours[-1])
    return np.insert(first, places, np.vstack(detours), axis=0) if detours else first
