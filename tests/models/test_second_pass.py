"""The locator's second pass, which sees a correction beside the mask that it corrects."""

import numpy as np
import pytest
from scipy import ndimage

import twigcut
from recipes.cascade_data.scenes import draw_shapes
from twigcut.data.prepared_image import PreparedImage
from twigcut.features import ImageFeatures, LabelHints
from twigcut.features.second_pass import drop_corrections
from twigcut.interaction.simulated_user import SimulatedUser


def test_only_strokes_that_are_short_beside_their_own_side_are_corrections():
    long, short, dabs = np.zeros((3, 300, 400), bool)
    long[100:103, 50:250] = long[200:203, 50:120] = short[30:33, 300:325] = True
    dabs[250:256, 20:26] = dabs[250:256, 300:306] = True
    first = drop_corrections(
        LabelHints(ImageFeatures(PreparedImage(np.zeros((300, 400)))), long | short, dabs)
    )
    assert (first.inside == long).all()
    assert (first.outside == dabs).all()


def noisy(truth, contrast):
    return contrast * truth + np.random.default_rng(0).normal(size=truth.shape)


def test_a_click_that_the_first_pass_leaves_out_gets_all_of_its_object():
    rows, columns = np.indices((300, 480))
    one, other = (np.hypot(rows - 150, columns - x) < 55 for x in (80, 380))
    seeds = np.zeros(one.shape, int)
    seeds[148:152, 40:120] = seeds[150, 380] = 2
    seeds[40:44, 20:200] = seeds[60:240, 200:204] = 1
    image = np.dstack([noisy(one, 12), noisy(other, 12), noisy(one, 0)])
    assert twigcut.score(one | other, twigcut.segment(image, seeds).mask)["iou"] > 0.95


@pytest.mark.parametrize("mark", [1, 2])
def test_a_short_stroke_that_hugs_a_faint_edge_does_not_spill(mark):
    rows, columns = np.indices((300, 400))
    radius = np.hypot(rows - 150, columns - 200)
    truth, seeds = radius < 70, np.zeros(rows.shape, int)
    image = ndimage.gaussian_filter(noisy(truth, 0.7), 1.5)
    seeds[148:153, 150:250] = 2
    seeds[40:45, 100:300] = seeds[255:260, 100:300] = 1
    before = twigcut.score(truth, twigcut.segment(image, seeds).mask)["iou"]
    seeds[(np.abs(radius - (71.5, 68)[mark - 1]) < 1.5) & (columns > 268 - 2 * mark)] = mark
    assert twigcut.score(truth, twigcut.segment(image, seeds).mask)["iou"] > before - 0.01 > 0.85


@pytest.fixture(scope="module")
def drawn_shapes():
    """Pairs of a truth, whose label 1 has the strokes, and the mask that they give."""
    pairs = []
    for number in range(12):
        rng = np.random.default_rng([7, number])
        scene = draw_shapes(rng)
        seeds = 2 * (SimulatedUser(scene.truth, rng).scribbles() == 2)
        pairs.append((scene.truth, twigcut.segment(np.moveaxis(scene.rgb, 0, -1), seeds).mask))
    return pairs


def test_a_stroke_on_a_drawn_shape_takes_all_of_it_and_does_not_flood_the_ground(drawn_shapes):
    for truth, mask in drawn_shapes:
        assert mask[truth == 1].mean() > 0.95
        assert (mask & (truth == 0)).sum() < 0.15 * (truth != 0).sum()


@pytest.mark.xfail(strict=True, reason="default spills a twentieth of a shape's area around it")
def test_a_stroke_on_a_drawn_shape_takes_nothing_of_the_even_ground(drawn_shapes):
    spills = [(mask & (truth == 0)).sum() / (truth == 1).sum() for truth, mask in drawn_shapes]
    assert all(mask[truth == 1].mean() > 0.95 for truth, mask in drawn_shapes)
    assert np.mean(spills) < 0.03
