"""Read and write seed files. Which mark is the background is never guessed."""

import os
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from .._utils.arrays import Ints, as_naturals
from .._utils.limits import MAX_LABELS
from .._utils.outline import inner_boundary
from ..errors import FileError, InputError
from .images import ImageFile
from .marks import BLACK, MAX_PAINTS, NEAR, WHITE, Mark, MarkName, Painting, read_strokes
from .output import header_of, label_colours, write_numbers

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
    the ``iseg`` data set, or is a trimap of 0, 128 and 255.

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


def objects_of_job(files: Sequence[Sequence[Mark]]) -> list[Mark]:
    """The object marks of many files, if any has several."""
    return distinct_marks(files) if max(map(len, files)) > 1 else []


def distinct_marks(files: Sequence[Sequence[Mark]]) -> list[Mark]:
    """Two reds of two files are one."""
    objects: list[Mark] = []
    for mark in sorted(set().union(*files), key=lambda m: (m.number or 0, m.colour or ())):
        rivals = (other for other in objects if not any(mark in f and other in f for f in files))
        if (
            mark.number
            or not mark.colour
            or all(o.distance_to(mark.colour) > NEAR / 2 for o in rivals)
        ):
            objects.append(mark)
    return objects


def place_among(mark: Mark, objects: Sequence[Mark]) -> int:
    if mark in objects or mark.colour is None:
        return objects.index(mark)
    return int(np.argmin([other.distance_to(mark.colour) for other in objects]))


class Strokes:
    """The marks of a seed file, and which is the background if the file or the user says so."""

    def __init__(self, painting: Painting, named: MarkName | None) -> None:
        self.painting, self.named = painting, named
        if painting.is_photo or (
            len(painting.marks) > MAX_PAINTS and painting.marks[-1].number is None
        ):
            raise FileError(
                f"{painting.path} looks like a photo, and not like a copy of the image (image= in "
                "Python) with strokes; paint on such a copy, or on a blank layer, saved alone"
            )
        if len(painting.marks) > MAX_LABELS + 1:
            raise FileError(f"{painting.path} has more than {MAX_LABELS:,} labels; use fewer")
        if painting.marks[0].number == -1:
            raise FileError(f"{painting.path} holds -1; leave unmarked pixels at 0")
        black = self._trimap_black()
        if named is not None and painting.find(named) != black:
            black = None
        blank = self._blank() if black is None else 1
        #: The places in `painting.marks` of everything that is painted.
        self.places = [place for place in range(len(painting.marks)) if place != blank]
        if named is not None:
            self.background = painting.find(named, self.places)
        else:
            self.background = self._conventional() if black is None else black

    def require_background(self) -> int:
        """Its place, or `NO_BACKGROUND` where the file is known to mark only objects."""
        painting, found = self.painting, self.painting.listing(self.places)
        if self.background is not None:
            return self.background
        if self.places and (
            TAG in painting.header.texts if self.named is None else len(self.places) == 1
        ):
            return NO_BACKGROUND
        if len(self.places) < 2:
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
        return [self.painting.marks[place] for place in self.places if place != background]

    def numbers(self, background: int, objects: Sequence[Mark] = ()) -> Ints:
        """The seed of each mark. `objects` are those of a whole job, so that its files agree.

        Beside a background of 1, numbers are seeds already. Other marks count up in order.
        """
        marks = self.painting.marks
        own = self.objects(background)
        objects = list(objects or own)
        from_one = (
            TAG in self.painting.header.texts
            if background == NO_BACKGROUND
            else marks[background].number == 1
        )
        counted = from_one and all(1 < (m.number or 0) < 128 for m in objects)
        numbers = np.zeros(len(marks), np.int64)
        known = {mark: place for place, mark in enumerate(objects)}
        for place in self.places:
            mark = marks[place]
            if place == background:
                numbers[place] = 1
            elif counted:
                numbers[place] = mark.number or 0
            else:
                numbers[place] = 2 + (known[mark] if mark in known else place_among(mark, objects))
        return numbers.astype(np.min_scalar_type(numbers.max()))

    def _blank(self) -> int | None:
        """The ground that the strokes lie on."""
        painting = self.painting
        if (transparent := painting.find("transparent")) is not None:
            return transparent
        plain = (
            mark.number == 0
            or (mark.number is None and mark.distance_to(BLACK) < NEAR / 2)
            or mark.distance_to(WHITE) < NEAR / 4
            for mark in painting.marks
        )
        grounds = np.flatnonzero(list(plain))
        if len(grounds):
            return int(grounds[painting.sizes[grounds].argmax()])
        return int(painting.sizes.argmax()) if painting.marks[0].number is None else None

    def _trimap_black(self) -> int | None:
        """In a trimap grey lies between white and black. Plain strokes only share its values."""
        if [mark.number for mark in self.painting.marks] not in ([0, 127, 255], [0, 128, 255]):
            return None
        index = self.painting.index
        inner = (slice(1, -1),) * index.ndim
        for side, other in ((2, 0), (0, 2)):
            outline = inner_boundary(index == side)[inner]
            touching = outline & inner_boundary(index != other)[inner]
            if np.count_nonzero(touching) > np.count_nonzero(outline) / 2:
                return None
        return 0

    def _conventional(self) -> int | None:
        painting = self.painting
        if (version := painting.header.texts.get(TAG)) is not None:
            if str(version) != str(FORMAT_VERSION):
                raise FileError(f"{painting.path} has a newer format; upgrade twigcut to read it")
            blue = painting.place_of(BACKGROUND_COLOUR)
            return painting.find(1) if blue is None else blue
        if [painting.marks[place] for place in self.places] == [ISEG_OBJECT, ISEG_BACKGROUND]:
            return self.places[1]
        return None
