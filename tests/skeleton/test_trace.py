import numpy as np
import pytest
from scipy import ndimage

import twigcut
from tests.helpers.tubes import Tube, draw, random_volume


def towards(start, degrees, length):
    angle = np.radians(degrees)
    return start + np.outer([0, length], [np.sin(angle), np.cos(angle)])


def counts(found):
    return found.tips, found.branch_points, found.crossings


def root_with_laterals(apart):
    mask = np.zeros((200, 460), bool)
    mask[70:100, 10:450] = True
    for left in range(70, 390, apart):
        mask[100:160, left : left + 3] = True
    return mask


@pytest.mark.parametrize("number", range(24))
def test_tubes_and_trees_in_any_direction_and_voxel_shape(number):
    mask, spacing, length, tips, _ = random_volume(number)
    found = twigcut.measure(mask, spacing)
    assert (found.length, found.tips) == (pytest.approx(length, rel=0.03), tips)


@pytest.mark.parametrize("radius", [4, 8])
def test_a_cylinder_along_an_axis(radius):
    disc = np.hypot(*np.indices((30, 30)) - np.array([14.3, 14.2])[:, None, None]) <= radius
    found = twigcut.trace(np.pad(np.broadcast_to(disc, (100, 30, 30)), 2))
    assert found.lengths == pytest.approx([100], abs=0.5)
    assert np.abs(found.points[:, 1:] - [16.3, 16.2]).max() < 0.2
    assert found.widths == pytest.approx(2 * radius, abs=0.2)


@pytest.mark.parametrize("direction", [(1, 0, 1), (1, 1, 1), (2, 1, 0), (1, 1, 0.05)])
@pytest.mark.parametrize("radius", [2, 5, 8])
def test_a_tube_along_a_diagonal_of_the_grid(direction, radius):
    path = np.outer([0, 120], direction) / np.linalg.norm(direction) + [14.3, 14.2, 14.1]
    found = twigcut.trace(draw([Tube(path, radius)], (path[1] + 14).astype(int)))
    assert found.lengths == pytest.approx([120], rel=0.03)


def test_paths_are_finer_than_pixels_and_widths_follow_a_taper():
    y, x = np.indices((80, 300))
    middle, half = 30.3 + x / 17, 1.5 + x / 50
    found = twigcut.trace((np.abs(y - middle) < half) & (x > 9) & (x < 290), spacing=(2, 2))
    y, x = found.points[2:-2].T / 2
    assert np.abs(y - (30.3 + x / 17)).mean() < 0.15
    assert found.widths[2:-2] / 2 == pytest.approx(3 + x / 25, abs=0.7)


@pytest.mark.parametrize(("apart", "n"), [(25, 13), (35, 10)])
def test_laterals_count_apart_and_start_at_the_surface(apart, n):
    found = twigcut.measure(root_with_laterals(apart))
    assert counts(found) == (n + 2, n, 0)
    assert found.length_by_width([4, 28]) == pytest.approx([60 * n, 0, 440], abs=6)


@pytest.mark.parametrize("degrees", [30, 45, 70, 90])
@pytest.mark.parametrize("width", [3, 8])
def test_a_side_branch_at_an_angle(degrees, width):
    main, side = towards([40.2, 20], 10, 300), towards([40.2, 20], 10, 100)[1]
    mask = draw([Tube(main, 5), Tube(towards(side, 10 + degrees, 120), width / 2)], (200, 340))
    found = twigcut.trace(mask)
    (lateral,) = np.flatnonzero((found.onward < 0).all(axis=1))
    assert found.lengths[lateral] == pytest.approx(120 - 5 / np.sin(np.radians(degrees)), abs=4)
    assert np.delete(found.lengths, lateral).sum() == pytest.approx(300, abs=4)
    assert np.linalg.norm(found.nodes[found.degrees == 3] - side) < 6


@pytest.mark.parametrize("degrees", [10, 15, 25, 45, 90])
@pytest.mark.parametrize("widths", [(2, 2), (5, 5), (9, 9), (12, 3)])
def test_a_crossing_is_one_and_its_strands_run_straight_through(degrees, widths):
    for turn in (-7, 20, 41):
        paths = [towards(towards([230.3, 230], a, -210)[1], a, 420) for a in (turn, turn + degrees)]
        tubes = [Tube(path, width / 2) for path, width in zip(paths, widths, strict=True)]
        found = twigcut.trace(draw(tubes, (460, 460)))
        assert counts(twigcut.Measurement.of(found)) == (4, 1, 1), turn
        assert found.lengths.sum() == pytest.approx(840, rel=0.01)
        for branch, side in np.argwhere(found.onward >= 0):
            beyond = found.ends.flat[found.onward[branch, side] ^ 1]
            tips = found.nodes[[found.ends[branch, 1 - side], beyond]]
            assert np.linalg.norm(tips.mean(axis=0) - 230) < 8


def test_a_rung_between_two_lines_is_no_crossing():
    mask = np.zeros((60, 200), bool)
    mask[20:25, 10:190] = mask[38:43, 10:190] = mask[20:40, 100:105] = True
    assert counts(twigcut.measure(mask)) == (4, 2, 0)


def test_pinholes_specks_and_a_rough_edge_add_nothing_and_are_reported():
    rng, clean = np.random.default_rng(0), np.pad(np.ones((30, 400), bool), 30)
    mask = clean | ndimage.binary_dilation(clean, iterations=2) & (rng.random(clean.shape) < 0.3)
    mask[rng.integers(33, 57, 30), rng.integers(40, 420, 30)] = False
    mask[40:47, 200:208] = False
    mask[5, 10:400:20] = mask[75:79, 50:56] = mask[70:84, 300:315] = True
    found = twigcut.measure(mask)
    assert (found.length, *counts(found)) == (pytest.approx(400, rel=0.02), 2, 0, 0)
    assert (found.cleaned.holes > 28, found.cleaned.specks >= 22) == (True, True)
    assert (found.area, found.pieces) == (mask.sum(), ndimage.label(mask, np.ones((3, 3)))[1])
    assert twigcut.measure(mask, max_hole=0).branch_points > 20
    assert twigcut.measure(mask, min_piece=0).cleaned.specks == 0


@pytest.mark.parametrize("number", [0, 1, 6, 8])
def test_a_threshold_of_a_noisy_volume_has_no_handles(number):
    mask, spacing, length, tips, _ = random_volume(number)
    noise = np.random.default_rng(0).normal(0, 0.15, mask.shape)
    found = twigcut.measure(ndimage.gaussian_filter(1.0 * mask, 1 / spacing) + noise > 0.5, spacing)
    assert (found.length, *counts(found)) == (pytest.approx(length, rel=0.06), tips, tips - 2, 0)
    assert found.cleaned.holes > 0


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize(("radius", "width"), [(8, 3), (12, 8), (30, 12)])
def test_a_real_loop_stays_one(ndim, radius, width):
    angles = np.linspace(0, 2 * np.pi, 60)
    axes = np.array([[0.6, 0.8, 0], [0, 0, 1]]) if ndim == 3 else np.eye(2)
    ring = Tube(45.2 + radius * np.column_stack([np.sin(angles), np.cos(angles)]) @ axes, width / 2)
    found = twigcut.trace(draw([ring], (90,) * ndim))
    assert found.degrees.tolist() == [2]
    assert found.lengths == pytest.approx([2 * np.pi * radius], rel=0.06)
    stem = Tube(45.2 + np.outer([radius, 90], axes[1]), 1.5)
    graph = twigcut.trace(draw([ring, stem], (90,) * (ndim - 1) + (140,))).to_networkx()
    assert sorted(kind for _, kind in graph.nodes(data="kind")) == ["branch point", "tip"]
    assert graph.number_of_edges() == 2


def test_sizes_are_in_the_unit_of_the_spacing_and_a_region_limits_all():
    mask = root_with_laterals(35)
    assert twigcut.measure(mask, (0.1, 0.1), min_branch=6.5).tips == 2
    assert twigcut.measure(mask, (0.1, 0.1), min_branch=4).tips == 12
    region = np.zeros_like(mask)
    region[:, :200] = True
    for roi in (region, (0, 0, 200, 200)):
        found = twigcut.measure(mask, roi=roi)
        assert (found.area, found.tips) == ((mask & region).sum(), 6)
        assert found.length == pytest.approx(190 + 4 * 60, rel=0.02)


def test_labels_are_traced_apart_in_one_graph():
    labels = np.zeros((50, 120), np.uint8)
    labels[10:14, 10:110], labels[14:18, 30:90], labels[18:45, 58:61] = 7, 3, 3
    found = twigcut.trace(labels)
    assert np.bincount(found.labels, found.lengths)[[3, 7]] == pytest.approx([87, 100], abs=1.5)
    assert found.points[found.offsets[-2] :, 0] == pytest.approx(11.5, abs=0.01)
    graph = found.to_networkx()
    assert graph.size("length") == pytest.approx(found.lengths.sum())
    assert sorted(dict(graph.degree).values()) == [1, 1, 1, 1, 1, 3]


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize(("faint", "is_bridged"), [(0.45, True), (0, False)])
def test_a_gap_is_bridged_only_where_the_image_shows_the_line(ndim, faint, is_bridged):
    x = np.arange(10, 150.0)
    path = np.column_stack([np.full(len(x), 10), 30 + 12 * np.sin(x / 25), x])[:, -ndim:]
    whole = draw([Tube(path, 2)], (20, 60, 160)[-ndim:])
    mask = whole.copy()
    mask[..., 70:92] = False
    noise = np.random.default_rng(0).normal(0, 8, whole.shape)
    found = twigcut.trace(mask, image=200 - 100 * np.where(mask, 1, faint * whole) + noise)
    assert (len(found.lengths), found.cleaned.gaps) == ((1, 1) if is_bridged else (2, 0))
    if is_bridged:
        assert found.lengths == pytest.approx(twigcut.trace(whole).lengths, rel=0.02)
        y, x = found.points[found.bridged].T[-2:]
        assert (x.min(), x.max()) == pytest.approx((70, 91), abs=4)
        assert np.abs(y - 30 - 12 * np.sin(x / 25)).max() < 1.5
        assert found.widths[found.bridged] == pytest.approx(4, abs=0.6)
        assert twigcut.trace(mask, image=1.0 * whole, max_gap=15).cleaned.gaps == 0


@pytest.mark.parametrize(("gap", "n_bridged"), [(3, 1), (12, 0)])
def test_only_a_short_gap_is_bridged_within_a_haze(gap, n_bridged):
    mask = np.zeros((120, 160), bool)
    mask[20:28, 10:150] = mask[28 + gap : 110, 78:81] = True
    image = mask * 1.0
    image[20 : 31 + gap] += 1
    assert twigcut.trace(mask, image=image).cleaned.gaps == n_bridged


@pytest.mark.parametrize(("n_long", "n_specks"), [(1, 0), (12, 1)])
def test_a_short_piece_is_a_speck_only_beside_a_whole_system(n_long, n_specks):
    mask = np.zeros((160, 320), bool)
    mask[10 : 10 * n_long + 3, 10:13] = mask[150:153, 100:120] = True
    for k in range(1, n_long + 1):
        mask[10 * k : 10 * k + 3, 10:310] = True
    assert twigcut.trace(mask).cleaned.specks == n_specks


def test_a_lateral_is_bridged_to_its_parent_but_no_line_runs_along_an_edge():
    whole = np.zeros((120, 160), bool)
    whole[20:28, 10:150] = whole[28:110, 78:81] = True
    mask = whole.copy()
    mask[28:42] = False
    colours = np.where(mask, 1, 0.5 * whole)[..., None] * [10, 80, -60]
    assert counts(twigcut.measure(mask, image=colours)) == (3, 1, 0)
    step = np.maximum(mask, 0.5 * (np.arange(160) >= 78) * (np.arange(120) < 42)[:, None])
    assert counts(twigcut.measure(mask, image=step)) == (4, 0, 0)


@pytest.mark.parametrize("shape", [(1, 1), (1, 30), (40, 50), (1, 20, 20), (14, 16, 18)])
def test_any_mask_gives_a_sound_graph(shape):
    rng = np.random.default_rng(0)
    for _ in range(25):
        image = ndimage.gaussian_filter(rng.normal(size=shape), rng.uniform(0, 2))
        mask, spacing = image >= np.quantile(image, rng.random()), rng.choice([1, 1, 3], len(shape))
        options = {"image": image, "max_hole": 0, "min_branch": 0} if rng.random() < 0.4 else {}
        found = twigcut.trace(mask, spacing, **options)
        assert np.isfinite(found.points).all()
        assert (found.widths > 0).all()
        assert (np.diff(found.offsets) > 1).all()
        assert (found.degrees > 0).all()
        joined = np.flatnonzero(found.onward >= 0)
        assert (found.onward.flat[found.onward.flat[joined]] == joined).all()
        assert (found.ends.flat[found.onward.flat[joined]] == found.ends.flat[joined]).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_hole": -1}, "max_hole is -1"),
        ({"min_branch": np.nan}, "min_branch"),
        ({"roi": np.ones((2, 2))}, "sizes differ"),
        ({"image": np.ones((3, 9, 9))}, "sizes differ"),
    ],
)
def test_bad_options_name_their_cause(options, message):
    with pytest.raises(twigcut.InputError, match=message):
        twigcut.trace(np.ones((9, 9)), **options)


@pytest.mark.parametrize("shape", [(1, 5), (2, 9), (3, 13), (13, 5), (8, 17), (4, 12, 4)])
def test_a_short_rod_has_its_length(shape):
    found = twigcut.measure(np.pad(np.ones(shape, bool), 3))
    assert (found.length, found.tips) == (pytest.approx(max(shape), abs=0.5), 2)


@pytest.mark.parametrize("spacing", [(1, 1), (2, 1), (1, 1, 1), (2, 1, 1)])
@pytest.mark.parametrize("radius", [2, 3.2, 4.4, 9])
def test_a_ball_has_no_length(spacing, radius):
    offsets = np.indices([25] * len(spacing)).T * spacing - 12.3
    assert twigcut.measure((np.linalg.norm(offsets, axis=-1) <= radius).T, spacing).length == 0


@pytest.mark.parametrize(("width", "period"), [(2, 6), (2, 10), (3, 10)])
def test_a_fine_mesh_keeps_its_junctions_and_its_width(width, period):
    is_line = np.arange(10 * period + width) % period < width
    found = twigcut.measure(np.pad(is_line | is_line[:, np.newaxis], 5))
    assert counts(found) == (0, 117, 81)
    assert found.mean_width == pytest.approx(width, abs=0.15)


def test_labels_may_be_ids_of_64_bits():
    labels = np.zeros((20, 60), np.uint64)
    labels[3:6, 5:55], labels[12:15, 5:35] = 864691135136085529, 7
    found = twigcut.trace(labels)
    assert found.labels.tolist() == [7, 864691135136085529]
    assert found.lengths == pytest.approx([30, 50], abs=0.5)


def test_a_longest_gap_needs_the_image():
    with pytest.raises(twigcut.InputError, match="give the image"):
        twigcut.trace(root_with_laterals(40), max_gap=5)
