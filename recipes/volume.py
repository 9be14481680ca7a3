"""Train the bundled model `volume`, on synthetic volumes and on two folds of `hippocampus`."""

import numpy as np

import twigcut
from twigcut import losses
from twigcut.models import Model
from twigcut.models.cascade import Cascade, Locator, Refiner
from twigcut.training.networks.scenes import make_scene

from .cascade_data import scenes
from .cascade_data.sampler import Sampler
from .cascades import LOCATOR_CUES, RATE, REFINER_CUES, train_network, untrained, with_head
from .folds import photos
from .stages import kept

HELD_OUT = 0
#: For each phase of the locator: the scenes, the synthetic share of them, the steps, the rate.
PHASES = (900, 0.42, 4500, RATE), (400, 0.55, 1200, 0.002)
FOR_LOCATOR, FOR_REFINER, FOR_HEAD = range(3, 6)  # for random numbers


def scans(data, folds):
    return list(photos(data, "hippocampus", folds))


def samplers(data, n, purpose, phase=0):
    """Yield samplers. A scan comes with its two parts as labels, and with both as one object."""
    real = [make_scene(each) for each in scans(data, (1, 2))]
    real += [scene._replace(truth=scene.truth.clip(max=1)) for scene in real]
    for number in range(n):
        rng = np.random.default_rng([purpose + 3 * phase, number])
        scene = scenes.draw_scene(real, rng, PHASES[phase][1])
        if not scene.among_many and rng.random() < 0.15:  # as one of many labels
            scene = scene._replace(among_many=True)
        yield Sampler(scene, rng)


@kept
def volume_locator(data, phase):
    """Train a phase on from the last with new samples, since all would not fit in memory."""
    blank = untrained(Locator, LOCATOR_CUES, (16, 32, 32, 32), ndim=3)
    start = volume_locator(data, phase - 1) if phase else blank
    n, _, steps, rate = PHASES[phase]
    found = samplers(data, n, FOR_LOCATOR, phase)
    samples = [sample for each in found for sample in each.for_locator(start.cues)]
    return train_network(start, samples, steps, rate)


@kept
def volume_refiner(data):
    start, first = untrained(Refiner, REFINER_CUES, (16, 16), ndim=3), volume_locator(data, 0)
    found = samplers(data, 320, FOR_REFINER)
    samples = [sample for each in found for sample in each.for_refiner(start.cues, first)]
    return train_network(start, samples, 3000, RATE)


@kept
def volume_model(data):
    model = Model.following(Cascade(locator=volume_locator(data, 1), refiner=volume_refiner(data)))
    examples = [
        twigcut.Example(
            np.moveaxis(each.scene.rgb, 0, -1),
            each.scene.truth,
            each.seeds(),
            spacing=each.scene.spacing,
        )
        for each in samplers(data, 30, FOR_HEAD)
    ]
    seen = [each.fingerprint for each in scans(data, (1, 2))]
    return with_head(model, [(e, model) for e in examples], losses.Skeleton(), trained_on=seen)
