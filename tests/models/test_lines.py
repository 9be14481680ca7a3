import os

import numpy as np
import pytest
from PIL import Image

import twigcut
from tests.helpers.lines import SHAPE, helix, iou, photograph, stroke, wave
from twigcut.errors import InputError
from twigcut.models.lines import pyramid

LIGHT = wave(20, 3), wave(100, 3, phase=2)
DARK = wave(60, 4, phase=1), wave(138, 4, phase=3)
MIXED = photograph(0.25 * (sum(LIGHT) - sum(DARK)))


def find(image, seeds=None, **options):
    return twigcut.segment(image, seeds, model="lines", **options).mask


@pytest.mark.parametrize("contrast", [-0.3, 0.3])
@pytest.mark.parametrize("width", [1, 3, 8, 16, 30])
def test_lines_of_any_width_and_polarity_are_found(width, contrast):
    truth = wave(80, width)
    mask = find(photograph(contrast * truth, blur=0.5))
    assert iou(mask, truth) > (0.8 if width > 1 else 0.5)
    assert twigcut.measure(mask).length == pytest.approx(twigcut.measure(truth).length, rel=0.1)


@pytest.mark.parametrize(("width", "blur"), [(6, 1), (10, 2), (16, 3)])
def test_a_blurred_edge_lies_at_half_the_contrast(width, blur):
    mask = find(photograph(0.3 * wave(80, width), blur, noise=0.01))
    assert twigcut.measure(mask).mean_width == pytest.approx(width, rel=0.1)


def blanks():
    y, x = np.indices(SHAPE)
    discs = sum(np.hypot(y - 40 * k, x - 50 * k) < 4 * k + 3 for k in (1, 2, 3))
    yield from (np.zeros(SHAPE), photograph(0 * x), photograph(x / 500))
    yield from (photograph(0.3 * (x + y / 3 > 120)), photograph(0.3 * discs))


@pytest.mark.parametrize("image", list(blanks()), ids=["flat", "noise", "ramp", "edge", "discs"])
def test_an_image_without_lines_comes_back_empty(image):
    assert not find(image).any()


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (7, 3), (33, 17)])
def test_a_tiny_image_is_taken(shape):
    assert find(np.zeros(shape)).shape == shape


def test_with_no_hints_light_and_dark_lines_are_both_found():
    assert iou(find(MIXED), sum(LIGHT + DARK) > 0) > 0.8


@pytest.mark.parametrize(("wanted", "others"), [(LIGHT, DARK), (DARK, LIGHT)])
def test_a_rough_stroke_brings_in_its_kind_and_no_other(wanted, others):
    seeds = stroke(wanted[0])
    mask = find(MIXED, seeds)
    assert mask[seeds == 2].all()
    assert mask[wanted[1]].mean() > 0.85
    assert mask[sum(others) > 0].mean() < 0.05


def test_a_background_stroke_alone_removes_its_like():
    mask = find(MIXED, stroke(DARK[0], mark=1))
    assert mask[DARK[1]].mean() < 0.05
    assert mask[sum(LIGHT) > 0].mean() > 0.85


def test_each_mark_gets_its_own_kind():
    labels = twigcut.segment(MIXED, stroke(LIGHT[0]) + stroke(DARK[0], 4), model="lines").labels
    assert iou(labels[80:] == 1, LIGHT[1][80:]) > 0.75
    assert iou(labels[80:] == 3, DARK[1][80:]) > 0.75


def test_a_box_keeps_the_lines_in_it_although_their_like_lie_outside():
    mask = find(photograph(0.25 * sum(LIGHT)), box=(0, 70, 200, 130))
    assert iou(mask, LIGHT[1]) > 0.8


@pytest.mark.parametrize("n_channels", [2, 3, 6])
def test_lines_are_found_in_one_channel_of_many(n_channels):
    truth = wave(80, 5)
    planes = [photograph(0.4 * truth * (k == 1), seed=k) for k in range(n_channels)]
    assert iou(find((np.stack(planes) * 4000).astype(np.uint16), channel_axis=0), truth) > 0.8


def test_tiles_threads_and_the_cache_do_not_change_the_result(monkeypatch):
    seeds = stroke(DARK[0])
    whole = find(MIXED, seeds)
    monkeypatch.setitem(pyramid.TILINGS, 2, pyramid.TILINGS[2]._replace(side=64))
    found = []
    for n_threads, kept in (1, 10**6), (4, 0):
        monkeypatch.setattr(os, "cpu_count", lambda n=n_threads: n)
        monkeypatch.setattr(pyramid, "KEPT_PIXELS", kept)
        found.append(twigcut.segment(MIXED, seeds, model="lines").probability)
    assert np.array_equal(*found)
    assert iou(found[0] > 0.5, whole) > 0.95


def test_a_large_image_is_cut_in_tiles_with_no_seams(monkeypatch):
    whole = find(MIXED)
    monkeypatch.setattr("twigcut.data.prepared_image.LARGE", 1000)
    monkeypatch.setitem(twigcut._utils.tiling.SIDES, 2, 50)
    assert np.array_equal(find(MIXED), whole)


def test_a_canvas_encodes_once_and_agrees_with_segment(monkeypatch):
    seeds, canvas = stroke(DARK[0]), twigcut.Canvas(MIXED, "lines")
    expected = find(MIXED), find(MIXED, seeds)
    assert np.array_equal(canvas.result.mask, expected[0])
    monkeypatch.delattr(pyramid.Level, "_colours")
    assert np.array_equal(canvas.paint(seeds).mask, expected[1])
    assert np.array_equal(canvas.undo().mask, expected[0])


def test_connected_keeps_only_the_stroked_line():
    assert iou(find(MIXED, stroke(DARK[0]), connected=True), DARK[0]) > 0.7


def test_a_prior_is_refused():
    with pytest.raises(InputError, match="cannot repair a prior"):
        find(MIXED, prior=DARK[0])


@pytest.mark.parametrize("spacing", [(1, 1, 1), (3, 1, 1), (1, 1, 2)])
@pytest.mark.parametrize("contrast", [-0.3, 0.3])
def test_tubes_are_found_at_any_voxel_shape(spacing, contrast):
    truth = helix(tuple(48 // step for step in spacing), spacing)
    volume = photograph(contrast * truth, blur=0.6 / np.array(spacing), noise=0.05)
    assert iou(find(volume, spacing=spacing), truth) > 0.7


def test_a_volume_of_noise_comes_back_empty():
    assert not find(photograph(np.zeros((40, 40, 40)))).any()


def test_default_tells_lines_from_objects_and_says_which(beetle):
    seeds = stroke(DARK[0])
    found = twigcut.segment(MIXED, seeds)
    assert found.kind == "lines"
    assert np.array_equal(found.mask, find(MIXED, seeds))
    assert np.array_equal(twigcut.Canvas(MIXED).paint(seeds).mask, found.mask)
    assert twigcut.segment(MIXED, seeds, model="objects").kind == "objects"
    assert twigcut.segment(beetle.image, beetle.seeds).kind == "objects"


def test_a_click_or_a_box_means_an_object():
    click = np.zeros(SHAPE, np.uint8)
    click[tuple(np.argwhere(DARK[0])[50])] = 2
    assert twigcut.segment(MIXED, click).kind == "objects"
    assert twigcut.segment(MIXED, stroke(DARK[0]), box=(5, 40, 150, 80)).kind == "objects"


def test_the_command_line_segments_a_folder_with_no_hints(run, tmp_path):
    (tmp_path / "in").mkdir()
    for name, truth in zip("ab", DARK, strict=True):
        Image.fromarray(np.uint8(255 * photograph(-0.3 * truth))).save(f"in/{name}.png")
    assert run("segment", "in", "--model", "lines", "-o", "out")[0] == 0
    for name, truth in zip("ab", DARK, strict=True):
        assert iou(twigcut.read_mask(f"out/{name}.png") > 0, truth) > 0.8


@pytest.mark.parametrize("spacing", [(1e18, 1), (1, 1e18), (1e12, 1, 1)])
def test_an_extreme_pixel_shape_takes_no_extreme_memory(spacing):
    image = np.zeros((24,) * len(spacing))
    assert not twigcut.segment(image, model="lines", spacing=spacing).mask.any()
