"""Join the branches of a tracing into whole roots, from an origin.

An end is ``2 * branch + side``. Once a branch has a direction, it goes by the end at which it is
entered, and ``end ^ 1`` is the end at which it is left.
"""

import heapq
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from .._utils.arrays import Floats, Ints, as_floats
from ..errors import InputError
from .chains import dot, label_vertices, norm, unit
from .roots import Forest, Root
from .tracing import Tracing

#: The axis across each side of an image, and the direction that leads away from it.
SIDES = {"top": (-2, 1), "bottom": (-2, -1), "left": (-1, 1), "right": (-1, -1)}
_TURN_COST = 60  # in usual widths
_ACUTE = np.radians(50)  # the most by which a root turns to run along another, or to leave it
_OBLIQUE = np.radians(70)  # a line that crosses at less is no pair of opposite side roots
_RIDE = 4  # times its own length, which a root runs along another at most
_BUNDLE = 1.1  # times as wide as a root: what holds another one too
_FLAT = 5  # times as wide as high: such a tree has no top, and starts at the left
_NEAR_SIDE = 0.05  # of a tree's extent
_TRUNK, _SOMA = 1.6, 2.5  # times as wide as what they are compared with


class _Graph(NamedTuple):
    #: For each end: its node, the end that carries its strand on, and its direction inwards.
    nodes: list[int]
    onward: list[int]
    directions: Floats
    #: For each branch.
    lengths: Floats
    widths: Floats
    #: For each node.
    ends: list[list[int]]
    #: The detour that is as unlikely as a right angle.
    turn_cost: float

    @classmethod
    def of(cls, tracing: Tracing) -> Self:
        chains = tracing.chains
        widths = np.add.reduceat(tracing.widths, tracing.offsets[:-1]) / chains.sizes
        arcs = chains.arcs(tracing.points)
        reach = np.minimum(tracing.lengths, 3 * widths + 8 * tracing.spacing.min())
        inner = (arcs[chains.limits] + reach[:, np.newaxis] * [1, -1]).ravel()
        points = np.column_stack([np.interp(inner, arcs, x) for x in tracing.points.T])
        directions = unit(points - tracing.points[chains.limits.ravel()])
        nodes = tracing.ends.ravel().tolist()
        ends: list[list[int]] = [[] for _ in tracing.nodes]
        for end, node in enumerate(nodes):
            ends[node].append(end)
        onward, turn_cost = tracing.onward.ravel().tolist(), _TURN_COST * float(np.median(widths))
        return cls(nodes, onward, directions, tracing.lengths, widths, ends, turn_cost)

    def turn(self, before: int, after: int) -> float:
        """Return the angle by which a root turns from one directed branch into the next."""
        cosine = -float(self.directions[before ^ 1] @ self.directions[after])
        return float(np.arccos(min(max(cosine, -1), 1)))


def find_roots(
    tracing: Tracing, origin: str | ArrayLike | None = None, *, overlap: bool = True
) -> Forest:
    """Join a tracing's branches into whole roots or neurites, each with its parent.

    Each connected component is a tree, unless two only cross obliquely. The longest comes first.
    A root runs on through forks and crossings where it is straightest, most even in width, and
    carries most.

    Parameters
    ----------
    origin
        Where the trees start: ``"top"``, ``"bottom"``, ``"left"``, ``"right"``, or at the node
        nearest to a point of the tracing. By default at a soma, or else at a tip that is far
        thicker than the top one, or else at the top; a flat tree at the left.
    overlap
        Let a root that runs into another go along it, to where they part. That stretch then counts
        for both. Without this, every branch is in exactly one root.

    Examples
    --------
    >>> from twigcut import trace
    >>> mask = np.zeros((100, 60), bool)
    >>> mask[10:90, 10:16] = mask[49:52, 16:56] = True
    >>> forest = find_roots(trace(mask))
    >>> [round(root.length) for root in forest.roots], forest.orders.tolist()
    ([80, 40], [1, 2])
    """
    if isinstance(origin, str):
        if origin not in SIDES:
            raise InputError(f"the origin is {origin}; give {', '.join(SIDES)} or a point")
    elif origin is not None:
        origin = as_floats(origin, "origin")
        if origin.shape != (len(tracing.shape),) or not np.isfinite(origin).all():
            raise InputError(f"the origin must be {len(tracing.shape)} numbers, one for each axis")
    if not len(tracing.ends):
        return Forest(())
    tracing = _part_trees(tracing)
    graph = _Graph.of(tracing)
    origins = _choose_origins(tracing, graph, origin)
    sources, _ = _direct(graph, origins)
    loads = _weigh(graph, sources)
    for node in origins:  # the main root comes first
        graph.ends[node].sort(key=lambda end: -loads[end // 2])
    routes = _pair(graph, sources, loads, set(origins))
    dead_ends = _share(graph, sources, routes) if overlap else {}
    roots = []
    for path, parent, tree in _walk(graph, origins, sources, routes):
        root = _assemble(tracing, path)
        if path[-1] in dead_ends:
            carriers, alone = dead_ends[path[-1]]
            root = _extend(root, _assemble(tracing, path + carriers), alone)
        roots.append(Root(root.points, root.widths, parent, tree, tuple(path)))
    return Forest(tuple(roots))


def _part_trees(tracing: Tracing) -> Tracing:
    """Give each strand a node of its own where two cross that are joined in no other way."""
    crossings = np.flatnonzero(tracing.is_crossing & (tracing.degrees == 4))
    if not len(crossings):
        return tracing
    graph, nodes = _Graph.of(tracing), tracing.ends.flatten()
    arms = np.array([graph.ends[node] for node in crossings])
    onward = tracing.onward.ravel()
    first = arms[:, 0]
    second = np.where(arms[:, 1] == onward[first], arms[:, 2], arms[:, 1])
    axes = (unit(graph.directions[end] - graph.directions[onward[end]]) for end in (first, second))
    second = second[np.abs(dot(*axes)) > np.cos(_OBLIQUE)]
    old, new = nodes[second], len(tracing.nodes) + np.arange(len(second))
    nodes[second] = nodes[onward[second]] = new
    _, trees = label_vertices(nodes.reshape(-1, 2), len(tracing.nodes) + len(new))
    is_apart = trees[old] != trees[new]
    new = np.where(is_apart, len(tracing.nodes) + is_apart.cumsum() - 1, old)
    nodes[second] = nodes[onward[second]] = new
    points = np.vstack([tracing.nodes, tracing.nodes[old[is_apart]]])
    return replace(tracing, nodes=points, ends=nodes.reshape(-1, 2))


def _choose_origins(tracing: Tracing, graph: _Graph, origin: str | Floats | None) -> list[int]:
    """Return a node of each connected component, from the longest to the shortest."""
    n_trees, trees = label_vertices(tracing.ends, len(tracing.nodes))
    lengths = np.bincount(trees[tracing.ends[:, 0]], tracing.lengths, n_trees)
    groups = np.split(trees.argsort(kind="stable"), np.bincount(trees).cumsum()[:-1])
    groups = [groups[tree] for tree in np.argsort(-lengths, kind="stable")]
    if isinstance(origin, np.ndarray):
        return [int(nodes[norm(tracing.nodes[nodes] - origin).argmin()]) for nodes in groups]
    axis, sign = SIDES[origin or "top"]
    depths = sign * tracing.nodes[:, axis]
    for nodes in groups * (origin is None):
        height, width = np.ptp(tracing.nodes[nodes, -2:], axis=0)
        if width > _FLAT * height:
            depths[nodes] = tracing.nodes[nodes, -1]
    # A side root may end higher than the main one starts, so that is followed back from far away.
    _, detours = _direct(graph, [int(nodes[depths[nodes].argmax()]) for nodes in groups])
    costs = detours + 2 * depths + 1.5 * graph.turn_cost * (tracing.degrees > 1)
    origins = []
    for nodes in groups:
        reach = depths[nodes].min() + _NEAR_SIDE * np.ptp(tracing.nodes[nodes], axis=0).max()
        near = nodes[depths[nodes] <= reach]
        best = int(near[costs[near].argmin()])
        origins.append(best if origin else _prefer_thick(tracing, graph, nodes, best))
    return origins


def _prefer_thick(tracing: Tracing, graph: _Graph, nodes: Ints, top: int) -> int:
    """Return a tree's soma, or the end of its trunk if that is far thicker than at `top`."""
    ends = np.array([end for node in nodes for end in graph.ends[node]])
    branches, hubs = ends // 2, tracing.widths[tracing.offsets[ends // 2 + ends % 2] - ends % 2]
    hub = graph.nodes[ends[hubs.argmax()]]
    arms = [tracing.widths[slice(*tracing.offsets[end // 2 :][:2])] for end in graph.ends[hub]]
    if len(arms) > 2 and hubs.max() > _SOMA * max(map(np.median, arms)):
        return hub
    # The width of a stub says little.
    girths = np.minimum(graph.widths[branches], graph.lengths[branches] / 2)
    at_tips = girths * [len(graph.ends[graph.nodes[end]]) == 1 for end in ends]
    at_top = max(graph.widths[end // 2] for end in graph.ends[top])
    is_trunk = at_tips.max() > max(_TRUNK * at_top, 0.85 * girths.max())
    # Among many loops, a thick end is rather a bundle of roots.
    n_loops = len(ends) // 2 - len(nodes) + 1
    return graph.nodes[ends[at_tips.argmax()]] if is_trunk and n_loops <= len(ends) / 80 else top


def _direct(graph: _Graph, origins: list[int]) -> tuple[dict[int, int], Floats]:
    """Direct each branch away from its origin, by the shortest way with few turns (Dijkstra).

    Returns the directed branches as they were reached, each with the one before it or -1; and for
    each node what the turns cost on the way there.
    """
    waiting = sorted((0.0, 0.0, end, -1) for node in origins for end in graph.ends[node])
    sources: dict[int, int] = {}
    detours = np.full(len(graph.ends), np.inf)
    detours[origins] = 0
    while waiting:
        cost, detour, end, source = heapq.heappop(waiting)
        if end in sources or end ^ 1 in sources:
            continue
        sources[end], node = source, graph.nodes[end ^ 1]
        cost, detours[node] = cost + float(graph.lengths[end // 2]), min(detours[node], detour)
        for after in graph.ends[node]:
            if after not in sources and after ^ 1 not in sources:
                is_onward = graph.onward[end ^ 1] == after
                bend = 0 if is_onward else 0.1 + (graph.turn(end, after) / (np.pi / 2)) ** 3
                extra = graph.turn_cost * bend
                heapq.heappush(waiting, (cost + extra, detour + extra, after, end))
    return sources, detours


def _weigh(graph: _Graph, sources: dict[int, int]) -> Floats:
    """Score how much each branch carries, by the length and the number of those beyond it."""
    beyond = np.column_stack([graph.lengths + 1e-9 * graph.widths, np.ones(len(graph.lengths))])
    for end, source in reversed(sources.items()):
        if source >= 0:
            beyond[source // 2] += beyond[end // 2]
    return np.log(beyond) @ [0.3, 0.6]


def _pair(
    graph: _Graph, sources: dict[int, int], loads: Floats, origins: set[int]
) -> dict[int, list[int]]:
    """For each directed branch whose root goes on, return the branch in which it does."""
    log_widths = np.log(graph.widths)

    def mismatch(pair: tuple[int, int]) -> float:
        before, after = pair
        change = abs(log_widths[before // 2] - log_widths[after // 2])
        support = (graph.onward[before ^ 1] == after) + (sources[after] == before)
        return float(graph.turn(*pair) + change - 0.5 * support - loads[after // 2])

    routes: dict[int, list[int]] = {}
    for node, ends in enumerate(graph.ends):
        if node in origins:
            continue
        pairs = [(a ^ 1, b) for a in ends if a not in sources for b in ends if b in sources]
        taken: set[int] = set()
        for before, after in sorted(pairs, key=mismatch):
            may_pass = not taken or graph.turn(before, after) < np.pi / 2
            if before not in routes and after not in taken and may_pass:
                routes[before] = [after]
                taken.add(after)
    return routes


def _share(
    graph: _Graph, sources: dict[int, int], routes: dict[int, list[int]]
) -> dict[int, tuple[list[int], float]]:
    """Route each root that runs into another along it, to a side branch that is its way out.

    For the last branch of each that finds none, returns the branches that it may run along, and
    the width of the wider of the two roots alone.
    """
    onward = {before: after for before, (after,) in routes.items()}
    taken = set(onward.values())
    # Of each branch's root: its length up to the branch's end, and its least width before that.
    lengths = {end: float(graph.lengths[end // 2]) for end in sources}
    widths: dict[int, float] = {}

    def find_least_width(end: int) -> float:
        return min(widths.get(end, np.inf), float(graph.widths[end // 2]))

    for end in sources:
        if end in onward:
            lengths[onward[end]] += lengths[end]
            widths[onward[end]] = find_least_width(end)

    def leave(before: int, ends: list[int]) -> int | None:
        turns = [(graph.turn(before, end), end) for end in ends if end in sources]
        return min(turns)[1] if turns and min(turns)[0] < _ACUTE else None

    dead_ends = {}
    for lost in sources:
        if lost in onward:
            continue
        carrier, left = leave(lost, graph.ends[graph.nodes[lost ^ 1]]), _RIDE * lengths[lost]
        carriers: list[int] = []
        while carrier is not None and carrier not in carriers and left > 0:
            carriers.append(carrier)
            left -= graph.lengths[carrier // 2]
            free = [end for end in graph.ends[graph.nodes[carrier ^ 1]] if end not in taken]
            if left > 0 and (way_out := leave(carrier, free)) is not None:
                routes[lost] = [*carriers, way_out]
                taken.add(way_out)
                break
            carrier = onward.get(carrier)
        if carriers and lost not in routes:
            dead_ends[lost] = carriers, max(find_least_width(lost), widths.get(carriers[0], 0))
    return dead_ends


def _walk(
    graph: _Graph, origins: list[int], sources: dict[int, int], routes: dict[int, list[int]]
) -> Iterator[tuple[list[int], int, int]]:
    """Yield each root's branches, parent and tree: by order, and then from the base to the tip."""
    continued = {route[-1] for route in routes.values()}
    claimed: set[int] = set()
    n_roots = n_seen = 0
    for tree, origin in enumerate(origins):
        firsts = [end for end in graph.ends[origin] if end in sources]
        waiting = [(False, k, end, -1) for k, end in enumerate(firsts, -len(firsts))]
        while waiting:
            *_, first, parent = heapq.heappop(waiting)
            route, path = [first], []
            while route and route[-1] not in claimed:
                path += route
                claimed.add(last := route[-1])
                for end in graph.ends[graph.nodes[last ^ 1]]:
                    if end in sources and end not in claimed:
                        # A branch that another root is to run into waits, in case that is a loop.
                        n_seen += 1
                        heapq.heappush(waiting, (end in continued, n_seen, end, n_roots))
                route = routes.get(last, [])
            if path:
                yield path, parent, tree
                n_roots += 1


def _assemble(tracing: Tracing, path: list[int]) -> Root:
    parts = [np.arange(*tracing.offsets[end // 2 :][:2])[:: -1 if end % 2 else 1] for end in path]
    indices = np.concatenate(parts)
    is_new = np.append(True, np.diff(tracing.points[indices], axis=0).any(axis=1))
    return Root(tracing.points[indices[is_new]], tracing.widths[indices[is_new]])


def _extend(root: Root, longest: Root, alone: float) -> Root:
    """Let a root go on within another for as long as that is wider than either alone."""
    n = len(root.points)
    widths = longest.widths[n : longest.distances.searchsorted((1 + _RIDE) * root.length)]
    is_bundle = widths > _BUNDLE * alone
    stop = n + int(np.append(0, np.cumsum(is_bundle - 0.3)).argmax())
    return Root(longest.points[:stop], longest.widths[:stop])
