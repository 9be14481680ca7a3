"""Find and read files of annotations, and number their classes alike."""

import json
import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ..._utils.validation import locate_problem
from ...errors import FileError
from ..classes import ClassList, LabelClass
from .coco import parse_coco
from .labelme import parse_labelme
from .schema import AnnotationFile, Category, Fields

_BACKGROUND_NAMES = {"background", "bg"}


def read_files(source: Path) -> dict[Path, AnnotationFile]:
    """Read the COCO or labelme file, or those in and below a folder. Others are passed over."""
    paths = [source]
    if source.is_dir():
        paths = sorted(source.rglob("[!.]*.[jJ][sS][oO][nN]"))
    files = {}
    for path in paths:
        with blaming(path):
            fields = _parse_json(path.read_bytes())
            keys = fields.keys() if isinstance(fields, dict) else set()
            if "shapes" in keys:
                files[path] = parse_labelme(fields, path)
            elif "annotations" in keys and (path == source or not _has_captions(fields)):
                files[path] = parse_coco(fields)
    return {path: file for path, file in files.items() if file.images}


def _parse_json(content: bytes) -> Any:
    fields = json.loads(content)
    if re.search(rb"\\u[dD][89a-fA-F]", content):  # JavaScript may cut an emoji in half
        return json.loads(json.dumps(fields, ensure_ascii=False).encode(errors="replace"))
    return fields


def _has_captions(fields: Fields) -> bool:
    return "categories" not in fields and "caption" in str(fields["annotations"][:1])


@contextmanager
def blaming(path: Path, where: str = "") -> Iterator[None]:
    """Turn what goes wrong in reading the file into a message."""
    try:
        yield
    except OSError as error:
        problem = f"{error.strerror}; check the path"
    except UnicodeError:
        problem = "it is not UTF-8; save it so"
    except json.JSONDecodeError as error:
        problem = f"it is no JSON from line {error.lineno}, column {error.colno}; export it again"
    except ValidationError as error:
        problem = f"{' '.join(locate_problem(error))}; mend it, or export it again"
    except (ValueError, RecursionError) as error:
        problem = f"{error}; mend it, or export it again"
    else:
        return
    raise FileError(f"cannot read {path}: {where}{problem}")


def number_classes(
    files: Iterable[AnnotationFile],
) -> tuple[ClassList, dict[Category, int], dict[Category, Fields]]:
    """Return the classes, each category's number, and its COCO entry with an id of its own.

    A listed category's number depends on the list alone, so it is the same in every subset.
    """
    entries: dict[Category, Fields] = {}
    used: set[Category] = set()
    ids: set[int] = set()
    for file in files:
        used.update(category for image in file.images for category in image.categories)
        for category, entry in file.categories.items():
            key = entries[category]["id"] if category in entries else entry["id"]
            if category not in entries:
                key = max(ids) + 1 if key in ids else key
                entries[category] = entry | {"id": key}
                ids.add(key)
            if key != entry["id"]:
                logging.getLogger("twigcut").warning(
                    f"The files' ids disagree: {category.name} has {key}, and not {entry['id']}."
                )
    listed = [each for each in entries if not _is_placeholder(entries[each], entries.values())]
    numbers = {each: k for k, each in enumerate([*listed, *sorted(used - {*listed})], 1)}
    classes = (
        LabelClass(number=number, name=each.name, source_id=entries.get(each, {}).get("id"))
        for each, number in numbers.items()
    )
    return ClassList(classes=tuple(classes)), numbers, entries


def _is_placeholder(entry: Fields, entries: Iterable[Fields]) -> bool:
    """Whether a category 0 stands for the background or, as in Roboflow, over the others."""
    if entry["id"] != 0:
        return False
    parents = [each.get("supercategory") for each in entries if each is not entry]
    is_root = bool(parents) and all(each == entry["name"] for each in parents)
    return is_root or entry["name"].strip("_").casefold() in _BACKGROUND_NAMES
