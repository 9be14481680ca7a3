"""The recipes of docs/migrating.md, against brute force on the peers' own definitions."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest

from tests.helpers import reference
from tests.test_docs import blocks


@pytest.fixture(scope="module", params=range(4))
def page(request):
    code, names = blocks("docs/migrating.md", "python"), {}
    exec(code.replace("default_rng(0)", f"default_rng({request.param})"), names)
    return SimpleNamespace(**names)


def smallest_sink_side(source, sink, arcs):
    """A cut holds the arcs that lead from the source's side to the sink's."""
    sunk = reference.all_masks(source.size)
    cuts = sunk @ source.ravel() + ~sunk @ sink.ravel()
    cuts += sum(capacity * (~sunk[:, tail] & sunk[:, head]) for tail, head, capacity in arcs)
    return sunk[cuts == cuts.min()].all(axis=0), cuts.min()


def grid_edges(shape):
    """Those that lead down, and then those that lead to the right."""
    nodes = np.arange(np.prod(shape)).reshape(shape)
    tails, heads = np.append(nodes[:-1], nodes[:, :-1]), np.append(nodes[1:], nodes[:, 1:])
    return np.column_stack([tails, heads])


def energies(labelings, unary, edges, weights, table):
    pairs = table[labelings[:, edges[:, 0]], labelings[:, edges[:, 1]]]
    return unary[np.arange(len(unary)), labelings].sum(axis=1) + (weights * pairs).sum(axis=1)


def test_pymaxflows_segments_and_flow(page):
    edges = grid_edges(page.source.shape)
    arcs = reference.listed_arcs(edges, page.strength.flat[edges[:, 0]])
    segments, flow = smallest_sink_side(page.source, page.sink, arcs)
    assert (page.segments.ravel() == segments).all()
    assert page.flow == flow
    arcs = reference.listed_arcs(page.edges, [page.forward, page.backward])
    assert (page.sides == smallest_sink_side(page.from_source, page.to_sink, arcs)[0]).all()


def test_no_expansion_lowers_the_energies_of_pymaxflow_and_gco(page):
    costs, edges = page.costs.reshape(9, 3), grid_edges((3, 3))
    for labels, *problem in [
        (page.expanded.ravel(), costs, edges, 1),
        (page.on_grid.ravel(), costs, edges, np.append(page.cost_v, page.cost_h)),
        (page.on_graph, page.node_costs, page.edges, page.edge_weights),
    ]:
        for label in range(3):
            moves = np.where(reference.all_masks(len(labels)), label, labels)
            found = energies(moves, *problem, page.distances)
            assert found[0] == found.min()  # the first move changes nothing


def test_pystructs_best_score(page):
    labelings = np.array(list(itertools.product([0, 1], repeat=6)))
    scores = energies(labelings, page.unary_scores, page.edges, 1, page.pair_scores)
    assert (page.best == labelings[scores.argmax()]).all()


def test_pystructs_objective_is_least_at_the_learned_weights(page):
    def features(masks, on_nodes, edges, on_edges):
        return np.hstack(
            [masks @ on_nodes, (masks[:, edges[:, 0]] ^ masks[:, edges[:, 1]]) @ on_edges]
        )

    masks = reference.all_masks(6)
    directions = [
        features(masks, *x) - features(y[None], *x) for x, y in zip(page.X, page.Y, strict=True)
    ]
    wrong = [(masks != y).sum(axis=1) for y in page.Y]
    weights, scale = page.fit.weights, page.C * len(wrong)
    slacks = [(loss - d @ weights).max() for loss, d in zip(wrong, directions, strict=True)]
    _, least = reference.svm_optimum(directions, wrong, 1 / scale, [-np.inf, -np.inf, 0])
    assert weights @ weights / 2 + page.C * sum(slacks) == pytest.approx(scale * least, rel=0.011)
