"""Write YOLO's segmentation labels."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import shapely

from ..._utils.arrays import Floats, Ints
from .polygons import join_rings, trace_outlines

#: How far an outline runs inside its object, in pixels. Ultralytics truncates the vertices and
#: paints the outline too, so an outline on the pixels' edges would add a row and a column. One
#: through their centres would leave a line or a single pixel with a box of no area.
INSET = 0.1


def format_labels(objects: Ints, classes: Mapping[int, int]) -> tuple[bytes, int]:
    """Return a row for each object, and the number of objects whose parts had to be bridged.

    A row has the class from 0, and a polygon in shares of the image's width and height.
    """
    rows, n_bridged = [], 0
    seen: Counter[object] = Counter()
    for number, geometry in trace_outlines(objects):
        # Of the rows that have one class and one box, Ultralytics may keep only the first.
        seen[key := (classes[number], geometry.bounds)] += 1
        inset = INSET * (2 - 1 / seen[key])
        ring = _skew_corner_steps(join_rings(shapely.buffer(geometry, -inset, join_style="mitre")))
        shares = " ".join(f"{share:.7f}" for share in (ring / objects.shape[::-1]).flat)
        rows.append(f"{classes[number] - 1} {shares}\n")
        # Parts that meet at a corner need no pixel between them.
        if shapely.get_num_geometries(geometry) > 1:
            grown = shapely.buffer(geometry, INSET, join_style="mitre")
            n_bridged += int(shapely.get_num_geometries(grown) > 1)
    return "".join(rows).encode(), n_bridged


def _skew_corner_steps(ring: Floats) -> Floats:
    """Lengthen each step between pixels that meet at a corner, so that it is not halved there.

    Ultralytics adds vertices at simple fractions of a step, and one on the corner paints a third
    pixel.
    """
    steps = ring - np.roll(ring, 1, axis=0)
    crosses = (np.floor(ring) != np.floor(ring - steps)) & (np.abs(steps) < 4 * INSET)
    return ring + 0.618034 * steps * crosses.all(axis=1, keepdims=True)


def format_settings(names: Sequence[str]) -> bytes:
    """Return ``data.yaml``. JSON is YAML, and quotes any name."""
    settings = {"train": "images", "val": "images", "names": names}
    return json.dumps(settings, ensure_ascii=False).encode(errors="replace")
