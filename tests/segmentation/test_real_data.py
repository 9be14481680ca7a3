"""On the research data sets, where they are present."""

import numpy as np
import pytest

import twigcut
from experiments import metrics, protocol, study


@pytest.fixture(scope="module")
def hard60(data):
    return protocol.hard60(data)


@pytest.mark.parametrize("loss", ["hamming", "jaccard", "area"])
def test_table_1_to_the_printed_digit(data, loss):
    assert np.round(metrics.distortion_losses(data, loss), 2).tolist() == metrics.TABLE_1[loss]


@pytest.mark.parametrize("loss", ["skeleton_published", "skeleton"])
def test_table_1_skeleton_row_in_the_published_order(data, loss):
    assert (np.diff(np.reshape(metrics.distortion_losses(data, loss), (2, 3))) < 0).all()


@pytest.mark.parametrize(
    ("masks", "expected"),
    [("hamming", [7.97, 11.30, 5.32, 11.24]), ("skeleton", [9.38, 13.34, 8.33, 8.07])],
)
def test_the_published_masks_score_as_an_independent_scorer_found(data, hard60, masks, expected):
    found = np.delete(metrics.published_mask_losses(data, hard60, masks), 3)
    assert found.round(2).tolist() == expected


def test_skeleton_training_lowers_the_test_skeleton_loss(hard60):
    def test_loss(loss):
        model = twigcut.train(hard60[::4], loss, model="paper", regularizer=1e-4, tighten=0)
        published = twigcut.losses.Skeleton.published()
        return sum(
            published(
                each.truth,
                twigcut.segment(each.image, each.seeds, model=model).mask,
                ignore=each.seeds > 0,
            )
            for each in hard60[1::4]
        )

    assert test_loss("skeleton_published") < 0.9 * test_loss("hamming")


@pytest.mark.parametrize("name", ["iseg", "twigs", "graz", "msrc"])
def test_seeds_and_truths_are_numbered_alike(data, name):
    for example in twigcut.read_dataset(data / name)[::3]:
        marked = (example.seeds > 0) & (example.truth >= 0)
        assert (example.truth[marked] == example.seeds[marked] - 1).mean() > 0.97
        assert example.truth.max() == example.seeds.max() - 1


def test_table_3_and_its_intervals_to_the_printed_digit(data, tmp_path):
    report = study.papers_report(data, tmp_path / "study")
    summary = report.summary
    assert (100 * summary.best_vote).round().tolist() == [20, 17, 12, 64]
    assert summary.mean_rank.round(2).tolist() == [2.62, 2.66, 2.76, 1.96]
    intervals = np.round([summary.interval(k, 3) for k in range(3)], 2).tolist()
    assert intervals == [[0.39, 0.92], [0.43, 0.96], [0.53, 1.06]]
    losses = report.agreement.losses
    assert [
        round(report.agreement.correlation(losses[name]), 2) for name in ("hamming", "jaccard")
    ] == [0.35, 0.36]
