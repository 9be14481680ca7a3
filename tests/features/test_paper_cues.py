import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

from tests.helpers import reference
from twigcut.data.hints import Hints
from twigcut.data.prepared_image import PreparedImage
from twigcut.features import ImageFeatures, LabelHints, gaussian_mixture
from twigcut.features.geodesic import GeodesicGraph
from twigcut.models import PAPER_CUES, Model

EIGHT = ((0, 1), (1, -1), (1, 0), (1, 1))


def matrix(features, n_rows):
    columns = np.zeros((features.n_features, n_rows), np.float32)
    for weights, column in zip(np.eye(len(columns)), columns, strict=True):
        features.add_product(weights, column)
    return columns


@pytest.fixture(scope="module")
def image(beetle):
    return PreparedImage(beetle.image)


@pytest.fixture(scope="module")
def paper(image, beetle):
    return Model.blank(PAPER_CUES).linear_energy(image, Hints.of(image.shape, beetle.seeds))


@pytest.mark.parametrize("shape", [(17, 23), (1, 9), (9, 1), (6, 2)])
def test_geodesics_match_scipy(shape):
    rng = np.random.default_rng(0)
    lengths = rng.random((4, *shape)) ** 3 * (rng.random((4, *shape)) < 0.9)
    sources = np.zeros(shape, bool)
    sources.flat[[0, 5]] = True
    expected = reference.shortest_paths(lengths, EIGHT, sources)
    assert GeodesicGraph(lengths).distance_from(sources) == pytest.approx(expected, abs=2e-3)


def test_the_mixture_fits_as_well_as_scikit_learns():
    rng = np.random.default_rng(1)
    clusters = [
        rng.normal(size=(500, 3)) @ rng.normal(0, 0.03, (3, 3)) + rng.random(3) for _ in range(5)
    ]
    colours = np.concatenate(clusters)
    theirs = GaussianMixture(5, reg_covar=1e-4, random_state=0).fit(colours).score(colours)
    density = (
        gaussian_mixture.likelihood(gaussian_mixture.fit(colours.T), colours.T) - 0.05
    ) / 0.95
    assert np.log(density).mean() == pytest.approx(theirs, abs=0.05)


def test_the_paper_has_51_unary_features_from_zero_to_one(paper):
    unary = matrix(paper.unary[1], paper.seeds.size)
    assert len(unary) == 51
    assert unary.max(axis=1) == pytest.approx(1)
    assert unary.min(axis=1) == pytest.approx(np.eye(51)[6])  # all but the bias


def test_distance_features_are_ramps(paper, image, beetle):
    ramps = matrix(paper.unary[1], paper.seeds.size)[11:].reshape(4, 2, 5, *image.shape)
    distance = reference.shortest_paths(image.rgb_differences, EIGHT, beetle.seeds == 1)
    for level, ramp in enumerate(ramps[2, 1], 1):
        assert ramp == pytest.approx(
            np.minimum(distance / (level / 5 * distance.max()), 1), abs=3e-3
        )


def test_the_posterior_favours_the_objects_colours(image, beetle):
    hints = LabelHints(ImageFeatures(image), beetle.seeds == 2, beetle.seeds == 1)
    for odds in (hints.rgb_odds, hints.luv_odds):
        assert ((odds > 0) == beetle.truth).mean() > 0.99


def test_pairwise_features_follow_their_formula(paper, image):
    pairwise = matrix(paper.pairwise, 4 * paper.seeds.size).reshape(2, 6, 4, *image.shape)
    rgb = image.rgb
    right, down = (np.square(np.diff(rgb, axis=axis)).sum(axis=0) for axis in (2, 1))
    falling = np.square(rgb[:, 1:, 1:] - rgb[:, :-1, :-1]).sum(axis=0)
    rising = np.square(rgb[:, 1:, :-1] - rgb[:, :-1, 1:]).sum(axis=0)
    beta = 2 / np.concatenate([right, down, falling, rising], axis=None).mean()
    for k, rate in enumerate([0, 0.1, 0.3, 1, 3, 10]):
        assert pairwise[0, k, 0, :, :-1] == pytest.approx(np.exp(-rate * beta * right), abs=4e-3)
        assert pairwise[1, k, 3, :-1, :-1] == pytest.approx(
            np.exp(-rate * beta * falling), abs=4e-3
        )
    assert not pairwise[0, :, [1, 3]].any()
    assert not pairwise[1, :, [0, 2]].any()


def test_a_change_in_features_is_the_change_in_energy(paper, beetle):
    weights = np.abs(np.random.default_rng(2).normal(size=63))
    before, after = beetle.truth, np.roll(beetle.truth, 5, axis=1)
    energy = paper.energy(weights)
    change = energy.value(after) - energy.value(before)
    assert paper.change(before, after) @ weights == pytest.approx(change, rel=1e-4)
