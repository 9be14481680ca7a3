"""One example, ready to answer the learner's questions."""

import hashlib
import pickle
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Floats, Ints
from ...data.examples import UNKNOWN, with_seeds_obeyed
from ...errors import InputError
from ...graphcut.linear_energy import LinearEnergy
from ...graphcut.minimize import Method, minimize
from ...learn import Constraint
from ...losses import Loss
from ...losses.truth import Truth

SEARCH: Method = "one_pass"  # its cost is bounded, also under the odd caps of early passes
MOST_FREE_TO_CONTRACT = 0.35  # listed edges are slower than a grid's, so most must go


class Summary(NamedTuple):
    n_free: int
    is_latent: bool  # whether the truth leaves pixels or switches open
    lower_bounds: Floats
    digest: bytes  # equal for oracles that answer alike


class ExampleOracle:
    """Answers depend on the weights alone, so an oracle can be built again on another machine."""

    def __init__(
        self, linear: LinearEnergy, truth: Ints, loss: Loss, spacing: Floats | None = None
    ) -> None:
        truth = with_seeds_obeyed(truth, linear.seeds)
        if truth.max() >= linear.n_labels:
            raise InputError(
                f"the truth holds the label {truth.max()}, and the problem has two; "
                "use 0 for the background and 1 for the object"
            )
        penalty = loss.bind(Truth.of(truth, linear.seeds > 0, spacing))
        if linear.caps is None and (linear.seeds == 0).mean() < MOST_FREE_TO_CONTRACT:
            linear, kept = linear.contracted()
            truth, penalty = truth[kept], penalty.among(kept)
        self.linear, self.penalty, self._truth = linear, penalty, truth
        self._reference = np.maximum(truth, 0)  # unknown pixels start as background
        self._reference_relief = linear.relief(self._reference, None)

    def summary(self, with_digest: bool) -> Summary:
        content = pickle.dumps((self.linear, self.penalty)) if with_digest else b""
        latent = bool((self._truth == UNKNOWN).any()) or self.linear.caps is not None
        digest = hashlib.sha256(content).digest()
        return Summary(self.penalty.truth.n_counted, latent, self.linear.lower_bounds, digest)

    def most_violated(self, weights: Floats) -> Constraint:
        labels = self.penalty.most_violating(self.linear.energy(weights), SEARCH)
        return self._constraint(labels, weights)

    def predicted(self, weights: Floats) -> Constraint:
        return self._constraint(minimize(self.linear.energy(weights)).labels, weights)

    def completed(self, weights: Floats) -> Constraint:
        """The truth, with its unknown pixels and its switches set as the weights like best."""
        clamped = replace(self.linear.energy(weights), seeds=self._truth.astype(np.int32) + 1)
        return self._constraint(minimize(clamped, SEARCH).labels, weights)

    def _constraint(self, labels: Ints, weights: Floats) -> Constraint:
        change = self.linear.change(self._reference, labels)
        relief = self.linear.relief(labels, weights) - self._reference_relief
        return Constraint(change + relief, self.penalty.value(labels))
