"""Train the bundled model `volume`, on made-up volumes and on two folds of `hippocampus`."""

import nibabel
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
from .stages import kept

HELD_OUT = 0
INVENTED_SHARE = 0.62


def scans(data, folds):
    files = sorted((data / "hippocampus" / "images").iterdir())
    return [
        twigcut.Example(
            np.asarray(nibabel.load(f).dataobj),
            np.asarray(nibabel.load(f.parent.parent / "masks" / f.name).dataobj).astype(int),
            spacing=(1, 1, 1),
        )
        for k in folds
        for f in files[k::3]
    ]


def exercises(data, n, purpose):
    """A scan comes with its two parts as labels, and with both as one object."""
    real = [scene_of(each) for each in scans(data, (1, 2))]
    real += [scene._replace(truth=scene.truth.clip(max=1)) for scene in real]
    for number in range(n):
        rng = np.random.default_rng([purpose, number])
        scene = scenes.made_up(real, rng, INVENTED_SHARE)
        if not scene.among_many and rng.random() < 0.15:  # as one of many labels
            scene = scene._replace(among_many=True)
        yield Exercise(scene, rng)


@kept
def volume_locator(data):
    start = Locator.untrained(LOCATOR_CUES, (16, 32, 32, 32), ndim=3)
    lessons = [
        lesson for each in exercises(data, 750, 0) for lesson in each.for_locator(start.cues)
    ]
    return taught(start, lessons, steps=3000, rate=0.005)


@kept
def volume_refiner(data):
    first = volume_locator(data)
    lessons = [
        lesson
        for each in exercises(data, 320, 1)
        for lesson in each.for_refiner(REFINER_CUES, first)
    ]
    return taught(
        Refiner.untrained(REFINER_CUES, (16, 16), ndim=3), lessons, steps=3000, rate=0.005
    )


@kept
def volume_model(data):
    model = Model.following(Cascade(locator=volume_locator(data), refiner=volume_refiner(data)))
    examples = [
        twigcut.Example(
            np.moveaxis(each.scene.rgb, 0, -1),
            each.scene.truth,
            each.seeds(),
            spacing=each.scene.spacing,
        )
        for each in exercises(data, 30, 2)
    ]
    fit = fit_head(model, examples, len(examples), losses.Skeleton(), **HEAD_OPTIONS)
    notes = {"loss": "Skeleton()", "regularizer": fit.regularizer, "gap": fit.gap}
    seen = [each.fingerprint for each in scans(data, (1, 2))]
    return model.with_weights(fit.weights, training=notes, trained_on=seen)
