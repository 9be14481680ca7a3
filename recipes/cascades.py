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
from twigcut.training.networks.fine_tuning import fit_network
from twigcut.training.networks.scenes import make_scene
from twigcut.training.ssvm.oracle import ExampleOracle
from twigcut.training.ssvm.trainer import Trainer
from twigcut.training.train import prepare

from .cascade_data import scenes
from .cascade_data.sampler import Sampler
from .folds import FOLDS, SETS, photos
from .initialization import add_cues, stabilize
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
    """Read a fold's photos. The few of twigs come twice."""
    return [make_scene(each) for name in (*SETS, "twigs") for each in photos(data, name, [fold])]


def augmented_samplers(data, fold, n, invented_share, purpose):
    real = real_scenes(data, fold)
    for number in range(n):
        rng = np.random.default_rng([purpose, fold, number])
        scene = scenes.draw_scene(real, rng, invented_share)
        if purpose == FOR_REFINER and rng.random() < 0.35:
            scene = scenes.mottle(scene, rng)
        yield Sampler(scene, rng)


def locator_samplers(data, fold, n, purpose):
    yield from augmented_samplers(data, fold, n, 0.2, purpose)
    for number in range(n, round(n * (1 + DRAWINGS))):
        rng = np.random.default_rng([purpose, fold, number])
        if (scene := scenes.draw_shapes(rng)).is_usable:
            yield Sampler(scene, rng, one_sided=rng.random() < 0.6)


def sam_samplers(data, fold, purpose):
    """Yield few synthetic scenes, and each twice, since SAM takes seconds for a new image."""
    real, rng = real_scenes(data, fold), np.random.default_rng([FOR_SAM, fold])
    invented = [scenes.draw_scene(real, rng, invented_share=1) for _ in range(9)]
    for number, whole in enumerate(real + 2 * invented):
        rng = np.random.default_rng([FOR_SAM, purpose, fold, number])
        if (scene := whole.pick_label(rng)).is_usable:
            yield Sampler(scene, rng)


def untrained(kind, cues, widths, ndim=2):
    network = kind.untrained(cues, widths, ndim=ndim)
    return network.with_net(stabilize(network.net))


def train_network(start, samples, steps, rate):
    with executor(1) as pool:
        *_, net = fit_network(start, samples, pool, steps, rate)
    return start.with_net(net)


@kept
def locator_samples(data, name, fold):
    if name == "sam":
        samplers, cues = sam_samplers(data, fold, FOR_LOCATOR), SAM_CUES
    else:
        samplers, cues = locator_samplers(data, fold, 680, FOR_LOCATOR), LOCATOR_CUES
    return [sample for each in samplers for sample in each.for_locator(cues)]


@kept
def touch_ups(data, fold):
    samplers = sam_samplers(data, fold, FOR_POLISH)
    return [sample for each in samplers for sample in each.for_touch_ups(SAM_CUES)]


@kept
def locator(data, left_out):
    samples = [
        sample for fold in others(left_out) for sample in locator_samples(data, "default", fold)
    ]
    return train_network(
        untrained(Locator, LOCATOR_CUES, (16, 32, 32, 48, 48)), samples, 3500, RATE
    )


@kept
def polished(data, name, left_out):
    """Train the locator further: on SAM's cues, or on second passes after its own first ones."""
    folds, start, samples = others(left_out), locator(data, left_out), []
    if name == "sam":
        for fold in folds:
            samples += locator_samples(data, name, fold) + touch_ups(data, fold)
        return train_network(add_cues(start, "sam", "dino"), samples, 400 * len(folds), 0.003)
    start = add_cues(start, "review")
    for fold in folds:
        samples += locator_samples(data, name, fold)[::2]
        for each in locator_samplers(data, fold, 720 // len(folds), FOR_POLISH):
            samples += each.for_second_pass(start)
    return train_network(start, samples, 4500, RATE)


@kept
def refiner(data, name, left_out):
    folds, first = others(left_out), polished(data, name, left_out)
    if name == "sam":
        start, steps, rate = add_cues(refiner(data, "default", left_out), "sam"), 450, 0.002
        samplers = (sam_samplers(data, fold, FOR_REFINER) for fold in folds)
    else:
        start, steps, rate = untrained(Refiner, REFINER_CUES, (16, 16, 32, 32)), 2000, RATE
        samplers = (augmented_samplers(data, fold, 220, 0.3, FOR_REFINER) for fold in folds)
    samples = [
        sample
        for some in samplers
        for each in some
        for sample in each.for_refiner(start.cues, first)
    ]
    return train_network(start, samples, steps * len(folds), rate)


@kept
def enlarger(data):
    """Train one enlarger for all folds: it sees no twigs, and no photo that would need it."""
    small = [each for name in ("iseg", "graz") for each in photos(data, name)]
    real = [make_scene(each) for each in small if PreparedImage(each.image).smaller is None]
    cascade, samples = (
        Cascade(locator=polished(data, "default", 0), refiner=refiner(data, "default", 0)),
        [],
    )
    for number in range(900):
        rng = np.random.default_rng([FOR_ENLARGER, number])
        if rng.random() < 0.2:
            scene = scenes.plot_thin_object(rng)
        elif (scene := scenes.draw_scene(real, rng, 0.55)) and rng.random() < 0.35:
            scene = scenes.magnify(scene, rng)
        if scene.is_usable:
            samples += Sampler(scene, rng).for_enlarger(REFINER_CUES, cascade)
    return train_network(untrained(Refiner, REFINER_CUES, (16, 16)), samples, 5000, RATE)


def untuned(data, name, left_out):
    stages = {"locator": polished(data, name, left_out), "refiner": refiner(data, name, left_out)}
    return Model.following(Cascade(**stages, enlarger=enlarger(data)))


def head_examples(data, name, left_out):
    """Pick the photos of twigs, and enough others to weigh about twice as much.

    Each comes with networks that never saw it, since they are too sure on their own photos.
    """
    models = {fold: untuned(data, name, fold) for fold in others(left_out)}
    return [
        (example, model)
        for fold, model in models.items()
        for example in (*photos(data, "twigs", 2 * [fold]), *photos(data, "iseg", [fold])[::4])
    ]


def with_head(model, examples, loss, **notes):
    """Fit the ramp bound from the start with the least loss; the hinge bound leads away from it."""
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


def n_samples(data, name, fold):
    return len(locator_samples(data, name, fold) + (touch_ups(data, fold) if name == "sam" else []))


def main(data, names):
    for name in names:
        if name == "paper":
            examples = twigcut.read_dataset(data / "iseg") + twigcut.read_dataset(data / "twigs")
            model = twigcut.train(examples, model=Model.blank(PAPER_CUES))
        elif name == "volume":
            from .volume import volume_model  # it builds on this module

            model = volume_model(data)
        else:
            side_by_side(n_samples, data, [(name, fold) for fold in FOLDS])
            keys = [(name, fold) for fold in (ALL, *FOLDS)]
            side_by_side(refiner, data, keys)
            model, *_ = side_by_side(finished, data, keys)
        model.save(BUNDLED[name])


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ("default", "sam", "volume", "paper"))
