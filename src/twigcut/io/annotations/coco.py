"""Read COCO files."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, Discriminator, Field, Tag

from ..._utils.arrays import Shape
from .run_lengths import paint_runs, parse_counts
from .schema import AnnotatedImage, AnnotationFile, Category, Coordinate, Fields, Foreign, Instances


def _require_pairs(polygon: list[float]) -> list[float]:
    if len(polygon) % 2:
        raise ValueError("a polygon has an x without its y")
    return polygon


class _RunLengths(Foreign):
    size: tuple[int, int]
    counts: list[int] | str


_Polygons = list[Annotated[list[Coordinate], AfterValidator(_require_pairs)]]
Segmentation = Annotated[
    Annotated[_Polygons, Tag("[polygons]")] | Annotated[_RunLengths, Tag("[runs]")],
    Discriminator(lambda value: "[runs]" if isinstance(value, dict) else "[polygons]"),
]


#: pandas writes 1 as 1.0.
_ImageId = Annotated[str, AfterValidator(lambda key: re.sub(r"^(\d+)\.0$", r"\1", key))]


class _Image(Foreign):
    id: _ImageId
    file_name: str
    # Label Studio gives no size for an image that it could not open.
    height: int | None = Field(default=None, ge=0)
    width: int | None = Field(default=None, ge=0)


class _Annotation(Foreign):
    image_id: _ImageId
    category_id: int
    iscrowd: bool | None = None
    segmentation: Segmentation | None = None


class _Category(Foreign):
    id: int
    name: str


class _Coco(Foreign):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


def parse_coco(fields: Fields) -> AnnotationFile:
    """Check a file's JSON, and group its annotations by image. Raises `ValueError`."""
    coco = _Coco.model_validate(fields)
    categories: dict[int, Category] = {}
    entries, seen = {}, Counter[str]()
    listed = zip(coco.categories, fields["categories"], strict=True)
    for category, entry in sorted(listed, key=lambda pair: pair[0].id):
        if category.id in categories:
            if categories[category.id].name == category.name:
                continue
            raise ValueError(f"two categories have the id {category.id}")
        categories[category.id] = Category(category.name, seen[category.name])
        entries[categories[category.id]] = entry | {"id": category.id, "name": category.name}
        seen[category.name] += 1

    outlined: dict[str, list[Fields]] = {image.id: [] for image in coco.images}
    if len(outlined) < len(coco.images):
        raise ValueError("two images have the same id")
    n_boxes = Counter[str]()
    for index, (each, entry) in enumerate(
        zip(coco.annotations, fields["annotations"], strict=True)
    ):
        if each.image_id not in outlined or each.category_id not in categories:
            raise ValueError(f"annotations[{index}] names an image or category that is not listed")
        if segmentation := _keep_drawable(each.segmentation):
            checked = {"category_id": each.category_id, "iscrowd": int(each.iscrowd or 0)}
            outlined[each.image_id].append(entry | checked | {"segmentation": segmentation})
        else:
            n_boxes[each.image_id] += 1

    images = [
        AnnotatedImage(
            image.file_name,
            (image.height, image.width) if image.height and image.width else None,
            [categories[each["category_id"]] for each in outlined[image.id]],
            partial(rasterise, outlined[image.id]),
            entry=entry,
            annotations=outlined[image.id],
            n_boxes=n_boxes[image.id],
        )
        for image, entry in zip(coco.images, fields["images"], strict=True)
    ]
    header = {key: value for key, value in fields.items() if key not in _Coco.model_fields}
    return AnnotationFile(images, entries, header)


def _keep_drawable(segmentation: Segmentation | None) -> Any:
    if isinstance(segmentation, _RunLengths):
        return segmentation.model_dump(mode="json")
    return [polygon for polygon in segmentation or () if len(polygon) >= 6]


def is_from_label_studio(file: AnnotationFile) -> bool:
    info = file.header.get("info")
    return isinstance(info, dict) and str(info.get("contributor")).startswith("Label Studio")


def rasterise(annotations: Sequence[Fields], shape: Shape) -> Instances:
    """Paint the annotations in order, each at the cost of its own pixels. Raises `ValueError`."""
    from pycocotools import mask  # it draws polygons as every COCO tool expects

    objects, areas = np.zeros(shape, np.int32, order="F"), []
    for number, annotation in enumerate(annotations, 1):
        runs = annotation["segmentation"]
        if isinstance(runs, list):
            counts = mask.merge(mask.frPyObjects(runs, *shape))["counts"].decode()
        elif tuple(runs["size"]) == shape:
            counts = runs["counts"]
        else:
            raise ValueError("run lengths are of another size than their image")
        counts = parse_counts(counts) if isinstance(counts, str) else counts
        areas.append(paint_runs(objects, counts, number))
    n_covered = sum(areas) - int(np.count_nonzero(objects))
    return Instances(np.ascontiguousarray(objects), areas, n_covered)
