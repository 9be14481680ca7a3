"""At each junction, find the arms that carry one strand through it.

An arm is one end of a chain: arm 2k is the start of chain k, and arm 2k + 1 its end.
"""

from typing import NamedTuple, Self

import numpy as np

from .._utils.arrays import Floats, Ints, Mask
from .chains import dot, norm, unit
from .curves import Curves

NONE = -1
WIDTH_COST = 1.0  # radians of bend that weigh as much as widths that differ by a factor of e
MOST_BEND, MOST_WIDTH_RATIO = np.radians(45), 2.2  # of a strand that crosses another
MERGING_ROUNDS = 3
MOST_ARMS = 16  # at a junction with more, as in noise, not all pairs are tried


class Arms(NamedTuple):
    #: The junction of each, by one of its vertices. An arm that is alone there is a tip.
    nodes: Ints
    #: The radius at its first vertex.
    hubs: Floats
    #: A point a little way out, the direction there, and the radius.
    anchors: Floats
    directions: Floats
    radii: Floats
    #: Of its whole chain.
    lengths: Floats

    @classmethod
    def of(cls, curves: Curves) -> Self:
        chains = curves.chains
        arcs, first = chains.arcs(curves.points), chains.limits.ravel()
        lengths = np.diff(arcs[chains.limits]).repeat(2)
        inward, hubs = np.resize([1, -1], len(first)), curves.radii[chains.vertices[first]]

        def vertex_at(way: Floats) -> Ints:
            return chains.vertices[arcs.searchsorted(arcs[first] + inward * way - 1e-3)]

        near = np.minimum(hubs + 1, lengths / 3)
        far = np.minimum(near + np.maximum(6 * hubs, 12), lengths)
        probes = np.array([vertex_at(near + share * (far - near)) for share in (0, 0.4, 0.7, 1)])
        start, stop = curves.points[probes[[0, -1]]]
        whole = curves.points[chains.vertices[first.reshape(-1, 2)[:, ::-1].ravel()]]
        start = np.where(
            (start == stop).all(axis=1)[:, None], curves.points[chains.ends.ravel()], start
        )
        stop = np.where((start == stop).all(axis=1)[:, None], whole, stop)
        radii = np.median(curves.radii[probes[1:]], axis=0)
        return cls(
            chains.ends.ravel(), hubs, (start + stop) / 2, unit(stop - start), radii, lengths
        )

    @property
    def degrees(self) -> Ints:
        return np.bincount(self.nodes)[self.nodes]

    def select(self, chains: Mask) -> "Arms":
        return Arms._make(field[chains.repeat(2)] for field in self)

    def pairs(self) -> Ints:
        """(2, pairs): every two arms of one junction, in both orders."""
        order, found = np.argsort(self.nodes, kind="stable"), [np.empty((2, 0), np.int64)]
        first = np.arange(len(order))
        for shift in range(1, MOST_ARMS):
            first = first[first + shift < len(order)]
            first = first[self.nodes[order[first]] == self.nodes[order[first + shift]]]
            if not len(first):
                break
            found.append(order[[first, first + shift]])
        return np.hstack([*found, *(each[::-1] for each in found)])

    def mismatch(self, first: Ints, second: Ints) -> tuple[Floats, Mask]:
        """How unlike one strand two arms are, and whether they may be one that crosses another."""
        chord = self.anchors[second] - self.anchors[first]
        into, out, along = -self.directions[first], self.directions[second], unit(chord)
        bend = sum(np.arccos(dot(each, along).clip(-1, 1)) for each in (into, out))
        ratio = np.abs(np.log((self.radii[first] + 0.5) / (self.radii[second] + 0.5)))
        # An arc turns alike at both ends. Two lines side by side do not.
        offset = norm(chord) * (norm(unit(into + out) - along) - 0.1)
        is_aligned = offset < self.radii[first] + self.radii[second] + 2
        is_alike = (bend < MOST_BEND) & (ratio < np.log(MOST_WIDTH_RATIO))
        return bend + WIDTH_COST * ratio, is_aligned & is_alike


class Junctions(NamedTuple):
    arms: Arms
    #: For each arm, the one that carries its strand on, or `NONE`.
    partners: Ints
    #: For each arm, one arm of its junction's main strand; `NONE` at a tip.
    mains: Ints
    #: How far along each arm the other strands of its junction spoil the cross-section.
    zones: Floats

    @property
    def is_tip(self) -> Mask:
        return self.mains == NONE

    @property
    def is_side(self) -> Mask:
        """Whether each arm starts a side branch."""
        return (self.mains != NONE) & (self.partners == NONE)


def resolve_junctions(curves: Curves) -> tuple[Curves, Junctions]:
    """The curves without the chains that lie within one junction, and their junctions."""
    arms = Arms.of(curves)
    for _ in range(MERGING_ROUNDS):
        arms, is_kept = _merge_junctions(arms)
        if is_kept.all():
            break
        curves = curves._replace(chains=curves.chains.select(is_kept))
    first, second = pairs = arms.pairs()
    costs, may_cross = arms.mismatch(first, second)
    order = np.lexsort([costs, arms.nodes[first]])
    best = order[np.unique(arms.nodes[first[order]], return_index=True)[1]]
    may_cross[best] = True
    matched = pairs[:, order[may_cross[order]]].T
    matched = matched[_match(matched)]
    partners, mains = np.full(len(arms.nodes), NONE), np.full(len(curves.points), NONE)
    partners[matched], mains[arms.nodes[first[best]]] = matched[:, ::-1], first[best]

    first, second = pairs[:, partners[first] != second]
    cosine = np.abs(dot(arms.directions[first], arms.directions[second])).clip(0, 0.94)
    mouths = 1.2 * arms.radii[second] * (1 + cosine) / np.sqrt(1 - cosine**2)
    clearances = np.where(partners[first] == NONE, (arms.hubs + arms.radii)[first], mouths) + 1.5
    zones = np.full(len(partners), -np.inf)
    np.maximum.at(zones, first, clearances)
    return curves, Junctions(arms, partners, mains[arms.nodes], zones)


def _merge_junctions(arms: Arms) -> tuple[Arms, Mask]:
    """Peeling splits a crossing into two forks, which lie the farther apart the shallower it is."""
    first, second = arms.pairs()
    degrees, nodes = arms.degrees.reshape(-1, 2), arms.nodes.reshape(-1, 2)
    lengths, thinnest = arms.lengths[::2], np.full(len(arms.nodes), np.inf)
    np.minimum.at(thinnest, first, arms.radii[second])
    is_link = (degrees.min(axis=1) > 2) & (lengths < 2 + thinnest.reshape(-1, 2).sum(axis=1))

    # The two other arms at each end of a chain between forks.
    order = np.argsort(first, kind="stable")
    forked = np.flatnonzero((degrees == 3).all(axis=1) & (nodes[:, 0] != nodes[:, 1]))
    a, b, c, d = (
        second[order[first[order].searchsorted(2 * forked + end) + k]]
        for end in (0, 1)
        for k in (0, 1)
    )
    for one, other in ((c, d), (d, c)):
        may_cross = arms.mismatch(a, one)[1] & arms.mismatch(b, other)[1]
        strands = (
            unit(arms.anchors[to] - arms.anchors[start]) for start, to in ((a, one), (b, other))
        )
        half_angle = np.maximum(norm(np.subtract(*strands)) / 2, 0.05)  # its sine
        overlap = (arms.radii[[a, b, c, d]].sum(axis=0) / 2 + 1) / half_angle
        is_link[forked] |= may_cross & (lengths[forked] < 1.4 * overlap)

    links = np.flatnonzero(is_link)
    links = links[np.argsort(lengths[links], kind="stable")]
    links = links[_match(nodes[links])]
    merged, is_kept = np.arange(arms.nodes.max(initial=0) + 1), np.ones(len(nodes), bool)
    merged[nodes[links, 1]], is_kept[links] = nodes[links, 0], False
    return arms._replace(nodes=merged[arms.nodes]).select(is_kept), is_kept


def _match(pairs: Ints) -> Ints:
    """The rows that share no member with an earlier row that was taken."""
    taken: set[int] = set()
    rows = []
    for row, (first, second) in enumerate(pairs.tolist()):
        if first not in taken and second not in taken:
            taken.update((first, second))
            rows.append(row)
    return np.array(rows, np.int64)
