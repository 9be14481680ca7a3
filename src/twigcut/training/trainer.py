"""The stages of a training: choose the regulariser, fit, complete the truths, tighten the bound."""

import math
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypedDict

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from ..learn import Constraint, Step, StructuredSVM
from ..parallel import Executor, executor
from .case import Case
from .journal import Journal

REGULARIZERS = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
PULLS = (1e-1, 1e-2)  # regularisers towards weights that work already
FOLDS = 3
TOLERANCE = 0.01
ROUGH_TOLERANCE = 0.05  # enough to compare regularisers
TIGHTEN = 3


class Progress(NamedTuple):
    stage: str
    #: How much of the stage is done, from 0 to 1.
    done: float
    #: The duality gap as a share of the objective, in the stages that have one.
    gap: float | None = None


@dataclass(frozen=True, eq=False)
class Fit:
    """Learned weights, the unary ones first."""

    weights: Floats
    regularizer: float
    #: The duality gap of the last convex problem, as a share of its objective.
    gap: float
    #: Whether Ctrl-C cut the training short. The weights are then the best so far.
    interrupted: bool = False


class Options(TypedDict, total=False):
    """What every kind of training takes. `twigcut.train` describes them."""

    regularizer: float | None
    tolerance: float
    tighten: int
    workers: int | None
    cluster: str | None
    checkpoint: str | os.PathLike[str] | None
    progress: Callable[[Progress], None] | None


def require_valid(n_examples: int, options: Options) -> None:
    if not n_examples:
        raise InputError("there are no examples; pass at least one")
    for name, value in (
        ("regularizer", options.get("regularizer")),
        ("tolerance", options.get("tolerance")),
    ):
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"the {name} is {value}; give a number above 0")


def run(
    prepare: Callable[..., Case],
    items: Iterable[Any],
    n_items: int,
    *args: Any,
    guess: Floats | None = None,
    trusted: bool = False,
    regularizer: float | None = None,
    tolerance: float = TOLERANCE,
    tighten: int = TIGHTEN,
    workers: int | None = None,
    cluster: str | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Fit:
    """Train on the cases ``prepare(item, *args)``. `guess` is as in `Trainer.train`.

    A `trusted` guess works already, and is only adapted.
    """
    progress = progress or (lambda _: None)
    require_valid(n_items, {"regularizer": regularizer, "tolerance": tolerance})
    with executor(workers, cluster) as pool:
        cases = []
        for case in pool.hold(prepare, items, *args):
            cases.append(case)
            progress(Progress("Reading the examples", len(cases) / n_items))
        trainer = Trainer(pool, cases, checkpoint, progress)
        examples = range(len(cases))
        try:
            if trusted and guess is not None:
                return trainer.adapt(examples, guess, regularizer, tolerance, tighten)
            start = None
            if regularizer is None:
                regularizer, start = trainer.cross_validate(examples)
            return trainer.train(examples, regularizer, tolerance, tighten, start, guess)
        except KeyboardInterrupt:
            if trainer.best is None:
                raise
            return replace(trainer.best, interrupted=True)


class Trainer:
    """Trains on any of the cases that an executor holds. All fits share their constraints.

    Losses lie in [0, 1] and features are divided by the mean number of free pixels, so that a
    regulariser means the same for images of any size.
    """

    def __init__(
        self,
        pool: Executor,
        cases: Sequence[Any],
        checkpoint: str | os.PathLike[str] | None = None,
        progress: Callable[[Progress], None] = lambda _: None,
    ) -> None:
        self._pool, self._cases, self._progress = pool, cases, progress
        self._summaries = list(pool.map(Case.summary, cases, checkpoint is not None))
        bounds = self._summaries[0].lower_bounds
        if any(not np.array_equal(each.lower_bounds, bounds) for each in self._summaries):
            raise InputError("the examples differ in their number of features; make them match")
        self.scale = float(np.mean([each.n_free for each in self._summaries]))
        if not self.scale:
            raise InputError("every pixel is seeded or unknown; leave some with a truth to learn")
        self._journal = None if checkpoint is None else Journal(checkpoint)
        self._svm = StructuredSVM(
            lambda weights, examples: self.ask(Case.most_violated, weights, examples),
            len(cases),
            bounds,
        )
        #: What to keep if training stops now.
        self.best: Fit | None = None

    def train(
        self,
        examples: Sequence[int],
        regularizer: float,
        tolerance: float = TOLERANCE,
        tighten: int = TIGHTEN,
        start: Floats | None = None,
        guess: Floats | None = None,
    ) -> Fit:
        """The SVM's solution, and then the outer steps of the concave-convex procedure.

        Those find a local minimum. So they are also taken from a `guess`, regularised towards it,
        and the lower training loss wins.
        """
        fit = self.fit(examples, regularizer, tolerance, start)
        if any(self._summaries[example].is_latent for example in examples):
            truths = self.ask(Case.completed, fit.weights, examples)
            fit = self.fit(
                examples, regularizer, tolerance, fit.weights, truths, "Completing truths"
            )
        if not tighten:
            return fit
        found = [self.tighten(examples, fit, tolerance, tighten)]
        if guess is not None:
            found.append(
                self.tighten(examples, Fit(guess, regularizer, 0), tolerance, tighten, guess)
            )
        return min(found, key=lambda pair: pair[0])[1]

    def adapt(
        self,
        examples: Sequence[int],
        guess: Floats,
        regularizer: float | None,
        tolerance: float = TOLERANCE,
        tighten: int = TIGHTEN,
    ) -> Fit:
        """Move from weights that work already, and only as far as held-out examples gain by it."""

        def moved(some: Sequence[int], regularizer: float, tolerance: float, rounds: int) -> Fit:
            if not rounds:
                return self.fit(some, regularizer, tolerance, guess, is_best=False, centre=guess)
            return self.tighten(some, Fit(guess, regularizer, 0), tolerance, rounds, guess)[1]

        self.best = Fit(guess, PULLS[0], 0)
        n_folds = min(FOLDS, len(examples))
        if regularizer is None and n_folds > 1:
            before = np.array([each.loss for each in self.ask(Case.predicted, guess, examples)])
            most = 0.0
            for pull in PULLS:
                after = np.empty_like(before)
                for fold in range(n_folds):
                    rest = [example for i, example in enumerate(examples) if i % n_folds != fold]
                    weights = moved(rest, pull, ROUGH_TOLERANCE, min(tighten, 1)).weights
                    held_out = self.ask(Case.predicted, weights, examples[fold::n_folds])
                    after[fold::n_folds] = [each.loss for each in held_out]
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
            predictions = self.ask(Case.predicted, fit.weights, examples)
            if (loss := _mean_loss(predictions)) >= least:
                break
            best, least = fit, loss
            if not np.any(centre):  # a guess has yet to prove itself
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
        """The regulariser with the least held-out loss, and weights to start from.

        It goes from the strongest to the weakest, and stops when two in a row are no better.
        """
        n_folds = min(FOLDS, len(examples))
        if n_folds < 2:
            return REGULARIZERS[len(REGULARIZERS) // 2], None
        starts: list[Floats | None] = [None] * n_folds
        tried: list[tuple[float, int, Fit]] = []
        for place, regularizer in enumerate(REGULARIZERS):
            held_out = []
            for fold in range(n_folds):
                rest = [example for i, example in enumerate(examples) if i % n_folds != fold]
                stage = f"Trying regulariser {regularizer:g}, fold {fold + 1} of {n_folds}"
                fit = self.fit(
                    rest, regularizer, ROUGH_TOLERANCE, starts[fold], stage=stage, is_best=not tried
                )
                starts[fold] = fit.weights
                held_out += self.ask(Case.predicted, fit.weights, examples[fold::n_folds])
            tried.append((_mean_loss(held_out), place, fit))
            _, best_place, best = min(tried)
            self.best = best
            if place - best_place == 2:
                break
        return best.regularizer, best.weights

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
        anchors = np.zeros((len(self._cases), len(self._summaries[0].lower_bounds)))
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
        question: Callable[[Case, Floats], Constraint],
        weights: Floats,
        examples: Sequence[int],
    ) -> list[Constraint]:
        """Put a question to some cases, in the learner's units."""

        def answers() -> Floats:
            cases = [self._cases[example] for example in examples]
            found = self._pool.map(question, cases, weights / self.scale)
            return np.array([np.append(direction / self.scale, loss) for direction, loss in found])

        if self._journal is None:
            rows = answers()
        else:
            digests = (self._summaries[example].digest for example in examples)
            asked = b"".join(
                [question.__name__.encode(), (weights / self.scale).tobytes(), *digests]
            )
            rows = self._journal.recall(asked + repr(self.scale).encode(), answers)
        return [Constraint(row[:-1], float(row[-1])) for row in rows.reshape(len(examples), -1)]


def sure_gain(before: Floats, after: Floats) -> float:
    """By how much losses fell on average, less the standard error of that."""
    gains = before - after
    return float(gains.mean() - gains.std(ddof=len(gains) > 1) / math.sqrt(len(gains)))


def _mean_loss(constraints: Sequence[Constraint]) -> float:
    return float(np.mean([constraint.loss for constraint in constraints]))


def _share_closed(step: Step, tolerance: float) -> float:
    """The gap falls about geometrically, so its logarithm makes an even progress bar."""
    return 1.0 if step.gap <= tolerance else max(math.log(step.gap) / math.log(tolerance), 0)
