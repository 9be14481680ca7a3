import itertools

import numpy as np
import pytest

import twigcut
from tests.helpers import reference
from twigcut.graphcut import cooperative

EIGHT = [(0, 1), (1, -1), (1, 0), (1, 1)]
METHODS = ["exact", "greedy", "one_pass", "iterative_bound"]


def cooperative_case(rng, slope, n_groups=4, shape=(3, 4), directed=False):
    """The arguments of `cooperative_cut`, and the energy of every mask that obeys the seeds."""
    unary = rng.normal(0, 4, shape)
    weights = rng.uniform(0, 3, (2,) * directed + (4, *shape))
    groups = rng.integers(0, n_groups + 1, (2, 4, *shape))
    caps, seeds = rng.uniform(0, 16 / n_groups, n_groups), rng.choice(3, shape, p=[0.8, 0.1, 0.1])
    masks = reference.obeying(reference.all_masks(unary.size), seeds)
    cuts = [
        reference.cut_energies(
            masks, 0 * unary, reference.grid_arcs(shape, EIGHT, weights * (groups == g))
        )
        for g in range(n_groups + 1)
    ]
    energies = masks @ unary.ravel() + cuts[-1]
    for cut, cap in zip(cuts, caps, strict=False):
        energies += np.minimum(cut, slope * cut + (1 - slope) * cap)
    return (unary, weights, groups, caps, seeds), dict(
        zip(map(bytes, masks), energies, strict=True)
    )


@pytest.mark.parametrize("slope", [0, 0.3, 1])
@pytest.mark.parametrize("directed", [False, True])
def test_every_method_is_honest_and_exact_equals_brute_force(slope, directed):
    rng = np.random.default_rng(0)
    for _ in range(25):
        arguments, energies = cooperative_case(rng, slope, directed=directed)
        least = min(energies.values())
        found = {m: twigcut.cooperative_cut(*arguments, method=m, slope=slope) for m in METHODS}
        assert found["exact"].exact
        for result in found.values():
            assert result.energy == pytest.approx(energies[result.mask.tobytes()])
            assert result.bound - 1e-6 <= least <= result.energy + 1e-9
        assert found["greedy"].energy <= found["one_pass"].energy
        plain = twigcut.min_cut(*arguments[:2], arguments[4]).mask
        assert found["iterative_bound"].energy <= energies[plain.tobytes()] + 1e-9


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("unary", [[-3, 1, 3], [[0, 9, 9], [9, 0, 9], [9, 9, 0]]])
def test_with_no_groups_the_cut_is_a_plain_one(unary, method):
    found = twigcut.cooperative_cut(unary, 0.5, np.zeros((2, 1, 3), int), [], method=method)
    assert found.labels.tolist() == ([1, 0, 0] if np.ndim(unary) == 1 else [0, 1, 2])


def test_flips_that_already_pay_share_one_cut(monkeypatch):
    cuts, cut = [], cooperative.binary.cut
    monkeypatch.setattr(cooperative.binary, "cut", lambda *args: cuts.append(1) or cut(*args))
    groups = np.tile(np.arange(6), (2, 1, 1))
    found = twigcut.cooperative_cut([-9, -9, -9, 9, 9, 9], 1, groups, [5] * 6, method="one_pass")
    assert (found.energy, len(cuts)) == (-26, 2)


def test_a_search_that_runs_out_says_so_and_gives_a_bound(monkeypatch):
    monkeypatch.setattr(cooperative, "MAX_CUTS", 4)
    arguments, energies = cooperative_case(np.random.default_rng(1), 0, n_groups=20)
    result = twigcut.cooperative_cut(*arguments)
    assert not result.exact
    assert -np.inf < result.bound < min(energies.values()) <= result.energy + 1e-9


def test_infinite_caps_give_a_plain_cut():
    (unary, weights, groups, _, seeds), _ = cooperative_case(np.random.default_rng(2), 0)
    plain = twigcut.min_cut(unary, weights, seeds)
    for method in METHODS:
        result = twigcut.cooperative_cut(unary, weights, groups, [np.inf] * 4, seeds, method)
        assert result.energy == pytest.approx(plain.energy)


def test_cooperation_keeps_the_legs_that_a_plain_cut_shaves(beetle):
    unary = 0.5 - beetle.truth
    groups = twigcut.edge_groups(beetle.image)
    plain = twigcut.min_cut(unary, 0.5, beetle.seeds)
    capped = twigcut.cooperative_cut(unary, 0.5, groups, [10] * 10, beetle.seeds)
    assert twigcut.score(beetle.truth, plain.mask)["cldice"] < 0.7
    assert twigcut.score(beetle.truth, capped.mask)["cldice"] > 0.95


@pytest.mark.parametrize("signed", [True, False])
def test_edges_are_grouped_by_their_difference(signed):
    image = np.tile([0, 0, 9, 9, 0, 0, 3], (3, 1))
    there, back = twigcut.edge_groups(image, 4, signed=signed)[:, 0, 1]
    assert there[[0, 2, 4, 6]].tolist() == [4] * 4  # no difference, or off the grid
    assert there[1] == back[3] != there[5]
    assert (there[1] != there[3]) == signed
    assert (twigcut.edge_groups(np.ones((3, 3))) == 10).all()


def labeling_energies(labelings, unary, edges, weights, metric):
    pairs = metric[labelings[:, edges[:, 0]], labelings[:, edges[:, 1]]]
    return unary[labelings, np.arange(unary.shape[1])].sum(axis=1) + pairs @ weights


def moves(labels, n_labels, seeds):
    """Every labeling that is one expansion away."""
    free = reference.all_masks(len(labels)) & (seeds == 0)
    return np.vstack([np.where(free, alpha, labels) for alpha in range(n_labels)])


@pytest.mark.parametrize("kind", ["potts", "truncated", "one way"])
@pytest.mark.parametrize("n_labels", [1, 2, 4])
def test_no_expansion_improves_the_result(kind, n_labels):
    rng = np.random.default_rng(3)
    steps = np.subtract.outer(np.arange(n_labels), np.arange(n_labels))
    metric = {
        "potts": steps != 0,
        "truncated": np.minimum(abs(steps), 2),
        "one way": np.maximum(steps, -2 * steps),
    }[kind]
    for _ in range(25):
        unary, edges = rng.normal(0, 2, (n_labels, 8)), rng.integers(0, 8, (14, 2))
        weights, seeds = rng.random(14), rng.integers(1, n_labels + 1, 8) * (rng.random(8) < 0.2)
        result = twigcut.alpha_expansion(unary, weights, seeds, metric=metric, edges=edges)
        rivals = moves(result.labels, n_labels, seeds)
        if result.exact:
            rivals = reference.obeying(
                np.array(list(itertools.product(range(n_labels), repeat=8))), seeds
            )
        assert (result.labels[seeds > 0] == seeds[seeds > 0] - 1).all()
        assert result.energy == pytest.approx(
            labeling_energies(rivals, unary, edges, weights, metric).min()
        )


def test_a_grid_expands_like_its_edge_list():
    rng = np.random.default_rng(4)
    unary, weights = rng.integers(0, 30, (5, 12, 15)), rng.integers(0, 5, (4, 12, 15))
    arcs = np.array(reference.grid_arcs((12, 15), EIGHT, weights)[::2])
    listed = twigcut.alpha_expansion(unary.reshape(5, -1), arcs[:, 2], edges=arcs[:, :2])
    grid = twigcut.alpha_expansion(unary, weights)
    assert (grid.labels.ravel() == listed.labels).all()
    assert grid.energy == listed.energy
    assert not grid.exact


@pytest.mark.parametrize("method", METHODS)
def test_many_labels_cooperate(method):
    rng = np.random.default_rng(5)
    labelings = np.array(list(itertools.product(range(3), repeat=6)))
    regrets = []
    for _ in range(20):
        unary, edges = rng.normal(0, 2, (3, 6)), rng.integers(0, 6, (12, 2))
        weights, groups, caps = (
            rng.uniform(0, 3, 12),
            rng.integers(0, 3, (2, 12)),
            rng.random((3, 2)),
        )
        ends = labelings[:, edges.T]
        energies = unary[labelings, np.arange(6)].sum(axis=1)
        for label, group in np.ndindex(3, 3):
            leaving = (ends == label) & (groups == group) & (ends != ends[:, ::-1])
            cut = leaving.sum(axis=1) @ weights / 2
            energies += cut if group == 2 else np.minimum(cut, caps[label, group])
        result = twigcut.cooperative_cut(unary, weights, groups, caps, method=method, edges=edges)
        assert result.energy == pytest.approx(energies[(labelings == result.labels).all(axis=1)][0])
        assert not result.exact
        regrets.append(result.energy - energies.min())
    assert np.median(regrets) < 1e-9


UNARY, GROUPS = np.zeros((3, 4)), np.zeros((2, 4, 3, 4), int)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: twigcut.cooperative_cut(UNARY, 1, GROUPS, [-1]), "0 or more"),
        (lambda: twigcut.cooperative_cut(UNARY, 1, GROUPS + 2, [1]), "add caps"),
        (lambda: twigcut.cooperative_cut(UNARY, 1, GROUPS[:, :2], [1]), "sizes differ"),
        (lambda: twigcut.cooperative_cut(UNARY, -1, GROUPS, [1]), "submodular"),
        (lambda: twigcut.cooperative_cut(UNARY + np.nan, 1, GROUPS, [1]), "NaN"),
        (lambda: twigcut.cooperative_cut(UNARY, 1, GROUPS, [1], slope=2), "0 to 1"),
        (lambda: twigcut.cooperative_cut(UNARY, 1, GROUPS, [1], method="best"), "choose from"),
        (lambda: twigcut.alpha_expansion(UNARY, 1, [0, 0, 0, 4]), "1 to 3"),
        (lambda: twigcut.alpha_expansion(UNARY, 1, metric=np.ones((3, 3))), "equal labels"),
        (
            lambda: twigcut.alpha_expansion(UNARY, 1, metric=[[0, 1, 4], [1, 0, 1], [4, 1, 0]]),
            "0 to 2 through 1",
        ),
        (lambda: twigcut.alpha_expansion(UNARY, np.ones((2, 1, 4))), "directed"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(twigcut.InputError, match=message):
        call()


def test_a_quick_search_is_bounded_by_the_cut_with_every_group_capped():
    (unary, weights, groups, *_), _ = cooperative_case(np.random.default_rng(3), 0.3)
    result = twigcut.cooperative_cut(unary, weights, groups % 4, [1] * 4, None, "one_pass", 0.3)
    assert result.bound == pytest.approx(twigcut.min_cut(unary, 0.3 * weights).energy)
