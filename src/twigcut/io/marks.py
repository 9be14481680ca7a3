"""A mask file or a seed file as a few flat marks, before anything says what they mean.

The values of a lossless file are exact. Only soft edges and compression are undone.
"""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import ImageColor

from .._utils.arrays import Ints, Mask
from .._utils.limits import MAX_COLOURS, MAX_LABELS, MAX_OBJECTS, MAX_PIXELS
from .._utils.tiling import split_into_strips
from ..data.examples import UNKNOWN
from ..data.soft_masks import Layout, classify_layout, full_scale, is_decided, is_probability
from ..errors import FileError, InputError, naming
from . import paint
from .alignment import aligned
from .formats import read_raster
from .formats.raster import (
    UNKNOWN_TAG,
    UPRIGHT,
    Header,
    Raster,
    full_value,
    is_own,
    turned,
    unturned,
)
from .images import ImageFile, shown
from .pixels import Bytes, gap_between, sampled
from .runs import TRANSPARENT, Indexed, count_values, index_values, pack, unpack

#: A mark as the user names it: a number, a colour's name, ``#rrggbb``, or (red, green, blue).
MarkName: TypeAlias = int | str | tuple[int, int, int]
Colour: TypeAlias = tuple[int, int, int]

BLACK, GREY, WHITE = (0, 0, 0), (128, 128, 128), (255, 255, 255)
COMMON_COLOURS = ("black", "white", "gray", "red", "green", "blue", "yellow", "cyan", "magenta")
NEAR = 130  # how far a painted colour may lie from the one that names it
_NUMBER = re.compile(r"-?\d+")
_WHOLE = 0.02  # NIfTI may store labels with a slope, which leaves them this far from whole


@dataclass(frozen=True)
class Mark:
    """One value of a file. Transparency has neither number nor colour."""

    number: int | None
    colour: Colour | None
    #: Whether its colour was recovered from blends, and so is only near the paint's.
    is_estimate: bool = field(default=False, repr=False)

    def __str__(self) -> str:
        if self.colour is None or (self.number is not None and self.colour == (self.number,) * 3):
            return "transparent" if self.number is None else str(self.number)
        names = (name for name in COMMON_COLOURS if self.distance_to(name) < 40)
        return next(names, self.hex)

    @property
    def hex(self) -> str:
        return "#" + bytes(self.colour or ()).hex()

    def distance_to(self, name: MarkName) -> float:
        if isinstance(name, int | np.integer) or (
            isinstance(name, str) and _NUMBER.fullmatch(name)
        ):
            return 0 if self.number == int(name) else np.inf
        text = name if isinstance(name, str) else None
        if text == "transparent" or self.colour is None:
            return 0 if text == "transparent" and self == CLEAR else np.inf
        try:
            red, green, blue = map(int, (name if text is None else ImageColor.getrgb(text))[:3])
        except (TypeError, ValueError):
            raise InputError(f"{name!r} is no colour or number; try blue, #0000ff or 1") from None
        # The web's green is dark, and a paint program's is not.
        wanted = [(red, green, blue), *[(0, 255, 0)] * (text == "green")]
        return float(np.linalg.norm(np.subtract(wanted, self.colour), axis=1).min())


CLEAR, NO_DATA = Mark(None, None), Mark(UNKNOWN, None)


def find_mark(marks: Sequence[Mark], name: MarkName, within: float = NEAR) -> int | None:
    """Return the index of the mark that `name` means, if there is one."""
    distances = [mark.distance_to(name) for mark in marks]
    return int(np.argmin(distances)) if min(distances, default=within) < within else None


def identify_marks(files: Iterable[Sequence[Mark]]) -> dict[Mark, Mark]:
    """Say which marks of many files are one: an estimate is the near colour of another file."""
    sets, same = [{*marks} for marks in files], dict[Mark, Mark]()
    order = sorted(set().union(*sets), key=lambda m: (m.is_estimate, m.number or 0, m.colour or ()))
    for mark in order:
        same[mark] = mark
        if mark.is_estimate and mark.colour:
            rivals = {same.get(other) for marks in sets if mark in marks for other in marks}
            known = [other for other in dict.fromkeys(same.values()) if other not in rivals]
            if (near := find_mark(known, mark.colour, NEAR / 2)) is not None:
                same[mark] = known[near]
    return same


def list_marks(marks: Iterable[Mark]) -> str:
    return ", ".join(map(str, [*marks][:12]))


@dataclass(frozen=True, eq=False)
class Painting:
    path: Path
    header: Header
    #: For each pixel, its index in `marks`.
    index: Ints
    marks: list[Mark]
    #: Whether it is a soft mask, cut at a half; and whether that scale is in doubt, since no value
    #: reaches the half.
    is_soft: bool = False
    is_faint: bool = False
    is_lossy: bool = False
    #: Whether its palette only shows its numbers, as a lookup table of ImageJ does.
    is_numbered: bool = False

    @property
    def sizes(self) -> Ints:
        return count_values(self.index, len(self.marks))

    @property
    def is_own(self) -> bool:
        """Whether it holds twigcut's own numbers, which no other program has painted over."""
        numbers = {mark.number for mark in self.marks} - {UNKNOWN}
        is_retouched = Mark(255, WHITE) in self.marks and not numbers <= {0, 128, 255}
        return is_own(self.header) and self.header.n_channels == 1 and not is_retouched


def read_painting(
    path: str | os.PathLike[str], image: ImageFile | None = None, max_pixels: int = MAX_PIXELS
) -> Painting:
    """Read a mask's marks. Given the `image` that they are for, they are lined up with it."""
    return _read(Path(path), read_raster(path, max_pixels), image, are_strokes=False)


def read_strokes(path: str | os.PathLike[str], image: ImageFile | None = None) -> Painting:
    """Read like `read_painting`, for marks that may be painted on a copy of the `image`."""
    return _read(Path(path), read_raster(path), image, are_strokes=True)


def _read(path: Path, raster: Raster, image: ImageFile | None, are_strokes: bool) -> Painting:
    header, missing = raster.header, _find_missing(raster, are_strokes)
    if missing is not None:  # they are unmarked among strokes, and else must add no value
        known = raster.values[~missing]
        fill = 0 if are_strokes or not known.size else known[0]
        raster = replace(raster, values=np.where(missing[..., np.newaxis], fill, raster.values))
    try:
        found = _Reader(path, raster, are_strokes).read(image if are_strokes else None)
    except InputError as error:
        raise FileError(f"cannot use {path}: {error}") from None
    if missing is not None and not are_strokes:
        last = np.array(n := len(found.marks), np.min_scalar_type(n))
        index = np.where(missing, last, found.index)
        found = replace(found, index=index, marks=[*found.marks, NO_DATA])
    if image is None or found.header is not header:  # a copy of the photo has found its turn
        index = turned(found.index, found.header.orientation, found.index.ndim - 2)
    else:
        with naming(path):
            index = aligned(found.index, header, path, image)
    return replace(found, index=np.ascontiguousarray(index))


def _find_missing(raster: Raster, are_strokes: bool) -> Mask | None:
    """Find the pixels that hold no data. A mask's tag that may be a label is settled later."""
    header, values, missing = raster.header, raster.values[..., 0], raster.missing
    if header.n_channels > 1:
        return None if are_strokes else missing
    found = [] if missing is None else [missing]
    if values.dtype.kind == "f":
        found.append(np.isnan(values))
    if (own := str(header.texts.get(UNKNOWN_TAG))).isdecimal():
        found.append(values == int(own))
    if header.nodata and (are_strokes or not 0 < header.nodata <= MAX_LABELS):
        found.append(values == header.nodata)
    return np.logical_or.reduce(found) if any(map(np.any, found)) else None


@dataclass(frozen=True)
class _Reader:
    """Reduces a raster to its marks, as it is stored."""

    path: Path
    raster: Raster
    are_strokes: bool

    def read(self, image: ImageFile | None) -> Painting:
        raster, values = self.raster, self.raster.values
        if values.shape[-1] - raster.has_alpha not in (1, 3):
            raise InputError("it has several channels; save the one with the marks, or as slices")
        if raster.palette is not None:
            if found := self._read_palette(raster.palette):
                return found
            values = raster.palette[values[..., 0]]
        alpha = None
        if raster.has_alpha or raster.palette is not None:
            values, alpha = values[..., :-1], _as_bytes(values[..., -1])
            alpha = None if alpha.min() == alpha.max() > 0 else alpha.reshape(-1, alpha.shape[-1])
        if all(
            (values[rows] == values[rows, ..., :1]).all()
            for rows in split_into_strips(values.shape)
        ):
            values = values[..., :1]
        if alpha is None and values.shape[-1] == 1:
            return self._read_greys(values[..., 0], image)
        colours = _as_bytes(values).reshape(-1, *values.shape[-2:])  # a stack is one tall picture
        return (
            self._read_colours(colours, image)
            if alpha is None
            else self._read_layer(colours, alpha, image)
        )

    def _read_palette(self, palette: Bytes) -> Painting | None:
        """Read a palette's indices as numbers, unless a program has renumbered them for space."""
        header, values = self.raster.header, self.raster.values[..., 0]
        found = index_values(header.shape, values.__getitem__, 256)
        assert found is not None
        shades = zip(found.values.tolist(), palette[found.values].tolist(), strict=True)
        marks = [Mark(n, (r, g, b)) if alpha else CLEAR for n, (r, g, b, alpha) in shades]
        colours, is_blank = [m.colour for m in marks], [m.colour in (None, BLACK) for m in marks]
        is_labelled = len({*colours}) < len(colours) or (
            any(colour and len({*colour}) > 1 for colour in colours)
            and not any(is_blank[int(found.values[0] == 0) :])
        )
        if is_labelled and len(marks) > 3:  # a GIF of soft strokes has a palette too
            levels = _measure_contrast(found.index, palette[found.values, :3])
            is_labelled = classify_layout(found.index, levels) is not Layout.SOFT
        is_numbered = self.raster.is_numbered or "ImageJ" in header.texts
        if is_numbered and not is_own(header) and classify_layout(values) is not Layout.LABELS:
            return self._read_greys(values, None)
        if is_labelled or is_numbered or is_own(header):
            return Painting(self.path, header, found.index, marks, is_numbered=is_numbered)
        return None

    def _read_greys(self, values: NDArray[Any], image: ImageFile | None) -> Painting:
        is_lossy, header = self.raster.is_lossy and values.min() < values.max(), self.raster.header
        if values.dtype.kind == "f":
            parts = (values[rows] for rows in split_into_strips(values.shape))
            if all((np.abs(part - np.rint(part)) < _WHOLE).all() for part in parts):
                values = np.rint(values).astype(np.int32 if abs(values).max() < 2**31 else np.int64)
            elif is_probability(values) and not self.are_strokes:
                return self._cut(values > 0.5)
        if values.dtype.kind == "f" or values.min() < -1 or int(values.max()) >= 2**63:
            raise InputError(
                "it holds values that are no labels; save whole numbers from 0 up"
                + ", or probabilities from 0 to 1" * (not self.are_strokes)
            )
        if (found := index_values(values.shape, values.__getitem__, MAX_OBJECTS + 1)) is None:
            raise InputError(f"it has more than {MAX_OBJECTS:,} labels; split it into parts")
        numbers = found.values.tolist()
        greys = {0: 0} if is_own(header) else {0: 0, 65535: 255}
        if values.dtype == np.uint8 or ({*numbers} <= {0, 127, 128, 255} and not is_own(header)):
            greys = dict(zip(numbers, numbers, strict=True))
        marks = [Mark(n, (greys[n], greys[n], greys[n]) if n in greys else None) for n in numbers]
        exact = Painting(self.path, header, found.index, marks)
        may_be_soft = self.raster.values.dtype.str[1:] in ("u1", "u2", "f4", "f8")
        if not is_lossy and (len(marks) < 4 or exact.is_own or not may_be_soft or numbers[0] < 0):
            return exact
        layout = Layout.SOFT if is_lossy else classify_layout(values)
        is_faint = numbers[-1] < full_scale(found.values) / 2
        if layout is Layout.LABELS or (is_faint and len(marks) < 16 and not is_lossy):
            return exact  # thin layers of a few classes lie like a gradient
        plane = _as_bytes(values).reshape(-1, values.shape[-1])
        if self.are_strokes and (levels := paint.find_levels(plane, is_lossy, True)):
            return self._paint(levels)
        if copy := self._read_copy(image):
            return copy
        if layout is Layout.UNCLEAR:
            raise InputError(
                "it may hold labels or a soft mask; save labels with twigcut.write_mask, and "
                "probabilities as floats or as 0 and 255"
            )
        if self.are_strokes:
            return self._paint(paint.recover_plain(plane[..., np.newaxis], is_lossy), True)
        if levels := paint.find_levels(plane, is_lossy, False):
            return self._paint(levels)
        if not is_decided(values):
            raise InputError("it looks like a photo; give a mask, flat or soft")
        return replace(self._cut(plane > 127), is_faint=is_faint)

    def _read_colours(self, colours: Bytes, image: ImageFile | None) -> Painting:
        is_lossy = self.raster.is_lossy
        if is_lossy and gap_between(colours[..., :2], colours[..., 1:]).max() <= 8:
            return self._read_greys(colours[..., 1], image)
        found = None if is_lossy else _index_colours(colours)
        if found and len(found.values) <= 3:
            return self._paint(found)
        if copy := self._read_copy(image):
            return copy
        levels = found and _measure_contrast(found.index, unpack(found.values))
        if found and classify_layout(found.index, levels) is Layout.LABELS:
            return self._paint(found)
        return self._paint(paint.recover_plain(colours, is_lossy), True)

    def _read_layer(self, colours: Bytes, alpha: Bytes, image: ImageFile | None) -> Painting:
        is_soft = self.raster.is_lossy or classify_layout(alpha) is not Layout.LABELS
        opaque = alpha > 0
        if is_soft:
            opaque = paint.find_opaque(alpha) if self.are_strokes else alpha > alpha.max() // 2
        codes = pack(sampled(colours, 1 << 20))[sampled(alpha, 1 << 20) >= alpha.max() * 0.98]
        is_isolated = (codes[1:-1] != codes[2:]) & (codes[1:-1] != codes[:-2])
        if len(np.unique(codes)) > 8 and is_isolated.mean() > 0.1 and not self.are_strokes:
            return self._cut(alpha > alpha.max() // 2)  # a cut-out, whose colours are a photo's
        if not is_soft and (copy := self._read_copy(image)):
            return copy
        found = _index_colours(colours, opaque)
        if found and (not is_soft or len(found.values) <= 2):
            return self._paint(found)
        if is_own(self.raster.header):
            return self._cut(opaque)
        return self._paint(paint.recover_layer(colours, alpha, opaque, self.raster.is_lossy), True)

    def _read_copy(self, image: ImageFile | None) -> Painting | None:
        """Read strokes that are painted on a copy of the image, whichever way it is turned."""
        header = self.raster.header
        shapes = (header.shape, header.shape[::-1])
        if not image or len(header.shape) > 2 or not any(map(image.fit, shapes)):
            return None
        copy = _as_bytes(shown(self.raster))
        for turn in dict.fromkeys([header.orientation, image.header.orientation, UPRIGHT]):
            if (photo := paint.match_photo(unturned(image.on_white, turn), copy)) is not None:
                found = paint.recover_copy(photo, copy, self.raster.is_lossy)
                if self.raster.is_lossy:
                    paint.require_no_traces(found, copy, self.raster.compress(photo))
                is_exact = len(np.unique(pack(copy[found.index > 0]))) < len(found.values)
                turned_header = replace(header, orientation=turn)
                return replace(self._paint(found, not is_exact), header=turned_header)
        return None

    def _cut(self, mask: Mask) -> Painting:
        found = Indexed(mask.view(np.uint8), np.array([0, 0xFFFFFF]))
        return replace(self._paint(found), is_soft=True, is_lossy=self.raster.is_lossy)

    def _paint(self, found: Indexed, is_estimate: bool = False) -> Painting:
        """Make marks of packed colours. Greys alone are numbers too."""
        values, order = np.unique(found.values, return_inverse=True)
        index = order.astype(found.index.dtype)[found.index] if is_estimate else found.index
        colours = [(r, g, b) for r, g, b in unpack(values[values != TRANSPARENT]).tolist()]
        is_grey = all(len({*colour}) == 1 for colour in colours)
        marks = [Mark(c[0] if is_grey else None, c, is_estimate) for c in colours]
        marks = [CLEAR] * (len(values) - len(marks)) + marks
        return Painting(
            self.path, self.raster.header, index.reshape(self.raster.header.shape), marks
        )


def _index_colours(colours: Bytes, opaque: Mask | None = None) -> Indexed | None:
    def read(rows: slice) -> Ints:
        codes = pack(colours[rows])
        return codes if opaque is None else np.where(opaque[rows], codes, np.int32(TRANSPARENT))

    return index_values(colours.shape[:2], read, MAX_COLOURS + 1)


def _measure_contrast(index: Ints, colours: Bytes) -> NDArray[Any]:
    """Return how far each colour is from the ground, which orders the blends of a soft edge."""
    ground = paint.find_ground(colours[sampled(index.reshape(-1, index.shape[-1]))])
    return np.linalg.norm(colours - ground.astype(float), axis=1)


def _as_bytes(values: NDArray[Any]) -> Bytes:
    if values.dtype == np.uint8:
        return values
    full = full_scale(values) if values.max() <= 65535 else full_value(values)
    return np.rint(np.nan_to_num(values * np.float32(255 / full)).clip(0, 255)).astype(np.uint8)
