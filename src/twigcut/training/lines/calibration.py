"""Shift a readout towards the widths and the lengths of the training masks."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Floats, Ints, Mask
from ..._utils.tiling import for_each
from ..._utils.window import Window
from ...models.lines import LinePredictor, Readout
from ...models.lines.predictor import Pyramid, drop_specks
from ...models.lines.readout import CENTRE_INDEX, RIDGE_INDEX, favour_faint_lines
from ...skeleton.measures import measure
from ...skeleton.thinning import skeleton_of
from ..run import TrainingRun
from .windows import Part

#: The search's steps in the bias, the gain of the centre lines, that of their ridges, and
#: `min_extent`. The bias adds width and length, and the two gains mostly length.
STEPS = np.array([0.125, 0.5, 0.25, 10])
MOVES = np.array([(1, 0, 0, 0), (-1, 0, 1, 0), (-1, 1, 0, 0), (0, 0, 1, 0)])
STRIDES, MOST_EXTENT_STEPS = (4, 2, 1), 10
TOLERANCES = 0.04, 0.11  # of the length and the median width; a smaller error is free
#: In clDice, of a relative error. Forcing thin lines to their exact width costs up to 0.06.
ERROR_COST = 0.05
LEAST_GAIN = 3e-4  # of a move

Point = tuple[int, ...]


class _Scored(NamedTuple):
    part: Part
    true_skeleton: Ints
    #: The readout's logits, the centre lines and their ridges.
    planes: list[Floats]

    def mask(self, point: Point) -> Mask:
        bias, centre, ridge, min_extent = (STEPS * point).tolist()
        logits = self.planes[0] + centre * self.planes[1] + ridge * self.planes[2] + bias
        favour_faint_lines(logits)
        drop_specks(logits, int(min_extent))
        return (logits > 0) & (self.part.truth >= 0)

    def tally(self, point: Point) -> Floats:
        """Count the truth's area, length and length found; and the same of the mask."""
        mask, truth = self.mask(point), self.part.truth == 1
        sides = (truth, self.true_skeleton, mask), (mask, skeleton_of(mask), truth)
        counts = [(own.sum(), len(axis), other[*axis.T].sum()) for own, axis, other in sides]
        return self.part.weight * np.array(counts, float).ravel()


def _measure(scored: Sequence[_Scored], mask_of: Callable[[_Scored], Mask]) -> Floats | None:
    """Measure the logarithms of the length and of the median width, as `measure` has them."""
    found = for_each(lambda each: measure(mask_of(each), each.part.image.spacing), scored)
    lengths = np.concatenate(
        [m.lengths * s.part.weight for m, s in zip(found, scored, strict=True)]
    )
    if not lengths.any():
        return None
    widths = np.concatenate([each.widths for each in found])
    return np.log([lengths.sum(), np.quantile(widths, 0.5, weights=lengths, method="inverted_cdf")])


def _descend(cost: Callable[[Point], float], best: Point, stride: int) -> Point:
    for move in [*stride * MOVES, np.array([0, 0, 0, 1])]:
        before = best
        for step in move, -move:
            while cost(trial := tuple(step + best)) < cost(best) - LEAST_GAIN:
                best = trial
            if best != before:
                break
    return best


def calibrate(
    network: LinePredictor,
    readout: Readout,
    parts: Sequence[tuple[Pyramid, Part]],
    run: TrainingRun,
) -> Readout:
    """Search for the best clDice at which the median width and the length are right."""
    centres, ridges = np.zeros((2, *np.shape(readout.weights)))
    centres[:2, CENTRE_INDEX], ridges[0, RIDGE_INDEX] = (0.7, 0.3), 1
    readouts = readout, readout.with_weights(centres, 0), readout.with_weights(ridges, 0)

    def score(pair: tuple[Pyramid, Part]) -> _Scored:
        pyramid, part = pair
        shape, sums = part.truth.shape, pyramid.blend(readout)
        planes = [
            network.model_copy(update={"readout": each})
            .score(pyramid, sums)
            .fuse(Window.whole(shape), shape)
            for each in readouts
        ]
        return _Scored(part, skeleton_of(part.truth == 1), planes)

    scored = for_each(score, parts)

    @functools.cache
    def judge(point: Point) -> tuple[float, Floats]:
        """Give clDice, and quick estimates of the errors in length and width, as logarithms."""
        counts = np.sum(for_each(lambda each: each.tally(point), scored), axis=0) + 1
        true_area, true_length, found, area, length, right = counts
        errors = np.log([length / true_length, area / length * true_length / true_area])
        return 2 / (true_length / found + length / right), errors

    def cost(point: Point) -> float:
        if not 0 <= point[-1] <= MOST_EXTENT_STEPS:
            return np.inf
        cl_dice, errors = judge(point)
        excess = np.maximum(np.abs(errors + correction) - TOLERANCES, 0)
        return float(ERROR_COST * excess.sum() - cl_dice)

    best: Point = 0, 0, 0, round(readout.min_extent / STEPS[-1])
    wanted, correction = _measure(scored, lambda each: each.part.truth == 1), np.zeros(2)
    for stride in run.track("Matching widths and lengths", STRIDES, len(STRIDES)):
        # Spurs and ragged edges mislead the quick estimates, so they are corrected now and then.
        reached = _measure(scored, functools.partial(_Scored.mask, point=best))
        if wanted is not None and reached is not None:
            correction = reached - wanted - judge(best)[1]
        best = _descend(cost, best, stride)
    bias, centre, ridge, extent = STEPS * best
    weights = readout.weights + centre * centres + ridge * ridges
    shifted = readout.with_weights(weights, readout.bias + bias)
    return shifted.model_copy(update={"min_extent": int(extent)})
