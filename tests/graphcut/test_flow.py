from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import ndimage

import twigcut
from tests.helpers import reference

EIGHT = [(0, 1), (1, -1), (1, 0), (1, 1)]
SIX = [(1, 0, 0), (0, 1, 0), (0, 0, 1)]
SMALL_GRIDS = [
    ((3, 4), EIGHT),
    ((5, 2), EIGHT),
    ((7, 1), EIGHT),
    ((1, 1), EIGHT),
    ((9,), [(1,), (-3,)]),
    ((2, 2, 3), SIX),
    ((3, 3), [(0, -1), (2, 1), (0, 1), (5, 5)]),
    ((2, 1, 2, 2), [(1, 0, -1, 1), (0, 0, 0, 1)]),
]


def random_seeds(rng, shape, share):
    return rng.choice(3, shape, p=[1 - share, share / 2, share / 2])


def blobs(rng, shape):
    """Integer unaries that form noisy regions, so that flow has far to go."""
    smooth = ndimage.gaussian_filter(rng.normal(size=shape), 4)
    return np.rint(6 * smooth / smooth.std() + rng.normal(0, 5, shape))


@pytest.mark.parametrize(("shape", "offsets"), SMALL_GRIDS)
@pytest.mark.parametrize("directed", [False, True])
def test_grid_cut_is_the_smallest_best_mask(shape, offsets, directed):
    rng = np.random.default_rng(0)
    for _ in range(40):  # small integers, so that ties are common
        unary = rng.integers(-6, 7, shape)
        weights = rng.integers(0, 4, (2,) * directed + (len(offsets), *shape))
        seeds = random_seeds(rng, shape, 0.2)
        arcs = reference.grid_arcs(shape, offsets, weights)
        mask, energy = reference.smallest_best_mask(unary, arcs, seeds)
        cut = twigcut.min_cut(unary, weights, seeds, offsets=offsets)
        assert (cut.mask.ravel() == mask).all()
        assert cut.energy == energy


def test_edge_list_cut_is_the_smallest_best_mask():
    rng = np.random.default_rng(1)
    for _ in range(200):  # with loops, repeated edges and lone nodes
        n, m = rng.integers(1, 11), rng.integers(0, 25)
        unary, edges = rng.integers(-6, 7, n), rng.integers(0, n, (m, 2))
        weights, seeds = rng.integers(0, 5, (2, m)), random_seeds(rng, n, 0.2)
        arcs = reference.listed_arcs(edges, weights)
        mask, energy = reference.smallest_best_mask(unary, arcs, seeds)
        cut = twigcut.min_cut_edges(unary, edges, weights, seeds)
        assert (cut.mask == mask).all()
        assert cut.energy == energy


def test_extra_nodes_match_brute_force_through_changes():
    rng = np.random.default_rng(2)
    for _ in range(20):
        edges = rng.integers(0, 12, (14, 2))
        graph = twigcut.Graph((3, 3), edges=edges, extra_nodes=3)
        for _ in range(8):
            size = 10.0 ** rng.integers(-8, 9)
            unary = rng.normal(0, 4 * size, 12)
            weights, listed = rng.uniform(0, size, (2, 4, 3, 3)), rng.uniform(0, 3 * size, (2, 14))
            seeds = random_seeds(rng, (3, 3), 0.2)
            arcs = reference.grid_arcs((3, 3), EIGHT, weights)
            arcs += reference.listed_arcs(edges, listed)
            mask, energy = reference.smallest_best_mask(unary, arcs, np.append(seeds, [0] * 3))
            cut = graph.solve(
                unary[:9].reshape(3, 3), weights, seeds, edge_weights=listed, extra_unary=unary[9:]
            )
            assert (np.append(cut.mask, cut.extra) == mask).all()
            assert cut.energy == pytest.approx(energy, rel=1e-9)


@pytest.mark.parametrize(("shape", "offsets"), [((90, 110), EIGHT), ((18, 20, 22), SIX)])
@pytest.mark.parametrize("n_extra", [0, 6])
def test_large_cuts_match_scipy_and_a_fresh_solve_through_changes(shape, offsets, n_extra):
    rng = np.random.default_rng(3)
    n = np.prod(shape)
    hubs = np.repeat(n + np.arange(n_extra), 2000)
    edges = np.column_stack([hubs, rng.integers(0, n, len(hubs))])
    costs = {
        "unary": blobs(rng, shape),
        "weights": rng.integers(0, 12, (2, len(offsets), *shape)),
        "seeds": random_seeds(rng, shape, 0.003),
        "edge_weights": rng.integers(0, 3, (2, len(edges))),
        "extra_unary": rng.integers(-500, 500, n_extra),
    }
    changes = [
        dict,
        lambda: {"seeds": random_seeds(rng, shape, 0.01)},
        lambda: {"weights": costs["weights"] * 5},
        lambda: {"unary": 3 - costs["unary"]},
        lambda: {"weights": costs["weights"] // 20, "extra_unary": -costs["extra_unary"]},
        lambda: {"unary": costs["unary"] - 6, "edge_weights": costs["edge_weights"][::-1]},
        lambda: {"unary": np.zeros(shape), "weights": costs["weights"] + 1},
    ]
    graph = twigcut.Graph(shape, offsets, edges=edges, extra_nodes=n_extra)
    for change in changes:
        costs |= change()
        cut = graph.solve(**costs)
        fresh = twigcut.Graph(shape, offsets, edges=edges, extra_nodes=n_extra).solve(**costs)
        assert (cut.mask == fresh.mask).all()
        arcs = reference.grid_arcs(shape, offsets, costs["weights"])
        arcs += reference.listed_arcs(edges, costs["edge_weights"])
        unary = np.append(costs["unary"], costs["extra_unary"])
        seeds = np.append(costs["seeds"], [0] * n_extra)
        assert cut.energy == reference.least_energy_by_scipy(unary, arcs, seeds)


def test_real_valued_resolves_equal_fresh_solves():
    rng = np.random.default_rng(4)
    unary, weights = blobs(rng, (60, 70)) / 3, rng.uniform(0, 4, (4, 60, 70))
    graph = twigcut.Graph(unary.shape)
    for _ in range(30):
        unary = unary + rng.normal(0, 0.3, unary.shape)
        weights = weights * rng.uniform(0.6, 1.6)
        assert (graph.solve(unary, weights).mask == twigcut.min_cut(unary, weights).mask).all()


@pytest.mark.parametrize("huge", [1e6, 1e12, 1e200, np.inf])
def test_huge_weights_do_not_drown_small_ones(huge):
    rng = np.random.default_rng(5)
    graph = twigcut.Graph((3, 4))
    for _ in range(30):
        unary, weights = rng.normal(size=(3, 4)) / 100, rng.uniform(0, 0.004, (2, 4, 3, 4))
        weights[rng.random(weights.shape) < 0.05] = huge
        arcs = reference.grid_arcs((3, 4), EIGHT, weights)
        mask, _ = reference.smallest_best_mask(unary, arcs, np.zeros(12, int))
        assert (graph.solve(unary, weights).mask.ravel() == mask).all()


def test_the_weakest_of_many_tiny_edges_is_cut():
    weights = [[1, 1e-30, 1, 1e-40, 1e-20, 0]]
    cut = twigcut.min_cut(np.zeros(6), weights, [2, 0, 0, 0, 0, 1])
    assert cut.mask.tolist() == [True] * 4 + [False] * 2


def test_a_node_with_many_heavy_arcs_does_not_overflow():
    edges = np.column_stack([np.zeros(50_000, int), np.arange(1, 50_001)])
    seeds = np.append(0, np.where(np.arange(50_000) <= 25_000, 2, 1))
    cut = twigcut.min_cut_edges(np.zeros(50_001), edges, 1e9, seeds)
    assert cut.mask[0]
    assert cut.energy == 24_999e9


def test_flow_travels_the_length_of_a_long_chain():
    weights = np.full((1, 200_000), 2.0)
    weights[0, 123_456] = 1
    unary = np.zeros(200_000)
    unary[[0, -1]] = -5, 5
    assert twigcut.min_cut(unary, weights).mask.sum() == 123_457


def test_seeds_beat_any_unary_and_infinite_unaries_beat_any_edge():
    assert twigcut.min_cut([np.inf, -1e300], 0, [2, 1]).mask.tolist() == [True, False]
    assert twigcut.min_cut([np.inf, -np.inf], 1e30).mask.tolist() == [False, True]


def test_without_weights_only_the_sign_counts():
    assert twigcut.min_cut([-1e-200, 0, 1e-200, -1e200], 0).mask.tolist() == [1, 0, 0, 1]


def test_an_empty_grid_has_an_empty_cut():
    assert twigcut.min_cut(np.zeros((0, 3)), 1).mask.shape == (0, 3)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.int8, ">f8"])
def test_any_dtype_and_order_gives_the_same_cut_and_is_left_alone(dtype):
    rng = np.random.default_rng(6)
    unary, weights = blobs(rng, (30, 40)), rng.integers(0, 5, (4, 30, 40))
    given = [np.asfortranarray(array.astype(dtype)) for array in (unary, weights)]
    for array in given:
        array.flags.writeable = False
    assert (twigcut.min_cut(*given).mask == twigcut.min_cut(unary, weights).mask).all()


def test_threads_do_not_disturb_one_another():
    unary = blobs(np.random.default_rng(7), (120, 120))
    with ThreadPoolExecutor(8) as pool:
        masks = list(pool.map(lambda _: twigcut.min_cut(unary, 3).mask, range(16)))
    assert all((mask == masks[0]).all() for mask in masks)


ZEROS = np.zeros((3, 4))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: twigcut.min_cut(ZEROS, np.full((4, 3, 4), np.nan)), "NaN"),
        (lambda: twigcut.min_cut(ZEROS, -1), "negative.*submodular"),
        (lambda: twigcut.min_cut(ZEROS + np.nan, 1), "NaN"),
        (lambda: twigcut.min_cut(ZEROS, np.ones((2, 3, 4))), "sizes differ.*offsets"),
        (lambda: twigcut.min_cut(ZEROS, np.ones((3, 4))), "sizes differ"),
        (lambda: twigcut.min_cut(ZEROS, 1, np.zeros((4, 3))), "sizes differ"),
        (lambda: twigcut.min_cut(ZEROS, 1, ZEROS + 3), "holds 3"),
        (lambda: twigcut.min_cut(ZEROS, 1, ZEROS - 1), "0 or more"),
        (lambda: twigcut.min_cut(ZEROS, 1, ZEROS > 0), "boolean"),
        (lambda: twigcut.min_cut(ZEROS, 1, offsets=[(0, 0)]), "not all 0"),
        (lambda: twigcut.min_cut(ZEROS, 1, offsets=[(0, 1, 1)]), "2 integers"),
        (lambda: twigcut.min_cut("photo.png", 1), "real numbers"),
        (lambda: twigcut.min_cut([[1, 2], [3]], 1), "ragged"),
        (lambda: twigcut.min_cut(3.0, 1), "at least one axis"),
        (lambda: twigcut.min_cut([0, 0], np.inf, [1, 2]), "infinite energy"),
        (lambda: twigcut.min_cut_edges([0, 0], [(0, 2)], 1), "node 2"),
        (lambda: twigcut.min_cut_edges([0, 0], [0, 1], 1), r"\(m, 2\)"),
        (lambda: twigcut.Graph((3, 4)).solve(ZEROS), "needs weights"),
        (lambda: twigcut.Graph((40_000, 40_000)), "up to"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(twigcut.InputError, match=message):
        call()


def test_a_graph_survives_bad_input():
    graph = twigcut.Graph((1, 3))
    graph.solve([[-4, 1, 4]], 2)
    with pytest.raises(twigcut.InputError):
        graph.solve([[np.nan, 1, 4]], 2)
    assert graph.solve([[-4, -1, 4]], 2).mask.tolist() == [[True, True, False]]
