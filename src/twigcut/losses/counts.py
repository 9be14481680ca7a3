"""Losses that compare counts: ``Σ_S a_S |Σ_{i∈S} y_i − b_S|``, b_S being the truth's count."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .._utils.arrays import Floats, Mask, as_floats
from .._utils.grid import Offset
from ..errors import InputError
from ..graphcut import sets
from ..graphcut.energy import SetTerms
from .base import BinaryLoss
from .penalty import Penalty
from .truth import Truth

#: Boolean masks or arrays of flat indices, or a function from the true mask to those.
Sets: TypeAlias = Sequence[ArrayLike] | Callable[[Mask], Iterable[ArrayLike]]


def count_terms(truth: Truth, pixel_sets: sets.PixelSets, weight: Floats | float = 1.0) -> SetTerms:
    target = pixel_sets.tally((truth.labels == 1) & truth.counted).astype(float)
    return SetTerms(pixel_sets, truth.counted, np.full(len(target), weight), target)


@dataclass(frozen=True)
class Area(BinaryLoss):
    """The difference in the object's area (Pletscher and Kohli, 2012)."""

    def bind_object(self, truth: Truth) -> Penalty:
        image = sets.PixelSets(np.array([0, 1]), np.array([0]), np.array([truth.labels.size]))
        return Penalty(truth, sets=(count_terms(truth, image),))

    def largest(self, penalty: Penalty) -> float:
        # The empty or the full mask. A cut finds the same, but can take minutes on a large image.
        n_object = float(penalty.sets[0].target[0])
        return max(n_object, penalty.truth.n_counted - n_object)


@dataclass(frozen=True)
class RowColumn(BinaryLoss):
    """The difference in the object's pixel count along every line, summed.

    `directions` are offsets, such as ``(1, 1)`` for a diagonal. The default is every axis.
    """

    directions: Sequence[Offset] | None = None

    def bind_object(self, truth: Truth) -> Penalty:
        shape = truth.labels.shape
        axes = np.eye(len(shape), dtype=int)
        directions = np.asarray(axes if self.directions is None else self.directions)
        usable = directions.shape[1:] == (len(shape),) and directions.dtype.kind == "i"
        if not usable or not directions.any(axis=1).all():
            raise InputError(f"each direction must be {len(shape)} integers that are not all 0")
        groups = (sets.lines(shape, tuple(direction)) for direction in directions.tolist())
        return Penalty(truth, sets=tuple(count_terms(truth, lines) for lines in groups))


@dataclass(frozen=True, repr=False, eq=False)
class SetLoss(BinaryLoss):
    """The difference in the object's pixel count in sets of your own, weighted and summed.

    Parameters
    ----------
    sets
        Boolean masks or arrays of flat indices, or a function that makes them from the true mask.
    weights
        One number or one for each set, 0 or more; or a function that makes them likewise.

    Examples
    --------
    >>> halves = SetLoss([[0, 1], [2, 3]])
    >>> halves([1, 0, 0, 0], [0, 1, 0, 0]), halves([1, 0, 0, 0], [0, 0, 1, 1])
    (0.0, 1.0)
    """

    sets: Sets
    weights: ArrayLike | Callable[[Mask], ArrayLike] = 1.0

    def bind_object(self, truth: Truth) -> Penalty:
        pixel_sets = _own_sets(self.sets, truth)
        given = self.weights(truth.labels == 1) if callable(self.weights) else self.weights
        weights = as_floats(given, "weights").astype(float)
        if weights.shape not in ((), (pixel_sets.n_sets,)) or np.isinf(weights).any():
            raise InputError(f"give one finite weight, or one for each of {pixel_sets.n_sets} sets")
        return Penalty(truth, sets=(count_terms(truth, pixel_sets, weights),))

    def __repr__(self) -> str:
        return "SetLoss(...)"


@dataclass(frozen=True, repr=False, eq=False)
class Envelope(BinaryLoss):
    """``Σ_S max(0, max_k slope_k × surplus_S + intercept_k)``: any convex function of each count.

    A set's surplus is the prediction's count less the truth's. No intercept may be positive, so
    that the truth costs nothing.

    Examples
    --------
    A surplus of one pixel is forgiven, and a shortfall costs double:

    >>> lenient = Envelope([[0, 1, 2, 3]], lines=[(1, -1), (-2, 0)])
    >>> lenient([1, 1, 0, 0], [1, 1, 1, 0]), lenient([1, 1, 0, 0], [1, 0, 0, 0])
    (0.0, 0.5)
    """

    sets: Sets
    #: (slope, intercept) of each line.
    lines: ArrayLike

    def __post_init__(self) -> None:
        lines = as_floats(self.lines, "lines")
        if lines.shape[1:] != (2,) or not np.isfinite(lines).all() or (lines[:, 1] > 0).any():
            raise InputError("lines must be finite (slope, intercept) pairs with intercepts ≤ 0")

    def bind_object(self, truth: Truth) -> Penalty:
        # A convex polyline is a sum of absolute values, one at each corner, plus a line.
        slopes, corners = _upper_envelope(np.vstack([as_floats(self.lines, "lines"), [0, 0]]))
        base = count_terms(truth, _own_sets(self.sets, truth))
        tilt = (slopes[0] + slopes[-1]) / 2
        # A corner beyond every count that a set can have is a line too.
        beyond = np.zeros_like(base.target) if tilt > 0 else base.sets.tally(truth.counted) * 1.0
        targets = [*(base.target + corner for corner in corners), beyond]
        groups = tuple(
            SetTerms(base.sets, truth.counted, base.weight * weight, target)
            for weight, target in zip([*np.diff(slopes) / 2, abs(tilt)], targets, strict=True)
        )
        return Penalty(truth, sets=groups, constant=-sum(g.value(truth.labels) for g in groups))

    def __repr__(self) -> str:
        return "Envelope(...)"


def _own_sets(given: Sets, truth: Truth) -> sets.PixelSets:
    listed = given(truth.labels == 1) if callable(given) else given
    return sets.from_pixels(listed, truth.labels.shape)


def _upper_envelope(lines: Floats) -> tuple[list[float], list[float]]:
    """The slopes of the envelope from left to right, and where each gives way to the next."""
    slope, intercept = min(lines.tolist(), key=lambda line: (line[0], -line[1]))
    slopes, corners = [slope], []
    while steeper := [(a, b) for a, b in lines.tolist() if a > slope]:
        corner, slope, intercept = min(((intercept - b) / (a - slope), a, b) for a, b in steeper)
        slopes.append(slope)
        corners.append(corner)
    return slopes, corners
