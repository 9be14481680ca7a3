import numpy as np
import pytest
from scipy import ndimage

import twigcut
from tests.helpers.plants import PLANT, draw_tubes
from twigcut.skeleton.traits import describe_system


def find(mask, *origin, **options):
    return twigcut.find_roots(twigcut.trace(mask), *origin, **options)


def tips(forest):
    return np.array([root.points[-1] for root in forest.roots])


def test_a_plant_has_its_roots_with_their_parents():
    tracing = twigcut.trace(draw_tubes(PLANT))
    forest = twigcut.find_roots(tracing)
    assert [root.parent for root in forest.roots] == [-1, 0, 0, 0, 1]
    assert forest.orders.tolist() == [1, 2, 2, 2, 3]
    assert tips(forest) == pytest.approx(np.array([points[-1] for points, _ in PLANT]), abs=2)
    assert forest.insertions[1:] == pytest.approx([50, 103, 204, 65.5], abs=3)
    assert forest.length == pytest.approx(tracing.lengths.sum())


@pytest.mark.parametrize("turns", range(4))
def test_a_trunk_is_the_origin_on_any_side(turns):
    tubes = [([(20, 150), (160, 150)], 13), ([(160, 150), (300, 150)], 5), *PLANT[1:]]
    mask = np.rot90(draw_tubes(tubes), turns)
    base = np.argwhere(np.rot90(draw_tubes([([(20, 150), (21, 150)], 1)]), turns))[0]
    assert find(mask).roots[0].points[0] == pytest.approx(base, abs=3)


@pytest.mark.parametrize(
    ("origin", "start"),
    [("bottom", (300, 150)), ("left", (70, 40)), ("right", (200, 270)), ((270, 80), (280, 90))],
)
def test_the_origin_may_be_a_side_or_a_point(origin, start):
    forest = find(draw_tubes(PLANT), origin)
    assert (len(forest.roots), *forest.roots[0].points[0]) == pytest.approx((5, *start), abs=2)


def test_a_side_root_that_ends_above_the_base_is_no_origin():
    forest = find(draw_tubes([([(20, 150), (300, 150)], 5), ([(60, 150), (12, 60)], 5)]))
    assert forest.roots[0].points[[0, -1], 0] == pytest.approx([20, 300], abs=2)


def test_a_flat_line_starts_at_the_left_and_not_at_its_highest_twig():
    forest = find(draw_tubes([([(100, 10), (104, 290)], 4), ([(102, 150), (85, 170)], 4)]))
    assert forest.roots[0].points[[0, -1], 1] == pytest.approx([10, 290], abs=2)


def test_neurites_start_at_the_soma():
    ends = [(30, 120), (200, 280), (290, 60)]
    soma = [(160, 150), (161, 150)], 30
    forest = find(draw_tubes([soma, *(([(160, 150), end], 4) for end in ends)]))
    assert forest.orders.tolist() == [1, 1, 1]
    assert np.array(sorted(tips(forest).tolist())) == pytest.approx(np.array(ends), abs=2)


def test_roots_that_cross_keep_their_own_ways():
    tubes = [PLANT[0], ([(50, 150), (200, 280)], 4), ([(140, 150), (110, 285)], 4)]
    forest = find(draw_tubes([*tubes, ([(250, 60), (250, 240)], 4)]))
    assert forest.orders.tolist() == [1, 2, 2, 2, 2]
    assert tips(forest)[1:3] == pytest.approx(np.array([(200, 280), (110, 285)]), abs=2)


@pytest.mark.parametrize("apart", [60, 160])
def test_two_plants_that_cross_stay_two(apart):
    ends = [[(20, 150 - side * apart / 2), (290, 150 + side * apart / 2)] for side in (1, -1)]
    forest = find(draw_tubes([(path, 5) for path in ends]))
    assert (forest.orders.tolist(), [root.tree for root in forest.roots]) == ([1, 1], [0, 1])
    assert [root.length for root in forest.roots] == pytest.approx(
        [np.hypot(270, apart)] * 2, abs=5
    )


def test_a_shared_stretch_counts_for_both_roots():
    first = [(60, 20), (100, 80), (100, 200), (70, 280)]
    second = [(140, 20), (103, 80), (103, 200), (140, 280)]
    tracing = twigcut.trace(draw_tubes([([(10, 20), (300, 20)], 9), (first, 4), (second, 4)]))
    forest = twigcut.find_roots(tracing)
    assert forest.orders.tolist() == [1, 2, 2]
    assert [root.length for root in forest.roots] == pytest.approx([290, 272, 273], rel=0.03)
    apart = twigcut.find_roots(tracing, overlap=False)
    assert apart.length == pytest.approx(tracing.lengths.sum(), rel=0.01)


def test_a_root_goes_on_in_a_bundle_until_that_narrows():
    first, second = [(60, 20), (100, 80), (100, 290)], [(140, 20), (103, 80), (103, 200)]
    forest = find(draw_tubes([([(10, 20), (300, 20)], 9), (first, 5), (second, 5)]))
    assert sorted(tips(forest)[1:, 1]) == pytest.approx([200, 290], abs=10)


@pytest.mark.parametrize("shape", [(200, 200), (40, 40, 40)])
@pytest.mark.parametrize("seed", range(3))
def test_every_branch_of_a_tangle_is_in_one_root(shape, seed):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 3)
    tracing = twigcut.trace(
        np.abs(field) < 0.3 * field.std() if len(shape) == 2 else field > field.std()
    )
    for overlap in (False, True):
        forest = twigcut.find_roots(tracing, overlap=overlap)
        branches = sorted(end // 2 for root in forest.roots for end in root.ends)
        assert (sorted({*branches}) if overlap else branches) == [*range(len(tracing.ends))]
        assert all(root.parent < k for k, root in enumerate(forest.roots))


def test_a_ring_is_one_root_and_an_empty_mask_has_none():
    ring = np.abs(np.hypot(*np.indices((100, 100)) - 50) - 40) < 2
    assert [root.length for root in find(ring).roots] == pytest.approx([80 * np.pi], rel=0.02)
    assert find(np.zeros((9, 9))).roots == ()


@pytest.mark.parametrize("origin", ["above", (1, 2, 3), (np.nan, 1)])
def test_a_bad_origin_is_refused(origin):
    with pytest.raises(twigcut.InputError, match="origin"):
        find(np.eye(9), origin)


def test_the_convex_hull_of_a_disc_is_the_disc():
    disc = np.hypot(*np.indices((70, 70)) - 34.5) < 30
    tracing = twigcut.trace(disc)
    row = describe_system(tracing, twigcut.find_roots(tracing))
    assert row["convex_hull"] == pytest.approx(disc.sum(), rel=0.04)
