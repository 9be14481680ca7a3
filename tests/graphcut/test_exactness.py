"""`exact` holds at any range of costs. The references here add in fractions."""

import itertools
import sys
from fractions import Fraction

import numpy as np
import pytest

import twigcut
from tests.helpers import reference

RANGES = {
    "units and 1e9": [1, 1, 1e9],
    "units and 1e17": [1, 1, 1e17],
    "three sizes": [1e-30, 1, 1e30],
    "all of float64": [1e-320, 1e-200, 1e-9, 1, 1e200, 1e305],
}
ranges = pytest.mark.parametrize("sizes", RANGES.values(), ids=RANGES)


def costs(rng, sizes, shape, low=0):
    """Few digits, so that the large costs often tie and leave it to the small ones."""
    return rng.integers(low, 4, shape) * rng.choice(sizes, shape) * 1.1


def labelings(seeds):
    choices = [(0, 1) if seed == 0 else (seed - 1,) for seed in np.ravel(seeds)]
    return list(itertools.product(*choices))


def total(values):
    return sum(map(Fraction, map(float, values)), Fraction())


def cut_energy(labels, unary, arcs):
    paid = [weight for tail, head, weight in arcs if labels[tail] > labels[head]]
    return total([*np.ravel(unary)[np.array(labels, bool)], *paid])


def smallest_best(unary, arcs, seeds):
    return min(labelings(seeds), key=lambda each: (cut_energy(each, unary, arcs), sum(each)))


def test_a_huge_edge_between_seeds_leaves_the_other_nodes_their_choice():
    cut = twigcut.min_cut_edges([0, 0, -1], [(0, 1)], [1e9], seeds=[2, 1, 0])
    assert cut.mask.tolist() == [True, False, True]
    assert (cut.energy, cut.exact) == (1e9 - 1, True)


@ranges
def test_edge_lists(sizes):
    rng = np.random.default_rng(0)
    for _ in range(60):
        unary, edges = costs(rng, sizes, 7, -3), rng.integers(0, 7, (12, 2))
        weights, seeds = costs(rng, sizes, (2, 12)), rng.choice(3, 7, p=[0.7, 0.15, 0.15])
        best = smallest_best(unary, reference.listed_arcs(edges, weights), seeds)
        assert tuple(twigcut.min_cut_edges(unary, edges, weights, seeds).mask) == best


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", list(RANGES)[:3])
def test_grids_with_extra_nodes_from_an_earlier_flow(name, dtype):
    rng, sizes, offsets = np.random.default_rng(1), RANGES[name], [(0, 1), (1, -1), (1, 0)]
    edges = rng.integers(0, 7, (4, 2))
    graph = twigcut.Graph((2, 3), offsets, edges=edges, extra_nodes=1)
    for _ in range(40):
        unary, seeds = costs(rng, sizes, 7, -3).astype(dtype), rng.choice(3, 6, p=[0.7, 0.15, 0.15])
        weights, listed = (costs(rng, sizes, each).astype(dtype) for each in ((2, 3, 2, 3), (2, 4)))
        arcs = reference.grid_arcs((2, 3), offsets, weights) + reference.listed_arcs(edges, listed)
        given = unary[:6].reshape(2, 3), weights, seeds.reshape(2, 3)
        cut = graph.solve(*given, edge_weights=listed, extra_unary=unary[6:])
        assert (*cut.mask.ravel(), *cut.extra) == smallest_best(unary, arcs, [*seeds, 0])


@pytest.mark.parametrize("huge", [1e6, 1e9, 1e17, 1e300, sys.float_info.max])
def test_an_edge_that_every_cut_pays_changes_no_pixel_of_an_image(huge):
    rng = np.random.default_rng(2)
    unary, weights = rng.normal(size=(60, 80)), rng.uniform(0, 0.6, (4, 60, 80))
    seeds = np.zeros(unary.shape, int)
    seeds[0, :2] = 2, 1
    expected = twigcut.min_cut(unary, weights, seeds).mask
    weights[0, 0, 0] = huge
    assert 0.2 < expected.mean() < 0.8
    assert (twigcut.min_cut(unary, weights, seeds).mask == expected).all()


def test_a_few_small_costs_count_among_many_large_ones():
    rng = np.random.default_rng(3)
    unary, weights = rng.normal(size=(60, 80)), rng.uniform(0, 0.6, (2, 60, 80))
    weights[1, 1] = 0  # parts the first two rows from the rest
    expected = twigcut.min_cut(unary, weights, offsets=[(0, 1), (1, 0)]).mask
    unary[2:] *= 2.0**70
    weights[:, 2:] *= 2.0**70
    assert (twigcut.min_cut(unary, weights, offsets=[(0, 1), (1, 0)]).mask == expected).all()


@ranges
@pytest.mark.parametrize("metric", [None, [[0, 2], [0.5, 0]]])
def test_expansion_with_two_labels(sizes, metric):
    rng, distance = np.random.default_rng(4), np.array(metric or [[0, 1], [1, 0]])
    for _ in range(40):
        unary, edges = costs(rng, sizes, (2, 6), -3), rng.integers(0, 6, (9, 2))
        weights, seeds = costs(rng, sizes, 9), rng.choice(3, 6, p=[0.8, 0.1, 0.1])

        def energy(labels, unary=unary, edges=edges, weights=weights):
            labels = np.array(labels)
            return total([*unary[labels, range(6)], *weights * distance[tuple(labels[edges].T)]])

        found = twigcut.alpha_expansion(unary, weights, seeds, edges=edges, metric=metric)
        assert found.exact
        assert energy(found.labels) == min(map(energy, labelings(seeds)))


def test_a_capped_huge_edge_costs_its_cap():
    found = twigcut.cooperative_cut([-1, 10], [1e17], [[0], [0]], caps=[5], edges=[(0, 1)])
    assert (found.labels.tolist(), found.energy, found.exact) == ([0, 0], 0, True)
    found = twigcut.cooperative_cut([-9, 10], [1e17], [[0], [0]], caps=[5], edges=[(0, 1)])
    assert (found.labels.tolist(), found.energy, found.exact) == ([1, 0], -4, True)


@ranges
@pytest.mark.parametrize("slope", [0, 0.25])
def test_cooperative_cuts(sizes, slope):
    rng, sizes = np.random.default_rng(5), [size for size in sizes if size > 1e-300]
    for _ in range(20):
        unary, edges = costs(rng, sizes, 6, -3), rng.integers(0, 6, (9, 2))
        weights, seeds = costs(rng, sizes, 9), rng.choice(3, 6, p=[0.7, 0.15, 0.15])
        groups, caps = rng.integers(0, 4, (2, 9)), costs(rng, sizes, 3)
        energies = {}
        for labels in labelings(seeds):
            first, second = np.array(labels)[edges].T
            group = np.select([first > second, first < second], groups, -1)
            *cuts, value = (total(weights[group == g]) for g in range(4))
            for cut, cap in zip(cuts, map(Fraction, caps), strict=True):
                value += min(cut, cap + Fraction(slope) * (cut - cap))
            energies[labels] = value + total(unary[np.array(labels, bool)])
        for method in ("exact", "greedy", "one_pass", "iterative_bound"):
            given = unary, weights, groups, caps, seeds, method, slope
            found = twigcut.cooperative_cut(*given, edges=edges)
            assert found.exact or method != "exact"
            assert not found.exact or energies[tuple(found.labels)] == min(energies.values())


@pytest.mark.parametrize(
    ("large", "fits"),
    [
        (2**53, True),
        (2**53 + 1, False),
        (2**60 + 2**8, True),
        (2**60 + 2**7, False),
        (np.uint64(2**63), True),
        (np.iinfo(np.int64).max, False),
    ],
)
def test_an_integer_that_no_double_holds_makes_no_result_exact(large, fits):
    groups = np.zeros((2, 1, 2), int)
    found = [
        twigcut.min_cut([-int(large), 0], 1),
        twigcut.min_cut([-1, 2], large),
        twigcut.min_cut_edges([-1, 2], [(0, 1)], [large]),
        twigcut.Graph(2, extra_nodes=1).solve([-1, 2], extra_unary=[large]),
        twigcut.alpha_expansion([[0, 0], [-1, 2]], large),
        twigcut.cooperative_cut([-1, 2], 3, groups, caps=[large]),
    ]
    assert [each.exact for each in found] == [fits] * len(found)
