"""What the marks of a data set's masks mean: settled once, and applied alike to every file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from .._utils.arrays import Ints
from .._utils.limits import MAX_LABELS
from ..data.examples import UNKNOWN
from ..errors import FileError, InputError
from .classes import ClassList, read_classes
from .folders import listing
from .marks import (
    BLACK,
    CLEAR,
    GREY,
    NEAR,
    NO_DATA,
    WHITE,
    Mark,
    MarkName,
    Painting,
    find_mark,
    list_marks,
)
from .summaries import Summary, find_misfits, read_summaries, summarise, unite_marks

#: As `ignore`: no mark is unknown.
NOTHING = "none"
VOC_VOID = 224, 224, 192
_ZERO = 0, "0", "black", BLACK
_FULL = 255, 65535  # a plain mask's object, in 8 and in 16 bits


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
    #: Whether the files have several marks, and nothing makes one of them the background.
    lacks_background: bool = False
    top: int = 0
    #: The label that each colour shows.
    colours: Mapping[str, int] = field(default_factory=dict)
    #: For predictions, the truth's number of each label.
    renumbering: Mapping[int, int] = field(default_factory=dict)
    #: What is wrong with each file that does not fit the others. Reading it fails with that.
    misfits: Mapping[Path, str] = field(default_factory=dict)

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

        With `has_strokes`, masks need no 0: they count from 1 as seeds do, or the strokes tell.
        Files that cannot be read are left out, since whatever needs them will say why.
        """
        files = read_summaries(paths)
        settled = self._settle(files)
        is_open = check_background and settled.background is None
        is_from_one = any(mark.number == 1 for mark in settled.labels or ())
        if has_strokes and settled.lacks_background and is_from_one and not self.classes.classes:
            settled = replace(self, background=1)._settle(files)
        if is_open:
            settled._require_background(files, "--background")
            settled = replace(settled, misfits=settled._find_inverted(files) | {**settled.misfits})
        return replace(settled, lacks_background=False) if has_strokes else settled

    def settle_like(self, truth: "Convention", paths: Sequence[Path], option: str | None) -> Self:
        """Settle it for predictions, in which a colour is the class that it is in the `truth`.

        `option` is the one that names their background, if there is any.
        """
        files = read_summaries(paths)
        settled = replace(self, ignore=NOTHING)._settle(files)
        if settled.background is None:
            settled._require_background(files, option)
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

    def require_objects(self, mask: Path, option: str = "--background") -> None:
        """Stop if the masks divide their images into regions, of which none is a background."""
        if self.lacks_background and not self.has_classes:
            raise InputError(
                f"no pixel of {mask} is 0; name the background with {option}, or give "
                f"{option} 0 if every label is an object"
            )

    def apply(self, painting: Painting) -> Ints:
        """Return the label of each pixel."""
        return self.label_marks(painting)[painting.index]

    def label_marks(self, painting: Painting) -> Ints:
        """Return the label of each of a file's marks."""
        if self.labels is None:
            files = [summarise(painting)]
            if (settled := self._settle(files)).lacks_background:
                settled._require_background(files, "--background")
            return settled.label_marks(painting)
        if painting.path in self.misfits:
            raise FileError(f"{painting.path} {self.misfits[painting.path]}")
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

    def _settle(self, summaries: Sequence[Summary]) -> Self:
        """Give each mark its label. The user's options come before the class list's."""
        listed = self.classes
        self = replace(
            self,
            background=listed.background if self.background is None else self.background,
            ignore=listed.ignore if self.ignore is None else self.ignore,
        )
        misfits = find_misfits([each for each in summaries if not self._is_own(each)])
        paintings = [each for each in summaries if each.path not in misfits]
        files = [each for each in paintings if not self._is_own(each)]
        same = unite_marks(files)
        marks = list(dict.fromkeys(same.values()))
        ground = self._find_background(files, same)
        unknown = self._find_unknown(files, same, ground) - ground
        objects = [mark for mark in marks if mark not in ground | unknown]
        numbers, classes = self._number(objects, ground)
        numbers |= dict.fromkeys(ground, 0) | dict.fromkeys(unknown, UNKNOWN)
        settled = replace(self, classes=classes, labels={m: numbers[same[m]] for m in same})
        if self.background is None:
            misfits |= settled._find_lost_shapes(files)
        lacks_background = self.background is None and len(marks) > 1 and not ground
        settled = replace(settled, lacks_background=lacks_background, misfits=misfits)
        return settled._describe([each for each in paintings if each.path not in misfits])

    def _describe(self, files: Sequence[Summary]) -> Self:
        """Fill in what the labels of all files add up to, twigcut's own included."""
        found = [
            {k: m for k, m in zip(self.label_marks(p).tolist(), p.marks, strict=True) if k > 0}
            for p in files
        ]
        shown = {mark: label for each in found for label, mark in each.items()}
        is_numbered = bool(shown) and all(mark.number == 1 for mark in shown)
        listed = self.classes.classes
        are_classes = self.has_classes or any(c.is_declared and c.number > 1 for c in listed)
        return replace(
            self,
            is_plain={*shown.values()} <= {1} and not is_numbered,
            has_instances=not are_classes and any(len(each) > 1 for each in found),
            top=max(shown.values(), default=0),
            colours={mark.hex: label for mark, label in shown.items() if mark.colour}
            | {each.mask_colour: each.number for each in listed if each.mask_colour},
        )

    def _find_background(self, files: Sequence[Painting], same: Mapping[Mark, Mark]) -> set[Mark]:
        """Find the marks that the option names; or else 0, black and transparency."""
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
        return zeros

    def _find_unknown(
        self, files: Sequence[Summary], same: Mapping[Mark, Mark], ground: set[Mark]
    ) -> set[Mark]:
        """Find what an option, VOC's palette, a no-data tag or the numbers make unknown."""
        unknown, marks = {NO_DATA}, {*same.values()} - ground - {NO_DATA}
        if self.ignore is not None:
            return unknown | (
                set() if self.ignore == NOTHING else _find_named(self.ignore, same, 1)
            )
        void = {one for mark, one in same.items() if mark.colour == VOC_VOID and one in marks}
        if void and (all(m.number == 255 for m in void) or all(map(_voc_number, marks - void))):
            return unknown | void
        for each in files:
            tagged = {m for m in marks if m.number == (each.header.nodata or np.nan)}
            if tagged and tagged == marks:  # the tag may have been copied from the image
                raise _doubt(f"{each.path} holds only its no-data value", tagged.pop().number)
            unknown |= tagged
        if len(marks) == 2 and not (ground or self.classes.classes):
            return unknown  # the first question is which of the two is the background
        by_number = {m.number: m for m in marks - unknown if m.number is not None}
        return unknown | {by_number[k] for k in self._find_unknown_numbers(files, {*by_number})}

    def _find_unknown_numbers(self, files: Sequence[Summary], numbers: set[int]) -> set[int]:
        """Settle a 255 or 65535 that stands apart from the other numbers, and a trimap's grey."""
        top, listed = max(numbers, default=0), {each.number for each in self.classes.classes}
        others = numbers - {top}
        if top not in _FULL or not others or {top - 1, top - 2} <= others or top in listed:
            return set()
        if others == listed:
            return {top}
        held = [(each, numbers & {mark.number for mark in each.marks}) for each in files]
        mixed = [each for each, own in held if top in own and len(own) > 1]
        if not self.has_classes:
            if numbers <= {1, *_FULL} and all(len(own) < 2 for _, own in held):
                return set()  # plain masks from several programs
            if numbers <= {127, 128, 255} and not all(each.has_lone_grey for each in mixed):
                return others
        path = (mixed or [each for each, own in held if top in own] or files)[0].path
        beside = listing([str(k) for k in sorted(others)]) + " in other files" * (not mixed)
        doubt = max(others) if numbers <= {127, 128, 255} else top
        raise _doubt(f"{path} holds {top} beside {beside}", doubt)

    def _number(self, objects: list[Mark], ground: set[Mark]) -> tuple[dict[Mark, int], ClassList]:
        """Return each object's label, and the classes with their colours."""
        classes, listed = self.classes, {each.number for each in self.classes.classes}
        numbers = {mark: mark.number for mark in objects if mark.number is not None}
        values, grounds = {*numbers.values()}, {mark.number for mark in ground} - {None}
        if len(numbers) < len(objects):  # they are colours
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
        if len(values) == 1 and values <= {*_FULL} - listed:  # plain masks
            return dict.fromkeys(objects, min(listed) if len(listed) == 1 else 1), classes
        if values <= {1, *_FULL} and self.ignore is None and not listed & {*_FULL}:
            return dict.fromkeys(objects, 1), classes
        if 0 in values:  # it needs a number, so those below the background's move up
            limit = min(filter(None, grounds), default=np.inf) if 1 in values else 1
            return {mark: k + (k < limit) for mark, k in numbers.items()}, classes
        return {mark: k - (grounds == {1}) for mark, k in numbers.items()}, classes  # as seeds are

    def _require_background(self, files: Sequence[Summary], option: str | None) -> None:
        """Stop if the masks seem to draw their objects on white, or on a colour."""
        marks = {label: mark for mark, label in (self.labels or {}).items()}
        # In a scene that is cut into regions, one often holds half of the border.
        are_regions = self.lacks_background and len(marks) > 2 and "#ffffff" not in self.colours
        on_border = self._find_objects_on_border(files, 0.9 if are_regions else 1 / 2)
        is_usual = len(on_border) > len(files) / 2
        both = [each.path for each in files if len(each.marks) > 1]
        is_pair = len(marks) == 2 and both and not self.classes.classes
        if self.lacks_background and (is_usual or is_pair):
            cause = f"no pixel of {(both or [*on_border])[0]} is 0 or black"
            fix = f"among {list_marks(marks.values())} with {option} (background= in Python)"
            fix += ", or 0 for none"
        elif is_usual:
            path, mark = next(iter(on_border.items()))
            cause = "the object would hold most of the border in "
            cause += f"masks such as {path}" if len(files) > 1 else str(path)
            name = "white" if mark.colour == WHITE else mark
            fix = f"with {option} {name}, or {1 if self.background else 'black'} if it is right"
        else:
            return
        fix = f"name the background {fix}" if option else "save them on black"
        raise InputError(f"{cause}; {fix}")

    def _find_lost_shapes(self, files: Sequence[Summary]) -> dict[Path, str]:
        return {
            each.path: "is black on transparency, and in other masks black is the background; "
            "save its object in white, or if it has none give --background black"
            for each in files
            if [mark.colour for mark in each.marks] == [None, BLACK]
            and each.marks[0] == CLEAR
            and not self.label_marks(each).any()
        }

    def _find_inverted(self, files: Sequence[Summary]) -> dict[Path, str]:
        foreign = [each for each in files if not each.is_own]
        return {
            path: "seems inverted, since unlike in most masks its object holds the border; "
            "invert it or read it alone with --background white, or if it is right give "
            "--background black"
            for path, mark in self._find_objects_on_border(foreign, 2 / 3).items()
            if (self.top == 1 or mark.colour == WHITE) and not self.background
        }

    def _find_objects_on_border(self, files: Sequence[Summary], least: float) -> dict[Path, Mark]:
        """Find the files in which one object's mark holds more than this share of the border."""
        found = {}
        for each in (each for each in files if each.path not in self.misfits):
            table, shares = self.label_marks(each), each.sizes / each.index.size
            mark, label = each.marks[shares.argmax()], table[shares.argmax()]
            is_listed = self.has_classes and mark.colour != WHITE and 0 in table
            if label > 0 and not is_listed and shares.max() > (0.9 if each.is_own else least):
                found[each.path] = mark
        return found


def _doubt(cause: str, value: int | None) -> InputError:
    return InputError(
        f"{cause}, and {value} may be a label or mean unknown; give --ignore {value} or "
        f"--ignore {NOTHING} (ignore= in Python)"
    )


def _own_labels(painting: Painting) -> list[int]:
    """Read twigcut's numbers. 0.4.0 had no tag for unknown: it is 128, or a grey 255."""
    numbers = [mark.number or 0 for mark in painting.marks]
    if Mark(255, WHITE) in painting.marks:
        return [{128: UNKNOWN, 255: 1}.get(number, number) for number in numbers]
    return [UNKNOWN if mark == Mark(255, GREY) else mark.number or 0 for mark in painting.marks]


def _find_named(name: MarkName, same: Mapping[Mark, Mark], within: float = NEAR) -> set[Mark]:
    marks = list(same)
    found = find_mark(marks, name, within)
    return set() if found is None else {same[marks[found]]}


def _voc_number(mark: Mark) -> int:
    """Return a colour's index in PASCAL VOC's palette, which deals its bits out to R, G and B."""
    bits = [channel >> (7 - k) & 1 for k in range(8) for channel in mark.colour or BLACK]
    number = sum(bit << k for k, bit in enumerate(bits))
    return number if number < 255 else 0
