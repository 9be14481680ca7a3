"""Images that are read coarse to fine, in a crop, or in tiles."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scipy import ndimage

import twigcut
from twigcut._utils import tiling
from twigcut._utils.resample import fit_shape, resize, resize_any
from twigcut._utils.window import Window
from twigcut.data import prepared_image
from twigcut.training.networks import scenes


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


def spider(height, width, radius=0.12):
    """A body (1) with legs (2) that are one pixel wide, and strokes on the body alone."""
    parts, seeds = Image.new("L", (width, height)), np.zeros((height, width), np.uint8)
    pen, (x, y) = ImageDraw.Draw(parts), (width // 2, height // 2)
    for angle in np.arange(7) * 0.9 + 0.1:
        pen.line([x, y, x + 0.45 * width * np.cos(angle), y + 0.42 * height * np.sin(angle)], 2)
    pen.circle((x, y), radius * height, 1)
    seeds[[20, -20], 50:-50], seeds[y, x - 9 : x + 9] = 1, 2
    parts = np.array(parts)
    noise = np.resize(
        np.random.default_rng(0).integers(0, 24, 999_983, np.uint8), (height, width, 3)
    )
    return np.uint8([[100, 150, 80], [100, 50, 30], [100, 50, 30]])[parts] + noise, seeds, parts


@pytest.fixture(scope="module")
def large():
    image, seeds, parts = spider(1800, 2400)
    return image, seeds, parts, twigcut.segment(image, seeds)


def test_legs_of_one_pixel_survive_two_smaller_levels_and_stay_thin(large):
    _, seeds, parts, result = large
    assert result.mask[parts == 2].mean() > 0.97
    assert (result.mask & (parts == 0)).sum() < 0.1 * (parts == 2).sum()
    assert (result.labels[seeds > 0] == seeds[seeds > 0] - 1).all()


def test_a_result_in_tiles_says_that_it_is_not_exact(large):
    assert not large[3].exact
    assert np.isfinite(large[3].energy)


def test_tiles_leave_no_seams(large, monkeypatch):
    image, seeds, parts, tiled = large
    monkeypatch.setitem(tiling.SIDES, 2, 5000)
    assert (twigcut.segment(image, seeds).mask != tiled.mask).sum() < 1e-4 * (parts > 0).sum()


def test_threads_and_a_canvas_change_nothing(large, monkeypatch):
    image, seeds, _, result = large
    monkeypatch.setattr(tiling, "MOST_THREADS", 1)
    assert (twigcut.Canvas(image).paint(seeds).labels == result.labels).all()


def test_eight_threads_at_once_get_what_one_gets():
    image, seeds, _ = spider(560, 760)
    alone = twigcut.segment(image, seeds).labels
    with ThreadPoolExecutor(8) as pool:
        assert all(
            (each.labels == alone).all()
            for each in pool.map(twigcut.segment, [image] * 8, [seeds] * 8)
        )


def test_memory_stays_far_below_that_of_one_cut(large, monkeypatch):
    monkeypatch.setattr(tiling, "MOST_THREADS", 1)
    tracemalloc.start()
    twigcut.segment(*large[:2])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60 * large[1].size


def test_single_clicks_are_obeyed_and_many_labels_keep_their_numbers(large):
    image, seeds, parts = large[0].copy(), large[1].copy(), large[2]
    image[100:400, 100:500] = [220, 200, 40]
    seeds[250, 300], seeds[1500, 2001], seeds[900, 1300] = 7, 2, 1
    labels = twigcut.segment(image, seeds).labels
    assert (labels[seeds > 0] == seeds[seeds > 0] - 1).all()
    assert (labels[100:400, 100:500] == 6).mean() > 0.99
    assert (labels[parts == 1] == 1).mean() > 0.9


def test_a_small_object_in_a_large_canvas_is_seen_at_its_own_size(beetle):
    margins = (900, 1300), (2000, 700)
    image, seeds = np.pad(beetle.image, (*margins, (0, 0)), "median"), np.pad(beetle.seeds, margins)
    assert iou(twigcut.segment(image, seeds).mask, np.pad(beetle.truth > 0, margins)) > 0.95


def test_two_small_objects_whose_background_is_marked_far_away():
    image, seeds, _ = spider(900, 1200, radius=0.05)
    image[:] = image[:20, :20].mean(axis=(0, 1))
    image[400:460, 520:580], image[400:460, 640:700] = (200, 40, 40), (40, 40, 200)
    seeds[seeds == 2], seeds[430, 540:560], seeds[430, 660:680] = 0, 2, 3
    assert np.bincount(twigcut.segment(image, seeds).labels.ravel())[1:] == pytest.approx(
        3600, rel=0.02
    )


def test_a_crop_grows_where_the_object_runs_out_of_it():
    image, seeds, parts = spider(1200, 1600, radius=0.02)
    assert twigcut.segment(image, seeds).mask[parts == 2].mean() > 0.97


def test_a_prior_is_repaired_and_a_kept_mask_stays(large):
    image, _, parts, _ = large
    rough = ndimage.maximum_filter(parts == 1, 5)
    assert iou(twigcut.segment(image, prior=rough).mask, parts > 0) > iou(rough, parts > 0) + 0.02
    assert (twigcut.segment(image, keep=rough).mask == rough).all()


@pytest.fixture
def small_is_large(monkeypatch):
    for module in (prepared_image, scenes):
        monkeypatch.setattr(module, "LARGE", 50_000)
    monkeypatch.setattr(prepared_image, "WORKING_PIXELS", 30_000)
    monkeypatch.setitem(tiling.SIDES, 2, 128)


@pytest.mark.usefixtures("small_is_large")
@pytest.mark.parametrize("with_strokes", [False, True])
def test_large_examples_are_trained_on(with_strokes):
    image, seeds, parts = spider(300, 400)
    model = twigcut.train([twigcut.Example(image, parts > 0, seeds if with_strokes else None)])
    result = twigcut.segment(image[::-1], seeds[::-1] if with_strokes else None, model=model)
    assert not result.exact
    assert iou(result.mask, parts[::-1] > 0) > 0.93


def test_what_needs_one_piece_has_a_lower_limit():
    image, seeds = np.broadcast_to(np.uint8(0), (8000, 7000)), np.zeros((8000, 7000), np.uint8)
    seeds[0, :2] = 1, 2
    with pytest.raises(twigcut.InputError, match="in one piece"):
        twigcut.segment(image, seeds, model="paper")


sides = st.lists(st.tuples(st.integers(1, 14), st.integers(1, 14)), min_size=2, max_size=3)


@given(sides, st.integers(1, 5))
def test_tiles_cover_a_window_once_and_resize_as_the_whole_does(sizes, side):
    old, new = zip(*sizes, strict=True)
    new = tuple(np.add(old, new).tolist())
    planes, found = np.random.default_rng(0).random((2, *old)), np.zeros((2, *new))
    for tile in tiling.split_into_tiles(Window.whole(new), side + 3):
        found[:, *tile.slices] += resize(planes, tile.shape, tile.scaled(new, old))
    zoom = (1, *np.divide(new, old))
    expected = ndimage.zoom(planes, zoom, order=1, mode="nearest", grid_mode=True)
    assert found == pytest.approx(expected, abs=1e-4)


@given(sides, st.integers(0, 10**6))
def test_no_marked_pixel_is_lost_at_another_size(sizes, index):
    old, new = zip(*sizes, strict=True)
    mask = np.zeros(old, bool)
    mask.flat[index % mask.size] = True
    found = np.argwhere(resize_any(mask, new))
    assert len(found)
    assert (np.abs(found / new - np.argwhere(mask) / old) <= 1 / np.minimum(old, new)).all()


def test_a_fitted_shape_keeps_its_size_when_a_side_is_stuck():
    assert fit_shape((3, 500, 500), 32_768, 8) == (8, 64, 64)
    assert fit_shape((100, 100, 100), 8000, most=(5, 100, 100)) == (5, 40, 40)
