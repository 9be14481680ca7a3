"""The physical size of a pixel, as a user or a file states it."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._utils.arrays import Floats
from ..errors import InputError

FILE_UNITS = "file units"
#: The text field in which a PNG keeps its scale.
SCALE_TAG = "twigcut-pixel-size"
_MM_PER_INCH = 25.4
_LEAST, _MOST = 1e-9, 1e9  # what a TIFF can state
#: 1, 2, 5, 10, 20 and so on, across the sizes that a pixel or an image can have.
ROUND_SIZES = np.array([float(f"{k}e{power}") for power in range(-9, 15) for k in (1, 2, 5)])

_PREFIXES = {
    "pico": "p",
    "nano": "n",
    "micro": "u",
    "milli": "m",
    "centi": "c",
    "kilo": "k",
    "": "",
}
_NAMES = {f"{word}met{end}": f"{p}m" for word, p in _PREFIXES.items() for end in ("er", "re")}
_NAMES |= {"micron": "um", "μm": "um", "in": "inch", "inche": "inch", "inch": "inch"}
_NAMES |= {"å": "Å", "angstrom": "Å", "ångström": "Å", "pixel": "px"}
_METRES = {"pm": 1e-12, "Å": 1e-10, "nm": 1e-9, "um": 1e-6, "mm": 1e-3, "cm": 1e-2, "dm": 0.1}
_METRES |= {"m": 1.0, "km": 1e3, "inch": _MM_PER_INCH / 1e3, "ft": 0.3048}


class Scale(NamedTuple):
    #: One for all axes, or one for each in the array's order.
    sizes: tuple[float, ...] = (1.0,)
    unit: str = "px"

    @classmethod
    def parse(cls, text: str) -> "Scale":
        number = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
        match = re.fullmatch(rf"\s*((?:{number}\s*x\s*){{0,2}}{number})\s*([^\W\d]+)\s*", text)
        if not match:
            raise InputError(
                f"cannot read the pixel size {text}; give one like 0.05mm, or 2x0.5x0.5um"
            )
        sizes, unit = tuple(map(float, match[1].split("x"))), _standard(match[2])
        if unit.lower() in ("dpi", "ppi"):
            sizes, unit = tuple(size and _MM_PER_INCH / size for size in sizes), "mm"
        if not all(_LEAST <= size <= _MOST for size in sizes):
            raise InputError(
                f"the pixel size {text} is out of range; give it in a unit in which it lies "
                f"between {_LEAST:g} and {_MOST:g}"
            )
        return cls(sizes, unit)

    @classmethod
    def of(cls, sizes: Sequence[float], units: Sequence[str]) -> "Scale":
        """Make a file's scale, in the unit of its last axis. A size of 0 is unknown."""
        *_, unit = names = [_standard(each) for each in units]
        if 0 < sizes[-1] < _LEAST and unit in _METRES:
            unit = "nm"
        axes = [cls((size,), name).converted(unit) for size, name in zip(sizes, names, strict=True)]
        found = tuple(size if u == unit and _LEAST <= size <= _MOST else 0 for (size,), u in axes)
        unit = FILE_UNITS if unit == "px" else unit  # the proportions still count
        return (
            cls() if not any(found) or (unit, {*found}) == (FILE_UNITS, {1}) else cls(found, unit)
        )

    @classmethod
    def of_unit(cls, unit: str) -> "Scale":
        """Make the scale of coordinates that are in this unit."""
        return cls((1.0,), _standard(unit))

    def converted(self, unit: str) -> "Scale":
        """Return it in another unit of length, or as it is if either is none."""
        if self.unit not in _METRES or unit not in _METRES:
            return self
        gain = float(f"{_METRES[self.unit] / _METRES[unit]:.12g}")
        return Scale(tuple(size * gain for size in self.sizes), unit)

    def as_field(self) -> str:
        return f"{'x'.join(map(str, self.sizes))} {self.unit}"

    @classmethod
    def from_field(cls, text: str) -> "Scale":
        sizes, _, unit = text.partition(" ")
        return cls(tuple(map(float, sizes.split("x"))), unit) if text else cls()

    def along(self, ndim: int) -> Floats:
        if len(self.sizes) not in (1, ndim):
            raise InputError(
                f"it has {ndim} axes and the pixel size {len(self.sizes)}; make them match"
            )
        return np.resize(self.sizes, ndim).astype(float)


def _standard(unit: str) -> str:
    unit = unicodedata.normalize("NFKC", unit).strip()  # µ and Å have two code points each
    return _NAMES.get(unit.lower().removesuffix("s"), unit)
