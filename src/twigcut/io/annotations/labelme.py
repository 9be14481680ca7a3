"""Read labelme files, and draw their shapes as labelme does."""

import base64
import io
import json
import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image, ImageDraw
from pydantic import Field

from ..._utils.arrays import Mask, Shape
from ...data.examples import UNKNOWN
from .schema import AnnotatedImage, AnnotationFile, Category, Coordinate, Fields, Foreign, Instances

# labelme's own sizes, in pixels.
LINE_WIDTH, POINT_RADIUS = 10, 5
_RESERVED = {"_background_": 0, "__ignore__": UNKNOWN}

_ShapeType = Literal[
    "polygon", "rectangle", "oriented_rectangle", "circle", "line", "linestrip", "point", "mask"
]


class _Shape(Foreign):
    label: str
    points: list[tuple[Coordinate, Coordinate]] = Field(min_length=1)
    shape_type: _ShapeType | None = None
    group_id: int | None = None
    mask: str | None = None


class _Labelme(Foreign):
    path: str = Field(alias="imagePath")
    height: int | None = Field(default=None, alias="imageHeight", ge=0)
    width: int | None = Field(default=None, alias="imageWidth", ge=0)
    content: str | None = Field(default=None, alias="imageData")
    shapes: list[_Shape]


def parse_labelme(fields: Fields, path: Path) -> AnnotationFile:
    """Check the JSON of the file at `path`, and group its shapes. Raises `ValueError`."""
    file = _Labelme.model_validate(fields)
    groups: dict[tuple[str, object], int] = {}
    numbers = [
        _RESERVED[each.label]
        if each.label in _RESERVED
        else groups.setdefault(
            (each.label, object() if each.group_id is None else each.group_id), len(groups) + 1
        )
        for each in file.shapes
    ]
    image = AnnotatedImage(
        file.path,
        (file.height, file.width) if file.height and file.width else None,
        [Category(label) for label, _ in groups],
        partial(_rasterise, file.shapes, numbers),
        # Read again when it is needed, or a folder's images would all be held at once.
        partial(_read_content, path) if file.content else None,
    )
    return AnnotationFile([image], {}, {})


def _read_content(path: Path) -> bytes:
    return base64.b64decode(json.loads(path.read_bytes())["imageData"])


def _rasterise(shapes: Sequence[_Shape], numbers: Sequence[int], size: Shape) -> Instances:
    """Paint the shapes in the file's order, whichever objects they belong to."""
    objects, areas, n_covered = np.zeros(size, np.int32), [0] * max([0, *numbers]), 0
    # Pillow's rounding depends on the coordinates, so every shape is drawn in its true position.
    layer = Image.new("1", (size[1], size[0]))
    for shape, number in zip(shapes, numbers, strict=True):
        reach = _draw(layer, shape)
        left, top = np.clip(np.min(shape.points, 0) - reach, 0, layer.size).astype(int).tolist()
        right, bottom = np.clip(np.max(shape.points, 0) + reach, 0, layer.size).astype(int).tolist()
        if left == right or top == bottom:
            continue
        patch = Image.new("1", (right - left, bottom - top))
        patch.paste(layer, (-left, -top))  # `crop` has a limit on pixels that is lower than ours
        mask = np.asarray(patch)
        layer.paste(0, (left, top, right, bottom))
        window = objects[top:bottom, left:right]
        if number > 0:
            below = window[mask]
            areas[number - 1] += int(np.count_nonzero(below != number))
            n_covered += int(np.count_nonzero((below > 0) & (below != number)))
        window[mask] = number
    return Instances(objects, areas, n_covered)


def _draw(layer: Image.Image, shape: _Shape) -> float:
    """Draw the shape, and return a bound on how far it reaches beyond its points."""
    pen, points = ImageDraw.Draw(layer), shape.points
    (left, top), (right, bottom) = np.min(points, 0).tolist(), np.max(points, 0).tolist()
    reach: float = LINE_WIDTH
    match shape.shape_type:
        case "rectangle":
            pen.rectangle([left, top, right, bottom], 1)
        case "circle":
            pen.circle(points[0], radius := math.dist(points[0], points[-1]), 1)
            reach += radius
        case "point":
            pen.circle(points[0], POINT_RADIUS, 1)
        case "line" | "linestrip":
            pen.line(points, 1, LINE_WIDTH, joint="curve")
        case "mask":
            patch = _decode_mask(shape.mask or "")
            if all(each.is_integer() for each in (left, top, right, bottom)):
                patch = patch[: int(bottom - top) + 1, : int(right - left) + 1]
            layer.paste(1, (round(left), round(top)), Image.fromarray(patch))
            reach += max(patch.shape)
        case _:
            pen.polygon([*points, points[0]], 1, 1)
    return reach


def _decode_mask(text: str) -> Mask:
    try:
        with Image.open(io.BytesIO(base64.b64decode(text))) as patch:
            return np.asarray(patch.convert("L")) > 0
    except (ValueError, OSError, Image.DecompressionBombError):
        raise ValueError("a mask shape's picture is missing or damaged") from None
