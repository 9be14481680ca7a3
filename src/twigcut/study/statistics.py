"""What a table of ranks says about the methods."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from .._utils.arrays import Floats, as_floats
from ..errors import InputError

CONFIDENCE = 0.95
SLIGHT = 3  # the difference that counts for no best vote


@dataclass(frozen=True, eq=False)
class Summary:
    #: For each method, with ties as mid-ranks. Lower is better.
    mean_rank: Floats
    #: For each method, the share of answers in which no other is ranked above it. NaN with none.
    best_vote: Floats
    #: Of Friedman's test, that all methods are alike.
    p_value: float
    #: Tukey and Kramer's: each difference of two mean ranks lies within this, all at once, at 95%.
    margin: float

    def interval(self, first: int, second: int) -> tuple[float, float]:
        """For the mean rank of the `first` method less that of the `second`."""
        gap = float(self.mean_rank[first] - self.mean_rank[second])
        return gap - self.margin, gap + self.margin


def summarize(ranks: ArrayLike, difference: ArrayLike | None = None) -> Summary:
    """Summarise rankings.

    Parameters
    ----------
    ranks : (answers, methods)
        Lower is better, and ties are allowed. Only the order within each answer counts.
    difference : (answers,), optional
        How large each rater found the difference, from 1 (most significant) to 3. Best votes then
        count only the answers with 1 or 2.

    Examples
    --------
    >>> summary = summarize([[1, 2, 2], [2, 1, 3]], difference=[1, 3])
    >>> summary.mean_rank.tolist(), summary.best_vote.tolist()
    ([1.5, 1.75, 2.75], [1.0, 0.0, 0.0])
    """
    given = as_floats(ranks, "ranks")
    if given.ndim != 2 or not len(given) or given.shape[1] < 2 or not np.isfinite(given).all():
        raise InputError(
            "ranks must have a row for each answer, and a number for each of two or more methods"
        )
    sizes = np.ones(len(given)) if difference is None else as_floats(difference, "difference")
    if sizes.shape != (len(given),) or not np.isin(sizes, (1, 2, 3)).all():
        raise InputError("difference must be 1, 2 or 3 for each answer")
    (n, k), mid = given.shape, stats.rankdata(given, axis=1)
    is_best = (mid == mid.min(axis=1, keepdims=True))[sizes < SLIGHT]
    variance = np.square(mid - (k + 1) / 2).sum() / (n * (k - 1))
    return Summary(
        mid.mean(axis=0),
        is_best.mean(axis=0) if len(is_best) else np.full(k, np.nan),
        _p_value(mid) if variance else 1.0,
        float(stats.studentized_range.ppf(CONFIDENCE, k, np.inf) * np.sqrt(variance / n)),
    )


def _p_value(mid: Floats) -> float:
    if mid.shape[1] > 2:
        return float(stats.friedmanchisquare(*mid.T).pvalue)
    # For two methods Friedman's test is the sign test.
    wins, losses = (int(np.count_nonzero(mid[:, 0] == rank)) for rank in (1, 2))
    return float(stats.binomtest(wins, wins + losses).pvalue)
