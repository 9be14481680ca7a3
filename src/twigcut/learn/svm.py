"""The n-slack cutting-plane method with margin rescaling (Tsochantaridis et al., 2005).

With an energy ``w · φ(y)``, it minimises

    λ/2 |w|² + mean over the examples of max_y [loss(y) − w · (φ(y) − φ(truth))]

Asking the oracle at the program's own solution makes the weights swing from side to side. Asking
part of the way there from the best weights so far (Franc and Sonnenburg, 2008) takes fewer passes.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from .._utils.arrays import Floats, Ints
from . import program

STRIDE = 0.3  # how far from the best weights towards the program's solution the oracle is asked
PATIENCE = 8  # a constraint leaves the program after being idle for this many passes
MAX_PASSES = 500
NEGLIGIBLE_GAP = 1e-6  # a relative gap says nothing once the objective is this small


class Constraint(NamedTuple):
    """What the learner needs to know of a labeling y."""

    direction: Floats  # φ(y) − φ(truth)
    loss: float


#: From weights and the numbers of some examples to the most violated constraint of each, in order.
Oracle: TypeAlias = Callable[[Floats, Sequence[int]], Iterable[Constraint]]


@dataclass(frozen=True, eq=False)
class Step:
    """The state after a pass over the examples."""

    passes: int
    #: The best weights so far, and their objective.
    weights: Floats
    objective: float
    #: No weights have a lower objective.
    bound: float

    @property
    def gap(self) -> float:
        """The duality gap, as a share of the objective."""
        return max(self.objective - self.bound, 0) / max(self.objective, NEGLIGIBLE_GAP)


class StructuredSVM:
    """Keeps every constraint that it has seen, so later fits on any of the examples start warm.

    `lower_bounds` has one entry for each weight: 0, or ``-inf`` for a free weight.
    """

    def __init__(self, oracle: Oracle, n_examples: int, lower_bounds: Floats) -> None:
        self._oracle, self._lower_bounds = oracle, lower_bounds
        self._anchors: Floats = np.zeros((n_examples, len(lower_bounds)))
        self._directions = np.empty((0, len(lower_bounds)))
        self._losses = np.empty(0)
        self._owners = np.empty(0, np.int64)

    def move_truths(self, anchors: Floats) -> None:
        """Compare with other labelings than the truths: row n is ``φ(labeling) − φ(truth)``.

        This is the outer step of the concave-convex procedure. The oracle need not know of it.
        """
        self._anchors = anchors

    def fit(
        self,
        regularizer: float,
        tolerance: float,
        examples: Sequence[int] | None = None,
        start: Floats | None = None,
        centre: Floats | float = 0.0,
    ) -> Iterator[Step]:
        """Yield a step for each pass, until the gap is at most `tolerance`.

        The regulariser pulls the weights towards `centre`.
        """
        chosen = np.arange(len(self._anchors)) if examples is None else np.sort(examples)
        weights = np.zeros(len(self._lower_bounds)) if start is None else start
        best, objective, bound = weights, np.inf, 0.0
        idle = self._idleness_at(weights, chosen)
        for passes in range(1, MAX_PASSES + 1):
            self._add(self._oracle(weights, chosen.tolist()), chosen)
            idle = np.append(idle, np.zeros(len(chosen)))
            # Known constraints count too, in case the oracle is only approximate.
            slacks = np.zeros(len(self._anchors))
            np.maximum.at(slacks, self._owners, self._violations(weights))
            value = regularizer / 2 * np.square(weights - centre).sum() + slacks[chosen].mean()
            if value < objective:
                best, objective = weights, float(value)

            rows = np.flatnonzero(idle < PATIENCE)
            solution = self._solve(rows, chosen, regularizer, centre)
            bound = max(bound, solution.bound)
            idle[rows] = np.where(solution.shares[: len(rows)] > 1e-5, 0, idle[rows] + 1)
            step = Step(passes, best, objective, bound)
            yield step
            if step.gap <= tolerance:
                return
            weights = best + STRIDE * (solution.weights - best)

    def _add(self, constraints: Iterable[Constraint], owners: Ints) -> None:
        directions, losses = zip(*constraints, strict=True)
        self._directions = np.vstack([self._directions, directions])
        self._losses = np.append(self._losses, losses)
        self._owners = np.append(self._owners, owners)

    def _violations(self, weights: Floats) -> Floats:
        anchored = self._directions - self._anchors[self._owners]
        return np.asarray(self._losses - np.einsum("jk,k->j", anchored, weights))

    def _idleness_at(self, weights: Floats, chosen: Ints) -> Floats:
        """0 for the constraints that a fit from `weights` starts with: each example's tightest."""
        idle = np.full(len(self._losses), np.inf)
        tightest = np.argsort(-self._violations(weights), kind="stable")
        for example in chosen:
            idle[tightest[self._owners[tightest] == example][: 3 * PATIENCE]] = 0
        return idle

    def _solve(
        self, rows: Ints, chosen: Ints, regularizer: float, centre: Floats | float
    ) -> program.Solution:
        owners = self._owners[rows]
        # The truth itself is a constraint too: no slack is below 0.
        directions = self._directions[rows] - self._anchors[owners]
        losses = self._losses[rows] - (directions * centre).sum(axis=1)
        found = program.solve(
            np.vstack([directions, np.zeros_like(self._anchors[chosen])]),
            np.append(losses, np.zeros(len(chosen))),
            np.searchsorted(chosen, np.append(owners, chosen)),
            regularizer,
            self._lower_bounds - centre,
        )
        return found._replace(weights=np.maximum(found.weights + centre, self._lower_bounds))
