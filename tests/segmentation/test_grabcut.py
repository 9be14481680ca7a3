"""What is expected of arguments and results here is what OpenCV 5.1 does."""

import inspect

import numpy as np
import pytest
from scipy import ndimage

import twigcut
import twigcut as cv
from twigcut import GC_BGD, GC_FGD, GC_PR_BGD, GC_PR_FGD, InputError

RECT = 8, 4, 64, 56


def iou(mask, truth):
    return (mask & 1 & truth).sum() / (mask & 1 | truth).sum()


def zeros():
    return np.zeros((1, 65), np.float64)


@pytest.fixture
def img(beetle):
    return beetle.image[..., ::-1].copy()


def from_rect(img, rect=RECT, rounds=1, mask=None):
    return cv.grabCut(img, mask, rect, None, None, rounds, cv.GC_INIT_WITH_RECT)[0]


def from_mask(img, mask, mode=cv.GC_INIT_WITH_MASK):
    return cv.grabCut(img, mask.astype(np.uint8), None, None, None, 1, mode)[0]


def test_the_names_and_numbers_are_opencvs():
    names = ["img", "mask", "rect", "bgdModel", "fgdModel", "iterCount", "mode"]
    parameters = inspect.signature(cv.grabCut).parameters
    assert list(parameters)[:7] == names
    assert parameters["mode"].default == cv.GC_EVAL
    assert (GC_BGD, GC_FGD, GC_PR_BGD, GC_PR_FGD) == (0, 1, 2, 3)
    modes = cv.GC_INIT_WITH_RECT, cv.GC_INIT_WITH_MASK, cv.GC_EVAL, cv.GC_EVAL_FREEZE_MODEL
    assert modes == (0, 1, 2, 3)


def test_the_calls_of_the_tutorial(img, beetle):
    mask, bgdModel, fgdModel, original = np.zeros((64, 80), np.uint8), zeros(), zeros(), img.copy()
    cv.grabCut(img, mask, RECT, bgdModel, fgdModel, 5, cv.GC_INIT_WITH_RECT)
    assert iou(mask, beetle.truth) > 0.9
    assert set(mask[4:60, 8:72].flat) == {GC_PR_BGD, GC_PR_FGD}
    assert np.count_nonzero(mask) == 56 * 64

    mask[30:33, 36:44], mask[1:3, 2:6] = GC_BGD, GC_FGD
    before = mask.copy()
    returned = cv.grabCut(img, mask, None, bgdModel, fgdModel, 5, cv.GC_INIT_WITH_MASK)
    assert all(a is b for a, b in zip(returned, (mask, bgdModel, fgdModel), strict=True))
    assert (mask[before < 2] == before[before < 2]).all()
    assert (mask[before >= 2] >= 2).all()
    assert (img == original).all()
    assert not bgdModel.any()


@pytest.mark.parametrize("mode", [cv.GC_INIT_WITH_MASK, cv.GC_EVAL, cv.GC_EVAL_FREEZE_MODEL])
def test_the_loop_of_the_sample_settles(img, beetle, mode):
    mask = np.zeros((64, 80), np.uint8)
    cv.grabCut(img, mask, RECT, zeros(), zeros(), 1, cv.GC_INIT_WITH_RECT)
    for _ in range(4):
        before = mask.copy()
        cv.grabCut(img, mask, RECT, zeros(), zeros(), 1, mode)
    assert (mask == before).all()
    assert iou(mask, beetle.truth) > 0.9


def test_a_rect_is_segments_box_on_the_image_in_rgb(img, beetle, monkeypatch):
    expected = twigcut.segment(beetle.image, box=(8, 4, 72, 60))
    assert (from_rect(img) & 1 == expected.mask).all()
    seen = []
    monkeypatch.setattr(
        "twigcut.segmentation.grabcut.segment", lambda rgb, *_, **__: seen.append(rgb) or expected
    )
    from_rect(np.dstack([img, img[..., 0]]))
    assert np.array_equal(seen[0], beetle.image)


@pytest.mark.parametrize("stroke", [GC_BGD, GC_FGD])
def test_a_touch_up_turns_the_region_around_it(img, beetle, stroke):
    mask = np.zeros((64, 160), np.uint8)
    mask[2:-2, 2:-2] = GC_PR_BGD
    mask[:, :80] += beetle.truth
    if stroke == GC_BGD:
        other = np.full_like(img, (90, 160, 110))
        mask[14:50, 100:140], expected = GC_PR_FGD, np.zeros_like(beetle.truth)
    else:
        other, expected = img, beetle.truth
    mask[:, 80:][beetle.seeds == 2] = stroke
    found = from_mask(np.hstack([img, other]), mask)
    assert iou(found, np.hstack([beetle.truth, expected])) > 0.8


def test_sure_background_along_an_edge_is_no_box(img, beetle, monkeypatch):
    seen, found = [], twigcut.segment(beetle.image, beetle.seeds)
    monkeypatch.setattr(
        "twigcut.segmentation.grabcut.segment", lambda *_, **given: seen.append(given) or found
    )
    mask = np.choose(beetle.seeds, [GC_PR_BGD, GC_BGD, GC_FGD])
    mask[0] = GC_BGD
    from_mask(img, mask)
    assert seen == [{"model": "default"}]


def test_a_rect_with_a_probable_stroke_is_still_a_box(img):
    mask = from_rect(img, rounds=0)
    mask[6:8, 10:30] = GC_PR_BGD
    assert np.array_equal(from_mask(img, mask), from_rect(img))


def own_masks(beetle):
    near = ndimage.binary_dilation(beetle.truth, iterations=1)
    box = np.pad(np.ones((56, 64), bool), [(4, 4), (8, 8)])
    stroke = beetle.seeds == 2
    return {
        "strokes on probable background": np.choose(beetle.seeds, [GC_PR_BGD, GC_BGD, GC_FGD]),
        "strokes on probable foreground": np.choose(beetle.seeds, [GC_PR_FGD, GC_BGD, GC_FGD]),
        "a box with a stroke": np.where(stroke, GC_FGD, box * GC_PR_BGD),
        "a soft box": np.where(box, GC_PR_FGD, GC_PR_BGD),
        "a rough mask": np.where(near, GC_PR_FGD, GC_PR_BGD),
        "a rough mask on sure background": near * GC_PR_FGD,
    }


def test_masks_of_ones_own_give_the_object_and_keep_it(img, beetle):
    for name, given in own_masks(beetle).items():
        first = from_mask(img, given)
        assert iou(first, beetle.truth) > max(iou(given, beetle.truth), 0.8), name
        assert iou(from_mask(img, first), beetle.truth) > iou(first, beetle.truth) - 0.02, name


@pytest.mark.parametrize(
    ("rect", "rows", "columns"),
    [
        ((-4, -2, 16, 14), (0, 14), (0, 16)),
        ([70, 50, 99, 99], (50, 64), (70, 80)),
        (np.uint8([5, 6, 255, 1]), (6, 7), (5, 80)),
    ],
)
@pytest.mark.parametrize("rounds", [0, -1])
def test_no_rounds_only_draw_the_clipped_rect(img, rect, rows, columns, rounds):
    expected = np.zeros((64, 80), np.uint8)
    expected[slice(*rows), slice(*columns)] = GC_PR_FGD
    assert np.array_equal(from_rect(img, rect, rounds, np.ones_like(expected)), expected)


def test_a_mask_that_fits_is_written_into_and_any_other_is_replaced(img):
    expected, buffer = from_rect(img), np.zeros((99, 99, 1), np.uint8)
    from_rect(img, mask=buffer[:64, :80])
    assert np.array_equal(buffer[:64, :80, 0], expected)
    for unfit in np.zeros((64, 80)), np.zeros((3, 3), np.uint8):
        assert np.array_equal(from_rect(img, mask=unfit), expected)
        assert not unfit.any()
    _, *mixtures = cv.grabCut(img, None, RECT, None, np.array([]), 0, cv.GC_INIT_WITH_RECT)
    assert [(each.shape, each.dtype) for each in mixtures] == [((1, 65), np.float64)] * 2


@pytest.mark.parametrize("value", [GC_BGD, GC_FGD, GC_PR_BGD])
def test_going_on_with_nothing_to_decide_changes_nothing(img, value):
    assert (from_mask(img, np.full((64, 80), value), cv.GC_EVAL) == value).all()


def test_it_takes_more_than_opencv_does(img, beetle):
    assert (from_rect(img * np.uint16(257)) == from_rect(img)).all()
    assert iou(from_rect(img[..., 1]), beetle.truth) > 0.9
    assert iou(from_rect(img, (0, 0, 80, 64)), beetle.truth) > 0.9


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"img": None}, "imread"),
        ({"img": np.zeros((64, 80, 5))}, "BGR"),
        ({"rect": None}, "four integers"),
        ({"rect": (1.0, 2, 9, 9)}, "four integers"),
        ({"rect": (5, 5, -3, 4)}, "no pixel"),
        ({"rect": (80, 5, 3, 4)}, "no pixel"),
        ({"iterCount": 1.0}, "whole number"),
        ({"mode": 4}, "unknown"),
        ({"bgdModel": np.zeros((1, 13))}, "bgdModel"),
        ({"mask": [[0]]}, "NumPy array"),
        ({"mask": np.broadcast_to(np.uint8(0), (64, 80))}, "read-only"),
        ({"mode": 1, "mask": None}, "uint8"),
        ({"mode": 1, "mask": np.ones((64, 80), int)}, "uint8"),
        ({"mode": 2, "mask": np.full((64, 80), 255, np.uint8)}, "holds 255"),
        ({"mode": 1}, "no foreground"),
        ({"model": "paper"}, "nothing marks the object"),
    ],
)
def test_bad_calls_are_refused_and_leave_the_mask_alone(img, changes, message):
    mask = np.full((64, 80), GC_PR_BGD, np.uint8)
    call = {"img": img, "mask": mask, "rect": RECT, "bgdModel": zeros(), "fgdModel": zeros()}
    with pytest.raises(InputError, match=message):
        cv.grabCut(**call | {"iterCount": 1, "mode": cv.GC_INIT_WITH_RECT} | changes)
    assert (mask == GC_PR_BGD).all()
