"""Measure mask files into the rows of a table, and draw them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from .._utils.arrays import Floats
from .._utils.files import write_atomically
from .._utils.parallel import attempted, executor
from ..errors import InputError, TwigcutError
from ..io.objects import Labelled
from ..io.replacing import Kind, write_drawing, write_text
from ..io.scale import ROUND_SIZES
from ..io.sheets import as_csv
from ..io.tracings import order_axes
from ..io.tracings.figure import draw_tracing
from ..skeleton import traits
from ..skeleton.measures import Measurement
from ..skeleton.roots import Forest
from ..skeleton.tracing import Cleaned, Tracing
from ..skeleton.traits import Row
from ..skeleton.trees import find_roots
from .gallery import format_gallery
from .tracing import Traced, Tracer, report_cleaning

_PAGE = "index.html"


class _Summary(NamedTuple):
    row: Row
    #: The length in each class of width, before the table's classes are known.
    lengths: Floats


class _Result(NamedTuple):
    whole: _Summary
    objects: list[_Summary]
    #: Of the roots or branches.
    rows: list[Row]
    pixel: float
    cleaned: Cleaned
    svg: str | None


@dataclass(frozen=True)
class Figures:
    folder: Path
    format: Literal["png", "svg"]
    colour_by: Literal["width", "order"]
    has_page: bool

    def path_of(self, source: Labelled) -> Path:
        return self.folder / f"{source.name}.{self.format}"

    def list_outputs(self, sources: Iterable[Labelled]) -> dict[Path, Kind]:
        kind = Kind.WIDTHS if self.format == "png" else Kind.TEXT
        page = {self.folder / _PAGE: Kind.TEXT} if self.has_page else {}
        return dict.fromkeys(map(self.path_of, sources), kind) | page


@dataclass(frozen=True)
class Table:
    tracer: Tracer
    per_object: bool = False
    per: Literal["root", "branch"] | None = None
    #: By default they fit the size of the pixels.
    width_edges: Sequence[float] = ()
    sholl_radii: Sequence[float] = ()
    figures: Figures | None = None

    def __post_init__(self) -> None:
        lists = {"width classes": self.width_edges, "Sholl radii": self.sholl_radii}
        for name, sizes in lists.items():
            if not all(low < high for low, high in pairwise([0, *sizes, np.inf])):
                raise InputError(f"the {name} must rise from above 0, as in 2,5,10")

    def write(
        self,
        path: Path,
        sources: Sequence[Labelled],
        workers: int | None,
        advance: Callable[[], None],
    ) -> list[TwigcutError]:
        """Write the table and the figures, and return what was wrong with the other files."""
        results, failures, figures = [], [], self.figures
        with executor(workers) as pool:
            outcomes = pool.map(attempted, sources, self._measure)
            for source, found in zip(sources, outcomes, strict=True):
                if isinstance(found, TwigcutError):
                    failures.append(found)
                else:
                    if figures and found.svg:  # here, as all share one file of receipts
                        write_text(figures.path_of(source), found.svg)
                    results.append((source, found._replace(svg=None)))
                advance()
        if not results:
            return failures
        edges = self.width_edges or _fit_width_classes([found.pixel for _, found in results])
        rows = [row for _, found in results for row in self._list_rows(found, edges)]
        header = self._list_columns(edges)
        cells = ([_round(row[name]) for name in header] for row in rows)
        write_atomically(path, as_csv([header, *cells]).encode())
        if figures and figures.has_page:
            entries = {
                figures.path_of(source).relative_to(figures.folder): self._fill(found.whole, edges)
                for source, found in results
            }
            write_text(figures.folder / _PAGE, format_gallery(path.name, entries))
        report_cleaning([found.cleaned for _, found in results])
        return failures

    def _list_columns(self, edges: Sequence[float]) -> list[str]:
        names = ["file", "object", "class", "unit"] if self.per_object else ["file", "unit"]
        if self.per:
            return [*names, *(traits.ROOT_COLUMNS if self.per == "root" else traits.BRANCH_COLUMNS)]
        sholl = (f"sholl_{radius:g}" for radius in self.sholl_radii)
        return [
            *names,
            *traits.BASIC_COLUMNS,
            *_name_classes(edges),
            *traits.SYSTEM_COLUMNS,
            *sholl,
        ]

    def _list_rows(self, found: _Result, edges: Sequence[float]) -> list[Row]:
        if self.per:
            return found.rows
        return [
            self._fill(each, edges)
            for each in (found.objects if self.per_object else [found.whole])
        ]

    @property
    def _fine_edges(self) -> Sequence[float]:
        return self.width_edges or ROUND_SIZES.tolist()

    def _fill(self, summary: _Summary, edges: Sequence[float]) -> Row:
        """Add the length in each class of width."""
        starts = [0, *(np.searchsorted(self._fine_edges, edges) + 1)]
        lengths = np.add.reduceat(summary.lengths, starts).tolist()
        return summary.row | dict(zip(_name_classes(edges), lengths, strict=True))

    def _measure(self, source: Labelled) -> _Result:
        labels, classes = source.read_objects() if self.per_object else (source.read_labels(), {})
        found, svg = self.tracer.trace(source, labels), None
        names: Row = {"file": source.file, "unit": found.scale.unit}
        objects, rows = [], []
        for label, part in found.parts.items() if self.per_object else [(0, found.whole)]:
            forest = find_roots(part, found.origin) if label else found.forest
            own = names.copy()
            if label:
                own |= {"object": label, "class": source.class_name(classes[label])}
            if self.per:
                rows += [own | row for row in self._describe(found, part, forest)]
            elif label:
                objects.append(self._summarize(own, part, forest))
        if figures := self.figures:
            sketch = draw_tracing(
                found.whole,
                found.forest,
                labels > 0,
                found.image,
                found.scale.unit,
                figures.colour_by,
            )
            if figures.format == "svg":
                svg = sketch.format_svg()
            else:
                write_drawing(figures.path_of(source), sketch.render(), Kind.WIDTHS)
        whole = self._summarize(names, found.whole, found.forest)
        return _Result(whole, objects, rows, min(found.scale.sizes), found.whole.cleaned, svg)

    def _describe(self, found: Traced, tracing: Tracing, forest: Forest) -> Iterator[Row]:
        describe = traits.describe_roots if self.per == "root" else traits.describe_branches
        return describe(tracing, forest, order_axes(found.labels.ndim, found.is_nifti))

    def _summarize(self, names: Row, tracing: Tracing, forest: Forest) -> _Summary:
        row = names | traits.describe_system(tracing, forest, self.sholl_radii)
        return _Summary(row, Measurement.of(tracing).length_by_width(self._fine_edges))


def _fit_width_classes(pixels: Sequence[float]) -> list[float]:
    """Return three round sizes in a row, from about two of the usual pixels on."""
    first = np.abs(np.log(ROUND_SIZES[:-2] / 2 / np.quantile(pixels, 0.5, method="lower"))).argmin()
    return ROUND_SIZES[first : first + 3].tolist()


def _name_classes(edges: Sequence[float]) -> list[str]:
    inner = (f"length_{low:g}_to_{high:g}" for low, high in pairwise([0, *edges]))
    return [*inner, f"length_from_{edges[-1]:g}"]


def _round(cell: object) -> object:
    return float(f"{cell:.9g}") if isinstance(cell, float) else cell
