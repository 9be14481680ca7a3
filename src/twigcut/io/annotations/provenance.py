"""The COCO entries that a data set was imported from, kept so that they can go out again.

They hold the outlines too. An export draws those anew and compares them with the masks, so an edit
never leaves an id or a crowd flag on another object.
"""

from pathlib import Path
from typing import Literal

import numpy as np
from scipy import ndimage

from ..._utils.arrays import Ints
from ..stored import Stored, read_stored
from .schema import Fields

PROVENANCE_FILE = "imported.json"


class ImageRecord(Stored):
    entry: Fields
    annotations: list[Fields]


class Provenance(Stored):
    format: Literal["twigcut-imported"] = "twigcut-imported"
    version: Literal[1] = 1
    #: COCO's other keys, such as ``info`` and ``licenses``.
    header: Fields = {}  # noqa: RUF012 (Pydantic copies defaults)
    categories: tuple[Fields, ...] = ()
    #: The category that each class's number was given to. Roboflow's root, for one, has none.
    category_ids: dict[int, int] = {}  # noqa: RUF012
    #: By the image's name in the data set.
    images: dict[str, ImageRecord] = {}  # noqa: RUF012


def read_provenance(source: Path) -> Provenance:
    """Read that of a data set, or of its ``masks/``. It is empty unless they came from COCO."""
    root = source.resolve().parent if source.resolve().name == "masks" else source
    return read_stored(root / PROVENANCE_FILE, Provenance) or Provenance()


def match_objects(old: Ints, new: Ints) -> dict[int, tuple[int, float]]:
    """Map each new object to the old one with which it has an IoU over 0.5, and to that IoU.

    Objects do not overlap, so no object has two such matches.
    """
    old_areas, new_areas = np.bincount(old.ravel()), np.bincount(new.ravel())
    both = (old > 0) & (new > 0)
    pairs, shared = np.unique(old[both] * np.int64(len(new_areas)) + new[both], return_counts=True)
    olds, news = np.divmod(pairs, len(new_areas))
    ious = shared / (old_areas[olds] + new_areas[news] - shared)
    found = zip(news.tolist(), olds.tolist(), ious.tolist(), strict=True)
    return {number: (former, iou) for number, former, iou in found if iou > 0.5}


def follow_edits(old: Ints, labels: Ints) -> Ints:
    """Divide a retouched mask of classes into objects as the `old` ones divided it.

    An object keeps its pixels of its commonest class, and gains what was painted onto it in that
    class. The other connected components are new objects.
    """
    from skimage.measure import label  # slow to import

    objects = np.zeros(np.add(old.shape, 2), np.int32)  # with a margin, for the neighbours
    inner, classes = objects[1:-1, 1:-1], np.zeros(old.max() + 1, int)
    for number, box in enumerate(ndimage.find_objects(old * (labels > 0)), 1):
        if box is not None:
            pixels = (old[box] == number) & (labels[box] > 0)
            classes[number] = np.bincount(labels[box][pixels]).argmax()
            inner[box][pixels & (labels[box] == classes[number])] = number
    added = label(labels * (inner == 0))
    owners = len(classes) - 1 + np.arange(added.max() + 1)
    rows, columns = np.nonzero(added)
    for down, right in np.ndindex(3, 3):
        neighbours = objects[rows + down, columns + right]
        joins = classes[neighbours] == labels[rows, columns]
        owners[added[rows[joins], columns[joins]]] = neighbours[joins]
    return np.where(added, owners[added], inner)
