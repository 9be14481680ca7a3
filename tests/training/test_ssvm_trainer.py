"""The trainer's stages, on problems of a few numbers."""

import numpy as np
import pytest

import twigcut
from twigcut import losses
from twigcut._utils.parallel import executor
from twigcut.training.ssvm import problems
from twigcut.training.ssvm.trainer import Trainer, sure_gain


@pytest.fixture(scope="module")
def oracles():
    """The object is where the first feature is negative, but for some outliers."""
    features = np.dstack([np.random.default_rng(0).normal(size=(6, 60)), np.ones((6, 60))])
    truths = features[..., 0] < 0
    features[:, :5, 0], truths[:, :5] = 3, True
    listed = (twigcut.Problem(each, np.zeros((1, 60, 1)), offsets=[(1,)]) for each in features)
    return [problems._prepare(pair, losses.Hamming()) for pair in zip(listed, truths, strict=True)]


@pytest.fixture
def trainer_of():
    with executor(1) as pool:
        yield lambda oracles: Trainer(pool, oracles)


def test_cross_validation_scores_each_example_once_and_trains_on_the_others(oracles, trainer_of):
    trainer, asked = trainer_of(oracles), []
    ask = trainer.ask

    def noting(question, weights, examples):
        asked.append((question.__name__, set(examples)))
        return ask(question, weights, examples)

    trainer.ask = noting
    trainer.cross_validate([0, 1, 2, 4, 5])
    folds = [(asked[i - 1][1], held) for i, (name, held) in enumerate(asked) if name == "predicted"]
    assert [held for _, held in folds[:3]] == [{0, 4}, {1, 5}, {2}]
    assert all(rest == {0, 1, 2, 4, 5} - held for rest, held in folds)


def test_tightening_on_some_examples_is_that_on_those_alone(oracles, trainer_of):
    among = trainer_of(oracles).train([3, 5], 1e-2, 1e-6)
    alone = trainer_of(oracles[3::2]).train([0, 1], 1e-2, 1e-6)
    assert among.weights == pytest.approx(alone.weights, abs=1e-6)


def test_initial_weights_that_end_worse_are_not_taken(oracles, trainer_of):
    fit = trainer_of(oracles).train(range(6), 1.0, tighten=1, initial=np.array([-50.0, 0, 0]))
    assert fit.weights[0] > 0


def test_a_gain_counts_less_its_standard_error():
    assert sure_gain(np.array([0.5, 0.5]), np.array([0.4, 0.2])) == pytest.approx(0.1)
    assert sure_gain(np.array([0.5, 0.5]), np.array([0.6, 0.2])) < 0
