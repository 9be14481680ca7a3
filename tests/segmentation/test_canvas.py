import numpy as np
import pytest
from scipy import ndimage

import twigcut


def dab(shape, y, x, mark, radius=2):
    strokes = np.zeros(shape, int)
    strokes[max(y - radius, 0) : y + radius + 1, max(x - radius, 0) : x + radius + 1] = mark
    return strokes


@pytest.mark.parametrize(("model", "top_mark"), [("default", 2), ("default", 3), ("paper", 2)])
def test_after_any_edits_the_mask_is_that_of_segment(beetle, model, top_mark):
    rng, canvas = np.random.default_rng(top_mark), twigcut.Canvas(beetle.image, model)
    canvas.paint(beetle.seeds)
    history, index = [beetle.seeds.astype(int)], 0
    for _ in range(14):
        stroke = dab((64, 80), *rng.integers(8, 56, 2), rng.integers(1, top_mark + 1))
        kind = rng.choice(["paint", "paint", "erase", "undo", "redo"] if index else ["paint"])
        if kind in ("paint", "erase"):
            result = getattr(canvas, kind)(stroke)
            history[index + 1 :] = [np.where(stroke, stroke * (kind == "paint"), history[index])]
        else:
            result = getattr(canvas, kind)()
        index = index - 1 if kind == "undo" else min(index + 1, len(history) - 1)
        expected = twigcut.segment(beetle.image, history[index], model=model)
        assert (canvas.seeds == history[index]).all()
        assert (result.labels == expected.labels).all()
        assert result.energy == expected.energy


def test_it_is_empty_until_an_object_is_marked(beetle):
    canvas = twigcut.Canvas(beetle.image)
    assert not canvas.result.mask.any()
    assert not canvas.paint(beetle.seeds & 1).mask.any()
    assert canvas.set_box((8, 4, 72, 60)).mask.any()
    assert not any(canvas.undo().mask.any() for _ in range(4))


def test_a_refused_change_leaves_no_trace(beetle):
    canvas = twigcut.Canvas(beetle.image)
    before = canvas.paint(beetle.seeds)
    for change in (
        lambda: canvas.set_box((99, 99, 200, 200)),
        lambda: canvas.paint([[1]]),
        lambda: canvas.repair([[1]]),
    ):
        with pytest.raises(twigcut.InputError):
            change()
    assert canvas.result is before


def test_an_accepted_mask_changes_only_around_a_stroke_and_only_its_way(beetle):
    canvas, rough = twigcut.Canvas(beetle.image), ndimage.binary_opening(beetle.truth, iterations=2)
    assert (canvas.accept(rough).mask == rough).all()
    assert (canvas.paint(beetle.seeds).mask == rough).all()  # they agree with it
    legs = (beetle.truth > 0) & ~ndimage.binary_dilation(rough, iterations=4)
    y, x = np.argwhere(legs)[0]
    mask = canvas.paint(dab(rough.shape, y, x, 2, radius=0)).mask
    gained = np.argwhere(mask & ~rough)
    assert mask[rough].all()
    assert len(gained) > 8
    assert np.hypot(*(gained - [y, x]).T).max() < 20
    assert (mask == twigcut.segment(beetle.image, canvas.seeds, keep=rough).mask).all()
    assert twigcut.score(beetle.truth, canvas.repair(rough).mask)["iou"] > 0.9


@pytest.mark.parametrize("value", [0, 1])
def test_an_empty_or_full_mask_can_be_kept(beetle, value):
    keep = np.full((64, 80), value)
    assert (twigcut.segment(beetle.image, keep=keep).labels == value).all()
    assert (
        twigcut.segment(beetle.image, dab(keep.shape, 32, 40, 2 - value), keep=keep).labels[32, 42]
        == 1 - value
    )


def test_on_an_accepted_mask_a_box_adds_and_a_new_label_stays_local(beetles):
    image, truth = (
        np.hstack([getattr(b, part) for b in beetles[:2]]) for part in ("image", "truth")
    )
    canvas, first = twigcut.Canvas(image), truth * (np.arange(160) < 80)
    canvas.accept(first)
    assert twigcut.score(truth, canvas.set_box((86, 2, 154, 62)).labels)["iou"] > 0.9
    canvas.undo()
    labels = canvas.paint(dab(truth.shape, *np.argwhere(first)[0], 3, radius=0)).labels
    assert (labels == 1).sum() > 0.7 * first.sum()
