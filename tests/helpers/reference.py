"""Slow and obvious versions of what twigcut computes. Nothing here imports it."""

import itertools

import numpy as np
from scipy.optimize import LinearConstraint, minimize
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra, maximum_flow


def all_masks(n):
    """Every labeling of n nodes, as (2**n, n) booleans."""
    return np.array(list(itertools.product([False, True], repeat=n)), bool).reshape(2**n, n)


def obeying(labelings, seeds):
    seeds = np.ravel(seeds)
    return labelings[(labelings[:, seeds > 0] == seeds[seeds > 0] - 1).all(axis=1)]


def grid_arcs(shape, offsets, weights):
    """(tail, head, weight) for both directions of every edge of a grid."""
    forward, backward = np.broadcast_to(weights, (2, len(offsets), *shape))
    number = np.arange(np.prod(shape)).reshape(shape)
    arcs = []
    for k, offset in enumerate(offsets):
        for here in np.ndindex(*shape):
            there = tuple(a + b for a, b in zip(here, offset, strict=True))
            if all(0 <= a < size for a, size in zip(there, shape, strict=True)):
                arcs.append((number[here], number[there], forward[k][here]))
                arcs.append((number[there], number[here], backward[k][here]))
    return arcs


def listed_arcs(edges, weights):
    forward, backward = np.broadcast_to(weights, (2, len(edges)))
    arcs = [(u, v, w) for (u, v), w in zip(edges, forward, strict=True)]
    return arcs + [(v, u, w) for (u, v), w in zip(edges, backward, strict=True)]


def cut_energies(masks, unary, arcs):
    energies = np.where(masks, np.ravel(unary).astype(float), 0).sum(axis=1)
    for tail, head, weight in arcs:
        energies += np.where(masks[:, tail] & ~masks[:, head], weight, 0)
    return energies


def smallest_best_mask(unary, arcs, seeds):
    """Brute force: the intersection of all masks with the least energy, and that energy."""
    masks = obeying(all_masks(np.size(unary)), seeds)
    energies = cut_energies(masks, unary, arcs)
    return masks[energies == energies.min()].all(axis=0), energies.min()


def least_energy_by_scipy(unary, arcs, seeds):
    """The least energy of a problem with integer costs, from SciPy's Dinic solver."""
    unary, seeds = np.ravel(unary).astype(int), np.ravel(seeds)
    n, hard = len(unary), 10**7
    from_source = np.maximum(-unary, 0) + hard * (seeds == 2)
    to_sink = np.maximum(unary, 0) + hard * (seeds == 1)
    arcs = [*arcs, *((n, i, c) for i, c in enumerate(from_source))]
    arcs += [(i, n + 1, c) for i, c in enumerate(to_sink)]
    tails, heads, capacities = np.array(arcs).astype(np.int32).T
    network = coo_array((capacities, (tails, heads)), shape=(n + 2, n + 2)).tocsr()
    return maximum_flow(network, n, n + 1).flow_value + np.minimum(unary, 0).sum()


def energy_of(mask, unary, arcs):
    return cut_energies(np.reshape(mask, (1, -1)) > 0, unary, arcs)[0]


def set_loss(truth, masks, sets, weights, counted):
    """Σ a |count − true count| for each of the flat `masks`, not normalised."""
    members = np.array([np.ravel(each) & np.ravel(counted) for each in sets]).astype(int)
    return np.abs((masks.astype(int) - np.ravel(truth)) @ members.T) @ np.asarray(weights, float)


def shortest_paths(lengths, offsets, sources):
    arcs = grid_arcs(sources.shape, offsets, lengths)
    tails, heads, weights = np.array(arcs).T
    graph = coo_array(
        (weights + 1e-12, (tails.astype(int), heads.astype(int))), (sources.size,) * 2
    )
    return dijkstra(graph, indices=np.flatnonzero(sources), min_only=True).reshape(sources.shape)


def svm_optimum(directions, losses, regularizer, lower_bounds):
    """The full quadratic program, by SciPy's SLSQP. Both lists have an array for each example."""
    n, size = len(losses), len(lower_bounds)
    rows = np.vstack(
        [np.hstack([d, np.tile(np.eye(n)[i], (len(d), 1))]) for i, d in enumerate(directions)]
    )
    found = minimize(
        lambda x: regularizer / 2 * x[:size] @ x[:size] + x[size:].mean(),
        np.append(np.zeros(size), np.ones(n)),
        jac=lambda x: np.append(regularizer * x[:size], np.full(n, 1 / n)),
        bounds=[(low, None) for low in lower_bounds] + [(None, None)] * n,
        constraints=LinearConstraint(rows, np.concatenate(losses)),
        method="SLSQP",
        options={"ftol": 1e-13, "maxiter": 1000},
    )
    assert found.success
    return found.x[:size], found.fun
