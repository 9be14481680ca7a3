"""Read COCO and labelme files."""

import base64
import io
import json
import logging
import math
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from PIL import Image, ImageDraw
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, ValidationError

from ..._utils.arrays import Mask
from ..._utils.limits import MAX_PIXELS
from ...errors import FileError

Number = Annotated[FiniteFloat, Field(ge=-1e6, le=1e6)]
# labelme's own sizes, in pixels.
LINE_WIDTH, POINT_RADIUS = 10, 5


class Outline(NamedTuple):
    """One object. Without a class, it marks background."""

    class_name: str | None
    draw: Callable[[], Mask]


class Annotations(NamedTuple):
    """One image's objects. Later ones lie on top."""

    file_name: str
    shape: tuple[int, int]
    outlines: list[Outline]
    #: The image's own file, where the annotations hold it.
    content: bytes | None = None


class _Lenient(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _RunLengths(_Lenient):
    size: tuple[int, int]
    counts: list[Annotated[int, Field(ge=0)]] | str


class _CocoImage(_Lenient):
    id: str
    file_name: str
    height: int = Field(gt=0)
    width: int = Field(gt=0)


class _CocoAnnotation(_Lenient):
    image_id: str
    category_id: int
    segmentation: list[list[Number]] | _RunLengths | None = None


class _CocoCategory(_Lenient):
    id: int
    name: str


class _Coco(_Lenient):
    images: list[_CocoImage]
    annotations: list[_CocoAnnotation]
    categories: list[_CocoCategory]


class _LabelmeShape(_Lenient):
    label: str
    points: list[tuple[Number, Number]] = Field(min_length=1)
    shape_type: (
        Literal[
            "polygon",
            "rectangle",
            "oriented_rectangle",
            "circle",
            "line",
            "linestrip",
            "point",
            "mask",
        ]
        | None
    ) = None
    group_id: int | None = None
    mask: str | None = None


class _Labelme(_Lenient):
    path: str = Field(alias="imagePath")
    height: int = Field(alias="imageHeight", gt=0)
    width: int = Field(alias="imageWidth", gt=0)
    content: str | None = Field(default=None, alias="imageData")
    shapes: list[_LabelmeShape]


def read_annotations(path: Path) -> tuple[list[Annotations], list[str]]:
    """The images; and the classes in their order, if the file lists them.

    A JSON file of another kind gives neither.
    """
    try:
        fields = json.loads(path.read_bytes())
        if isinstance(fields, dict) and "shapes" in fields:
            return [_of_labelme(_Labelme.model_validate(fields))], []
        if isinstance(fields, dict) and "annotations" in fields:
            return _of_coco(_Coco.model_validate(fields))
        return [], []
    except OSError as error:
        problem = str(error.strerror)
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"at {'.'.join(map(str, first['loc'][:4]))}: {first['msg']}"
    except (ValueError, RecursionError) as error:
        problem = str(error)
    raise FileError(f"cannot read {path}: {problem}")


def _checked_shape(height: int, width: int) -> tuple[int, int]:
    if height * width > MAX_PIXELS:
        raise ValueError(f"an image has more than {MAX_PIXELS:,} pixels")
    return height, width


def _of_coco(coco: _Coco) -> tuple[list[Annotations], list[str]]:
    names = {each.id: each.name for each in sorted(coco.categories, key=lambda each: each.id)}
    images = {
        each.id: Annotations(each.file_name, _checked_shape(each.height, each.width), [])
        for each in coco.images
    }
    if len(images) < len(coco.images):
        raise ValueError("two images have the same id")
    for number, each in enumerate(coco.annotations):
        if each.image_id not in images or each.category_id not in names:
            raise ValueError(f"annotation {number} names an image or a category that is not listed")
        if not each.segmentation:
            continue
        image = images[each.image_id]
        image.outlines.append(
            Outline(names[each.category_id], partial(_coco_mask, each.segmentation, image.shape))
        )
    if n_boxes := sum(not each.segmentation for each in coco.annotations):
        if n_boxes == len(coco.annotations):
            raise ValueError("no annotation has a segmentation; export masks, and not boxes alone")
        logging.getLogger("twigcut").warning(f"Left out {n_boxes} annotations that are only boxes.")
    # Roboflow lists a category 0 that stands over the others, and that nothing has.
    used = {each.category_id for each in coco.annotations}
    return list(images.values()), list(
        dict.fromkeys(name for k, name in names.items() if k or k in used)
    )


def _coco_mask(segmentation: list[list[float]] | _RunLengths, shape: tuple[int, int]) -> Mask:
    from pycocotools import mask as coco  # it draws polygons as every COCO tool expects

    if not isinstance(segmentation, _RunLengths):
        polygons = [each for each in segmentation if len(each) >= 6]
        return (
            _decoded(coco, coco.merge(coco.frPyObjects(polygons, *shape)))
            if polygons
            else np.zeros(shape, bool)
        )
    if segmentation.size != shape:
        raise ValueError("run lengths are of another size than their image")
    runs = segmentation.model_dump()
    if isinstance(segmentation.counts, list):
        if sum(segmentation.counts) != math.prod(shape):
            raise ValueError("run lengths do not add up to their image")
        runs = coco.frPyObjects(runs, *shape)
    return _decoded(coco, runs)


def _decoded(coco: Any, runs: Any) -> Mask:
    with warnings.catch_warnings(
        action="ignore", category=DeprecationWarning
    ):  # its own use of NumPy
        return coco.decode(runs) > 0


def _of_labelme(file: _Labelme) -> Annotations:
    shape = _checked_shape(file.height, file.width)

    def outlines() -> Iterator[Outline]:
        groups: dict[object, list[_LabelmeShape]] = {}
        for number, each in enumerate(file.shapes):
            groups.setdefault(
                number if each.group_id is None else (each.label, each.group_id), []
            ).append(each)
        for group in groups.values():
            name = None if group[0].label in ("_background_", "__ignore__") else group[0].label
            yield Outline(name, partial(_labelme_mask, group, shape))

    return Annotations(
        file.path, shape, list(outlines()), base64.b64decode(file.content) if file.content else None
    )


def _labelme_mask(shapes: list[_LabelmeShape], shape: tuple[int, int]) -> Mask:
    layer = Image.new("1", shape[::-1])
    pen = ImageDraw.Draw(layer)
    for each in shapes:
        (left, top), (right, bottom) = np.min(each.points, axis=0), np.max(each.points, axis=0)
        if each.shape_type == "rectangle":
            pen.rectangle([left, top, right, bottom], 1)
        elif each.shape_type in ("circle", "point"):
            pen.circle(
                each.points[0], math.dist(each.points[0], each.points[-1]) or POINT_RADIUS, 1
            )
        elif each.shape_type in ("line", "linestrip"):
            pen.line(each.points, 1, LINE_WIDTH)
        elif each.shape_type == "mask":
            with Image.open(io.BytesIO(base64.b64decode(each.mask or ""))) as patch:
                layer.paste(
                    1, (int(left), int(top)), Image.fromarray(np.asarray(patch.convert("L")) > 0)
                )
        else:
            pen.polygon([*each.points, each.points[0]], 1, 1)
    return np.asarray(layer)
