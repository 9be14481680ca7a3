"""How well each mix of a skeleton loss with another ranks the results as the raters did."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import stats

from .._utils.arrays import Floats, Ints
from ..losses import NAMED

SHARES = np.linspace(0, 1, 11)  # of the skeleton loss in a mix
SKELETONS = ("skeleton", "skeleton_published")


@dataclass(frozen=True, eq=False)
class Agreement:
    #: For each loss, its value on each (image, method).
    losses: Mapping[str, Floats]
    #: (answers, methods), and the image of each answer.
    ranks: Floats
    images: Ints

    def correlation(self, values: Floats, answers: "Ints | slice" = slice(None)) -> float:
        """Spearman's, between the raters' ranks and those by `values`, pooled over the answers."""
        pair = [
            stats.rankdata(each[answers], axis=1).ravel()
            for each in (values[self.images], self.ranks)
        ]
        return float(stats.spearmanr(*pair).statistic) if all(map(np.ptp, pair)) else 0.0

    def curves(self, skeleton: str) -> dict[str, list[float]]:
        """For each other loss, the correlation at each of the `SHARES` (the paper's Figure 6)."""
        return {
            other: [self.correlation(self._mix(share, skeleton, other)) for share in SHARES]
            for other in NAMED
            if other != skeleton
        }

    def best(self) -> tuple[str, float, float | None]:
        """The mix as `train` takes it, and its correlation.

        Then the correlation when each image is scored by a mix that was chosen without it.
        """
        # Of mixes that agree alike, the first wins, so plain losses come first.
        mixes = dict(sorted(self.losses.items(), key=lambda pair: pair[0] != "skeleton")) | {
            f"{share:.1f}*skeleton+{1 - share:.1f}*{other}": self._mix(share, "skeleton", other)
            for share in SHARES[-2:0:-1]
            for other in NAMED
            if other != "skeleton"
        }

        def chosen(answers: "Ints | slice") -> str:
            return max(mixes, key=lambda name: round(self.correlation(mixes[name], answers), 12))

        name, rated = chosen(slice(None)), np.unique(self.images)
        held_out = mixes[name].copy()
        for image in rated if len(rated) > 1 else ():
            held_out[image] = mixes[chosen(np.flatnonzero(self.images != image))][image]
        return (
            name,
            self.correlation(mixes[name]),
            self.correlation(held_out) if len(rated) > 1 else None,
        )

    def _mix(self, share: float, skeleton: str, other: str) -> Floats:
        return share * self.losses[skeleton] + (1 - share) * self.losses[other]
