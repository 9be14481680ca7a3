"""The physical size of a pixel, as a user or a file states it."""

import re
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from ..arrays import Floats
from ..errors import FileError, InputError
from .volumes import NIFTI, TIFF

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

    def along(self, ndim: int) -> Floats:
        if len(self.sizes) not in (1, ndim):
            raise InputError(
                f"it has {ndim} axes and the pixel size {len(self.sizes)}; make them match"
            )
        return np.resize(self.sizes, ndim).astype(float)


def stated_scale(path: Path, ndim: int) -> Scale:
    """From NIfTI, OME or ImageJ. Other files' dots per inch are about printing, and are ignored."""
    name = path.name.lower()
    found = (
        _of_nifti(path)
        if name.endswith(NIFTI)
        else _of_tiff(path, "ZYX"[-ndim:])
        if name.endswith(TIFF)
        else None
    )
    return found if found and all(0 < size < np.inf for size in found.sizes) else Scale()


def _of_nifti(path: Path) -> Scale | None:
    import nibabel  # slow to import

    header = nibabel.load(path).header
    unit = header.get_xyzt_units()[0]
    sizes = tuple(
        float(size)
        for size, n in zip(header.get_zooms(), header.get_data_shape(), strict=True)
        if n > 1
    )
    if unit == "unknown":  # the voxels' proportions still count
        return Scale(sizes, "file units") if set(sizes) != {1} else None
    return Scale(sizes, _NAMES.get(unit, unit))


def _of_tiff(path: Path, axes: str) -> Scale | None:
    import tifffile  # slow to import

    with tifffile.TiffFile(path) as tiff:
        if tiff.ome_metadata:
            pixels = ElementTree.fromstring(tiff.ome_metadata).find(".//{*}Pixels")
            fields = {} if pixels is None else pixels.attrib
            sizes = [float(fields.get(f"PhysicalSize{axis}", 0)) for axis in axes]
            units = [fields.get(f"PhysicalSize{axis}Unit", "um") for axis in axes]
            if any(sizes) and not all(sizes):
                raise FileError(f"{path} states the size of only some axes; give --pixel-size")
        elif (notes := tiff.imagej_metadata or {}).get("unit", "pixel") not in (
            "pixel",
            "pixels",
            "inch",
        ):
            across, down = tiff.pages.first.resolution
            sizes = [notes.get("spacing", 1), 1 / down, 1 / across][-len(axes) :]
            units = [notes.get(key, notes["unit"]) for key in ("zunit", "yunit", "unit")][
                -len(axes) :
            ]
        else:
            return None
    *_, unit = units = [_NAMES.get(each, each) for each in units]
    gains = (_METRES.get(each, 1) / _METRES.get(unit, 1) for each in units)
    return Scale(tuple(size * gain for size, gain in zip(sizes, gains, strict=True)), unit)
