"""Train on features of your own, on a grid or on any graph."""

import math
from collections.abc import Sequence
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from ... import losses
from ..._utils.arrays import Floats, Ints, as_floats, require_shape
from ...data.examples import as_truth
from ...data.hints import Hints
from ...errors import InputError, NotSubmodularError
from ...graphcut.cuts import neighbours_of
from ...graphcut.feature_matrices import Dense
from ...graphcut.linear_energy import LinearEnergy
from ...graphcut.minimize import minimize
from ..options import Fit, Options
from . import trainer
from .oracle import ExampleOracle


class Problem:
    """One input with two labels, whose energy is linear in the weights.

    Parameters
    ----------
    unary : (*shape, n_unary)
        Features of each node. Weighted, they are the cost of the object less the background's.
    pairwise : (len(offsets), *shape, n_pairwise), or (len(edges), n_pairwise)
        Features of each edge, none negative. Weighted, they are the cost of cutting it.
    offsets, edges
        A grid's neighbourhood, as in `min_cut`; or else the two nodes of each edge.
    seeds : (*shape), optional
        0 free, 1 background, 2 object.
    """

    def __init__(
        self,
        unary: ArrayLike,
        pairwise: ArrayLike,
        *,
        offsets: ArrayLike | None = None,
        edges: ArrayLike | None = None,
        seeds: ArrayLike | None = None,
    ) -> None:
        on_nodes, on_edges = as_floats(unary, "unary"), as_floats(pairwise, "pairwise")
        neighbours = neighbours_of(on_nodes.shape[:-1], offsets, edges)
        shape, rows = neighbours.shape, neighbours.edge_shape
        require_shape(on_edges, (*rows, *on_edges.shape[-1:]), "pairwise", "the neighbourhood")
        if not (np.isfinite(on_nodes).all() and np.isfinite(on_edges).all()):
            raise InputError("a feature is NaN or infinite; replace it with a number")
        if on_edges.min(initial=0) < 0:
            raise NotSubmodularError(
                "a pairwise feature is negative, so the energy may not be submodular; "
                "shift the features to start at 0"
            )
        self._linear = LinearEnergy(
            {1: Dense(on_nodes.reshape(math.prod(shape), on_nodes.shape[-1]))},
            neighbours,
            Dense(on_edges.reshape(neighbours.n_edges, on_edges.shape[-1])),
            Hints.of(shape, seeds).seeds,
        )

    def predict(self, weights: ArrayLike) -> Ints:
        """The labels with the least energy."""
        vector: Floats = as_floats(weights, "weights")
        require_shape(vector, self._linear.lower_bounds.shape, "weights", "the list of features")
        return minimize(self._linear.energy(vector)).labels


def learn_weights(
    problems: Sequence[Problem],
    truths: Sequence[ArrayLike],
    loss: losses.Loss | str = "hamming",
    **options: Unpack[Options],
) -> Fit:
    """Learn weights with which each problem predicts its truth. `options` are those of `train`.

    Examples
    --------
    >>> problem = Problem([[1.0], [0.1], [-1.0]], [[1.0], [0.1]], edges=[(0, 1), (1, 2)])
    >>> fit = learn_weights([problem], [[1, 1, 0]])
    >>> problem.predict(fit.weights)
    array([1, 1, 0], dtype=uint8)
    """
    if len(problems) != len(truths):
        raise InputError(f"there are {len(problems)} problems and {len(truths)} truths; pair them")
    pairs = zip(problems, truths, strict=True)
    return trainer.run(_prepare, pairs, len(problems), losses.resolve(loss), **options)


def _prepare(pair: tuple[Problem, ArrayLike], loss: losses.Loss) -> ExampleOracle:
    return ExampleOracle(pair[0]._linear, as_truth(pair[1]), loss)
