import numpy as np
import pytest

import twigcut
from tests.graphcut.test_many_labels import two_species
from twigcut.data.hints import Hints
from twigcut.data.prepared_image import PreparedImage
from twigcut.models import Caps, Model

COLOUR = ("bias", "colour_posteriors", "contrast")


@pytest.mark.parametrize("n_labels", [2, 3])
def test_the_features_give_the_cooperative_energy(beetles, n_labels):
    example = beetles[0] if n_labels == 2 else two_species(*beetles[:2])
    model = Model.blank(COLOUR).model_copy(update={"caps": Caps(slope=0.3)})
    linear = model.linear_energy(
        PreparedImage(example.image), Hints.of(example.truth.shape, example.seeds)
    )
    weights = np.random.default_rng(0).random(len(model.weights)) * np.repeat([1, 0.02], [17, 8])
    energy, before, after = linear.energy(weights), example.truth, np.roll(example.truth, 4, axis=0)
    reliefs = [linear.relief(labels, weights) for labels in (before, after)]
    assert reliefs[0] @ weights < 0  # some caps are in use
    features = linear.change(before, after) + reliefs[1] - reliefs[0]
    assert features @ weights == pytest.approx(energy.value(after) - energy.value(before), rel=1e-4)


@pytest.mark.parametrize("start", ["paper", "default"])
def test_a_cooperative_model_trains_saves_and_segments_exactly(run, dataset, beetles, start):
    for path in dataset.glob("*/beetle[23].png"):
        path.unlink()
    arguments = "--cooperative", "--model", start, "--regularizer", "1e-2", "-o", "model.json"
    assert run("train", dataset, *arguments)[0] == 0
    model = twigcut.load_model("model.json")
    assert any(model.caps.weights)
    assert twigcut.evaluate(beetles[4:], model).mean["cldice"] > 0.9
    assert twigcut.segment(beetles[5].image, beetles[5].seeds, model=model).exact
    pair = two_species(*beetles[6:])
    assert twigcut.evaluate([pair], model).mean["iou"] > 0.85
