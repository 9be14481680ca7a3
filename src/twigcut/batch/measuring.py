"""Measure mask files into the rows of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from .._utils.arrays import Shape
from .._utils.limits import MAX_VALUES
from ..errors import FileError, InputError, naming
from ..io import drawing
from ..io.formats import read_header
from ..io.formats.raster import is_as_given
from ..io.images import ImageFile
from ..io.objects import Labelled
from ..io.replacing import Kind, write_drawing
from ..io.scale import Scale
from ..skeleton.measures import Measurement
from ..skeleton.trace import trace_labels
from ..skeleton.tracing import Tracing

_FIGURES = ("area", "length", "mean_width", "max_width", "tips", "branch_points", "pieces")


@dataclass(frozen=True)
class Table:
    per_object: bool
    #: It overrules the files' own.
    scale: Scale | None
    width_edges: Sequence[float]
    drawings: Path | None

    def __post_init__(self) -> None:
        if not all(low < high for low, high in pairwise([0, *self.width_edges, np.inf])):
            raise InputError("the width classes must rise from above 0, as in 2,5,10")

    @property
    def header(self) -> list[str]:
        classes = (f"length_{low:g}_to_{high:g}" for low, high in pairwise([0, *self.width_edges]))
        names = ["file", "object", "class"] if self.per_object else ["file"]
        return [*names, "unit", *_FIGURES, *classes, f"length_from_{self.width_edges[-1]:g}"]

    def drawing_of(self, source: Labelled) -> Path | None:
        return self.drawings and self.drawings / f"{source.name}.png"

    def rows(self, source: Labelled) -> list[list[object]]:
        labels, classes = source.read_objects() if self.per_object else (source.read_labels(), {})
        scale = self.scale or _read_scale(source, labels.shape)
        if not all(scale.sizes):
            raise FileError(f"{source.mask} states the size of only some axes; give --pixel-size")
        with naming(source.mask):
            spacing = scale.along(labels.ndim)
            parts = dict(trace_labels(labels, spacing))
        whole = Measurement.of(Tracing.join(list(parts.values()), spacing, labels.shape))
        if path := self.drawing_of(source):
            picture = drawing.width_map(
                labels > 0, whole.chords / spacing, whole.widths, scale.unit
            )
            write_drawing(path, picture, Kind.WIDTHS)
        if not self.per_object:
            return [[source.file, scale.unit, *self._cells(whole)]]
        return [
            [
                source.file,
                label,
                source.class_name(classes[label]),
                scale.unit,
                *self._cells(Measurement.of(part)),
            ]
            for label, part in parts.items()
        ]

    def _cells(self, found: Measurement) -> list[object]:
        figures = [
            *(getattr(found, name) for name in _FIGURES),
            *found.length_by_width(self.width_edges),
        ]
        return [each if isinstance(each, int) else float(f"{each:.9g}") for each in figures]


def _read_scale(source: Labelled, shape: Shape) -> Scale:
    """Read the image's scale if it has one, since its mask is in its order; or else the mask's."""
    header = read_header(source.mask, MAX_VALUES)
    if source.image is None:
        return header.upright_scale
    image = ImageFile(source.image)
    image.fit(shape)
    if image.header.scale != Scale() and all(image.header.scale.sizes):
        return image.header.upright_scale
    scale = header.upright_scale
    is_reversed = (header.nifti is None) != (image.header.nifti is None) and not is_as_given(header)
    return scale._replace(sizes=scale.sizes[::-1]) if is_reversed else scale
