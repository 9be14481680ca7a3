import numpy as np
import pytest
from skimage.morphology import skeletonize

import twigcut
from twigcut.evaluation.report import Report

AGREEMENTS = ("iou", "dice", "cldice", "boundary_iou")


@pytest.mark.parametrize("shape", [(1, 1), (20, 30), (6, 6, 6)])
@pytest.mark.parametrize("truth", [0, 1])
@pytest.mark.parametrize("prediction", [0, 1])
def test_empty_and_full_masks_have_defined_scores(shape, truth, prediction):
    scores = twigcut.score(np.full(shape, truth), np.full(shape, prediction))
    assert all(0 <= value <= 1 for value in scores.values())
    assert all(scores[name] == (truth == prediction) for name in AGREEMENTS)
    assert scores["hamming"] == scores["jaccard"] == (truth != prediction)


def test_a_truth_that_is_all_unknown_finds_no_fault():
    scores = twigcut.score(np.full((9, 9), -1), np.eye(9))
    assert all(value == (name in AGREEMENTS) for name, value in scores.items())


def test_overlaps_follow_their_definitions(beetle):
    truth = beetle.truth > 0
    prediction = np.roll(truth, 2, axis=1)
    precision, recall = truth[skeletonize(prediction)].mean(), prediction[skeletonize(truth)].mean()
    scores = twigcut.score(truth, prediction)
    assert scores["iou"] == pytest.approx((truth & prediction).sum() / (truth | prediction).sum())
    assert scores["dice"] == pytest.approx((truth & prediction).sum() / truth.sum())
    assert scores["cldice"] == pytest.approx(2 * precision * recall / (precision + recall))


def test_boundary_iou_looks_at_the_rim_alone():
    truth, prediction = np.zeros((2, 60, 80), bool)  # 2% of the diagonal is 2 pixels
    truth[10:50, 10:50] = prediction[10:50, 11:51] = True
    both = 2 * 2 * 39 + 2 * 36
    assert twigcut.score(truth, prediction)["boundary_iou"] == pytest.approx(
        both / (2 * 304 - both)
    )


def test_components_and_holes_are_counted():
    truth = np.zeros((20, 20), bool)
    truth[:12, 2:18] = True
    prediction = truth.copy()
    prediction[4, 5] = prediction[5, 6] = prediction[0, 9] = (
        False  # two holes, and a notch in the image's edge
    )
    prediction[15, 3] = prediction[16, 4] = True  # one connected component
    scores = twigcut.score(truth, prediction)
    assert (scores["component_error"], scores["hole_error"]) == (1, 2)


def test_seeded_pixels_count_in_the_overlaps_but_in_no_loss():
    scores = twigcut.score([[1, 1, 0, 0]], [[1, 0, 0, 0]], seeds=[[2, 0, 0, 1]])
    assert (scores["iou"], scores["jaccard"], scores["hamming"]) == (0.5, 1, 0.5)


def test_names_stay_text_in_a_spreadsheet():
    report = Report((("=1+1", {"iou": 0.5}), ('a,"b', {"iou": 1.0})))
    assert report.to_csv() == 'name,iou\n\'=1+1,0.5\n"a,""b",1.0\n'
