"""Turn other tools' annotations into a data set."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Ints, Shape
from ..._utils.files import write_atomically
from ...data.examples import UNKNOWN
from ...data.hints import BACKGROUND, OBJECT
from ...errors import FileError
from .. import folders, output
from ..classes import write_classes
from ..fingerprints import hash_file
from ..images import ImageFile, size_of
from ..marks import read_painting
from ..seeds import write_seeds
from ..stored import write_stored
from .coco import is_from_label_studio
from .locating import find_image, make_relative, name_subset
from .provenance import PROVENANCE_FILE, ImageRecord, Provenance
from .reading import blaming, number_classes, read_files
from .schema import AnnotatedImage, AnnotationFile, Category

#: Given the number of images, opens a function to call after each.
Progress = Callable[[int], AbstractContextManager[Callable[[], None]]]
#: For an embedded image, by the bytes that it starts with.
_SUFFIXES = {b"\x89PNG": (".png",), b"\xff\xd8": (".jpg", ".jpeg")}
_warn = logging.getLogger("twigcut").warning


class _Item(NamedTuple):
    """An image to import."""

    annotated: AnnotatedImage
    #: The file of its annotations.
    origin: Path
    #: Its own file, unless only the annotations hold it.
    file: Path | None
    #: Its path within ``images/``.
    path: PurePosixPath

    @property
    def name(self) -> str:
        return str(self.path.with_suffix(""))


def import_annotations(
    source: Path, images: Path | None, target: Path, keep_empty: bool | None, progress: Progress
) -> int:
    """Fill the data set `target`, and return the number of its images.

    `source` is a COCO or labelme file, a folder of them, or RootPainter's project. `keep_empty`
    says whether an image without annotations is all background; None leaves it to the tool.
    """
    files = read_files(source)
    if not files and source.is_dir():
        return _import_root_painter(source, images, target, progress)
    if not files:
        raise FileError(f"{source} is neither COCO nor labelme, or lists no image; check the path")
    items = _locate(_select(files, source, keep_empty), source, images)
    classes, numbers, categories = number_classes(files.values())
    records, n_covered, n_empty = {}, 0, 0
    with progress(len(items)) as advance:
        for item in items:
            shape = _copy_image(item, target / "images")
            with blaming(item.origin, f"in {item.path}, "):
                drawn = item.annotated.rasterise(shape)
            _write_masks(target, item, drawn.objects, numbers)
            n_covered, n_empty = n_covered + drawn.n_covered, n_empty + drawn.areas.count(0)
            if entry := item.annotated.entry:
                pairs = zip(item.annotated.annotations, item.annotated.categories, strict=True)
                records[item.name] = ImageRecord(
                    entry=entry | {"height": shape[0], "width": shape[1]},
                    annotations=[each | {"category_id": categories[c]["id"]} for each, c in pairs],
                    sha256=hash_file(target / "images" / item.path),
                )
            advance()
    write_classes(target, classes)
    if records:
        provenance = Provenance(
            header=next((file.header for file in files.values() if file.header), {}),
            categories=tuple(categories.values()),
            category_ids={numbers[c]: each["id"] for c, each in categories.items() if c in numbers},
            images=records,
        )
        write_stored(target / PROVENANCE_FILE, provenance)
    if n_empty:
        _warn(f"{n_empty:,} annotations cover no pixel of their image, and are in no mask.")
    if n_covered:
        _warn(f"Objects overlap in {n_covered:,} pixels; the later one has them.")
    return len(items)


def _select(
    files: Mapping[Path, AnnotationFile], source: Path, keep_empty: bool | None
) -> list[tuple[Path, AnnotatedImage]]:
    """Leave out the images whose truth is not known."""
    selected = []
    boxed: list[str] = []
    unannotated: list[str] = []
    for path, file in files.items():
        # Label Studio lists all tasks alike, whether or not somebody has opened them.
        keeps = not is_from_label_studio(file) if keep_empty is None else keep_empty
        for image in file.images:
            if image.categories or (keeps and not image.n_boxes):
                selected.append((path, image))
            else:
                (boxed if image.n_boxes else unannotated).append(
                    make_relative(image.file_name).name
                )
    if boxed and not any(image.categories for _, image in selected):
        raise FileError(f"no annotation in {source} has an outline; export masks, not boxes alone")
    if n_boxes := sum(image.n_boxes for file in files.values() for image in file.images):
        _warn(f"Left out {n_boxes:,} annotations that have no outline, such as boxes.")
    if boxed:
        _warn(f"Left out, as none of their annotations has an outline: {folders.listing(boxed)}")
    fix = "if they show no object, give --empty"
    if not selected:
        raise FileError(f"no image in {source} has annotations; {fix}")
    if unannotated:
        _warn(f"Left out, as they have no annotations: {folders.listing(unannotated)}; {fix}")
    return selected


def _locate(
    selected: Sequence[tuple[Path, AnnotatedImage]], source: Path, images: Path | None
) -> list[_Item]:
    items, missing = [], []
    for origin, image in selected:
        path, subset = make_relative(image.file_name), name_subset(origin, source)
        if image.read_content and not path.suffix:
            path = PurePosixPath(f"{path.name or origin.stem}.png")
        file = find_image(image.file_name, origin, str(subset), images)
        if not path.suffix or not (file or image.read_content):
            missing.append(str(path))
        items.append(_Item(image, origin, file, path))
    if missing:
        raise FileError(
            f"cannot find {folders.listing(missing)} in {images or selected[0][0].parent}; "
            "give their folder with --images"
        )
    if len({each.name.casefold() for each in items}) < len(items):
        # Subsets often number their images alike.
        items = [each._replace(path=name_subset(each.origin, source) / each.path) for each in items]
    _require_distinct([each.name for each in items], source)
    return items


def _require_distinct(names: Sequence[str], source: Path) -> None:
    counts = Counter(name.casefold() for name in names)
    for name in names:
        if counts[name.casefold()] > 1:
            raise FileError(f"{source} annotates two images named {name}; import them apart")


def _copy_image(item: _Item, folder: Path) -> Shape:
    """Copy the image, and return its shape.

    labelme embeds what it shows, which may have fewer bits than the file. So the file is taken,
    unless it is another image by its size.
    """
    image, copy = item.annotated, folder / item.path
    if image.read_content and not (item.file and _has_shape(item.file, image.shape)):
        with blaming(item.origin, "in imageData, "):
            content = image.read_content()
        for signature, suffixes in _SUFFIXES.items():
            if content.startswith(signature) and copy.suffix.lower() not in suffixes:
                copy = copy.with_suffix(suffixes[0])
        write_atomically(copy, content)
        try:
            return _read_shape(copy, image.shape)
        except FileError:
            raise FileError(
                f"the imageData in {item.origin} is damaged; give the image with --images"
            ) from None
    assert item.file
    return _copy_file(item.file, copy, image.shape, item.origin)


def _read_shape(path: Path, expected: Shape | None) -> Shape:
    """Decode the image, so that a damaged one is named now, and return its height and width."""
    image = ImageFile(path)
    if expected:
        image.fit(expected)
    return image.require_flat("import").pixels.shape[:2]


def _has_shape(path: Path, shape: Shape | None) -> bool:
    try:
        return _read_shape(path, shape) == shape
    except FileError:
        return False


def _copy_file(path: Path, copy: Path, shape: Shape | None, origin: Path) -> Shape:
    found = _read_shape(path, shape)
    if shape not in (None, found):
        raise FileError(
            f"sizes differ: {origin} is for {size_of(shape or ())} pixels, and {path} has "
            f"{size_of(found)} as a viewer turns it; give the image that was annotated"
        )
    write_atomically(copy, path.read_bytes())
    return found


def _write_masks(target: Path, item: _Item, objects: Ints, numbers: Mapping[Category, int]) -> None:
    # The last entry serves the unknown pixels.
    classes = np.array([0, *map(numbers.get, item.annotated.categories), UNKNOWN], np.int32)
    name = f"{item.name}.png"
    output.write_mask(target / "masks" / name, classes[objects], len(numbers) + 1)
    output.write_mask(target / folders.OBJECTS / name, np.maximum(objects, 0), 256)


def _import_root_painter(
    source: Path, images: Path | None, target: Path, progress: Progress
) -> int:
    """Import its strokes: red on the object and green on the background, on a clear layer."""
    if images is None:
        raise FileError(
            f"{source} holds no COCO or labelme files; for RootPainter's, give the images with "
            "--images"
        )
    inner = source / "annotations"
    strokes = list(folders.list_images(inner if inner.is_dir() else source).values())
    photos = {
        PurePosixPath(name).name: path
        for name, path in folders.list_images(images, [source]).items()
    }
    folders.require_all([path for path in strokes if path.stem not in photos], images)
    _require_distinct([path.stem for path in strokes], source)
    with progress(len(strokes)) as advance:
        for path in strokes:
            painting = read_painting(path)
            red, green, blue = np.transpose([m.colour or (0, 0, 0) for m in painting.marks])
            if blue.any():
                raise FileError(
                    f"{path} has colours besides red and green; give RootPainter's annotations"
                )
            marks = np.select([red > green, green > red], [OBJECT, BACKGROUND]).astype(np.uint8)
            seeds, photo = marks[painting.index], photos[path.stem]
            _copy_file(photo, target / "images" / photo.name, seeds.shape, path)
            write_seeds(target / "seeds" / f"{path.stem}.png", seeds)
            advance()
    return len(strokes)
