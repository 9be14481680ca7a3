"""Training that starts from the bundled model."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import twigcut
from twigcut.training.networks import fine_tuning


def bodies(examples):
    """A user who does not want the legs, which the bundled model takes pains to keep."""
    return [
        replace(each, truth=ndimage.binary_opening(each.truth, iterations=2)) for each in examples
    ]


@pytest.fixture
def briefly(monkeypatch):
    for name, value in {"N_DRAWS": 5, "LOCATOR_STEPS": 25, "REFINER_STEPS": 40}.items():
        monkeypatch.setattr(fine_tuning, name, value)


def test_five_examples_teach_another_idea_of_the_object(beetles, briefly):
    examples = bodies(beetles)
    model = twigcut.train(examples[:5])
    assert model.training["networks_tuned"]
    assert twigcut.evaluate(examples[5:]).mean["iou"] < 0.8
    assert twigcut.evaluate(examples[5:], model).mean["iou"] > 0.88


def test_an_easy_first_example_does_not_hide_what_the_others_teach(beetles, briefly):
    first, *others = bodies(beetles[:3])
    easy = replace(first, seeds=first.truth + 1)
    easy.seeds[0] = 0
    assert twigcut.train([easy, *others]).training["networks_tuned"]


def test_examples_that_teach_nothing_change_no_mask(beetles):
    agreed = [
        replace(each, truth=twigcut.segment(each.image, each.seeds).labels) for each in beetles[:3]
    ]
    model, new = twigcut.train(agreed), beetles[5]
    assert model.network == twigcut.load_model().network
    assert (
        twigcut.segment(new.image, new.seeds, model=model).mask
        == twigcut.segment(new.image, new.seeds).mask
    ).all()
    assert set(twigcut.load_model().trained_on) < set(model.trained_on)


def test_masks_alone_get_made_up_strokes(beetles):
    examples = [replace(each, seeds=None) for each in beetles[:2]]
    model = twigcut.train(examples, model="default")
    assert twigcut.evaluate(beetles[5:], model).mean["iou"] > 0.9
    with pytest.raises(twigcut.InputError, match="both an object and a background"):
        twigcut.train([replace(examples[0], truth=np.zeros((64, 80)))], model="default")
