"""Write masks in other tools' formats."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
from PIL import Image

from ..._utils.arrays import Ints
from ..._utils.files import new_folder, write_atomically
from ..._utils.parallel import executor
from ...errors import FileError, InputError
from .. import drawing, output
from ..images import ImageFile
from ..objects import Labelled
from .polygons import one_ring, outlines


class Sheet(NamedTuple):
    source: Labelled
    objects: Ints
    classes: dict[int, int]


def export(
    sources: Sequence[Labelled], kind: str, target: Path, advance: Callable[[], None]
) -> None:
    """`target` is a file for COCO, and a new folder for the rest."""
    if kind == "cutout" and not all(each.image for each in sources):
        raise InputError("cut-outs need the images too; give a data set with images/ and masks/")
    n_classes = sources[0].classes.top or 1

    def converted(convert: Callable[[Sheet], Any]) -> Iterator[Any]:
        nonlocal n_classes
        with executor() as pool:
            for classes, content in pool.map(_convert, sources, convert):
                n_classes = max([n_classes, *classes])
                yield content
                advance()

    def names() -> list[str]:
        return [sources[0].class_name(number + 1) for number in range(n_classes)]

    if kind == "coco":
        if target.suffix.lower() != ".json":
            raise FileError(f"COCO is one JSON file; end the name {target} in .json")
        images = list(converted(_coco_image))
        write_atomically(target, _as_json(_coco(images, names())))
        return
    pattern, convert = _FILES[kind]
    with new_folder(target) as draft:
        for source, content in zip(sources, converted(convert), strict=True):
            write_atomically(draft / pattern.format(source.name), content)
            if kind == "yolo" and source.image:
                write_atomically(draft / "images" / source.file, source.image.read_bytes())
        if kind == "yolo":  # JSON is YAML, and quotes any name
            settings = {"train": "images", "val": "images", "names": names()}
            write_atomically(draft / "data.yaml", _as_json(settings))


def _convert(source: Labelled, convert: Callable[[Sheet], Any]) -> tuple[set[int], Any]:
    sheet = Sheet(source, *source.read_objects())
    if sheet.objects.ndim != 2:
        raise FileError(f"{source.mask} is a volume, and these formats hold 2-D images")
    return set(sheet.classes.values()), convert(sheet)


def _as_json(value: object) -> bytes:
    return json.dumps(value, separators=(", ", ": ")).encode()


def _coco_image(sheet: Sheet) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Polygons, since Detectron2 takes run lengths only after a change of its settings."""

    def annotations() -> Iterator[dict[str, Any]]:
        for number, geometry in outlines(sheet.objects):
            left, top, right, bottom = map(int, geometry.bounds)
            yield {
                "category_id": sheet.classes[number],
                "segmentation": [
                    one_ring(piece).astype(int).ravel().tolist()
                    for piece in shapely.get_parts(geometry)
                ],
                "area": round(geometry.area),
                "bbox": [left, top, right - left, bottom - top],
                "iscrowd": 0,
            }

    height, width = sheet.objects.shape
    return {"file_name": sheet.source.file, "width": width, "height": height}, list(annotations())


def _coco(
    images: Sequence[tuple[dict[str, Any], list[dict[str, Any]]]], names: Sequence[str]
) -> object:
    found = [each | {"image_id": k} for k, (_, some) in enumerate(images, 1) for each in some]
    return {
        "info": {},
        "licenses": [],
        "images": [{"id": k} | image for k, (image, _) in enumerate(images, 1)],
        "annotations": [{"id": k} | each for k, each in enumerate(found, 1)],
        "categories": [{"id": k, "name": name} for k, name in enumerate(names, 1)],
    }


def _yolo(sheet: Sheet) -> bytes:
    size = sheet.objects.shape[::-1]
    lines = (
        [
            str(sheet.classes[number] - 1),
            *(f"{share:.7f}" for share in (one_ring(geometry) / size).flat),
        ]
        for number, geometry in outlines(sheet.objects)
    )
    return "".join(f"{' '.join(line)}\n" for line in lines).encode()


def _geojson(sheet: Sheet) -> bytes:
    colours = output.label_colours(max(sheet.classes.values(), default=0) + 1).tolist()

    def feature(number: int, geometry: Any) -> object:
        kind = sheet.classes[number]
        classification = {"name": sheet.source.class_name(kind), "color": colours[kind]}
        properties = {
            "objectType": "annotation",
            "name": str(number),
            "classification": classification,
        }
        return {"type": "Feature", "geometry": geometry.__geo_interface__, "properties": properties}

    return _as_json(
        {
            "type": "FeatureCollection",
            "features": [feature(*each) for each in outlines(sheet.objects)],
        }
    )


def _rhizovision(sheet: Sheet) -> bytes:
    return output.encoded(Image.fromarray((sheet.objects == 0) * np.uint8(255)))


def _cutout(sheet: Sheet) -> bytes:
    assert sheet.source.image
    return output.encoded(drawing.cut_out(ImageFile(sheet.source.image), sheet.objects > 0))


#: The name and the content of each image's file.
_FILES: dict[str, tuple[str, Callable[[Sheet], bytes]]] = {
    "yolo": ("labels/{}.txt", _yolo),
    "geojson": ("{}.geojson", _geojson),
    "rhizovision": ("{}.png", _rhizovision),
    "cutout": ("{}.png", _cutout),
}
