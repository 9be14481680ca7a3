"""python -m recipes.cascades DATA [NAME ...]: train the bundled models.

`default` and `sam` are trained four times: without each fold, for the figures, and on all photos.
"""

import sys
from pathlib import Path

import numpy as np

import twigcut
from twigcut import losses
from twigcut._utils.parallel import executor
from twigcut.data.prepared_image import PreparedImage
from twigcut.models import BUNDLED, PAPER_CUES, Model
from twigcut.models.cascade import Cascade, Locator, Refiner
from twigcut.training.networks import scenes
from twigcut.training.networks.cascades import scene_of, teaching
from twigcut.training.networks.curriculum import Exercise
from twigcut.training.networks.optimizer import stabilize
from twigcut.training.ssvm.oracle import ExampleOracle
from twigcut.training.ssvm.trainer import Trainer
from twigcut.training.train import prepare

from .folds import FOLDS, SETS, photos
from .stages import kept, side_by_side

ALL = "all"  # in place of the fold that is left out
LOCATOR_CUES = ("hints", "image", "distances", "paths", "colours", "likeness", "refit")
SAM_CUES = (*LOCATOR_CUES, "sam", "dino")
REFINER_CUES = ("hints", "image", "colours", "matte")
RATE = 0.004
#: Where the head's search starts: the weights of the three clipped logits, and of the bias.
HEADS = [
    -gain * np.array([*clips, lean])
    for clips in ((0, 0, 1), (0.3, 0.2, 0.5))
    for gain in (0.5, 0.8, 1.5)
    for lean in (0, 0.3, 0.6)
]
FOR_LOCATOR, FOR_REFINER, FOR_SAM, FOR_POLISH, FOR_ENLARGER = range(5)  # for random numbers
DRAWINGS = 0.1  # for each other scene; without them a locator sees photos' shapes in even colour


def others(left_out):
    return [fold for fold in FOLDS if fold != left_out]


def real_scenes(data, fold):
    """The few photos of twigs come twice."""
    return [scene_of(each) for name in (*SETS, "twigs") for each in photos(data, name, [fold])]


def varied_exercises(data, fold, n, invented_share, purpose):
    real = real_scenes(data, fold)
    for number in range(n):
        rng = np.random.default_rng([purpose, fold, number])
        scene = scenes.made_up(real, rng, invented_share)
        if purpose == FOR_REFINER and rng.random() < 0.35:
            scene = scenes.mottled(scene, rng)
        yield Exercise(scene, rng)


def locator_exercises(data, fold, n, purpose):
    yield from varied_exercises(data, fold, n, 0.2, purpose)
    for number in range(n, round(n * (1 + DRAWINGS))):
        rng = np.random.default_rng([purpose, fold, number])
        if (scene := scenes.drawn(rng)).is_usable:
            yield Exercise(scene, rng, one_sided=rng.random() < 0.6)


def sam_exercises(data, fold, purpose):
    """SAM takes seconds for each new image, so there are few made-up ones, and each comes twice."""
    real, rng = real_scenes(data, fold), np.random.default_rng([FOR_SAM, fold])
    invented = [scenes.made_up(real, rng, invented_share=1) for _ in range(9)]
    for number, whole in enumerate(real + 2 * invented):
        rng = np.random.default_rng([FOR_SAM, purpose, fold, number])
        if (scene := whole.one_label(rng)).is_usable:
            yield Exercise(scene, rng)


def untrained(kind, cues, widths, ndim=2):
    network = kind.untrained(cues, widths, ndim=ndim)
    return network.with_net(stabilize(network.net))


def taught(start, lessons, steps, rate):
    with executor(1) as pool:
        *_, net = teaching(start, lessons, pool, steps, rate)
    return start.with_net(net)


@kept
def overviews(data, name, fold):
    if name == "sam":
        exercises, cues = sam_exercises(data, fold, FOR_LOCATOR), SAM_CUES
    else:
        exercises, cues = locator_exercises(data, fold, 680, FOR_LOCATOR), LOCATOR_CUES
    return [lesson for each in exercises for lesson in each.for_locator(cues)]


@kept
def touch_ups(data, fold):
    exercises = sam_exercises(data, fold, FOR_POLISH)
    return [lesson for each in exercises for lesson in each.for_polish(SAM_CUES)]


@kept
def locator(data, left_out):
    lessons = [lesson for fold in others(left_out) for lesson in overviews(data, "default", fold)]
    return taught(untrained(Locator, LOCATOR_CUES, (16, 32, 32, 48, 48)), lessons, 3500, RATE)


@kept
def polished(data, name, left_out):
    """The locator after a second course: on SAM's cues, or on reviewing its own first looks."""
    folds, start, lessons = others(left_out), locator(data, left_out), []
    if name == "sam":
        for fold in folds:
            lessons += overviews(data, name, fold) + touch_ups(data, fold)
        return taught(start.with_cues("sam", "dino"), lessons, 400 * len(folds), 0.003)
    start = start.with_cues("review")
    for fold in folds:
        lessons += overviews(data, name, fold)[::2]
        for each in locator_exercises(data, fold, 720 // len(folds), FOR_POLISH):
            lessons += each.for_review(start)
    return taught(start, lessons, 4500, RATE)


@kept
def refiner(data, name, left_out):
    folds, first = others(left_out), polished(data, name, left_out)
    if name == "sam":
        start, steps, rate = refiner(data, "default", left_out).with_cues("sam"), 450, 0.002
        exercises = (sam_exercises(data, fold, FOR_REFINER) for fold in folds)
    else:
        start, steps, rate = untrained(Refiner, REFINER_CUES, (16, 16, 32, 32)), 2000, RATE
        exercises = (varied_exercises(data, fold, 220, 0.3, FOR_REFINER) for fold in folds)
    lessons = [
        lesson
        for some in exercises
        for each in some
        for lesson in each.for_refiner(start.cues, first)
    ]
    return taught(start, lessons, steps * len(folds), rate)


@kept
def enlarger(data):
    """It serves all folds, since it sees no photo that is large enough to need it, and no twigs."""
    small = [each for name in ("iseg", "graz") for each in photos(data, name)]
    real = [scene_of(each) for each in small if PreparedImage(each.image).smaller is None]
    cascade, lessons = (
        Cascade(locator=polished(data, "default", 0), refiner=refiner(data, "default", 0)),
        [],
    )
    for number in range(900):
        rng = np.random.default_rng([FOR_ENLARGER, number])
        if rng.random() < 0.2:
            scene = scenes.plotted(rng)
        elif (scene := scenes.made_up(real, rng, 0.55)) and rng.random() < 0.35:
            scene = scenes.magnified(scene, rng)
        if scene.is_usable:
            lessons += Exercise(scene, rng).for_enlarger(REFINER_CUES, cascade)
    return taught(untrained(Refiner, REFINER_CUES, (16, 16)), lessons, 5000, RATE)


def untuned(data, name, left_out):
    stages = {"locator": polished(data, name, left_out), "refiner": refiner(data, name, left_out)}
    return Model.following(Cascade(**stages, enlarger=enlarger(data)))


def head_examples(data, name, left_out):
    """The photos of twigs, and enough others to weigh about twice as much.

    Each comes with networks that never saw it, since they are too sure on their own photos.
    """
    models = {fold: untuned(data, name, fold) for fold in others(left_out)}
    return [
        (example, model)
        for fold, model in models.items()
        for example in (*photos(data, "twigs", 2 * [fold]), *photos(data, "iseg", [fold])[::4])
    ]


def with_head(model, examples, loss, **notes):
    """The ramp bound, from the start with the least loss. The hinge bound leads away from it."""
    with executor(1) as pool:
        trainer = Trainer(pool, list(pool.map(lambda pair: prepare(*pair, loss), examples)))
        everyone = range(len(examples))
        start = min(
            (np.append(head, model.weights[len(head) :]) for head in HEADS),
            key=lambda w: sum(
                each.loss for each in trainer.ask(ExampleOracle.predicted, w, everyone)
            ),
        )
        fit = trainer.adapt(everyone, start, regularizer=0.01)
    training = {"loss": repr(loss), "regularizer": fit.regularizer, "gap": fit.gap}
    return model.with_weights(fit.weights, training=training, **notes)


@kept
def finished(data, name, left_out):
    model, examples = untuned(data, name, left_out), head_examples(data, name, left_out)
    seen = [each.fingerprint for part in SETS for each in photos(data, part, others(left_out))]
    return with_head(model, examples, losses.Skeleton(), trained_on=seen, for_volumes="volume")


def n_lessons(data, name, fold):
    return len(overviews(data, name, fold) + (touch_ups(data, fold) if name == "sam" else []))


def main(data, names):
    for name in names:
        if name == "paper":
            examples = twigcut.read_dataset(data / "iseg") + twigcut.read_dataset(data / "twigs")
            model = twigcut.train(examples, model=Model.blank(PAPER_CUES))
        elif name == "volume":
            from .volume import volume_model  # it builds on this module

            model = volume_model(data)
        else:
            side_by_side(n_lessons, data, [(name, fold) for fold in FOLDS])
            keys = [(name, fold) for fold in (ALL, *FOLDS)]
            side_by_side(refiner, data, keys)
            model, *_ = side_by_side(finished, data, keys)
        model.save(BUNDLED[name])


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or BUNDLED)
