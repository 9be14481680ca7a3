"""The paper's training as printed: its graph in PyMaxflow, rebuilt for each call; Algorithm 1."""

import time

import numpy as np

from twigcut.learn import program

from . import peers
from .problems import Problem


class PlainOracle:
    """One extra node for each disc, with an edge to each of its pixels (equation 16)."""

    def __init__(self, features, penalty):
        self.features, self.penalty = features, penalty
        (self.terms,) = penalty.sets
        every = np.ones(self.terms.sets.n_sets, bool)
        self.discs, self.pixels = self.terms.sets.members(every, self.terms.counted).T
        self.arcs = self.terms.weight[self.discs]
        truth = penalty.truth
        off = np.bincount(self.pixels, self.arcs, truth.labels.size).reshape(truth.labels.shape)
        self.shift = off + penalty.mistakes * truth.counted * np.where(truth.labels == 1, 1, -1)
        self.rewards = 2 * self.terms.weight * self.terms.surplus(truth.counted)

    def most_violating(self, energy):
        weights, _ = energy.neighbours.split(energy.weights)
        problem = Problem(energy.unary[1] + self.shift, weights, energy.seeds)
        graph, nodes = peers.pymaxflow_graph(problem, len(self.rewards), len(self.arcs))
        switches = graph.add_nodes(len(self.rewards))
        graph.add_grid_tedges(switches, self.rewards, 0)
        graph.add_edges(switches[self.discs], self.pixels, 2 * self.arcs, 0 * self.arcs)
        graph.maxflow()
        return (~graph.get_grid_segments(nodes)).view(np.uint8)

    def constraint(self, weights):
        labels = self.most_violating(self.features.energy(weights))
        truth = np.maximum(self.penalty.truth.labels, 0)
        return self.features.change(truth, labels), self.penalty.value(labels)


def algorithm_1(oracles, scale, regularizer, tolerance, objective):
    """The seconds until the gap is within `tolerance`. Checking that is not on the clock."""
    lower = oracles[0].features.lower_bounds
    directions, losses = np.zeros((len(oracles), len(lower))), np.zeros(len(oracles))
    owners, weights = np.arange(len(oracles)), np.zeros(len(lower))
    seconds, best = 0.0, np.inf
    while True:
        start = time.perf_counter()
        for n, oracle in enumerate(oracles):
            direction, loss = oracle.constraint(weights / scale)
            slack = (losses - directions @ weights)[owners == n].max()
            if loss - direction @ weights / scale > slack + 1e-5:
                directions = np.vstack([directions, direction / scale])
                losses, owners = np.append(losses, loss), np.append(owners, n)
                weights, bound, _ = program.solve(directions, losses, owners, regularizer, lower)
        seconds += time.perf_counter() - start
        best = min(best, objective(weights))
        if best - bound <= tolerance * best:
            return seconds
