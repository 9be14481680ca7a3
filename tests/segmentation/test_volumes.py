"""Volumes, from arrays."""

import numpy as np
import pytest
from scipy import ndimage

import twigcut
from tests.helpers import STORED
from twigcut import losses
from twigcut.data.hints import Hints
from twigcut.data.prepared_image import PreparedImage
from twigcut.models import PAPER_CUES, Model


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())


def gourd(number=0, shape=(30, 34, 38), noise=12):
    """A ball with a stalk that leaves the one slice with strokes."""
    rng = np.random.default_rng(number)
    centre = np.array(shape) // 2 + rng.integers(-2, 3, 3)
    z, y, x = (np.indices(shape).T - centre).T / min(shape)
    truth = (z**2 + y**2 + x**2 < 0.25**2) | (((y - z / 3) ** 2 + x**2 < 0.06**2) & (z > 0))
    seeds = np.zeros(shape, np.uint8)
    seeds[centre[0], [2, -3], 2:-2] = 1
    seeds[centre[0], centre[1], centre[2] - min(shape) // 6 : centre[2] + min(shape) // 6] = 2
    return twigcut.Example(
        80 + 70 * truth + rng.normal(0, noise, shape), truth, seeds, f"gourd{number}"
    )


def test_strokes_on_one_slice_segment_the_volume():
    example = gourd()
    result = twigcut.segment(example.image, example.seeds)
    assert result.exact
    assert dice(result.mask, example.truth) > 0.97
    assert result.mask[-3:].any()
    assert (twigcut.Canvas(example.image).paint(example.seeds).mask == result.mask).all()


def test_a_large_volume_goes_in_tiles():
    example = gourd(shape=(128, 136, 140), noise=25)
    result = twigcut.segment(example.image.astype(np.float32), example.seeds)
    assert not result.exact
    assert dice(result.mask, example.truth) > 0.97


def test_thick_slices_colours_boxes_priors_and_many_labels():
    example = gourd(shape=(48, 48, 48))
    image, truth, seeds = example.image, example.truth, example.seeds
    thick = slice(np.argwhere(seeds)[0, 0] % 4, None, 4)
    assert (
        dice(twigcut.segment(image[thick], seeds[thick], spacing=(4, 1, 1)).mask, truth[thick])
        > 0.95
    )
    assert dice(twigcut.segment(image[..., None] * [1, 0.5, 0.2], seeds).mask, truth) > 0.97
    boxed = twigcut.segment(image, box=(8, 7, 6, 40, 41, 42)).mask
    assert dice(boxed[:42], truth[:42]) > 0.95
    assert not boxed[42:].any()
    assert dice(twigcut.segment(image, prior=ndimage.binary_erosion(truth)).mask, truth) > 0.95
    image, seeds = image.copy(), seeds.copy()
    image[2:12, 2:14, 30:44] += 160
    seeds[6, 8, 34:40] = 3
    labels = twigcut.segment(image, seeds, connected=True).labels
    assert dice(labels == 1, truth) > 0.95
    assert (labels[2:12, 2:14, 30:44] == 2).mean() > 0.95


def test_a_boundary_costs_by_its_area():
    hints, model = (
        Hints.of((4, 5, 6), np.arange(120).reshape(4, 5, 6) % 3),
        twigcut.load_model("paper"),
    )
    even, thick = (
        model.linear_energy(PreparedImage(np.zeros((4, 5, 6)), spacing), hints)
        .energy(model.weights)
        .weights.reshape(3, -1)[:, 0]
        for spacing in ((2, 2, 2), (6, 2, 2))
    )
    assert thick / even == pytest.approx([1, 1, 1 / 3])


def test_three_axes_are_told_apart():
    assert PreparedImage(np.zeros((5, 6, 3))).shape == (5, 6)
    assert PreparedImage(np.zeros((5, 6, 3)), spacing=(1, 1, 1)).shape == (5, 6, 3)
    assert PreparedImage(np.zeros((5, 6, 7))).shape == (5, 6, 7)
    assert PreparedImage(np.zeros((5, 6, 7)), like=(5, 6)).shape == (5, 6)
    with pytest.raises(twigcut.InputError, match="sizes differ"):  # strokes still in colour
        twigcut.segment(np.zeros((5, 6, 3)), np.full((5, 6, 3), 2))
    with pytest.raises(twigcut.InputError, match="spacing has 3 numbers"):
        twigcut.segment(np.zeros((5, 6)), np.full((5, 6), 2), spacing=(1, 1, 1))


@pytest.mark.parametrize("loss", losses.NAMED)
def test_the_published_features_learn_with_each_loss(loss):
    examples = [gourd(number, (12, 14, 16)) for number in range(3)]
    model = twigcut.train(
        examples[:2], loss, model=Model.blank(PAPER_CUES), regularizer=1e-3, tighten=0
    )
    mask = twigcut.segment(examples[2].image, examples[2].seeds, model=model).mask
    assert losses.resolve(loss)(examples[2].truth, mask) < 0.05


def test_training_with_strokes_starts_from_the_volume_model(beetle):
    examples = [gourd(number) for number in range(3)]
    model = twigcut.train(examples[:2])
    assert (
        dice(
            twigcut.segment(examples[2].image, examples[2].seeds, model=model).mask,
            examples[2].truth,
        )
        > 0.97
    )
    with pytest.raises(twigcut.InputError, match="knows volumes, and this is an image"):
        twigcut.segment(beetle.image, beetle.seeds, model=model)
    with pytest.raises(twigcut.InputError, match="images and volumes are mixed"):
        twigcut.train([examples[0], beetle])


def test_training_without_strokes(tmp_path):
    examples = [gourd(number, (16, 18, 20)) for number in range(3)]
    twigcut.train([twigcut.Example(each.image, each.truth) for each in examples[:2]]).save(
        tmp_path / "model.json"
    )
    assert (
        dice(
            twigcut.segment(examples[2].image, model=tmp_path / "model.json").mask,
            examples[2].truth,
        )
        > 0.93
    )


@pytest.mark.parametrize("name", ["model-v3-volumes", "model-v3-cascade"])
def test_a_stored_model_still_works(name):
    example, path = gourd(5, (16, 18, 20)), STORED / f"{name}.json"
    assert (
        dice(twigcut.segment(example.image, example.seeds, model=path).mask, example.truth) > 0.93
    )
