"""Turn other tools' annotations into a data set."""

import logging
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from ..._utils.files import write_atomically
from ...data.hints import BACKGROUND, OBJECT
from ...errors import FileError
from .. import folders, output
from ..images import ImageFile
from ..marks import read_painting
from ..objects import CLASS_NAMES
from ..seeds import write_seeds
from .reading import Annotations, read_annotations


class Task(NamedTuple):
    """`write` puts one image's annotations into the data set, and says how many pixels it lost."""

    name: str
    write: Callable[[], int]


def plan(source: Path, images: Path | None, target: Path) -> list[Task]:
    """`source` is a COCO or labelme file, or a folder of labelme's or RootPainter's."""
    found = sorted(source.rglob("*.[jJ][sS][oO][nN]")) if source.is_dir() else [source]
    read = {path: read_annotations(path) for path in found if not path.name.startswith(".")}
    read = {path: content for path, content in read.items() if content[0]}
    if not read and not source.is_dir():
        raise FileError(f"{source} is neither COCO nor labelme, or lists no image; check the path")
    tasks = _of_files(read, images, target) if read else _of_root_painter(source, images, target)
    names = [task.name.casefold() for task in tasks]
    if len(set(names)) < len(names):
        twice = next(task.name for task in tasks if names.count(task.name.casefold()) > 1)
        raise FileError(f"{source} annotates two images named {twice}; import them apart")
    return tasks


def _of_files(
    read: dict[Path, tuple[list[Annotations], list[str]]], images: Path | None, target: Path
) -> list[Task]:
    used = {
        o.class_name
        for some, _ in read.values()
        for each in some
        for o in each.outlines
        if o.class_name
    }
    classes = list(
        dict.fromkeys([*(name for _, listed in read.values() for name in listed), *sorted(used)])
    )
    tasks, missing = [], []
    for path, (some, _) in read.items():
        for each in some:
            given = PurePosixPath(each.file_name.replace("\\", "/"))
            # Only a path that stays inside the folder is followed, or kept.
            inner = (
                PurePosixPath(given.name)
                if given.is_absolute() or {".."} & {*given.parts} or ":" in str(given)
                else given
            )
            roots = [images] if images else [path.parent, path.parent / "images"]
            image = next(
                (p for root in roots for p in (root / inner, root / inner.name) if p.is_file()),
                None,
            )
            if not inner.suffix or (image is None and each.content is None):
                missing.append(Path(inner))
                continue
            tasks.append(
                Task(str(inner.with_suffix("")), _writer(each, image, inner, classes, target, path))
            )
    if missing:
        raise FileError(
            f"cannot find {folders.listing([str(path) for path in missing])} in "
            f"{images or next(iter(read)).parent}; give their folder with --images"
        )
    return tasks


def _writer(
    found: Annotations,
    image: Path | None,
    inner: PurePosixPath,
    classes: Sequence[str],
    target: Path,
    origin: Path,
) -> Callable[[], int]:
    def write() -> int:
        copy, name = target / "images" / inner, inner.with_suffix(".png")
        _copy(image.read_bytes() if image else found.content or b"", copy, found.shape, origin)
        objects, n_covered = np.zeros(found.shape, np.uint16), 0
        for number, outline in enumerate(found.outlines, 1):
            try:
                mask = outline.draw()
            except (ValueError, OSError) as error:
                raise FileError(f"cannot read {origin}: in {inner}, {error}") from None
            n_covered += int(np.count_nonzero(objects[mask])) if outline.class_name else 0
            objects[mask] = number if outline.class_name else 0
        kinds = [
            0,
            *(classes.index(o.class_name) + 1 if o.class_name else 0 for o in found.outlines),
        ]
        output.write_mask(
            target / "masks" / name, np.array(kinds, np.uint16)[objects], len(classes) + 1
        )
        output.write_mask(target / folders.OBJECTS / name, objects, 256)
        if not (target / CLASS_NAMES).exists():
            lines = (" ".join(name.split()) or "unnamed" for name in classes)
            write_atomically(
                target / CLASS_NAMES,
                "".join(f"{line}\n" for line in lines).encode(errors="replace"),
            )
        return n_covered

    return write


def _of_root_painter(source: Path, images: Path | None, target: Path) -> list[Task]:
    """Its strokes are red on the object and green on the background, on a transparent layer."""
    strokes = folders.list_images(
        source / "annotations" if (source / "annotations").is_dir() else source
    )
    if images is None:
        raise FileError(
            f"{source} holds no labelme files; for RootPainter's, give the images with --images"
        )
    photos = {
        PurePosixPath(name).name: path
        for name, path in folders.list_images(images, [source]).items()
    }
    folders.require_all([path for path in strokes.values() if path.stem not in photos], images)

    def writer(path: Path) -> Callable[[], int]:
        def write() -> int:
            painting = read_painting(path)
            red, green, blue = np.transpose([m.colour or (0, 0, 0) for m in painting.marks])
            if blue.any():
                raise FileError(
                    f"{path} has colours besides red and green; give RootPainter's annotations"
                )
            marks = np.select([red > green, green > red], [OBJECT, BACKGROUND]).astype(np.uint8)
            seeds = marks[painting.index]
            photo = photos[path.stem]
            _copy(photo.read_bytes(), target / "images" / photo.name, seeds.shape, path)
            write_seeds(target / "seeds" / f"{path.stem}.png", seeds)
            return 0

        return write

    return [Task(path.stem, writer(path)) for path in strokes.values()]


def _copy(content: bytes, copy: Path, shape: tuple[int, ...], origin: Path) -> None:
    write_atomically(copy, content)
    image = ImageFile(copy)
    image.fit(shape)
    if (found := image.require_flat("import").pixels.shape[:2]) != shape:
        raise FileError(
            f"sizes differ: {origin} is for {shape[1]}×{shape[0]} pixels, and {copy.name} has "
            f"{found[1]}×{found[0]} as a viewer turns it; give the image that was annotated"
        )


def run(tasks: Iterable[Task], advance: Callable[[], None]) -> None:
    n_covered = 0
    for task in tasks:
        n_covered += task.write()
        advance()
    if n_covered:
        logging.getLogger("twigcut").warning(
            f"Objects overlap in {n_covered:,} pixels; the later one has them."
        )
