import numpy as np
import pytest

import twigcut
from tests.helpers.lines import helix, iou, photograph, stroke, wave
from twigcut.errors import InputError
from twigcut.training.lines import shows_lines, windows


def example(number, drawn_width=4):
    """Dark lines four pixels wide, whose truth is drawn at any width, among light ones."""
    rows = (25, 105) if number % 2 else (60, 135)
    dark = sum(wave(row, 4, phase=number + row) for row in rows)
    light = sum(wave(160 - row, 4, phase=number) for row in (rows[0] + 20 * (-1) ** number, 175))
    truth = sum(wave(row, drawn_width, phase=number + row) for row in rows) > 0
    return twigcut.Example(photograph(0.25 * (light * (dark == 0) - dark), seed=number), truth)


@pytest.mark.parametrize("drawn_width", [2, 4, 7])
def test_one_example_teaches_the_kind_and_the_width(drawn_width, tmp_path):
    twigcut.train([example(0, drawn_width)]).save(tmp_path / "model.json")
    test = example(1, drawn_width)
    found = twigcut.segment(test.image, model=tmp_path / "model.json")
    assert found.kind == "lines"
    ours, true = twigcut.measure(found.mask), twigcut.measure(test.truth)
    assert ours.mean_width == pytest.approx(true.mean_width, rel=0.15)
    assert ours.length == pytest.approx(true.length, rel=0.1)


def test_scribbles_teach_the_kind():
    given = example(0)
    truth = np.where(stroke(given.truth) > 0, 1, -1)
    truth[2:5] = 0
    model, test = twigcut.train([twigcut.Example(given.image, truth)]), example(1)
    assert model.network.kind == "lines"
    assert iou(twigcut.segment(test.image, model=model).mask, test.truth) > 0.8


def test_the_model_is_the_same_for_any_number_of_threads(monkeypatch):
    models = []
    for n_threads in 1, 3:
        monkeypatch.setattr("os.cpu_count", lambda n=n_threads: n)
        models.append(twigcut.train([example(0), example(1)]))
    assert models[0] == models[1]


def test_a_large_example_is_learned_from_tiles(monkeypatch):
    monkeypatch.setattr(windows, "PIXELS_OF_ONE", 25_000)
    monkeypatch.setitem(windows.SIDES, 2, 100)
    model, test = twigcut.train([example(0)]), example(1)
    assert iou(twigcut.segment(test.image, model=model).mask, test.truth) > 0.8


def test_tubes_are_learned_in_volumes():
    truth, spacing = helix((32, 40, 40), (2, 1, 1), radius=2), (2, 1, 1)
    first, second = (photograph(0.3 * truth, 0.5, seed=seed) for seed in (0, 1))
    model = twigcut.train([twigcut.Example(first, truth, spacing=spacing)], model="lines")
    assert iou(twigcut.segment(second, model=model, spacing=spacing).mask, truth) > 0.8


def test_objects_and_several_classes_are_not_taken_for_lines(beetles):
    lines = example(0)
    assert shows_lines([lines])
    assert not shows_lines(beetles)
    assert not shows_lines([twigcut.Example(lines.image, lines.truth * 2)])


@pytest.mark.parametrize(("factor", "message"), [(0, "no example shows a line"), (2, "one kind")])
def test_unusable_truths_are_refused(factor, message):
    lines = example(0)
    with pytest.raises(InputError, match=message):
        twigcut.train([twigcut.Example(lines.image, lines.truth * factor)], model="lines")
