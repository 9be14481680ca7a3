import gc
import pickle
import weakref

import numpy as np
import pytest
from scipy.special import expit

import twigcut
from tests.helpers import STORED
from tests.helpers.toy_predictor import Threshold
from tests.segmentation.test_large_images import spider
from twigcut._utils import tiling
from twigcut.data import prepared_image
from twigcut.models import Model, Prediction
from twigcut.models.cascade import Cascade


def assert_consistent(result, seeds, agreement=0.99):
    planes = result.label_probabilities
    assert result.probability.dtype == np.float32
    assert np.allclose(sum(planes.values()), 1, atol=1e-5)
    assert np.allclose(result.probability, 1 - planes[0], atol=1e-5)
    assert 0 <= result.probability.min() <= result.probability.max() <= 1
    assert ((result.probability > 0) & (result.probability < 1)).any()
    likeliest = np.array(list(planes))[np.argmax(list(planes.values()), axis=0)]
    assert (likeliest == result.labels)[result.mask | (likeliest > 0)].mean() > agreement
    for label, plane in planes.items():
        assert (plane[seeds > 0] == (seeds[seeds > 0] == label + 1)).all()


def test_it_is_the_sigmoid_of_the_logits(beetle, monkeypatch):
    logit = np.linspace(-6, 6, 64 * 80).reshape(64, 80)
    monkeypatch.setattr(Threshold, "predict", lambda *_: Prediction({1: logit}))
    result = twigcut.segment(beetle.image, model=Model.following(Threshold(level=0)))
    assert np.allclose(result.probability, expit(logit), atol=1e-3)


@pytest.mark.parametrize("model", ["default", "paper", STORED / "model-v2-recogniser.json"])
def test_it_agrees_with_the_mask_and_the_seeds(beetle, model):
    assert_consistent(twigcut.segment(beetle.image, beetle.seeds, model=model), beetle.seeds, 0.9)


@pytest.mark.parametrize("size", ["whole", "tiles"])
def test_many_labels_keep_their_numbers(size, monkeypatch):
    if size == "tiles":
        monkeypatch.setattr(prepared_image, "LARGE", 50_000)
        monkeypatch.setattr(prepared_image, "WORKING_PIXELS", 30_000)
        monkeypatch.setitem(tiling.SIDES, 2, 128)
    image, seeds, _ = spider(300, 400)
    image[30:90, 30:110], seeds[60, 50:90] = (220, 200, 40), 7
    result = twigcut.segment(image, seeds)
    assert list(result.label_probabilities) == [0, 1, 6]
    assert result.label_probabilities[6][35:85, 35:105].min() > 0.9
    assert_consistent(result, seeds, 0.95)


def test_it_follows_the_mask_into_a_crop(beetle):
    margins = (300, 500), (600, 400)
    image, seeds = np.pad(beetle.image, (*margins, (0, 0)), "median"), np.pad(beetle.seeds, margins)
    result = twigcut.segment(image, seeds)
    assert not result.probability[:, :100].any()
    assert_consistent(result, seeds, 0.95)


def test_no_data_is_background_and_an_empty_canvas_has_zeros(beetle):
    image = beetle.image.astype(float)
    image[:, 55:] = np.nan
    assert not twigcut.segment(image, beetle.seeds).probability[:, 55:].any()
    assert np.array_equal(twigcut.Canvas(image).result.probability, np.zeros((64, 80)))


def test_a_result_holds_no_encoding_and_can_be_pickled(beetle, monkeypatch):
    encodings, encode = [], Cascade.encode

    def watched(self, image):
        encodings.append(weakref.ref(encoding := encode(self, image)))
        return encoding

    monkeypatch.setattr(Cascade, "encode", watched)
    result = twigcut.segment(beetle.image, beetle.seeds)
    gc.collect()
    assert [each() for each in encodings] == [None]
    assert np.array_equal(pickle.loads(pickle.dumps(result)).probability, result.probability)


def test_an_image_that_was_drawn_on_since_is_noticed(beetle):
    image = beetle.image.copy()
    result = twigcut.segment(image, beetle.seeds)
    image[result.mask] = 0
    with pytest.raises(twigcut.InputError, match="has been changed"):
        _ = result.probability
