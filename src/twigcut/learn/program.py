"""The quadratic program over the constraints that have been found so far."""

from typing import NamedTuple

import clarabel
import numpy as np
from scipy import sparse

from .._utils.arrays import Floats, Ints


class Solution(NamedTuple):
    weights: Floats
    bound: float  # no weights have a lower objective
    shares: Floats  # the dual variable of each constraint; those of an example sum to 1


def solve(
    directions: Floats, losses: Floats, owners: Ints, regularizer: float, lower_bounds: Floats
) -> Solution:
    """Minimise ``λ/2 |w|² + mean_n max_{j of n} (loss_j − w · direction_j)`` over w ≥ the bounds.

    `owners` numbers the examples from 0, and each of them owns a constraint.
    """
    (n_rows, n_weights), n_examples = directions.shape, int(owners.max()) + 1
    bounded = np.isfinite(lower_bounds)
    slacks = sparse.csc_array((np.ones(n_rows), (np.arange(n_rows), owners)))
    floors = sparse.eye_array(n_weights, format="csr")[bounded]
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.direct_solve_method = "qdldl"  # one thread, so the same answer everywhere
    found = clarabel.DefaultSolver(
        sparse.diags_array(
            np.repeat([regularizer * n_examples, 0.0], [n_weights, n_examples]), format="csc"
        ),
        np.repeat([0.0, 1.0], [n_weights, n_examples]),
        -sparse.block_array([[sparse.csc_array(directions), slacks], [floors, None]], format="csc"),
        -np.append(losses, lower_bounds[bounded]),
        [clarabel.NonnegativeConeT(n_rows + int(bounded.sum()))],
        settings,
    ).solve()

    # The bound is the Lagrangian's own minimum, which holds however well the solver did.
    shares = np.maximum(found.z[:n_rows], 1e-300)
    shares /= np.bincount(owners, shares)[owners]
    pull = np.einsum("j,jk->k", shares, directions) / n_examples
    best = np.maximum(pull / regularizer, lower_bounds)
    bound = (shares * losses).sum() / n_examples + (best * (regularizer / 2 * best - pull)).sum()
    return Solution(np.maximum(found.x[:n_weights], lower_bounds), float(bound), shares)
