"""The physical size of a pixel, as a user or a file states it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._utils.arrays import Floats
from ..errors import InputError

FILE_UNITS = "file units"
_NAMES = {"micron": "um", "microns": "um", "µm": "um", "μm": "um", "\\u00B5m": "um", "meter": "m"}
_METRES = {"nm": 1e-9, "um": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1.0}


class Scale(NamedTuple):
    #: One for all axes, or one for each in the array's order.
    sizes: tuple[float, ...] = (1.0,)
    unit: str = "px"

    @classmethod
    def parse(cls, text: str) -> "Scale":
        match = re.fullmatch(r"\s*((?:[\d.]+(?:e-?\d+)?\s*x?\s*){1,3}?)([^\W\d]+)\s*", text)
        try:
            sizes = tuple(map(float, match[1].split("x"))) if match else ()
        except ValueError:
            sizes = ()
        if not match or not sizes or not all(0 < size < np.inf for size in sizes):
            raise InputError(
                f"cannot read the pixel size {text}; give one like 0.05mm, or 2x0.5x0.5um"
            )
        return cls(sizes, _NAMES.get(match[2], match[2]))

    @classmethod
    def of(cls, sizes: Sequence[float], units: Sequence[str]) -> "Scale":
        """In the unit of the last axis. A size of 0 is one that the file leaves out."""
        if not any(sizes) or not all(0 <= size < np.inf for size in sizes):
            return cls()
        *_, unit = names = [_NAMES.get(each, str(each)) for each in units]
        gains = (_METRES.get(each, 1) / _METRES.get(unit, 1) for each in names)
        found = cls(tuple(size * gain for size, gain in zip(sizes, gains, strict=True)), unit)
        return cls() if unit == FILE_UNITS and set(found.sizes) == {1} else found

    def along(self, ndim: int) -> Floats:
        if len(self.sizes) not in (1, ndim):
            raise InputError(
                f"it has {ndim} axes and the pixel size {len(self.sizes)}; make them match"
            )
        return np.resize(self.sizes, ndim).astype(float)
