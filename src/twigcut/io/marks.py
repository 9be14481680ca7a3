"""A painted file as a few flat marks: the step that seed files and mask files share."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageFilter

from ..arrays import Ints
from ..errors import FileError, InputError
from .images import open_picture

#: A mark as the user names it: a number, a colour's name, ``#rrggbb``, or (red, green, blue).
MarkName: TypeAlias = int | str | tuple[int, int, int]
Colour: TypeAlias = tuple[int, int, int]

BLACK, GREY, WHITE = (0, 0, 0), (128, 128, 128), (255, 255, 255)
COMMON_COLOURS = ("black", "white", "gray", "red", "green", "blue", "yellow", "cyan", "magenta")
NEAR = 130  # how far a painted colour may lie from the one that names it
MAX_PAINTS = 64
MAX_FLAT_COLOURS = 3  # with more, edges may be soft or compressed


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
    #: The file's text fields.
    info: dict[Any, Any]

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


def read_painting(path: str | os.PathLike[str]) -> Painting:
    picture = open_picture(path)
    deep = picture.info.get("deep")
    if deep is not None and (deep.ndim == 2 or (deep[..., :3] == deep[..., :1]).all()):
        index, marks = _from_numbers(deep if deep.ndim == 2 else deep[..., 0], path)
    elif picture.mode.startswith(("I", "F")):
        index, marks = _from_numbers(np.asarray(picture), path)
    else:
        rgba = _with_hard_alpha(np.array(picture.convert("RGBA")))
        index, marks = _from_colours(rgba)
        flat = None
        if len(marks) > MAX_FLAT_COLOURS or picture.info["lossy"]:
            from .strokes import flatten  # brings SciPy, which most files do not need

            flat = flatten(rgba, index, picture.info["lossy"])
        if flat is not None:
            index, marks = _from_colours(np.dstack([flat, rgba[..., 3]]))
        elif picture.info["lossy"]:
            raise FileError(
                f"{path} looks like a photo, or is smeared; save the marks alone as PNG"
            )
        elif picture.mode == "P":
            index, marks = _from_palette(np.asarray(picture), rgba) or (index, marks)
    return Painting(Path(path), index, marks, np.bincount(index.ravel()), picture.info)


def _with_hard_alpha(rgba: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Paint counts where it is half as opaque as the middle of its stroke, however faint."""
    alpha = rgba[..., 3]
    if ((alpha > 0) & (alpha < 255)).any():
        nearby = np.asarray(Image.fromarray(alpha).filter(ImageFilter.MaxFilter(7)))
        rgba[..., 3] = 255 * ((alpha > nearby // 2) & (alpha > alpha.max() // 8))
    return rgba


def _distinct(codes: Ints) -> tuple[Ints, list[int]]:
    values = np.unique(codes)
    return np.searchsorted(values, codes), values.tolist()


def _from_palette(values: Ints, rgba: NDArray[np.uint8]) -> tuple[Ints, list[Mark]] | None:
    """Programs that save space renumber a palette, so only one that looks labelled counts."""
    index, numbers = _distinct(values)
    colours = np.empty((len(numbers), 4), np.uint8)
    colours[index] = rgba
    blank = (colours[:, 3] == 0) | ~colours[:, :3].any(axis=1)
    if (colours[:, :3] == colours[:, :1]).all() or blank[np.array(numbers) > 0].any():
        return None
    marks = [
        Mark(number, (r, g, b)) if alpha else Mark(None, None)
        for number, (r, g, b, alpha) in zip(numbers, colours.tolist(), strict=True)
    ]
    return index, marks


def _from_numbers(values: NDArray[Any], path: str | os.PathLike[str]) -> tuple[Ints, list[Mark]]:
    if not (np.isfinite(values).all() and (values == np.rint(values)).all() and values.min() >= 0):
        raise FileError(f"{path} holds values that are no labels; save whole numbers from 0 up")
    index, numbers = _distinct(values.astype(np.int64))
    return index, [Mark(number, {0: BLACK, 65535: WHITE}.get(number)) for number in numbers]


def _from_colours(rgba: NDArray[np.uint8]) -> tuple[Ints, list[Mark]]:
    packed = rgba[..., :3] @ np.array([1 << 16, 1 << 8, 1], np.int32)
    index, codes = _distinct(np.where(rgba[..., 3], packed, -1))
    colours = [(code >> 16, code >> 8 & 255, code & 255) for code in codes]
    numbered = all(r == g == b for code, (r, g, b) in zip(codes, colours, strict=True) if code >= 0)
    return index, [
        Mark(None, None) if code < 0 else Mark(colour[0] if numbered else None, colour)
        for code, colour in zip(codes, colours, strict=True)
    ]
