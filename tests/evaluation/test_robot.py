import json
import sys

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import pdist

import twigcut
from twigcut.evaluation import robot
from twigcut.interaction.strokes import corrected


def test_the_stroke_runs_along_the_middle_of_the_largest_error():
    truth = np.zeros((60, 100), np.int8)
    truth[10:19, 10:90] = 1
    labels = np.zeros_like(truth)
    labels[40:50, 40:50] = 1
    seeds = corrected(np.zeros_like(labels), truth, labels)
    rows, columns = np.nonzero(seeds)
    assert (set(seeds[rows, columns]), set(rows)) == ({2}, {13, 14, 15})
    assert 27 <= np.ptp(columns) + 1 <= 30
    assert set(corrected(seeds, truth, labels + truth)[40:50, 40:50].flat) == {0, 1}


@pytest.mark.parametrize("seed", range(8))
def test_a_stroke_is_short_and_stays_inside_the_error(seed):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(2, 70, 70)), (0, 3, 3))
    truth, labels = np.digitize(noise, [-0.05, 0.05])
    truth[:9] = -1
    seeds = corrected(np.zeros_like(labels), truth, labels)
    assert ndimage.label(seeds, np.ones((3, 3)))[1] == 1
    assert (seeds[seeds > 0] - 1 == truth[seeds > 0]).all()
    assert (truth != labels)[seeds > 0].all()
    assert pdist(np.argwhere(seeds)).max() <= 30


def test_effort_counts_strokes_and_harm_and_a_failure_is_twenty():
    curves = {"iou": [0.5, 0.8, 0.7, 0.9] + [0.895] * 17, "cldice": [0.5] * 21}
    expected = {"strokes_to_iou": 3, "strokes_to_cldice": 20, "harmful_strokes": 0.05}
    assert robot.effort(curves, 0.9) == expected


def test_any_segmenter_can_be_driven_and_is_left_alone_once_right():
    truth, asked = np.zeros((20, 40), int), []
    truth[5, 5:15] = truth[15, 5:10] = 1

    def only_the_strokes(seeds):
        asked.append(seeds)
        return seeds // 2

    curves = robot.drive(only_the_strokes, truth, 0 * truth, 0 * truth)
    assert curves["iou"] == [0, pytest.approx(2 / 3)] + [1] * 19
    assert len(asked) == 2


def test_evaluate_reports_and_plots_the_robots_work(run, dataset):
    pytest.importorskip("matplotlib", reason="needs the plots extra")
    for path in dataset.glob("*/beetle[123].png"):
        path.unlink()
    code, output, _ = run("evaluate", dataset, "--plot", "curve.png", "--target", "0.8", "--json")
    (image,) = json.loads(output)["images"]
    assert (code, image["strokes_to_iou"], len(image["curves"]["cldice"])) == (0, 0, 21)
    assert image["iou"] == image["curves"]["iou"][0] <= image["curves"]["iou"][-1]
    assert twigcut.read_image("curve.png").std() > 5


def test_without_matplotlib_the_error_gives_the_install_command(run, dataset, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert 'pip install ".[plots]"' in run("evaluate", dataset, "--plot", "curve.png")[2]
