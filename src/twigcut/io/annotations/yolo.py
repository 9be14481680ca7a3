"""Write YOLO's segmentation labels."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import shapely

from ..._utils.arrays import Floats, Ints
from ..objects import classes_of
from .polygons import join_rings, trace_outlines

#: How far an outline runs inside its object, in pixels. Ultralytics truncates the vertices and
#: paints the outline too, so an outline on the pixels' edges would add a row and a column. One
#: through their centres would leave a line or a single pixel with a box of no area.
INSET = 0.1


def format_labels(objects: Ints, classes: Mapping[int, int], join_parts: bool = False) -> bytes:
    """Return a row for each connected component of each object, or one for each object.

    A row has the class from 0, and a polygon in shares of the image's width and height. It is one
    outline, so Ultralytics paints the lines that join an object's parts.
    """
    from skimage.measure import label  # slow to import

    components = objects if join_parts else label(objects)
    owners = classes_of(components, objects)
    rows = []
    seen: Counter[object] = Counter()
    for component, geometry in sorted(trace_outlines(components), key=lambda x: owners[x[0]]):
        number = owners[component]
        # Of the rows that have one class and one box, Ultralytics may keep only the first.
        seen[key := (classes[number], geometry.bounds)] += 1
        inset = INSET * (2 - 1 / seen[key])
        ring = _skew_corner_steps(join_rings(shapely.buffer(geometry, -inset, join_style="mitre")))
        shares = " ".join(f"{share:.7f}" for share in (ring / objects.shape[::-1]).flat)
        rows.append(f"{classes[number] - 1} {shares}\n")
    return "".join(rows).encode()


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
