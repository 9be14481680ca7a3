"""What the user said about an image."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from .._utils.arrays import Floats, Ints, Mask, Shape, as_floats, as_seeds, require_shape
from .._utils.components import fill_from_nearest, label_components
from .._utils.jit import frozen
from ..errors import InputError
from .examples import UNKNOWN, as_truth

BACKGROUND, OBJECT = 1, 2
LEAST_REACH, REACH_PER_DEPTH = 10, 3  # pixels
KEPT_BEYOND = 0.12  # of the image's mean side: no stroke changes a kept mask farther away


@dataclass(frozen=True, eq=False)
class Hints:
    """An immutable copy of the user's marks."""

    #: 0 unmarked, 1 background, 2 and up objects.
    seeds: Ints
    #: Labels that are nearly right; -1 where they say nothing.
    prior: Ints | None = None
    #: The pixels of a box around the objects. The seeds mark the rest as background.
    box: Mask | None = None
    #: Labels that may be given although nothing marks them.
    implied: Sequence[int] = ()

    @classmethod
    def of(
        cls,
        shape: Shape,
        seeds: ArrayLike | None,
        prior: ArrayLike | None = None,
        box: ArrayLike | None = None,
        keep: ArrayLike | None = None,
    ) -> "Hints":
        """Check the user's arrays. Labels to `keep` become seeds, except near contradictions."""
        marks = np.zeros(shape, np.uint8) if seeds is None else as_seeds(seeds, shape, "the image")
        marks = marks.astype(np.min_scalar_type(marks.max(initial=0)))
        labels = within = None
        if prior is not None:
            labels = frozen(_shared_out(_labels_of(prior, "the prior", shape), marks))
        if box is not None:
            within = frozen(pixels_of_box(box, shape))
        if keep is not None:
            kept = _labels_of(keep, "the mask to keep", shape)
            if np.asarray(keep).dtype == bool:
                kept = _shared_out(kept, marks)
            # A box is then around something that is still missing.
            marks = _with_kept(
                marks, kept if within is None else np.where(within & (kept == 0), UNKNOWN, kept)
            )
        elif within is not None:
            marks[~within & (marks == 0)] = BACKGROUND
        return cls(frozen(marks), labels, within, implied=() if keep is None else (0,))

    @cached_property
    def labels(self) -> Ints:
        """The labels that a result may hold, in order."""
        found = {*self.implied, *(mark - 1 for mark in _values_from(1, self.seeds))}
        if self.prior is not None:
            found |= set(_values_from(0, self.prior))
        return np.array(sorted(found), np.min_scalar_type(max(found, default=0)))

    @property
    def targets(self) -> list[int]:
        """The labels that need a logit: the second of two, or each of many."""
        return self.labels[int(len(self.labels) == 2) :].tolist()

    def part(self, within: tuple[slice, ...], labels: Ints | None = None) -> "Hints":
        """Take a window of the hints, with these labels or else with those of the whole."""
        prior = None if self.prior is None else self.prior[within]
        box = None if self.box is None else self.box[within]
        implied = self.labels if labels is None else labels
        return Hints(self.seeds[within], prior, box, implied.tolist())

    def renumbered(self, labels: Ints) -> Ints:
        """Find each label's index in `self.labels`; -1 if it has none."""
        indices = np.searchsorted(self.labels, labels).astype(np.int32)
        return np.where(np.isin(labels, self.labels), indices, -1)

    @property
    def renumbered_seeds(self) -> Ints:
        seeds, marked = np.zeros_like(self.seeds), self.seeds > 0
        seeds[marked] = self.renumbered(self.seeds[marked] - 1) + 1
        return frozen(seeds, np.min_scalar_type(len(self.labels)))


def _values_from(least: int, values: Ints) -> list[int]:
    top = int(values.max(initial=0))
    if top > 8:
        return list(np.unique(values[values >= least]).tolist())
    return [value for value in range(least, top + 1) if (values == value).any()]  # much quicker


def reach_of(stroke: Mask, depth: Floats) -> float:
    """How far a stroke speaks against the region that it lies in: the deeper, the farther."""
    return LEAST_REACH + REACH_PER_DEPTH * float(depth[stroke].max())


def _with_kept(seeds: Ints, kept: Ints) -> Ints:
    """Turn kept labels into seeds, except around strokes that contradict them."""
    marks = (kept + np.int32(1)).astype(
        np.min_scalar_type(max(int(kept.max()) + 1, int(seeds.max())))
    )
    fixed, against = marks.copy(), (seeds > 0) & (marks > 0) & (seeds != marks)
    farthest = LEAST_REACH + KEPT_BEYOND * seeds.size ** (1 / seeds.ndim)
    for mark in np.unique(seeds[against]).tolist():
        strokes, _ = label_components(against & (seeds == mark))
        for number, box in enumerate(ndimage.find_objects(strokes), 1):
            near = tuple(
                slice(max(s.start - int(farthest), 0), s.stop + int(farthest)) for s in box
            )
            stroke, other = strokes[near] == number, marks[near] != mark
            reach = farthest
            if not other.all():
                reach = min(reach_of(stroke, ndimage.distance_transform_edt(other)), farthest)
            fixed[near][other & (ndimage.distance_transform_edt(~stroke) <= reach)] = 0
    return np.where(seeds > 0, seeds, fixed)


def _labels_of(mask: ArrayLike, name: str, shape: Shape) -> Ints:
    labels = as_truth(mask, name)
    require_shape(labels, shape, name, "the image")
    return labels


def _shared_out(prior: Ints, seeds: Ints) -> Ints:
    """Split a binary mask among the objects that are marked on it, each pixel to the nearest."""
    marked = (seeds >= OBJECT) & (prior == 1)
    if prior.max() > 1 or not (seeds[marked] > OBJECT).any():
        return prior
    nearest = fill_from_nearest(seeds, ~marked)
    return as_truth(np.where(prior == 1, nearest.astype(np.int32) - 1, prior))


def pixels_of_box(box: ArrayLike, shape: Shape) -> Mask:
    corners = as_floats(box, "the box")
    count, form = (
        ("four", "X0, Y0, X1, Y1") if len(shape) == 2 else ("six", "X0, Y0, Z0, X1, Y1, Z1")
    )
    if corners.shape != (2 * len(shape),) or not np.isfinite(corners).all():
        raise InputError(f"the box must be {count} numbers: {form}")
    start, stop = np.sort(corners.reshape(2, -1), axis=0)[:, ::-1].clip(0, shape)
    within = np.zeros(shape, bool)
    within[tuple(map(slice, start.astype(int), np.ceil(stop).astype(int)))] = True
    if not within.any():
        raise InputError(
            f"the box holds no pixel of the {'×'.join(map(str, shape[::-1]))} image; "
            f"give two opposite corners as {form}"
        )
    return within
