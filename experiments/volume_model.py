"""Train the bundled model `volume`, on made-up volumes and on two folds of `hippocampus`."""

import numpy as np

import twigcut
from twigcut import losses
from twigcut.model import Model
from twigcut.model.cascade import Cascade, Locator, Refiner
from twigcut.simulate import scenes
from twigcut.training.cascades import scene_of
from twigcut.training.curriculum import Exercise
from twigcut.training.images import fit_head

from .bundle import HEAD_OPTIONS, LOCATOR_CUES, REFINER_CUES, taught
from .folds import photos
from .stages import kept

HELD_OUT = 0
INVENTED_SHARES = 0.62, 0.42  # in each course
FOR_LOCATOR, FOR_REFINER, FOR_HEAD = range(3)


def scans(data, folds):
    return list(photos(data, "hippocampus", folds))


def exercises(data, n, course, purpose):
    """A scan comes with its two parts as labels, and with both as one object."""
    real = [scene_of(each) for each in scans(data, (1, 2))]
    real += [scene._replace(truth=scene.truth.clip(max=1)) for scene in real]
    for number in range(n):
        rng = np.random.default_rng([purpose + 3 * course, number])
        scene = scenes.made_up(real, rng, INVENTED_SHARES[course])
        if not scene.among_many and rng.random() < 0.15:  # as one of many labels
            scene = scene._replace(among_many=True)
        yield Exercise(scene, rng)


@kept
def volume_locator(data, course):
    """Each course goes on from the last with new lessons, since all would not fit in memory."""
    blank = Locator.untrained(LOCATOR_CUES, (16, 32, 32, 32), ndim=3)
    start = volume_locator(data, course - 1) if course else blank
    found = exercises(data, 750, course, FOR_LOCATOR)
    lessons = [lesson for each in found for lesson in each.for_locator(start.cues)]
    return taught(start, lessons, 3000 + 1000 * course, rate=0.005 - 0.001 * course)


@kept
def volume_refiner(data, course):
    blank = Refiner.untrained(REFINER_CUES, (16, 16), ndim=3)
    start, first = (
        volume_refiner(data, course - 1) if course else blank,
        volume_locator(data, course),
    )
    found = exercises(data, 320, course, FOR_REFINER)
    lessons = [lesson for each in found for lesson in each.for_refiner(start.cues, first)]
    return taught(start, lessons, 3000, rate=0.005 - 0.001 * course)


@kept
def volume_model(data):
    last = len(INVENTED_SHARES) - 1
    model = Model.following(
        Cascade(locator=volume_locator(data, last), refiner=volume_refiner(data, last))
    )
    examples = [
        twigcut.Example(
            np.moveaxis(each.scene.rgb, 0, -1),
            each.scene.truth,
            each.seeds(),
            spacing=each.scene.spacing,
        )
        for each in exercises(data, 30, 0, FOR_HEAD)
    ]
    fit = fit_head(model, examples, len(examples), losses.Skeleton(), **HEAD_OPTIONS)
    notes = {"loss": "Skeleton()", "regularizer": fit.regularizer, "gap": fit.gap}
    seen = [each.fingerprint for each in scans(data, (1, 2))]
    return model.with_weights(fit.weights, training=notes, trained_on=seen)
