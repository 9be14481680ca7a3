"""The figures of one mask."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from .._utils.arrays import Floats
from .trace import Options, trace
from .tracing import Cleaned, Tracing


@dataclass(frozen=True, eq=False)
class Measurement:
    """All in the unit of the spacing. An empty mask has zeros."""

    #: In 3-D, the volume.
    area: float
    pieces: int
    tips: int
    #: Crossings count too.
    branch_points: int
    #: (n, 2, dimensions): the ends of the short chords that make up the centre lines.
    chords: Floats
    #: Of each chord. In 3-D, the diameter of a disc as large as the cross-section.
    widths: Floats
    crossings: int = 0
    cleaned: Cleaned = Cleaned()  # noqa: RUF009 (a tuple)

    @classmethod
    def of(cls, tracing: Tracing) -> Self:
        """A dot is a chord of no length."""
        segments, degrees = tracing.segments, tracing.degrees
        return cls(
            tracing.area,
            tracing.pieces,
            int((degrees == 1).sum()),
            int((degrees > 2).sum()),
            np.vstack([tracing.points[segments], tracing.dots[:, np.newaxis].repeat(2, axis=1)]),
            np.append(np.add(*tracing.widths[segments.T]) / 2, tracing.dot_widths),
            int(tracing.is_crossing.sum()),
            tracing.cleaned,
        )

    @property
    def lengths(self) -> Floats:
        return np.linalg.norm(self.chords[:, 1] - self.chords[:, 0], axis=1)

    @property
    def length(self) -> float:
        return float(self.lengths.sum())

    @property
    def mean_width(self) -> float:
        """Along the centre lines; or of the dots, if there are only those."""
        weights = self.lengths if self.length else None
        return float(np.average(self.widths, weights=weights)) if len(self.widths) else 0.0

    @property
    def max_width(self) -> float:
        return float(self.widths.max(initial=0))

    def length_by_width(self, edges: Sequence[float]) -> Floats:
        """Under the first edge, from each to the next, and from the last on."""
        return np.bincount(np.digitize(self.widths, edges), self.lengths, len(edges) + 1).astype(
            float
        )


def measure(
    mask: ArrayLike, spacing: ArrayLike | None = None, **options: Unpack[Options]
) -> Measurement:
    """Measure a 2-D or 3-D mask. Several labels are measured apart, and summed.

    It is the summary of `trace`, and takes its arguments.

    Examples
    --------
    >>> bar = np.pad(np.ones((4, 100)), 3)
    >>> found = measure(bar, spacing=(0.5, 0.5))
    >>> found.area, round(found.length), round(found.mean_width), found.tips
    (100.0, 50, 2, 2)
    """
    return Measurement.of(trace(mask, spacing, **options))
