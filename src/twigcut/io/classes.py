"""A data set's classes, each with its number, name and colour, and the files that store them.

``classes.txt`` holds the names, a line each, and is for people to edit. ``classes.json`` holds all
that a line cannot. Where a folder has both, the lines rename the stored classes in their order.
"""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator

from .._utils.files import write_atomically
from .._utils.limits import MAX_LABELS
from .._utils.text import read_text
from ..errors import FileError
from . import edits, folders
from .stored import Stored, read_stored, write_stored

NAMES_FILE, CLASSES_FILE = "classes.txt", "classes.json"

HexColour = Annotated[str, Field(pattern=r"^#[0-9a-f]{6}$")]


class LabelClass(Stored):
    """One class of objects."""

    #: Its value in masks and arrays. 0 is the background.
    number: int = Field(ge=1, le=MAX_LABELS)
    name: str
    #: The colour that it is shown in, if one was chosen.
    colour: HexColour | None = None
    #: The exact colour that stands for it in masks that hold colours and no numbers.
    mask_colour: HexColour | None = None
    #: Its id in the annotations that it was imported from, such as a COCO category's.
    source_id: int | None = None

    @property
    def is_declared(self) -> bool:
        """Whether someone has described it. Else it only keeps a number, or a mask's colour."""
        is_named = self.name != default_name(self.number)
        return is_named or self.colour is not None or self.source_id is not None


class ClassList(Stored):
    """The classes of a data set, in order of their numbers, which may have gaps."""

    format: Literal["twigcut-classes"] = "twigcut-classes"
    version: Literal[1] = 1
    classes: tuple[LabelClass, ...] = ()
    #: What ``--background`` and ``--ignore`` would say of this data set's masks.
    background: int | str | None = None
    ignore: int | str | None = None

    @field_validator("classes")
    @classmethod
    def _sort(cls, classes: tuple[LabelClass, ...]) -> tuple[LabelClass, ...]:
        if len({each.number for each in classes}) < len(classes):
            raise ValueError("two classes have one number")
        return tuple(sorted(classes, key=lambda each: each.number))

    @property
    def top(self) -> int:
        """The highest number, or 0."""
        return self.classes[-1].number if self.classes else 0

    def get(self, number: int) -> LabelClass:
        """Return the class of this number, with a default name if it is not listed."""
        listed = (each for each in self.classes if each.number == number)
        return next(listed, None) or LabelClass(number=number, name=default_name(number))

    def with_classes(self, classes: Iterable[LabelClass]) -> Self:
        """Return a list in which these are added, or replace those of the same number."""
        by_number = {each.number: each for each in (*self.classes, *classes)}
        return self.model_copy(update={"classes": self._sort(tuple(by_number.values()))})

    def with_changes(self, changes: Iterable[LabelClass]) -> Self:
        """Return a list with what these classes state. What they leave open stays as it is."""
        known = {each.number: each for each in self.classes}
        return self.with_classes(
            known.get(each.number, each).model_copy(
                update=each.model_dump(
                    exclude_none=True, exclude=set() if each.is_declared else {"name"}
                )
            )
            for each in changes
        )

    def merge(self, other: "ClassList") -> tuple[Self, dict[int, int]]:
        """Add another list's classes by name. Also return the numbers that have to change."""
        merged, renumbering = self, {}
        for each in other.classes:
            number = each.number
            if each.name != default_name(number):
                namesakes = [own.number for own in merged.classes if own.name == each.name]
                if namesakes and number not in namesakes:
                    number = namesakes[0]
                elif not namesakes and merged.get(number).name != default_name(number):
                    number = max(merged.top, other.top) + 1
            if merged.get(number).name == default_name(number):
                merged = merged.with_changes([each.model_copy(update={"number": number})])
            if number != each.number:
                renumbering[each.number] = number
        return merged, renumbering

    def with_mask_colours(self, colours: Iterable[str]) -> Self:
        """Return a list in which each ``#rrggbb`` has a class, and known colours keep theirs.

        New colours go to the classes that have none yet, in order, and then to new numbers.
        """
        known = {each.mask_colour for each in self.classes}
        new = [colour for colour in dict.fromkeys(colours) if colour not in known]
        free = [each for each in self.classes if each.mask_colour is None]
        free += map(self.get, range(self.top + 1, self.top + 1 + len(new) - len(free)))
        return self.with_classes(
            each.model_copy(update={"mask_colour": colour})
            for each, colour in zip(free, new, strict=False)
        )


def default_name(number: int) -> str:
    return "object" if number == 1 else f"class {number}"


def read_classes(source: Path, edited: bool = True) -> ClassList:
    """Read the classes of a data set, a folder of masks, or a mask in a data set.

    What was changed in the editor wins, unless `edited` is false. With no list it is empty.
    """
    root = source.absolute() if source.is_dir() else source.absolute().parent
    if root.name in folders.MASKS and root.with_name("images").is_dir():
        return read_classes(root.parent, edited)
    if source.is_file():
        return ClassList()
    root = edits.root_of(root)
    return merge_classes(root)[0] if edited else _read_own(root)


def merge_classes(root: Path) -> tuple[ClassList, dict[Path, dict[int, int]]]:
    """Return the classes with the changes of all the editor's stores, and their renumberings."""
    classes = _read_own(root).with_changes(read_changes(root / folders.EDITS).classes)
    renumberings = {}
    for store in edits.find_inner_stores(root):
        listed = _read_own(store.parent).with_changes(read_changes(store).classes)
        classes, renumberings[store] = classes.merge(listed)
    return classes, renumberings


def read_changes(store: Path) -> ClassList:
    """Read what was changed about the classes in the editor."""
    return _read_folder(store) or _read_project(store) or ClassList()


def _read_own(root: Path) -> ClassList:
    return _read_folder(root) or _read_folder(root / "masks") or ClassList()


def write_classes(folder: Path, classes: ClassList) -> None:
    """Store the list in a data set's root."""
    lines = (" ".join(each.name.split()) or "unnamed" for each in classes.classes)
    text = "".join(f"{line}\n" for line in lines)
    write_stored(folder / CLASSES_FILE, classes)
    write_atomically(folder / NAMES_FILE, text.encode(errors="replace"))


def _read_folder(folder: Path) -> ClassList | None:
    stored, path = read_stored(folder / CLASSES_FILE, ClassList), folder / NAMES_FILE
    if not path.is_file():
        return stored
    names = [line.strip() for line in read_text(path).strip().splitlines()]
    if stored is None:
        # 0.4.0's import wrote objects/, and listed no background but any class of that name.
        reserved = {"_background_", "__background__", "__ignore__"}
        if not (folder / folders.OBJECTS).is_dir():
            reserved |= {"background", "bg"}
        while names and names[0].casefold() in reserved:
            del names[0]
        stored = ClassList()
    if len(names) < len(stored.classes):
        raise FileError(
            f"{path} names {len(names)} classes and {CLASSES_FILE} has {len(stored.classes)}; "
            "give each its line, or remove one of the two files"
        )
    added = range(stored.top + 1, stored.top + 1 + len(names) - len(stored.classes))
    return stored.with_classes(
        each.model_copy(update={"name": name or each.name})
        for each, name in zip([*stored.classes, *map(stored.get, added)], names, strict=True)
    )


def _read_project(store: Path) -> ClassList | None:
    """Read the classes that 0.4.0's editor kept in its settings."""
    try:
        listed = json.loads((store / "project.json").read_bytes()).get("classes", ())
        classes = tuple(LabelClass(**{"number": k, **each}) for k, each in enumerate(listed, 1))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, AttributeError, TypeError):
        raise FileError(f"{store / 'project.json'} is damaged; restore it, or remove it") from None
    return ClassList(classes=classes) if classes else None
