"""A painted file as a few flat marks: the step that seed files and mask files share."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
from PIL import ImageColor

from .._utils.arrays import Ints
from .._utils.limits import MAX_PIXELS
from ..errors import InputError, naming
from .alignment import aligned
from .flat import Flat, flat_of
from .formats import read_raster
from .formats.raster import Header, turned
from .images import ImageFile
from .runs import sizes_of

#: A mark as the user names it: a number, a colour's name, ``#rrggbb``, or (red, green, blue).
MarkName: TypeAlias = int | str | tuple[int, int, int]
Colour: TypeAlias = tuple[int, int, int]

BLACK, GREY, WHITE = (0, 0, 0), (128, 128, 128), (255, 255, 255)
COMMON_COLOURS = ("black", "white", "gray", "red", "green", "blue", "yellow", "cyan", "magenta")
NEAR = 130  # how far a painted colour may lie from the one that names it
MAX_PAINTS = 64


@dataclass(frozen=True)
class Mark:
    """One value of a file. Transparency has neither number nor colour."""

    number: int | None
    colour: Colour | None

    @property
    def is_transparent(self) -> bool:
        return self.number is None and self.colour is None

    def __str__(self) -> str:
        if self.colour is None or (self.number is not None and self.colour == (self.number,) * 3):
            return "transparent" if self.number is None else str(self.number)
        names = (name for name in COMMON_COLOURS if self.distance_to(name) < 40)
        return next(names, "#{:02x}{:02x}{:02x}".format(*self.colour))

    def distance_to(self, name: MarkName) -> float:
        if isinstance(name, int | np.integer) or (isinstance(name, str) and name.isdecimal()):
            return 0 if self.number == int(name) else np.inf
        text = name if isinstance(name, str) else None
        if text == "transparent" or self.colour is None:
            return 0 if text == "transparent" and self.is_transparent else np.inf
        try:
            red, green, blue = map(
                int, (ImageColor.getrgb(name) if isinstance(name, str) else name)[:3]
            )
        except (TypeError, ValueError):
            raise InputError(f"{name!r} is no colour or number; try blue, #0000ff or 1") from None
        wanted = [(red, green, blue)]
        if text == "green":  # the web's green is dark, and a paint program's is not
            wanted.append((0, 255, 0))
        return float(np.linalg.norm(np.subtract(wanted, self.colour), axis=1).min())


@dataclass(frozen=True, eq=False)
class Painting:
    path: Path
    #: For each pixel, its place in `marks`.
    index: Ints
    marks: list[Mark]
    sizes: Ints
    header: Header
    #: Whether its colours are those of a photo. All that is opaque is then one mark.
    is_photo: bool = False

    def find(self, name: MarkName, among: list[int] | None = None) -> int | None:
        """The place of the mark that `name` means, if there is one."""
        places = range(len(self.marks)) if among is None else among
        distance, place = min(
            ((self.marks[i].distance_to(name), i) for i in places), default=(NEAR, 0)
        )
        return place if distance < NEAR else None

    def place_of(self, colour: Colour) -> int | None:
        """Like `find`, for nearly that very colour."""
        place = self.find(colour)
        return place if place is not None and self.marks[place].distance_to(colour) < 3 else None

    def listing(self, places: list[int]) -> str:
        return ", ".join(str(self.marks[place]) for place in places[:12])


def read_painting(
    path: str | os.PathLike[str], image: ImageFile | None = None, max_pixels: int = MAX_PIXELS
) -> Painting:
    """Given the `image` that the marks are for, they are lined up with it."""
    return _painting(path, flat_of(path, read_raster(path, max_pixels)), image)


def read_strokes(path: str | os.PathLike[str], image: ImageFile | None = None) -> Painting:
    """Like `read_painting`, for marks that may be painted on a copy of the `image`."""
    return _painting(path, flat_of(path, read_raster(path), image, are_strokes=True), image)


def _painting(path: str | os.PathLike[str], flat: Flat, image: ImageFile | None) -> Painting:
    header = flat.header
    if image is None or flat.is_copy:
        index = turned(flat.places, header.orientation, flat.places.ndim - 2)
    else:
        with naming(path):
            index = aligned(flat.places, header, Path(path), image)
    index = np.ascontiguousarray(index)
    marks = [Mark(*each) for each in flat.marks]
    sizes = sizes_of(index, len(marks))
    return Painting(Path(path), index, marks, sizes, header, flat.is_photo)
