"""Find image files, and match them by name."""

import logging
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from ..errors import FileError
from .formats import NIFTI, PICTURES

#: The folder in which the editor keeps its work, beside the images or their folder.
EDITS = "twigcut-edits"
#: What it keeps there for itself.
EDITORS_OWN = (
    *("records", "masks", "objects", "seeds", "proposals", "reopened", "detached"),
    *("project.json", "images.json", "classes.json", "classes.txt"),
)
#: In a data set, beside masks/: each object's own number.
OBJECTS = "objects"
#: The same within a folder of masks that `segment` wrote.
RESULT_OBJECTS = "twigcut-objects"
MASKS = "masks", "images-gt"
#: In a data set, in place of masks/: RSML or SWC.
TRACINGS = "tracings"
_STRAY_FOLDERS = (EDITS, RESULT_OBJECTS, "__MACOSX", "@eaDir")
#: Files that are known to be no images. Any other that is not read is named.
_DOCUMENTS = (".csv", ".db", ".ini", ".json", ".log", ".md", ".txt", ".xml", ".yaml", ".yml")
_ROLE = re.compile(
    r"[-_. ](anno|annotations?|gt|labels?|masks?|scribbles?|seeds?|seg|segmentation|strokes|"
    r"trimap|truth)$"
)


def list_images(folder: Path, skip: Iterable[Path] = (), twins: bool = False) -> dict[str, Path]:
    """The images and volumes in and below `folder`, by their path within it less the extension.

    With `twins`, files that differ only in their extension or its case keep it in their names.
    """
    files = files_in(folder, skip)
    images = list(filter(is_image, files))
    names = {path: path.relative_to(folder).with_name(stem_of(path)).as_posix() for path in images}
    counts = Counter(_key(names[path]) for path in images)
    if unread := [path.name for path in files if path not in names]:
        cause = f"in a format that twigcut does not read: {listing(unread)}"
        if not images:
            raise FileError(f"all files in {folder} are {cause}; save them as JPEG, PNG or TIFF")
        logging.getLogger("twigcut").warning(f"Left out, as they are {cause}")
    if not images:
        cause = "holds no images" if folder.is_dir() else "is no folder"
        raise FileError(f"{folder} {cause}; check the path")
    found: dict[str, Path] = {}
    for path in images:
        name = names[path] + (ending_of(path) if twins and counts[_key(names[path])] > 1 else "")
        if name in found:
            raise FileError(f"{found[name]} and {path.name} have the same name; rename one")
        found[name] = path
    return found


def files_in(folder: Path, skip: Iterable[Path]) -> list[Path]:
    """List the files that may be images, in order. `skip` holds files and folders."""
    top = folder.resolve()
    skipped = {place.resolve() for place in skip} - {top}

    def below(parent: Path, above: list[Path]) -> Iterator[Path]:
        for path in sorted(parent.glob("[!.]*")):
            real = Path(os.path.realpath(path))  # `resolve` raises on a loop of links
            if path.name in _STRAY_FOLDERS or real in skipped:
                continue
            if not (path.is_dir() and os.access(path, os.R_OK)):
                if not path.name.lower().endswith(_DOCUMENTS):
                    yield path
            # A link is followed, unless it leads to what is listed anyway.
            elif not any(each.is_relative_to(real) for each in above) and not (
                path.is_symlink() and real.is_relative_to(top)
            ):
                yield from below(path, [*above, real])

    return list(below(folder, [top]))


def is_image(path: Path) -> bool:
    return path.name.lower().endswith((*PICTURES, *NIFTI))


def has_images_folder(root: Path) -> bool:
    """Whether `root` keeps its images in ``images/``, as a data set does.

    Label Studio's names begin with ``images/``, so each part of a data set may have that subfolder.
    """
    root = Path(os.path.abspath(root))  # noqa: PTH100 (keeps links)
    parts = [root.parent / part / "images" for part in ("images", "masks")]
    is_part = root / "images" in parts and all(map(Path.is_dir, parts))
    is_result = (root / RESULT_OBJECTS / "images").is_dir() and not (root / "masks").is_dir()
    return (root / "images").is_dir() and not (is_part or is_result)


def name_outsiders(root: Path, skip: Iterable[Path], is_dataset: bool) -> None:
    """Name the images that lie beside ``images/``. A data set's other folders are its own."""
    inner = [path for path in root.iterdir() if is_dataset and path.is_dir()]
    others = files_in(root, [*skip, *inner, root / "images"])
    if names := [path.relative_to(root).as_posix() for path in others if is_image(path)]:
        logging.getLogger("twigcut").warning(
            f"Left out, as only {root / 'images'} is read: {listing(names)}; "
            "move them there, or rename that folder"
        )


def _key(name: str) -> str:
    """Windows and macOS ignore case, and macOS splits an accent from its letter."""
    return unicodedata.normalize("NFC", name).casefold()


def require_path(path: Path) -> None:
    if not os.path.exists(path):  # noqa: PTH110 (never raises)
        raise FileError(f"cannot read {path}: there is no such file or folder; check the path")


def stem_of(path: Path) -> str:
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


def ending_of(path: Path) -> str:
    return path.name.removeprefix(stem_of(path))


def is_twin(name: str, path: Path) -> bool:
    """Whether `list_images` had to keep the file's extension in its name."""
    return name.rpartition("/")[2] == path.name


def match(
    names: Mapping[str, Path], folder: Path, skip: Iterable[Path] = (), are_masks: bool = False
) -> dict[str, Path]:
    """Find the file in `folder` for each of `names` that has one.

    Endings like ``_mask`` are ignored in the folder, and in `names` too if they `are_masks`.
    """
    return match_files(names, list_images(folder, skip, twins=True), are_masks)


def match_files(
    names: Mapping[str, Path], files: Mapping[str, Path], are_masks: bool = False
) -> dict[str, Path]:
    """Match like `match`, among files that are listed already."""
    keys = {name: _key(_less_ending(name, image)) for name, image in names.items()}
    taken = set(keys.values())  # a file with another image's very name is that image's
    alike: dict[str, list[Path]] = {}
    plain: dict[str, list[Path]] = {}
    for name, path in files.items():
        key = _key(_less_ending(name, path))
        alike.setdefault(key, []).append(path)
        if key not in taken:
            plain.setdefault(_plain(key), []).append(path)
    found = {}
    for name, image in names.items():
        key = keys[name]
        short = _plain(key) if are_masks else key.removesuffix(".ome")
        tries = (
            [files[name]] if name in files else None,
            alike.get(key + _key(ending_of(image))),  # as in a.jpg.png
            alike.get(key),
            plain.get(key),
            None if short in taken else alike.get(short) or plain.get(short),
        )
        first, *others = next(filter(None, tries), [None])
        if others:
            raise FileError(f"both {first} and {others[0]} match {image}; move one away")
        if first:
            found[name] = first
    return found


def _less_ending(name: str, path: Path) -> str:
    return name.removesuffix(ending_of(path)) if is_twin(name, path) else name


def _plain(key: str) -> str:
    return _ROLE.sub("", key.removesuffix(".ome"))


def require_all(missing: Sequence[Path], folder: object) -> None:
    """Stop if there are files that have no match in `folder`."""
    if missing:
        raise FileError(lacking(missing, folder))


def lacking(missing: Sequence[Path], folder: object) -> str:
    names = listing([path.name for path in missing])
    return f"{folder} has no file for {names}; add one of the same name"


def listing(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
