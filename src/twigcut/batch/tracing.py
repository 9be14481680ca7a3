"""Trace mask files, and export them as RSML or SWC."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import Ints
from .._utils.files import new_folder, write_atomically
from .._utils.limits import MAX_VALUES
from .._utils.parallel import executor
from ..errors import FileError, InputError, naming
from ..io.formats import read_header
from ..io.images import ImageFile, read_scale
from ..io.objects import Labelled
from ..io.scale import Scale
from ..io.tracings import format_tracing
from ..skeleton.roots import Forest
from ..skeleton.trace import Options, trace_labels
from ..skeleton.tracing import Cleaned, Tracing
from ..skeleton.trees import find_roots


@dataclass(frozen=True)
class Traced:
    """One mask, with the tracing of each of its labels."""

    labels: Ints
    image: NDArray[Any] | None
    scale: Scale
    is_nifti: bool
    origin: str | tuple[float, ...] | None
    parts: dict[int, Tracing]

    @cached_property
    def whole(self) -> Tracing:
        spacing = self.scale.along(self.labels.ndim)
        return Tracing.join(list(self.parts.values()), spacing, self.labels.shape)

    @cached_property
    def forest(self) -> Forest:
        return find_roots(self.whole, self.origin)


@dataclass(frozen=True)
class Tracer:
    """The settings with which masks are traced."""

    #: It overrules the files' own.
    scale: Scale | None = None
    #: A side, or a pixel as X, Y and perhaps Z.
    origin: str | Sequence[float] | None = None
    options: Options = field(default_factory=Options)

    def trace(self, source: Labelled, labels: Ints) -> Traced:
        image = None if source.image is None else ImageFile(source.image)
        if image:
            image.fit(labels.shape)
        scale = self.scale or read_scale(image, source.mask)
        if not all(scale.sizes):
            raise FileError(f"{source.mask} states the size of only some axes; give --pixel-size")
        header = image.header if image else read_header(source.mask, MAX_VALUES)
        with naming(source.mask):
            spacing, origin = scale.along(labels.ndim), self.origin
            if not (origin is None or isinstance(origin, str)):
                if len(origin) != labels.ndim:
                    raise InputError(f"it has {labels.ndim} axes; give --origin as many numbers")
                origin = tuple(spacing * origin[::-1])
            pixels = image.pixels if image else None
            options: Options = {**self.options, "image": pixels}
            parts = dict(trace_labels(labels, spacing, **options))
        return Traced(labels, pixels, scale, header.nifti is not None, origin, parts)


def export_tracings(
    sources: Sequence[Labelled],
    tracer: Tracer,
    kind: str,
    target: Path,
    advance: Callable[[], None],
) -> None:
    """Fill a new folder with a file of this `kind`, ``"rsml"`` or ``"swc"``, for each mask."""

    def convert(source: Labelled) -> tuple[str, Cleaned]:
        found = tracer.trace(source, source.read_labels())
        # Programs for SWC add up its segments, so none is there twice.
        forest = find_roots(found.whole, found.origin, overlap=kind == "rsml")
        text = format_tracing(forest, kind, found.scale, found.is_nifti, source.file)
        return text, found.whole.cleaned

    counts = []
    with new_folder(target) as draft, executor() as pool:
        for source, (text, cleaned) in zip(sources, pool.map(convert, sources), strict=True):
            write_atomically(draft / f"{source.name}.{kind}", text.encode())
            counts.append(cleaned)
            advance()
    report_cleaning(counts)


def report_cleaning(counts: Sequence[Cleaned]) -> None:
    verbs = {"holes": "holes filled", "specks": "specks dropped", "spurs": "spurs pruned"}
    totals = zip(Cleaned._fields, np.sum([Cleaned(), *counts], axis=0).tolist(), strict=True)
    if parts := [f"{verbs.get(name, 'gaps bridged')}: {n:,}" for name, n in totals if n]:
        logging.getLogger("twigcut").info(f"Cleaned before tracing; {', '.join(parts)}")
