"""Energies that are linear in a vector of weights."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from .._utils.arrays import Floats, Ints, Mask
from .energy import Cooperation, Energy, Neighbours
from .feature_matrices import Features

FIRST_CAP = 0.005  # of a group's edges: the setting of Kohli, Osokin and Jegelka (2013)


@dataclass(frozen=True, eq=False)
class LinearCaps:
    """Cooperative terms whose caps are weighted sums. A learned slope would not be linear."""

    #: As in `Cooperation`.
    groups: Ints
    #: (labels, groups, features), none negative.
    descriptors: Floats
    slope: float

    def weighted(self, weights: Floats) -> Cooperation:
        return Cooperation(self.groups, (self.descriptors * weights).sum(axis=-1), self.slope)


@dataclass(frozen=True, eq=False)
class LinearEnergy:
    """The energy ``weights @ features(labels)``: unary weights, pairwise ones, those of the caps.

    With caps, the features also depend on which groups are capped, and the energy is the least.
    """

    #: The features of the object, or of each of many labels. All labels share their weights.
    unary: Mapping[int, Features]
    neighbours: Neighbours
    #: Paid by the edges between labels. None is negative, nor may their weights be.
    pairwise: Features
    seeds: Ints
    caps: LinearCaps | None = None

    @property
    def _sizes(self) -> tuple[int, int, int]:
        n_caps = self.caps.descriptors.shape[-1] if self.caps else 0
        return next(iter(self.unary.values())).n_features, self.pairwise.n_features, n_caps

    @property
    def lower_bounds(self) -> Floats:
        """The least weights that keep the energy submodular."""
        return np.repeat([-np.inf, 0.0, 0.0], self._sizes)

    @property
    def n_labels(self) -> int:
        return max(self.unary) + 1

    @property
    def _unary_share(self) -> float:
        """Between two of many labels, both speak; each then counts half."""
        return 1.0 if len(self.unary) == 1 else 0.5

    def energy(self, weights: Floats) -> Energy:
        on_pixels, on_edges, on_caps = np.split(weights, np.cumsum(self._sizes[:2]))
        unary = np.zeros((self.n_labels, *self.neighbours.shape), np.float32)
        for label, features in self.unary.items():
            features.add_product(self._unary_share * on_pixels, unary[label].reshape(-1))
        pairwise = np.zeros(self.neighbours.n_edges, np.float32)
        self.pairwise.add_product(on_edges, pairwise)
        cooperation = self.caps.weighted(on_caps) if self.caps else None
        return Energy(unary, self.neighbours, pairwise, self.seeds, cooperation=cooperation)

    def contracted(self) -> tuple["LinearEnergy", Mask]:
        """The same but for a constant, on only the free pixels and their neighbours; and those."""
        neighbours, nodes, edges = self.neighbours.around(self.seeds == 0)
        kept = np.zeros(self.seeds.shape, bool)
        kept.flat[nodes] = True
        smaller = LinearEnergy(
            {label: features.take(nodes) for label, features in self.unary.items()},
            neighbours,
            self.pairwise.take(edges),
            self.seeds.ravel()[nodes],
        )
        return smaller, kept

    def change(self, before: Ints | Mask, after: Ints | Mask) -> Floats:
        """``features(after) − features(before)`` with no group capped, from what differs."""

        def difference(features: Features, old: Mask, new: Mask) -> Floats:
            rows = np.flatnonzero(old != new)
            gained = new.ravel()[rows]
            return features.total(rows[gained]) - features.total(rows[~gained])

        unary = [difference(part, before == k, after == k) for k, part in self.unary.items()]
        cuts = map(self.neighbours.cut_by, (before, after))
        pairwise, caps = difference(self.pairwise, *cuts), np.zeros(self._sizes[2])
        return np.concatenate([self._unary_share * np.sum(unary, axis=0), pairwise, caps])

    def relief(self, labels: Ints, weights: Floats | None) -> Floats:
        """What capping adds to the features, if it is done where it pays under `weights`.

        Without weights, it is done where the labels cut more than `FIRST_CAP` of a group.
        """
        _, on_edges, on_caps = parts = [np.zeros(size) for size in self._sizes]
        if (caps := self.caps) is None:
            return np.concatenate(parts)
        edges = np.flatnonzero(self.neighbours.cut_by(labels))
        ends, groups = labels.ravel()[self.neighbours.ends(edges)], caps.groups[:, edges]
        shares = caps.weighted(on_caps).shares
        for label, group in np.ndindex(caps.descriptors.shape[:2]):
            leaving = edges[((ends == label) & (groups == group)).any(axis=0)]
            cut, cap = shares[label] * self.pairwise.total(leaving), caps.descriptors[label, group]
            if weights is None:
                pays = shares[label] * len(leaving) > FIRST_CAP * (caps.groups[0] == group).sum()
            else:
                pays = (weights[self._sizes[0] :] * np.append(-cut, cap)).sum() < 0
            if pays:
                on_edges -= (1 - caps.slope) * cut
                on_caps += (1 - caps.slope) * cap
        return np.concatenate(parts)
