"""Train the bundled model `volume`, on made-up volumes and on two folds of `hippocampus`."""

import numpy as np

import twigcut
from twigcut import losses
from twigcut.models import Model
from twigcut.models.cascade import Cascade, Locator, Refiner
from twigcut.training.networks import scenes
from twigcut.training.networks.cascades import scene_of
from twigcut.training.networks.curriculum import Exercise

from .cascades import LOCATOR_CUES, RATE, REFINER_CUES, taught, untrained, with_head
from .folds import photos
from .stages import kept

HELD_OUT = 0
#: For each course of the locator: the exercises, the made-up share of them, the steps, the rate.
COURSES = (900, 0.42, 4500, RATE), (400, 0.55, 1200, 0.002)
FOR_LOCATOR, FOR_REFINER, FOR_HEAD = range(3, 6)  # for random numbers


def scans(data, folds):
    return list(photos(data, "hippocampus", folds))


def exercises(data, n, purpose, course=0):
    """A scan comes with its two parts as labels, and with both as one object."""
    real = [scene_of(each) for each in scans(data, (1, 2))]
    real += [scene._replace(truth=scene.truth.clip(max=1)) for scene in real]
    for number in range(n):
        rng = np.random.default_rng([purpose + 3 * course, number])
        scene = scenes.made_up(real, rng, COURSES[course][1])
        if not scene.among_many and rng.random() < 0.15:  # as one of many labels
            scene = scene._replace(among_many=True)
        yield Exercise(scene, rng)


@kept
def volume_locator(data, course):
    """Each course goes on from the last with new lessons, since all would not fit in memory."""
    blank = untrained(Locator, LOCATOR_CUES, (16, 32, 32, 32), ndim=3)
    start = volume_locator(data, course - 1) if course else blank
    n, _, steps, rate = COURSES[course]
    found = exercises(data, n, FOR_LOCATOR, course)
    lessons = [lesson for each in found for lesson in each.for_locator(start.cues)]
    return taught(start, lessons, steps, rate)


@kept
def volume_refiner(data):
    start, first = untrained(Refiner, REFINER_CUES, (16, 16), ndim=3), volume_locator(data, 0)
    found = exercises(data, 320, FOR_REFINER)
    lessons = [lesson for each in found for lesson in each.for_refiner(start.cues, first)]
    return taught(start, lessons, 3000, RATE)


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
        for each in exercises(data, 30, FOR_HEAD)
    ]
    seen = [each.fingerprint for each in scans(data, (1, 2))]
    return with_head(model, [(e, model) for e in examples], losses.Skeleton(), trained_on=seen)
