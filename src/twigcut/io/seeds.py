"""Read and write seed files. Which mark is the background is never guessed."""

import os
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from .._utils.arrays import Ints, as_naturals
from .._utils.limits import MAX_LABELS
from ..errors import FileError, InputError
from .images import ImageFile
from .marks import (
    BLACK,
    CLEAR,
    NEAR,
    WHITE,
    Mark,
    MarkName,
    Painting,
    find_mark,
    identify_marks,
    list_marks,
    read_strokes,
)
from .output import header_of, label_colours, write_numbers
from .paint import MAX_PAINTS
from .runs import is_trimap

TAG, FORMAT_VERSION = "twigcut-seeds", 1
NO_BACKGROUND = -1
BACKGROUND_COLOUR, OBJECT_COLOUR = (0, 0, 255), (255, 0, 0)
ISEG_OBJECT, ISEG_BACKGROUND = Mark(1, (255, 255, 207)), Mark(2, (219, 0, 0))


def read_seeds(
    path: str | os.PathLike[str],
    background: MarkName | None = None,
    *,
    image: str | os.PathLike[str] | None = None,
) -> Ints:
    """Read strokes on white, black or transparency: 0 unmarked, 1 background, 2 and up objects.

    `background` names the mark of the background strokes: a colour such as ``"blue"`` or
    ``"#0000ff"``, or a number. It is needed unless the file is twigcut's own, has the palette of
    the ``iseg`` data set, or is a trimap, whose grey lies between its black and its white.

    Given the path of the `image`, the strokes may also be painted on a copy of it, or without its
    turn.
    """
    strokes = Strokes(read_strokes(path, None if image is None else ImageFile(image)), background)
    return strokes.numbers(strokes.require_background())[strokes.painting.index]


def write_seeds(
    path: str | os.PathLike[str], seeds: ArrayLike, *, image: str | os.PathLike[str] | None = None
) -> None:
    """Write a seed array as a file that names its own convention.

    A PNG has a blue background and a red object. TIFF and NIfTI hold the numbers, with the
    geometry of the `image` at that path.
    """
    marks = as_naturals(seeds, "seeds")
    if (top := int(marks.max(initial=0))) >= MAX_PAINTS:
        raise InputError(f"a seed file holds marks under {MAX_PAINTS}; pass such seeds")
    palette = np.vstack([WHITE, BACKGROUND_COLOUR, OBJECT_COLOUR, label_colours(top)[1:]])
    like = header_of(image, marks.shape)
    write_numbers(path, marks.astype(np.uint8), palette, like, {TAG: str(FORMAT_VERSION)})


def number_objects(files: Sequence[Sequence[Mark]]) -> dict[Mark, int]:
    """Give the object marks of many files their ranks, so that a mark means the same in all."""
    same = identify_marks(files)
    distinct = sorted({*same.values()}, key=lambda mark: (mark.number or 0, mark.colour or ()))
    ranks = {mark: rank for rank, mark in enumerate(distinct)}
    return {mark: ranks[one] for mark, one in same.items()}


class Strokes:
    """The marks of a seed file, and which is the background if the file or the user says so."""

    def __init__(self, painting: Painting, named: MarkName | None) -> None:
        self.painting, self.named, marks = painting, named, painting.marks
        most = MAX_PAINTS if marks[-1].number is None else MAX_LABELS + 1
        if len(marks) > most:
            raise FileError(f"{painting.path} has more than {most - 1:,} labels; use fewer")
        if marks[0].number == -1:
            raise FileError(f"{painting.path} holds -1; leave unmarked pixels at 0")
        has_three = len(marks) == 3 and (marks[0].number, marks[2].number) == (0, 255)
        has_black = named is None or find_mark(marks, named) == 0
        has_band = has_three and has_black and is_trimap(painting.index)
        blank = 1 if has_band else self._find_blank()
        #: The indices in `painting.marks` of everything that is painted.
        self.painted = [index for index in range(len(marks)) if index != blank]
        self.background = 0 if has_band else self._find_background()

    def require_background(self) -> int:
        """Return its index, or `NO_BACKGROUND` where the file is known to mark only objects."""
        painting, found = self.painting, list_marks(self.objects(NO_BACKGROUND))
        if self.background is not None:
            return self.background
        if self.painted and (
            TAG in painting.header.texts if self.named is None else len(self.painted) == 1
        ):
            return NO_BACKGROUND
        if len(self.painted) < 2:
            raise InputError(
                f"{painting.path} has {f'only the mark {found}' if found else 'no strokes'}; "
                "mark the object in one colour, and name another with --background"
            )
        cause = f"has no strokes in {self.named}"
        if self.named is None:
            cause = "does not say which mark is the background"
        raise InputError(
            f"{painting.path} {cause}; its marks are {found}: "
            "name the background's with --background (background= in Python)"
        )

    def objects(self, background: int) -> list[Mark]:
        return [self.painting.marks[index] for index in self.painted if index != background]

    def numbers(self, background: int, ranks: Mapping[Mark, int] | None = None) -> Ints:
        """Return the seed of each mark. `ranks` are those of a whole job, so that its files agree.

        Beside a background of 1, numbers are seeds already. Other marks count up in order.
        """
        marks, painting = self.painting.marks, self.painting
        ranks = ranks or number_objects([self.objects(background)])
        is_counted = TAG in painting.header.texts or (
            background != NO_BACKGROUND
            and marks[background].number == 1
            and all(mark.number for mark in ranks)
            and {mark.number for mark in ranks} != {255}
        )
        numbers = np.zeros(len(marks), np.int64)
        for index in self.painted:
            if index == background:
                numbers[index] = 1
            else:
                numbers[index] = (is_counted and marks[index].number) or 2 + ranks[marks[index]]
        return numbers.astype(np.min_scalar_type(numbers.max()))

    def _find_blank(self) -> int | None:
        """Find the ground that the strokes lie on."""
        marks, sizes = self.painting.marks, self.painting.sizes
        if CLEAR in marks:
            return marks.index(CLEAR)
        grounds = np.flatnonzero(
            [
                mark.number == 0
                or (mark.number is None and mark.distance_to(BLACK) < NEAR / 2)
                or mark.distance_to(WHITE) < NEAR / 4
                for mark in marks
            ]
        )
        if len(grounds):
            return int(grounds[sizes[grounds].argmax()])
        return int(sizes.argmax()) if marks[0].number is None else None

    def _find_background(self) -> int | None:
        painted, name = self.objects(NO_BACKGROUND), self.named
        if name is None and (version := self.painting.header.texts.get(TAG)) is not None:
            if str(version) != str(FORMAT_VERSION):
                raise FileError(f"{self.painting.path} has a newer format; upgrade twigcut")
            found = find_mark(painted, BACKGROUND_COLOUR, 3)
            found = find_mark(painted, 1) if found is None else found
        elif name is None:
            found = 1 if painted == [ISEG_OBJECT, ISEG_BACKGROUND] else None
        else:
            found = find_mark(painted, name)
        return None if found is None else self.painted[found]
