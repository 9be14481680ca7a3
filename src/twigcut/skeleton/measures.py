"""The figures of one mask."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from .._utils.arrays import Floats, Ints, as_spacing
from .._utils.components import pieces_of
from ..data.examples import as_truth
from ..errors import InputError
from .centrelines import centrelines


@dataclass(frozen=True, eq=False)
class Measurement:
    """All in the unit of the spacing. An empty mask has zeros."""

    #: In 3-D, the volume.
    area: float
    pieces: int
    tips: int
    branch_points: int
    #: (n, 2, dimensions): the ends of the short chords that make up the centre lines.
    chords: Floats
    #: Of each chord. In 3-D, the diameter of a disc as large as the cross-section.
    widths: Floats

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


def measure(mask: ArrayLike, spacing: ArrayLike | None = None) -> Measurement:
    """Measure a 2-D or 3-D mask. Several labels are measured apart, and summed.

    `spacing` is the size of a pixel along each axis.

    Examples
    --------
    >>> bar = np.pad(np.ones((4, 100)), 3)
    >>> found = measure(bar, spacing=(0.5, 0.5))
    >>> found.area, round(found.length), round(found.mean_width), found.tips
    (100.0, 50, 2, 2)
    """
    labels = as_truth(mask, "the mask")
    return summed([found for _, found in each_label(labels, spacing)], labels.ndim)


def each_label(labels: Ints, spacing: ArrayLike | None) -> Iterator[tuple[int, Measurement]]:
    if labels.ndim not in (2, 3) or not labels.size:
        raise InputError(f"the mask has shape {labels.shape}; pass a 2-D or 3-D one")
    sizes = as_spacing(spacing, labels.ndim)
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        if box is not None:
            mask = labels[box] == label
            lines = centrelines(mask, sizes)
            _, pieces = pieces_of(mask)
            area, corner = (
                np.count_nonzero(mask) * sizes.prod(),
                [part.start for part in box] * sizes,
            )
            yield (
                label,
                Measurement(
                    float(area),
                    pieces,
                    lines.n_tips,
                    lines.n_branch_points,
                    lines.chords + corner,
                    lines.widths,
                ),
            )


def summed(parts: Sequence[Measurement], ndim: int) -> Measurement:
    return Measurement(
        float(sum(part.area for part in parts)),
        sum(part.pieces for part in parts),
        sum(part.tips for part in parts),
        sum(part.branch_points for part in parts),
        np.concatenate([np.empty((0, 2, ndim)), *(part.chords for part in parts)]),
        np.concatenate([[], *(part.widths for part in parts)]),
    )
