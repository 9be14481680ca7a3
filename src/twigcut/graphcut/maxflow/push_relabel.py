"""Maximum flow by push-relabel, inside a horizon that grows.

Goldberg and Tarjan, "A new approach to the maximum-flow problem", J. ACM 35(4), 1988. As there,
every node has an excess and a label that is at most its distance to the sink. A *push* moves
excess along a residual arc to a node whose label is one less, and a *relabel* raises a label to
one more than the lowest that a residual arc leads to. Two things differ from the paper:

- There is no source or sink. A node starts with an excess (positive) or a deficit (negative), and
  every deficit is a sink with the label 0. The flow is maximal once no excess can reach a deficit.
  Excess that is left is never sent back, since the cut does not need that.
- Labels are found afresh in every round, and only as far as the horizon. In an image most of the
  flow is short, and a boundary is soon saturated. The search never passes it again, so the inside
  of a region is never visited.

A round has four steps, which are marked in `_run_round`:

1. a breadth-first *search* gives nodes their exact distances, which is a global relabelling;
2. a *sweep* pushes from each node once, the highest label first, so that excess travels in bulk;
3. the *discharge* pushes and relabels what is left, first in first out, until labels are stale;
4. the labels are forgotten.

Once the horizon spans the graph this is the paper's first-in, first-out algorithm with global
relabelling, and it ends for the same reason.
"""

from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Ints, Mask
from ..._utils.jit import at, kernel
from .layout import Layout

FAR = 2**30  # the label of a node that the search has not reached
HORIZON_GROWTH = 1.6
BATCH = 64  # nodes whose arcs are chosen together
FEW_ARCS = 24  # a node with more pushes along all that it can, and not only the first


class _Workspace(NamedTuple):
    label: Ints  # 0 for a deficit, else at most the distance to one
    frontier: Ints  # holds every node that has a residual arc into a deficit
    order: Ints  # the labelled nodes, nearest first
    queue: Ints  # a ring of nodes with excess; its length is a power of two


def saturate(layout: Layout, residual: Ints, excess: Ints, *, side_of_excess: bool) -> Mask:
    """Make the flow maximal, in place, and return one side of a minimum cut.

    That is the nodes which an excess still reaches, or with ``side_of_excess=False`` those which
    still reach a deficit. Either set is the same for every maximum flow.
    """
    n = layout.n_nodes
    sizes = n, n + 1, n + 1, 1 << n.bit_length()
    work = _Workspace(*(np.empty(size, np.int32) for size in sizes))
    frontier = _find_frontier(layout, excess < 0, work)
    horizon = 1.0
    # One call a round, so that Ctrl-C is heard in between.
    while frontier >= 0:
        frontier = _run_round(layout, residual, excess, work, frontier, int(horizon), True, False)
        horizon = min(horizon * HORIZON_GROWTH + 0.1, FAR - 1)
    if side_of_excess:
        frontier = _find_frontier(layout, excess > 0, work)
        _run_round(layout, residual, excess, work, frontier, FAR - 1, False, True)
    return work.label < FAR


@kernel
def _find_frontier(layout: Layout, targets: Mask, work: _Workspace) -> int:
    """Give the targets label 0, and list the other nodes that may lie beside one."""
    label, frontier = work.label, work.frontier
    n, margin, first = layout.n_nodes, layout.margin, layout.first
    beside = np.zeros(n, np.bool_)
    for step in layout.steps:
        for u in range(margin, n - margin):
            beside[at(u)] |= targets[at(u + step)]
    if len(first):
        for u in range(n):
            beside[at(u)] |= first[at(u)] < first[at(u + 1)]
    for u in range(n):
        label[at(u)] = 0 if targets[at(u)] else FAR
    count = 0
    for u in range(margin, n - margin):
        frontier[at(count)] = u
        count += beside[at(u)] > targets[at(u)]
    return count


@kernel
def _run_round(
    layout: Layout,
    residual: Ints,
    excess: Ints,
    work: _Workspace,
    n_frontier: int,
    horizon: int,
    move_flow: bool,
    mirrored: bool,
) -> int:
    """Search, sweep and discharge. Returns the frontier's new size, or -1 if the flow is maximal.

    A `mirrored` search follows every arc the other way, and so finds what the targets reach.
    Lists grow without a branch: a node is always written, and counted only if it belongs.
    The steps share one body, since as inner functions they ran up to a fifth slower.
    """
    steps, first, head, sister = layout.steps, layout.first, layout.head, layout.sister
    label, frontier, order, queue = work
    n_steps, n_listed, ring = len(steps), len(head), len(queue) - 1

    def degree(u: int) -> int:
        return n_steps + first[at(u + 1)] - first[at(u)] if n_listed else n_steps

    def arc(u: int, j: int) -> tuple[int, int, int]:
        """The head of u's arc number j, that arc, and the arc back."""
        if n_listed and j >= n_steps:
            listed = first[at(u)] + j - n_steps
            return at(head[at(listed)]), at(listed), at(sister[at(listed)])
        v = u + steps[at(j)]
        return at(v), at(n_listed + u * n_steps + j), at(n_listed + v * n_steps + (j ^ 1))

    def push(v: int, out: int, back: int, most: int) -> int:
        amount = min(most, residual[out])
        residual[out] -= amount
        residual[back] += amount
        excess[v] += amount
        return amount

    # 1. Search. Deficits only vanish, so a node that leaves the frontier never returns to it.
    n_reached = 0
    for i in range(n_frontier):
        u = frontier[at(i)]
        touches = False
        for j in range(degree(u)):
            v, out, back = arc(u, j)
            touches |= (label[v] == 0) & (residual[back if mirrored else out] > 0)
        label[at(u)] = 1 if touches else FAR
        frontier[at(n_reached)] = order[at(n_reached)] = u
        n_reached += touches
    n_frontier = n_touching = n_reached
    searched = 0
    while searched < n_reached and label[at(order[at(searched)])] < horizon:
        u = order[at(searched)]
        searched += 1
        distance = label[at(u)] + 1
        for j in range(degree(u)):
            v, out, back = arc(u, j)
            if label[v] == FAR and residual[out if mirrored else back] > 0:
                label[v] = distance
                order[at(n_reached)] = v
                n_reached += 1
    if not move_flow:
        return -1

    # 2. Sweep.
    any_excess = False
    taken = queued = 0
    for i in range(n_reached - 1, -1, -1):
        u = order[at(i)]
        left = excess[at(u)]
        if left > 0:
            any_excess = True
            nearer = label[at(u)] - 1
            for j in range(degree(u)):
                v, out, back = arc(u, j)
                if label[v] == nearer:
                    # A deficit keeps one unit, so that it stays a target for the discharge.
                    left -= push(v, out, back, left if nearer else min(left, -1 - excess[v]))
                    if left == 0:
                        break
            excess[at(u)] = left
            queue[at(queued)] = u
            queued += left > 0
    if searched == n_reached and not any_excess:
        return -1

    # 3. Discharge. Choosing the arcs of a whole batch before any push lets the reads overlap.
    relabels_left = n_reached + 100  # about one a node, and then a new search costs less
    choice = np.empty(BATCH, np.int64)
    excess_seen = np.empty(BATCH, np.int64)
    while taken < queued and relabels_left > 0:
        batch = min(BATCH, queued - taken)
        for i in range(batch):
            u = queue[at((taken + i) & ring)]
            best = FAR << 32  # the lowest label behind a residual arc, and then that arc's number
            for j in range(degree(u)):
                v, out, _ = arc(u, j)
                best = min(best, (label[v] << 32) | j | ((residual[out] == 0) << 62))
            choice[at(i)], excess_seen[at(i)] = best, excess[at(u)]
        for i in range(batch):
            u = queue[at(taken & ring)]
            taken += 1
            left, old = excess[at(u)], label[at(u)]
            lowest, j = choice[at(i)] >> 32, choice[at(i)] & 0xFFFFFFFF
            if left != excess_seen[at(i)]:  # a push since then has opened an arc to old + 1
                lowest = min(lowest, old + 1)
            frontier[at(n_frontier)] = u
            n_frontier += old == 0
            label[at(u)] = min(lowest + 1, FAR)  # the relabel
            if lowest >= horizon:
                continue
            relabels_left -= lowest >= old
            # At a node with thousands of arcs, one look at them must serve many pushes.
            stop = degree(u) if j >= n_steps and degree(u) > FEW_ARCS else j + 1
            while j < stop and left > 0:
                v, out, back = arc(u, j)
                before = excess[v]
                left -= push(v, out, back, left * (label[v] == lowest))
                queue[at(queued & ring)] = v
                queued += (before <= 0) & (excess[v] > 0)
                if excess[v] == 0 and label[v] == 0:
                    label[v] = 1
                    frontier[at(n_frontier)] = v
                    n_frontier += 1
                j += 1
            excess[at(u)] = left
            queue[at(queued & ring)] = u
            queued += left > 0

    # 4. Every deficit that was filled joins the frontier, and all labels but 0 are forgotten.
    for i in range(taken, queued):
        u = queue[at(i & ring)]
        frontier[at(n_frontier)] = u
        n_frontier += label[at(u)] == 0
    for i in range(n_reached):
        label[at(order[at(i)])] = FAR
    for i in range(n_touching, n_frontier):
        label[at(frontier[at(i)])] = FAR
    return n_frontier
