"""What the marks of a data set's masks mean: settled once, and applied alike to every file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from .._utils.arrays import Ints
from .._utils.limits import MAX_LABELS, MAX_VALUES
from .._utils.parallel import attempted, executor
from ..data.examples import UNKNOWN
from ..errors import FileError, InputError
from .classes import ClassList, read_classes
from .folders import listing
from .marks import (
    BLACK,
    CLEAR,
    GREY,
    NEAR,
    WHITE,
    Mark,
    MarkName,
    Painting,
    find_mark,
    identify_marks,
    list_marks,
    read_painting,
)
from .runs import count_contacts

#: As `ignore`: no mark is unknown.
NOTHING = "none"
VOC_VOID = 224, 224, 192
_ZERO = 0, "0", "black", BLACK


class _Summary(NamedTuple):
    """What settling needs of one file, so that only one need be in memory at a time."""

    #: With only the pixels of its border.
    painting: Painting
    #: Whether it has the values of a trimap, but its grey lies apart from its white.
    has_lone_grey: bool


@dataclass(frozen=True)
class Convention:
    """Which mark is the background, which is unknown, and which class each other one is.

    It starts from what the user and the class list say, and `settle` adds what the files do.
    Unsettled, it takes each file for a data set of its own.
    """

    background: MarkName | None = None
    ignore: MarkName | None = None
    #: Once settled, it has a class for each colour of the masks.
    classes: ClassList = field(default_factory=ClassList)
    #: Whether the user says that the files' labels are classes: by an option, or by their own list.
    has_classes: bool = False
    #: The label of each mark, in the files that twigcut did not write.
    labels: Mapping[Mark, int] | None = None
    #: Whether all are plain masks, whose one object has no number.
    is_plain: bool = False
    #: Whether each label is one object, and not a class whose connected components are objects.
    has_instances: bool = False
    #: Whether no pixel is 0, and no other mark holds the border as a background does.
    has_only_regions: bool = False
    top: int = 0
    #: The label that each colour shows.
    colours: Mapping[str, int] = field(default_factory=dict)
    #: For predictions, the truth's number of each label.
    renumbering: Mapping[int, int] = field(default_factory=dict)

    @property
    def has_plain(self) -> bool:
        """Whether some masks are plain ones, with a white object."""
        return self.colours.get("#ffffff") == 1

    def with_classes_of(self, source: Path) -> Self:
        """Add the class list of a data set, or of a folder of masks."""
        is_listed = len(read_classes(source, edited=False).classes) > 1
        return replace(
            self, classes=read_classes(source), has_classes=self.has_classes or is_listed
        )

    def settle(
        self, paths: Iterable[Path], check_background: bool = True, has_strokes: bool = False
    ) -> Self:
        """Settle it for these files, or raise an `InputError` that names a file and an option.

        With `has_strokes`, masks may lack a background, since strokes will say which it is.
        Files that cannot be read are left out, since whatever needs them will say why.
        """
        files = _read_summaries(paths)
        settled = self._settle(files, check_background)
        labels = settled.labels or {}
        is_zeroless = bool(labels) and not any(
            m.colour in (None, BLACK) and not m.number for m in labels
        )
        if not check_background or settled.background is not None:
            return settled
        if not (has_strokes and is_zeroless) or any(mark.colour == WHITE for mark in labels):
            settled._require_background(files, "name the background with --background")
        if is_zeroless and not (has_strokes or settled.has_classes or settled.ignore):
            held = [np.mean(settled.apply(each.painting) == 0) > 0.5 for each in files]
            return replace(settled, has_only_regions=bool(np.mean(held) <= 0.5))
        return settled

    def settle_like(self, truth: "Convention", paths: Sequence[Path], fix: str) -> Self:
        """Settle it for predictions, in which a colour is the class that it is in the `truth`.

        `fix` says how to name their background.
        """
        files = _read_summaries(paths)
        settled = replace(self, ignore=NOTHING)._settle(files)
        if settled.background is None:
            settled._require_background(files, fix, each_file=False)
        has_colours = (c.mask_colour for each in (truth, settled) for c in each.classes.classes)
        if truth.is_plain or not (truth.top and settled.top and any(has_colours)):
            return settled
        shared = {k: truth.colours[c] for c, k in settled.colours.items() if c in truth.colours}
        if settled.is_plain and (not shared or "#ffffff" in settled.colours):
            return settled
        if not shared:
            raise FileError(f"{paths[0]} and its truth share no colour; make their classes match")
        others = {label: truth.top + label for label in range(1, settled.top + 1)}
        return replace(settled, renumbering=others | shared, is_plain=False)

    def require_objects(self, mask: Path) -> None:
        """Stop if the masks divide their images into regions, of which none is a background."""
        if self.has_only_regions:
            raise InputError(
                f"no pixel of {mask} is 0; name the background with --background, or give "
                "--background 0 if every label is an object"
            )

    def apply(self, painting: Painting) -> Ints:
        """Return the label of each pixel."""
        return self.label_marks(painting)[painting.index]

    def label_marks(self, painting: Painting) -> Ints:
        """Return the label of each of a file's marks."""
        if self.labels is None:
            return self._settle([_summarise(painting)]).label_marks(painting)
        if self._is_own(painting):
            labels = [UNKNOWN if str(k) == str(self.ignore) else k for k in _own_labels(painting)]
        elif {*painting.marks} <= self.labels.keys():
            labels = [self.labels[mark] for mark in painting.marks]
        else:
            raise FileError(f"{painting.path} has changed while it was in use; start again")
        labels = [self.renumbering.get(label, label) for label in labels]
        return np.array(labels, np.min_scalar_type(-max(*labels, 0) - 1))

    def _is_own(self, painting: Painting) -> bool:
        return painting.is_own and self.background in (None, *_ZERO)

    def _settle(self, summaries: Sequence[_Summary], check_background: bool = True) -> Self:
        listed, paintings = self.classes, [each.painting for each in summaries]
        self = replace(
            self,
            background=listed.background if self.background is None else self.background,
            ignore=listed.ignore if self.ignore is None else self.ignore,
        )
        files = [each for each in paintings if not self._is_own(each)]
        same = _identify(files)
        marks = list(dict.fromkeys(same.values()))
        ground = self._find_background(files, same)
        is_open = check_background and self.background is None and self.ignore in (None, NOTHING)
        both = [each.path for each in files if len(each.marks) > 1]
        if is_open and both and len(marks) == 2 and not ground & {*marks} and not listed.classes:
            raise InputError(
                f"no pixel of {both[0]} is 0 or black; name the background among "
                f"{list_marks(marks)} with --background (background= in Python), or 0 for none"
            )
        unknown = self._find_unknown(summaries, same, ground)
        objects = [mark for mark in marks if mark not in ground | unknown]
        numbers, classes = self._number(objects, ground)
        numbers |= dict.fromkeys(ground, 0) | dict.fromkeys(unknown, UNKNOWN)
        settled = replace(self, classes=classes, labels={m: numbers[same[m]] for m in same})
        found = [
            {k: m for k, m in zip(settled.label_marks(p).tolist(), p.marks, strict=True) if k > 0}
            for p in paintings
        ]
        shown = {mark: label for each in found for label, mark in each.items()}
        is_numbered = all(mark.number == 1 for mark in shown)
        return replace(
            settled,
            is_plain={*shown.values()} <= {1} and not (is_numbered and shown),
            has_instances=any(len(each) > 1 for each in found)
            and not self.has_classes
            and not any(each.is_declared and each.number > 1 for each in listed.classes),
            top=max(shown.values(), default=0),
            colours={mark.hex: label for mark, label in shown.items() if mark.colour}
            | {each.mask_colour: each.number for each in classes.classes if each.mask_colour},
        )

    def _find_background(self, files: Sequence[Painting], same: Mapping[Mark, Mark]) -> set[Mark]:
        marks = list(dict.fromkeys(same.values()))
        zeros = {m for m in marks if (m.colour == BLACK if m.number is None else m.number == 0)}
        if self.background in _ZERO:
            return (_find_named(self.background, same, 1) or zeros) | {CLEAR}
        if self.background is not None:
            named = _find_named(self.background, same)
            if self.background == "white" and {m.number for m in marks} == {0, 1} and not named:
                named = {*marks} - zeros  # as a viewer stretches it
            if not named and len(marks) > 1:
                raise InputError(
                    f"{files[0].path} has no {self.background}; "
                    f"its background is one of {list_marks(marks)}"
                )
            return named | {CLEAR}
        if CLEAR in marks:  # black on nothing is a shape, unless some file lies on black
            opaque = [each for each in files if CLEAR not in each.marks and len(each.marks) > 1]
            return {CLEAR} | (zeros if opaque or len(marks) > 2 else set())
        is_open = not (self.has_classes or self.classes.classes) and self.ignore in (None, NOTHING)
        from_one = {Mark(k, (k, k, k)) for k in range(1, min(len(marks) + 1, 255))}
        if is_open and len(marks) > 1 and {*marks} == from_one:
            return {m for m in marks if m.number == 1}  # numbered like seeds, as ilastik does
        return zeros

    def _find_unknown(
        self, summaries: Sequence[_Summary], same: Mapping[Mark, Mark], ground: set[Mark]
    ) -> set[Mark]:
        marks = {*same.values()}
        unknown = {mark for mark in marks if mark.number == UNKNOWN}
        if self.ignore is not None:
            return unknown | (
                set() if self.ignore == NOTHING else _find_named(self.ignore, same, 1)
            )
        if void := {mark for mark, one in same.items() if mark.colour == VOC_VOID and one in marks}:
            rest = marks - ground - {same[mark] for mark in void}
            if all(m.number == 255 for m in void) or all(map(_voc_number, rest)):
                return unknown | {same[mark] for mark in void}
        by_number = {m.number: m for m in marks - ground - unknown if m.number is not None}
        top, listed = max(by_number, default=0), {each.number for each in self.classes.classes}
        others = by_number.keys() - {top}
        if top not in (255, 65535) or not others or {top - 1} & others or top in listed:
            return unknown
        if others == listed:
            return unknown | {by_number[top]}
        files = [each for each in summaries if not self._is_own(each.painting)]
        holding = [f for f in files if by_number[top] in map(same.get, f.painting.marks)]
        mixed = [f for f in holding if others & {m.number for m in f.painting.marks}]
        if others == {1} and not mixed and not self.has_classes:
            return unknown  # plain masks from two programs
        doubt = top
        if others <= {127, 128} and top == 255:
            doubt = max(others)
            if mixed and not self.has_classes and not all(f.has_lone_grey for f in mixed):
                return unknown | {by_number[grey] for grey in others}
        raise InputError(
            f"{(mixed or holding)[0].painting.path} holds {top} beside "
            f"{listing([str(k) for k in sorted(others)])}{' in other files' * (not mixed)}, "
            f"and {doubt} may be a label or mean unknown; give --ignore {doubt} or "
            f"--ignore {NOTHING} (ignore= in Python)"
        )

    def _number(self, objects: list[Mark], ground: set[Mark]) -> tuple[dict[Mark, int], ClassList]:
        """Return each object's label, and the classes with their colours."""
        classes, listed = self.classes, {each.number for each in self.classes.classes}
        numbers = {mark: mark.number for mark in objects if mark.number is not None}
        values, grounds = {*numbers.values()}, {mark.number for mark in ground} - {None}
        if len(numbers) < len(objects):
            if len(objects) > MAX_LABELS:
                raise InputError(
                    f"the masks have over {MAX_LABELS:,} colours; save them as numbers"
                )
            voc = {_voc_number(mark): mark.hex for mark in objects}
            if voc.keys() <= listed and not any(each.mask_colour for each in classes.classes):
                update = (classes.get(k).model_copy(update={"mask_colour": voc[k]}) for k in voc)
                classes = classes.with_classes(update)
            classes = classes.with_mask_colours(mark.hex for mark in objects)
            by_colour = {each.mask_colour: each.number for each in classes.classes}
            return {mark: by_colour[mark.hex] for mark in objects}, classes
        if values - listed <= {255, 65535} and len(values) == 1 and not values & listed:
            return dict.fromkeys(objects, min(listed) if len(listed) == 1 else 1), classes
        if values == {1, 255} and self.ignore is None and 255 not in listed:
            return dict.fromkeys(objects, 1), classes
        if 0 in values:  # it needs a number, so those below the background's move up
            limit = min(filter(None, grounds), default=np.inf) if 1 in values else 1
            return {mark: k + (k < limit) for mark, k in numbers.items()}, classes
        return {mark: k - (grounds == {1}) for mark, k in numbers.items()}, classes  # as seeds are

    def _require_background(
        self, files: Sequence[_Summary], fix: str, each_file: bool = True
    ) -> None:
        """Stop if some masks seem to draw their objects on white, or on a colour."""
        most, surely = [], []
        for each, _ in files:
            table, shares = self.label_marks(each), each.sizes / each.index.size
            mark, label = each.marks[shares.argmax()], table[shares.argmax()]
            is_listed = self.has_classes and mark.colour != WHITE and 0 in table
            if label > 0 and not is_listed and shares.max() > (0.9 if each.is_own else 0.5):
                most.append((each.path, mark))
                is_binary = self.top == 1 or mark.colour == WHITE
                if shares.max() > 2 / 3 and is_binary and each_file and not each.is_own:
                    surely.append((each.path, mark))
        if len(most) > len(files) / 2:
            path, mark = most[0]
            name = "white" if mark.colour == WHITE else mark
            raise InputError(
                f"the object would hold most of the border in {'masks such as ' * (len(files) > 1)}"
                f"{path}; {fix} {name}{', or black if it is right' * ('--' in fix)}"
            )
        if surely:
            raise InputError(
                f"{surely[0][0]} seems inverted, since unlike in most masks its object holds the "
                f"border; invert it, or if it is right, {fix} black"
            )


def _read_summaries(paths: Iterable[Path]) -> list[_Summary]:
    with executor() as pool:
        found = pool.map(attempted, list(dict.fromkeys(paths)), _read_summary)
        return [each for each in found if isinstance(each, _Summary)]


def _read_summary(path: Path) -> _Summary:
    return _summarise(read_painting(path, max_pixels=MAX_VALUES))


def _summarise(painting: Painting) -> _Summary:
    index, numbers = painting.index, [mark.number for mark in painting.marks]
    border = [index.take(end, axis) for axis in range(index.ndim) for end in (0, -1)]
    has_lone_grey = False
    if len(numbers) == 3 and numbers[1] in (127, 128):
        contacts = count_contacts(index)[1]
        has_lone_grey = min(contacts[0], contacts[2]) <= contacts.sum() / 20
    return _Summary(replace(painting, index=np.concatenate(border, axis=None)), has_lone_grey)


def _own_labels(painting: Painting) -> list[int]:
    """In 8 bits twigcut writes labels under 255, or 255 for the object and 128 for unknown."""
    numbers = [mark.number or 0 for mark in painting.marks]
    if Mark(255, WHITE) in painting.marks:
        return [{0: 0, 128: UNKNOWN, 255: 1}[number] for number in numbers]
    return [UNKNOWN if mark == Mark(255, GREY) else mark.number or 0 for mark in painting.marks]


def _identify(files: Sequence[Painting]) -> dict[Mark, Mark]:
    """Say which marks are one: those of one number, or where some file has none, of one colour."""
    marks = {mark: each.path for each in files for mark in each.marks if mark != CLEAR}
    if soft := [each for each in files if each.is_soft]:
        return _identify_soft(files, soft)
    # A program that saves space numbers each file's palette anew.
    palettes = [each.marks for each in files if not each.is_numbered]
    tinted = {m for each in palettes for m in each if m.number and len({*(m.colour or ())}) > 1}
    is_renumbered = len({m.number for m in tinted}) < len(tinted) and all(
        len({m.colour for m in each}) == len(each) for each in palettes
    )
    if not is_renumbered and all(mark.number is not None for mark in marks):
        first = {m.number: m for m in sorted(marks, key=lambda m: (m.number, m.colour or ()))}
        same = {mark: first[mark.number] for mark in marks}
    elif plain := [path for mark, path in marks.items() if mark.colour is None]:
        raise InputError(f"{plain[0]} holds numbers, and other masks colours; save them all alike")
    else:
        alike = identify_marks([replace(m, number=None) for m in each.marks] for each in files)
        ordered = sorted(marks, key=lambda mark: mark.colour or ())
        same = {m: replace(alike[replace(m, number=None)], is_estimate=False) for m in ordered}
    return same | ({CLEAR: CLEAR} if any(CLEAR in each.marks for each in files) else {})


def _identify_soft(files: Sequence[Painting], soft: Sequence[Painting]) -> dict[Mark, Mark]:
    """Among soft masks, one that shows nothing has only a few low values."""
    if all(each.is_faint for each in soft):
        raise FileError(
            f"{soft[0].path} is soft, and nowhere half as bright as white; save a mask as PNG, "
            "with its object at 255"
        )
    same, dark, light = dict[Mark, Mark](), Mark(0, BLACK), Mark(255, WHITE)
    for each in files:
        numbers = [mark.number or 0 for mark in each.marks]
        is_blank = each.marks[-1].number is not None and numbers == [*range(len(numbers))] != [0, 1]
        is_binary = len(numbers) <= 2 and numbers[-1] not in range(1, 128)
        if not (is_blank or is_binary) or 128 in numbers[2:]:
            raise InputError(
                f"{each.path} holds labels or too few values to tell, and {soft[0].path} is a soft "
                "mask; save the first with 0 and 255, or keep them apart"
            )
        is_dark = (is_blank or m in (CLEAR, dark) or m.colour == BLACK for m in each.marks)
        same |= {m: dark if d else light for m, d in zip(each.marks, is_dark, strict=True)}
    return same


def _find_named(name: MarkName, same: Mapping[Mark, Mark], within: float = NEAR) -> set[Mark]:
    marks = list(same)
    found = find_mark(marks, name, within)
    return set() if found is None else {same[marks[found]]}


def _voc_number(mark: Mark) -> int:
    """Return a colour's index in PASCAL VOC's palette, which deals its bits out to R, G and B."""
    bits = [channel >> (7 - k) & 1 for k in range(8) for channel in mark.colour or BLACK]
    number = sum(bit << k for k, bit in enumerate(bits))
    return number if number < 255 else 0
