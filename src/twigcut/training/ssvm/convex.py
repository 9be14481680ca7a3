"""Solve one convex problem at a time, on oracles that an executor holds."""

import math
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._utils.arrays import Floats
from ..._utils.parallel import Executor
from ...errors import InputError
from ...learn import Constraint, Step, StructuredSVM
from ..checkpoint import Checkpoint
from ..options import Fit, Progress
from .oracle import ExampleOracle


class ConvexTrainer:
    """Fits any subset of the examples. All fits share their constraints.

    Losses lie in [0, 1] and features are divided by the mean number of free pixels, so that a
    regulariser means the same for images of any size.
    """

    def __init__(
        self,
        pool: Executor,
        oracles: Sequence[Any],
        checkpoint: str | os.PathLike[str] | None = None,
        progress: Callable[[Progress], None] = lambda _: None,
    ) -> None:
        self._pool, self._oracles, self._progress = pool, oracles, progress
        self._summaries = list(pool.map(ExampleOracle.summary, oracles, checkpoint is not None))
        bounds = self._summaries[0].lower_bounds
        if any(not np.array_equal(each.lower_bounds, bounds) for each in self._summaries):
            raise InputError("the examples differ in their number of features; make them match")
        self.scale = float(np.mean([each.n_free for each in self._summaries]))
        if not self.scale:
            raise InputError("every pixel is seeded or unknown; leave some with a truth to learn")
        self._checkpoint = None if checkpoint is None else Checkpoint(checkpoint)
        self._svm = StructuredSVM(
            lambda weights, examples: self.ask(ExampleOracle.most_violated, weights, examples),
            len(oracles),
            bounds,
        )
        #: What to keep if training stops now.
        self.best: Fit | None = None

    def fit(
        self,
        examples: Sequence[int],
        regularizer: float,
        tolerance: float,
        start: Floats | None = None,
        truths: Sequence[Constraint] | None = None,
        stage: str = "Training",
        is_best: bool = True,
        centre: Floats | float = 0.0,
    ) -> Fit:
        """Solve one convex problem, comparing with `truths` in place of the examples' own."""
        anchors = np.zeros((len(self._oracles), len(self._summaries[0].lower_bounds)))
        if truths is not None:
            anchors[list(examples)] = [truth.direction for truth in truths]
        self._svm.move_truths(anchors)
        for step in self._svm.fit(regularizer, tolerance, examples, start, centre):
            fit = Fit(step.weights, regularizer, step.gap)
            if is_best and step.weights.any():
                self.best = fit
            self._progress(Progress(stage, _share_closed(step, tolerance), step.gap))
        return fit

    def ask(
        self,
        question: Callable[[ExampleOracle, Floats], Constraint],
        weights: Floats,
        examples: Sequence[int],
    ) -> list[Constraint]:
        """Put a question to some oracles, in the learner's units."""

        def answers() -> Floats:
            oracles = [self._oracles[example] for example in examples]
            found = self._pool.map(question, oracles, weights / self.scale)
            return np.array([np.append(direction / self.scale, loss) for direction, loss in found])

        if self._checkpoint is None:
            rows = answers()
        else:
            digests = (self._summaries[example].digest for example in examples)
            asked = b"".join(
                [question.__name__.encode(), (weights / self.scale).tobytes(), *digests]
            )
            rows = self._checkpoint.recall(asked + repr(self.scale).encode(), answers)
        return [Constraint(row[:-1], float(row[-1])) for row in rows.reshape(len(examples), -1)]


def _share_closed(step: Step, tolerance: float) -> float:
    """Measure progress by the logarithm of the gap, which falls about geometrically."""
    return 1.0 if step.gap <= tolerance else max(math.log(step.gap) / math.log(tolerance), 0)
