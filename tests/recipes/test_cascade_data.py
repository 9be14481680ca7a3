import numpy as np
import pytest

import twigcut
from recipes.cascade_data import scenes
from recipes.cascade_data.sampler import Sampler
from tests.segmentation.test_volumes import gourd
from twigcut.interaction.simulated_user import SimulatedUser
from twigcut.training.networks.scenes import Scene, make_scene


@pytest.mark.parametrize("seed", range(4))
def test_made_up_hints_never_contradict_their_made_up_truth(beetle, seed):
    rng = np.random.default_rng(seed)
    real = Scene(
        np.moveaxis(beetle.image, -1, 0) / np.float32(255),
        beetle.truth.astype(np.int8),
        beetle.seeds,
    )
    scene = scenes.mottle(scenes.draw_scene([real], rng, invented_share=0.5), rng)
    user, truth = SimulatedUser(scene.truth, rng), scene.truth
    drawn = [
        getattr(user, style)() for style in ("frame", "scribbles", "daubs", "clicks", "trimap")
    ]
    for seeds in (
        *drawn,
        user.corrections(user.blank(), truth == 0, 5),
        user.touch_ups(user.blank(), 5),
    ):
        assert seeds.any()
        assert (truth[seeds > 0] == seeds[seeds > 0] - 1).all()
    assert (truth[user.box().slices] > 0).sum() == (truth > 0).sum()


@pytest.mark.parametrize("number", range(4))
def test_made_up_strokes_on_made_up_volumes_are_right(number):
    rng = np.random.default_rng(number)
    scene = scenes.draw_scene([make_scene(gourd())], rng, invented_share=1)
    seeds = Sampler(scene, rng).seeds()
    assert 0 < (seeds > 0).mean() < 0.5
    assert (scene.truth[seeds > 0] == seeds[seeds > 0] - 1).all()


def test_the_recipes_own_samples_fit_their_networks(beetle):
    cascade, rng = twigcut.load_model().network, np.random.default_rng(0)
    sampler = Sampler(make_scene(beetle), rng, one_sided=True)
    for network, samples in (
        (cascade.enlarger, sampler.for_enlarger(cascade.enlarger.cues, cascade)),
        (cascade.locator, sampler.for_touch_ups(cascade.locator.cues)),
    ):
        for sample in samples:
            planes, target, *_ = sample.unpack()
            assert ((network.logits(planes) > 0) == (target > 0.5)).mean() > 0.9
