"""Write COCO files, with the ids and fields that an import brought."""

import itertools
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely

from ..._utils.arrays import Ints
from ..classes import LabelClass
from ..masks import read_mask
from ..objects import Labelled, classes_of
from .coco import rasterise
from .polygons import join_rings, trace_outlines
from .provenance import ImageRecord, Provenance, follow_edits, match_objects
from .run_lengths import count_runs
from .schema import Fields


class CocoImage(NamedTuple):
    entry: Fields
    #: Each with the number of its class, or with None if it keeps its ``category_id``.
    annotations: list[tuple[Fields, int | None]]
    #: The imported annotations that match no object any more.
    lost: list[Fields]


def describe_image(
    source: Labelled, objects: Ints, classes: Mapping[int, int], record: ImageRecord | None
) -> CocoImage:
    """Make an image's entries. What was imported and has not changed goes out as it came."""
    height, width = objects.shape
    size = {"width": width, "height": height}
    entry, former = (record.entry, record.annotations) if record else ({}, [])
    matches, kept = {}, {}
    if former and size.items() <= entry.items():
        drawn = rasterise(former, objects.shape)
        own = read_mask(source.objects, ignore="none") if source.objects else None
        is_numbered = own is not None and np.array_equal(own, objects)
        if not is_numbered:
            # Connected components would merge the objects that touch, and split the crowds.
            labels = np.array([classes.get(k, 0) for k in range(objects.max() + 1)])[objects]
            objects = follow_edits(drawn.objects, labels)
            classes = classes_of(objects, labels)
        matches = match_objects(drawn.objects, objects, is_numbered)
        visible = np.bincount(drawn.objects.ravel(), minlength=len(former) + 1)[1:]
        same = {old: number for number, (old, iou) in matches.items() if iou == 1}
        # An outline that others cover in part holds only as long as they all stay.
        is_untouched = len(same) == len(classes) == np.count_nonzero(visible)
        for old, (each, area) in enumerate(zip(former, drawn.areas, strict=True), 1):
            if is_untouched or (old in same and area == visible[old - 1]):
                fields = _measure(each["segmentation"], area, objects.shape) | each
                kept[old] = fields, classes[same[old]] if old in same else None
        if kept:
            is_changed = np.ones(objects.max() + 1, bool)
            is_changed[[number for old, number in same.items() if old in kept]] = False
            objects = objects * is_changed[objects]
    added: list[tuple[Fields, int | None]] = []
    for number, geometry in trace_outlines(objects):
        fields = former[matches[number][0] - 1] if number in matches else {"iscrowd": 0}
        fields = fields | _outline(geometry)
        if fields["iscrowd"]:  # COCO wants run lengths for a crowd
            counts = count_runs(objects == number)
            fields["segmentation"] = {"size": [height, width], "counts": counts}
        if number in matches:
            kept[matches[number][0]] = fields, classes[number]
        else:
            added.append((fields, classes[number]))
    return CocoImage(
        entry | ({"file_name": source.file} if source.image or not entry else {}) | size,
        [kept[old] for old in sorted(kept)] + added,
        [each for old, each in enumerate(former, 1) if old not in kept],
    )


def _measure(segmentation: Any, area: int, shape: tuple[int, ...]) -> Fields:
    """Return the fields that COCO requires and some tools omit."""
    from pycocotools import mask

    if isinstance(segmentation, list):
        segmentation = mask.merge(mask.frPyObjects(segmentation, *shape))
    elif isinstance(segmentation["counts"], list):
        segmentation = mask.frPyObjects(segmentation, *shape)
    return {"area": area, "bbox": mask.toBbox(segmentation).tolist()}


def _outline(geometry: Any) -> Fields:
    """Return polygons, since Detectron2 takes run lengths only after a change of its settings."""
    left, top, right, bottom = map(int, geometry.bounds)
    polygons = (join_rings(part).round().astype(int) for part in shapely.get_parts(geometry))
    return {
        "segmentation": [each.ravel().tolist() for each in polygons],
        "area": round(geometry.area),
        "bbox": [left, top, right - left, bottom - top],
    }


def assemble(
    images: Sequence[CocoImage], classes: Sequence[LabelClass], provenance: Provenance
) -> Fields:
    """Return the file's JSON. `classes` holds every class that is listed or used."""
    categories, category_ids = _list_categories(classes, provenance)
    records = provenance.images.values()
    entries = _with_ids([each.entry for each in images], (each.entry for each in records), "images")
    annotations = [
        fields | {"image_id": entry["id"]} | ({"category_id": category_ids[k]} if k else {})
        for entry, image in zip(entries, images, strict=True)
        for fields, k in image.annotations
        if k or fields["category_id"] in categories
    ]
    if lost := [each for image in images for each in image.lost]:
        n_crowds = sum(each["iscrowd"] for each in lost)
        logging.getLogger("twigcut").warning(
            f"{len(lost):,} imported annotations, {n_crowds:,} of them crowds, match no object any "
            "more. Objects in their stead have new ids and are no crowds."
        )
    imported = (each for record in records for each in record.annotations)
    return (
        {"info": {}, "licenses": []}
        | provenance.header
        | {
            "images": entries,
            "annotations": _with_ids(annotations, imported, "annotations"),
            "categories": [categories[key] for key in sorted(categories)],
        }
    )


def _list_categories(
    classes: Sequence[LabelClass], provenance: Provenance
) -> tuple[dict[int, Fields], dict[int, int]]:
    """Return the categories by their ids, and the id for each class's number."""
    imported = {each["id"]: each for each in provenance.categories}
    categories = {key: imported[key] for key in imported.keys() - provenance.category_ids.values()}
    taken = [*imported, *(each.source_id for each in classes if each.source_id is not None)]
    fresh, ids = _count_after(taken), {}
    for each in classes:
        # A list of names alone, such as a lone classes.txt, has no ids.
        key = provenance.category_ids.get(each.number) if each.source_id is None else each.source_id
        if key is None or key in categories:
            key = next(fresh) if taken else each.number
        ids[each.number] = key
        entry = imported.get(key, {"id": key, "name": each.name})
        # A line of classes.txt cannot keep a name's white space.
        is_renamed = entry["name"].split() != each.name.split()
        categories[key] = entry | {"name": each.name} if is_renamed else entry
    return categories, ids


def _with_ids(entries: Sequence[Fields], imported: Iterable[Fields], kind: str) -> list[Fields]:
    """Give a new id to each entry that has none or another's. No imported id is used anew."""
    fresh = _count_after(each.get("id") for each in imported)
    found, seen, n_repeated = [], set(), 0
    for entry in entries:
        key = entry.get("id")
        n_repeated += str(key) in seen
        if key is None or str(key) in seen:
            key = next(fresh)
        seen.add(str(key))
        found.append({"id": key} | entry | {"id": key})
    if n_repeated:
        logging.getLogger("twigcut").warning(
            f"{n_repeated:,} {kind} were imported with the id of another, and have new ids."
        )
    return found


def _count_after(ids: Iterable[object]) -> Iterator[int]:
    return itertools.count(1 + max((int(str(k)) for k in ids if str(k).isdecimal()), default=0))
