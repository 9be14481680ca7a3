"""The stages of a training: choose the regulariser, fit, complete the truths, tighten the bound."""

import math
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..._utils.arrays import Floats
from ..._utils.parallel import executor
from ...learn import Constraint
from ..options import Fit, Progress, require_valid
from .convex import ConvexTrainer
from .oracle import ExampleOracle

REGULARIZERS = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
PULLS = (1e-1, 1e-2)  # regularisers towards weights that work already
FOLDS = 3
TOLERANCE = 0.01
ROUGH_TOLERANCE = 0.05  # enough to compare regularisers
TIGHTEN = 3


def run(
    prepare: Callable[..., ExampleOracle],
    items: Iterable[Any],
    n_items: int,
    *args: Any,
    initial: Floats | None = None,
    trusted: bool = False,
    regularizer: float | None = None,
    tolerance: float = TOLERANCE,
    tighten: int = TIGHTEN,
    workers: int | None = None,
    cluster: str | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Fit:
    """Train on the oracles ``prepare(item, *args)``. `initial` is as in `Trainer.train`.

    If `trusted`, those weights work already, and are only adapted.
    """
    progress = progress or (lambda _: None)
    require_valid(n_items, {"regularizer": regularizer, "tolerance": tolerance, "tighten": tighten})
    with executor(workers, cluster) as pool:
        oracles = []
        for oracle in pool.hold(prepare, items, *args):
            oracles.append(oracle)
            progress(Progress("Reading the examples", len(oracles) / n_items))
        trainer = Trainer(pool, oracles, checkpoint, progress)
        examples = range(len(oracles))
        try:
            if trusted and initial is not None:
                return trainer.adapt(examples, initial, regularizer, tolerance, tighten)
            start = None
            if regularizer is None:
                regularizer, start = trainer.cross_validate(examples)
            return trainer.train(examples, regularizer, tolerance, tighten, start, initial)
        except KeyboardInterrupt:
            if trainer.best is None:
                raise
            return replace(trainer.best, interrupted=True)


class Trainer(ConvexTrainer):
    """Chains convex problems."""

    def train(
        self,
        examples: Sequence[int],
        regularizer: float,
        tolerance: float = TOLERANCE,
        tighten: int = TIGHTEN,
        start: Floats | None = None,
        initial: Floats | None = None,
    ) -> Fit:
        """Solve the SVM, and then take the outer steps of the concave-convex procedure.

        Those find a local minimum. So they are also taken from `initial`, regularised towards it,
        and the lower training loss wins.
        """
        fit = self.fit(examples, regularizer, tolerance, start)
        if any(self._summaries[example].is_latent for example in examples):
            truths = self.ask(ExampleOracle.completed, fit.weights, examples)
            fit = self.fit(
                examples, regularizer, tolerance, fit.weights, truths, "Completing truths"
            )
        if not tighten:
            return fit
        found = [self.tighten(examples, fit, tolerance, tighten)]
        if initial is not None:
            found.append(
                self.tighten(examples, Fit(initial, regularizer, 0), tolerance, tighten, initial)
            )
        return min(found, key=lambda pair: pair[0])[1]

    def adapt(
        self,
        examples: Sequence[int],
        initial: Floats,
        regularizer: float | None,
        tolerance: float = TOLERANCE,
        tighten: int = TIGHTEN,
    ) -> Fit:
        """Move from weights that work already, and only as far as held-out examples gain by it."""

        def moved(some: Sequence[int], regularizer: float, tolerance: float, rounds: int) -> Fit:
            if not rounds:
                return self.fit(
                    some, regularizer, tolerance, initial, is_best=False, centre=initial
                )
            return self.tighten(some, Fit(initial, regularizer, 0), tolerance, rounds, initial)[1]

        self.best = Fit(initial, PULLS[0], 0)
        if regularizer is None and (folds := _folds(examples)):
            before = np.array(
                [each.loss for each in self.ask(ExampleOracle.predicted, initial, examples)]
            )
            most = 0.0
            for pull in PULLS:
                after = np.empty_like(before)
                for fold, (rest, held_out) in enumerate(folds):
                    weights = moved(rest, pull, ROUGH_TOLERANCE, min(tighten, 1)).weights
                    predictions = self.ask(ExampleOracle.predicted, weights, held_out)
                    after[fold :: len(folds)] = [each.loss for each in predictions]
                if (gain := sure_gain(before, after)) > most:
                    most, regularizer = gain, pull
            if regularizer is None:
                return self.best
        return moved(examples, regularizer or PULLS[0], tolerance, tighten)

    def tighten(
        self,
        examples: Sequence[int],
        fit: Fit,
        tolerance: float,
        rounds: int,
        centre: Floats | float = 0.0,
    ) -> tuple[float, Fit]:
        """Lower the ramp bound from `fit` on, while the training loss falls. Gives that loss too.

        The hinge bound compares with the truth, which the model may be unable to produce. The ramp
        bound compares with the model's own prediction, and lies nearer the real loss.
        """
        best, least = fit, math.inf
        for round_ in range(rounds + 1):
            predictions = self.ask(ExampleOracle.predicted, fit.weights, examples)
            if (loss := _mean_loss(predictions)) >= least:
                break
            best, least = fit, loss
            if not np.any(centre):  # initial weights have yet to prove themselves
                self.best = fit
            if round_ < rounds:
                stage = f"Tightening the bound, {round_ + 1} of {rounds}"
                fit = self.fit(
                    examples,
                    fit.regularizer,
                    tolerance,
                    fit.weights,
                    predictions,
                    stage,
                    is_best=False,
                    centre=centre,
                )
        return least, best

    def cross_validate(self, examples: Sequence[int]) -> tuple[float, Floats | None]:
        """Find the regulariser with the least held-out loss, and weights to start from.

        It goes from the strongest to the weakest, and stops when two in a row are no better.
        """
        if not (folds := _folds(examples)):
            return REGULARIZERS[len(REGULARIZERS) // 2], None
        starts: list[Floats | None] = [None] * len(folds)
        tried: list[tuple[float, int, Fit]] = []
        for index, regularizer in enumerate(REGULARIZERS):
            predictions = []
            for fold, (rest, held_out) in enumerate(folds):
                stage = f"Trying regulariser {regularizer:g}, fold {fold + 1} of {len(folds)}"
                fit = self.fit(
                    rest, regularizer, ROUGH_TOLERANCE, starts[fold], stage=stage, is_best=not tried
                )
                starts[fold] = fit.weights
                predictions += self.ask(ExampleOracle.predicted, fit.weights, held_out)
            tried.append((_mean_loss(predictions), index, fit))
            _, best_index, best = min(tried)
            self.best = best
            if index - best_index == 2:
                break
        return best.regularizer, best.weights


def _folds(examples: Sequence[int]) -> list[tuple[Sequence[int], Sequence[int]]]:
    """The examples to train on and those held out, for each fold. One example makes no fold."""
    n = min(FOLDS, len(examples))
    return [
        ([each for i, each in enumerate(examples) if i % n != fold], examples[fold::n])
        for fold in range(n if n > 1 else 0)
    ]


def sure_gain(before: Floats, after: Floats) -> float:
    """By how much losses fell on average, less the standard error of that."""
    gains = before - after
    return float(gains.mean() - gains.std(ddof=len(gains) > 1) / math.sqrt(len(gains)))


def _mean_loss(constraints: Sequence[Constraint]) -> float:
    return float(np.mean([constraint.loss for constraint in constraints]))
