"""Write masks in other tools' formats."""

import json
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from ..._utils.arrays import Ints
from ..._utils.files import new_folder, write_atomically
from ..._utils.parallel import executor
from ...errors import FileError, InputError
from .. import drawing, output
from ..images import ImageFile
from ..objects import Labelled
from . import coco_writing, yolo
from .polygons import trace_outlines
from .provenance import ImageRecord, read_provenance


class _Objects(NamedTuple):
    """One image's objects."""

    source: Labelled
    numbers: Ints
    #: The class of each.
    classes: dict[int, int]


def export(
    sources: Sequence[Labelled],
    root: Path,
    kind: str,
    target: Path,
    advance: Callable[[], None],
    join_parts: bool = False,
) -> None:
    """Write the masks found at `root`. `target` is a file for COCO, and else a new folder."""
    if kind == "cutout" and not all(each.image for each in sources):
        raise InputError("cut-outs need the images too; give a data set with images/ and masks/")
    listed = sources[0].classes
    numbers = {each.number for each in listed.classes}

    def convert_all(convert: Callable[[_Objects], Any]) -> Iterator[Any]:
        with executor() as pool:
            for classes, content in pool.map(_convert, sources, convert):
                numbers.update(classes)
                yield content
                advance()

    if kind == "coco":
        if target.suffix.lower() != ".json":
            raise FileError(f"COCO is one JSON file; end the name {target} in .json")
        provenance = read_provenance(root)
        images = list(convert_all(partial(_coco_image, provenance.images)))
        classes = [listed.get(number) for number in sorted(numbers or {1})]
        write_atomically(target, _as_json(coco_writing.assemble(images, classes, provenance)))
        return
    pattern, convert = _FILES[kind]
    if join_parts:
        convert = partial(_yolo, join_parts=True)
    with new_folder(target) as draft:
        for source, content in zip(sources, convert_all(convert), strict=True):
            write_atomically(draft / pattern.format(source.name), content)
            if kind == "yolo" and source.image:
                write_atomically(draft / "images" / source.file, source.image.read_bytes())
        if kind == "yolo":
            names = [listed.get(k).name for k in range(1, max(numbers, default=1) + 1)]
            write_atomically(draft / "data.yaml", yolo.format_settings(names))


def _convert(source: Labelled, convert: Callable[[_Objects], Any]) -> tuple[set[int], Any]:
    objects = _Objects(source, *source.read_objects())
    if objects.numbers.ndim != 2:
        raise FileError(f"{source.mask} is a volume, and these formats hold 2-D images")
    return set(objects.classes.values()), convert(objects)


def _as_json(value: object) -> bytes:
    return json.dumps(value, separators=(", ", ": ")).encode()


def _coco_image(records: Mapping[str, ImageRecord], objects: _Objects) -> coco_writing.CocoImage:
    return coco_writing.describe_image(*objects, records.get(objects.source.name))


def _yolo(objects: _Objects, join_parts: bool = False) -> bytes:
    rows = yolo.format_labels(objects.numbers, objects.classes, join_parts)
    if (n_rows := rows.count(b"\n")) > len(objects.classes):
        logging.getLogger("twigcut").warning(
            f"{objects.source.file} has {n_rows:,} rows for {len(objects.classes):,} objects, "
            "one for each separate part; --join-parts gives one for each object"
        )
    return rows


def _geojson(objects: _Objects) -> bytes:
    colours = output.label_colours(max(objects.classes.values(), default=0) + 1).tolist()

    def feature(number: int, geometry: Any) -> object:
        kind = objects.classes[number]
        classification = {"name": objects.source.class_name(kind), "color": colours[kind]}
        properties = {
            "objectType": "annotation",
            "name": str(number),
            "classification": classification,
        }
        return {"type": "Feature", "geometry": geometry.__geo_interface__, "properties": properties}

    return _as_json(
        {
            "type": "FeatureCollection",
            "features": [feature(*each) for each in trace_outlines(objects.numbers)],
        }
    )


def _rhizovision(objects: _Objects) -> bytes:
    return output.encoded(Image.fromarray((objects.numbers == 0) * np.uint8(255)))


def _cutout(objects: _Objects) -> bytes:
    assert objects.source.image
    return output.encoded(drawing.cut_out(ImageFile(objects.source.image), objects.numbers > 0))


#: The name and the content of each image's file.
_FILES: dict[str, tuple[str, Callable[[_Objects], bytes]]] = {
    "yolo": ("labels/{}.txt", _yolo),
    "geojson": ("{}.geojson", _geojson),
    "rhizovision": ("{}.png", _rhizovision),
    "cutout": ("{}.png", _cutout),
}
