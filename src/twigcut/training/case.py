"""One example, ready to answer the learner's questions."""

import hashlib
import pickle
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..errors import InputError
from ..examples import UNKNOWN, with_seeds_obeyed
from ..features import LinearEnergy
from ..inference import minimize
from ..learn import Constraint
from ..losses import Loss
from ..losses.truth import Truth


class Summary(NamedTuple):
    n_free: int
    has_unknown: bool
    lower_bounds: Floats
    digest: bytes  # equal for cases that answer alike


class Case:
    """Answers depend on the weights alone, so a case can be built again on another machine."""

    def __init__(self, linear: LinearEnergy, truth: Ints, loss: Loss) -> None:
        self.linear = linear
        self._truth = with_seeds_obeyed(truth, linear.seeds)
        if self._truth.max() > 1:
            raise InputError(
                f"the truth holds the label {self._truth.max()}, and twigcut separates two; "
                "use 0 for the background and 1 for the object"
            )
        self._penalty = loss.bind(Truth.of(self._truth, ignore=linear.seeds > 0))
        self._reference = np.maximum(self._truth, 0)  # unknown pixels start as background

    def summary(self, with_digest: bool) -> Summary:
        content = pickle.dumps((self.linear, self._penalty)) if with_digest else b""
        unknown = bool((self._truth == UNKNOWN).any())
        digest = hashlib.sha256(content).digest()
        return Summary(self._penalty.truth.n_counted, unknown, self.linear.lower_bounds, digest)

    def most_violated(self, weights: Floats) -> Constraint:
        return self._constraint(self._penalty.most_violating(self.linear.energy(weights)))

    def predicted(self, weights: Floats) -> Constraint:
        return self._constraint(minimize(self.linear.energy(weights)))

    def completed(self, weights: Floats) -> Constraint:
        """The truth, with its unknown pixels labelled as the weights like best."""
        clamped = replace(self.linear.energy(weights), seeds=self._truth + 1)
        return self._constraint(minimize(clamped))

    def _constraint(self, labels: Ints) -> Constraint:
        return Constraint(self.linear.change(self._reference, labels), self._penalty.value(labels))
