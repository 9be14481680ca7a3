"""The COCO entries that a data set was imported from, kept so that they can go out again.

They hold the outlines too. An export draws those anew and compares them with the masks, so an edit
never leaves an id or a crowd flag on another object.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from scipy import ndimage

from ..._utils.arrays import Ints
from .. import folders
from ..edits import absolute, owner_of, root_of
from ..fingerprints import hash_file
from ..stored import Stored, read_stored
from .schema import Fields

PROVENANCE_FILE = "imported.json"


class ImageRecord(Stored):
    entry: Fields
    annotations: list[Fields]
    #: Of the image's file, by which the record follows a rename.
    sha256: str | None = None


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
    """Read that of a data set or a folder in it. It is empty unless the masks came from COCO.

    The records are under the names that the images have now, as seen from `source`.
    """
    source = absolute(owner_of(source))
    is_given = source.name == "masks" and source.parent.name != folders.EDITS
    root = source.parent if is_given else root_of(source)
    provenance = read_stored(root / PROVENANCE_FILE, Provenance) or Provenance()
    if not (provenance.images and folders.has_images_folder(root)):
        return provenance
    top = source if source.is_relative_to(root / "images") else root / "images"
    files = list(filter(folders.is_image, folders.files_in(root / "images", ())))
    records = _follow_renames(provenance.images, files, root / "images", top)
    return provenance.model_copy(update={"images": records})


def _follow_renames(
    records: Mapping[str, ImageRecord], files: Sequence[Path], folder: Path, top: Path
) -> dict[str, ImageRecord]:
    """Key each record by its file's name from `top`. The others keep their ids in use."""

    def name_of(path: Path, start: Path = folder) -> str:
        return path.relative_to(start).with_name(folders.stem_of(path)).as_posix()

    hashes, owners, free = {path: hash_file(path) for path in files}, {}, dict(records)
    for path in files:
        if name_of(path) in free and free[name_of(path)].sha256 == hashes[path]:
            owners[path] = free.pop(name_of(path))
    names = defaultdict(list)
    for name, record in reversed(free.items()):
        names[record.sha256].append(name)
    for path in files:
        if path not in owners and names[hashes[path]]:
            record = free.pop(names[hashes[path]].pop())
            entry = record.entry | {"file_name": path.relative_to(folder).as_posix()}
            owners[path] = record.model_copy(update={"entry": entry})
    for path in files:  # it was retouched, or converted
        if path not in owners and name_of(path) in free:
            owners[path] = free.pop(name_of(path))
    found = {name_of(p, top): owners.pop(p) for p in list(owners) if p.is_relative_to(top)}
    return found | {f"/{k}": each for k, each in enumerate([*owners.values(), *free.values()])}


def match_objects(old: Ints, new: Ints, by_number: bool) -> dict[int, tuple[int, float]]:
    """Map each new object to the old one with which it has an IoU over 0.5, and to that IoU.

    Objects do not overlap, so no object has two such matches. With `by_number`, one that has none
    matches the old one of its own number if they overlap: a repair may treble a thin object.
    """
    old_areas, new_areas = np.bincount(old.ravel()), np.bincount(new.ravel())
    both = (old > 0) & (new > 0)
    pairs, shared = np.unique(old[both] * np.int64(len(new_areas)) + new[both], return_counts=True)
    olds, news = np.divmod(pairs, len(new_areas))
    ious = shared / (old_areas[olds] + new_areas[news] - shared)
    good = ious > 0.5
    if by_number:
        good |= (olds == news) & ~np.isin(olds, olds[good]) & ~np.isin(news, news[good])
    found = zip(news[good].tolist(), olds[good].tolist(), ious[good].tolist(), strict=True)
    return {number: (former, iou) for number, former, iou in found}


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
