"""Tune a cascade to the user's kind of image, if that helps on examples that it did not see."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from ..._utils.arrays import Floats, Ints
from ..._utils.parallel import Executor, executor
from ...data.examples import Example, as_truth
from ...data.hints import Hints
from ...errors import InputError, naming
from ...interaction.simulated_user import strokes_for
from ...models import EncodedImage, Model
from ...models.cascade import Cascade, Locator
from ...segmentation import segment_encoded
from ..run import TrainingRun
from ..ssvm.trainer import sure_gain
from . import scenes
from .cascades import manageable, scene_of, teaching
from .curriculum import Exercise, picture_of
from .sample import Sample
from .scenes import Scene

MOST_SCENES = 30  # real ones; the few steps could make no use of more
EXERCISES, LOCATOR_STEPS, REFINER_STEPS, RATE = 24, 80, 160, 0.002
GOOD_ENOUGH = 0.01  # a mean loss at which there is nothing to learn
#: What the head can learn of one kind of image, beyond the logits.
OWN_CUES = ("hidden", "rgb")


def tune_cascade(model: Model, run: TrainingRun) -> tuple[Model, Iterator[Example]]:
    """The model, and the examples for its head."""
    cascade = cast(Cascade, model.network)
    every = run.n_examples // (MOST_SCENES + 1) + 1
    real = []
    for number, example in enumerate(_with_strokes(run.checked_examples())):
        with naming(example.name):
            scene = scene_of(example)
            cascade.accept(Hints.of(scene.seeds.shape, scene.seeds))
        real += [scene] * (number % every == 0)

    if not real:
        raise InputError("no example has seeds, or both an object and a background; add one")

    def helps(held_out: Ints, before: Floats, pool: Executor) -> bool:
        rest = [scene for i, scene in enumerate(real) if i not in held_out]
        if not rest or before.mean() <= GOOD_ENOUGH:
            return False
        trial = _tuned(cascade, rest, run, pool, "Trying the networks on a part")
        tried = model.model_copy(update={"network": trial})
        after = _losses(tried, [real[i] for i in held_out], run, pool)
        return bool(sure_gain(before, after) > 0.1 * before.mean())

    def learn() -> Floats:
        with executor(run.workers) as pool:
            before = _losses(model, real, run, pool)
            if any(helps(part, before[part], pool) for part in _parts_to_hold_out(before)):
                return _tuned(cascade, real, run, pool, "Tuning the networks").parameters
        return cascade.parameters

    try:
        tuned = cascade.with_parameters(run.recall(model.model_dump_json(), learn))
    except KeyboardInterrupt:
        tuned, run.interrupted = cascade, True
    run.notes["networks_tuned"] = tuned != cascade
    model = model.model_copy(update={"network": tuned}).with_cues(*OWN_CUES)
    return model, _with_strokes(run.examples())


def _parts_to_hold_out(losses: Floats) -> Iterator[Ints]:
    """Every third example; and then the hardest third, if those were too easy to show a gain."""
    usual = np.arange(0, len(losses), 3)
    yield usual
    hardest = np.argsort(-losses, kind="stable")[: len(usual)]
    if losses[usual].mean() <= max(losses[hardest].mean() / 2, GOOD_ENOUGH):
        yield hardest


def _with_strokes(examples: Iterable[Example]) -> Iterator[Example]:
    """Strokes are made up where there are none. An empty image has nothing to teach of them."""
    for example in map(manageable, examples):
        truth = as_truth(example.truth)
        if example.seeds is not None and np.any(example.seeds):
            yield example
        elif len(np.unique(truth[truth >= 0])) > 1:
            yield replace(example, seeds=strokes_for(truth, np.random.default_rng(0)))


def _losses(model: Model, real: Sequence[Scene], run: TrainingRun, pool: Executor) -> Floats:
    def loss_on(scene: Scene) -> float:
        encoded = EncodedImage(model, picture_of(scene))
        labels = segment_encoded(encoded, Hints.of(scene.seeds.shape, scene.seeds)).labels
        return run.loss(scene.truth, labels, ignore=scene.seeds > 0, spacing=scene.spacing)

    return np.array(list(pool.map(loss_on, real)))


def _looks(exercise: Exercise, locator: Locator) -> list[Sample]:
    reviews = exercise.for_review(locator) if locator.is_recurrent else []
    return exercise.for_locator(locator.cues) + reviews


def _tuned(
    cascade: Cascade, real: Sequence[Scene], run: TrainingRun, pool: Executor, name: str
) -> Cascade:
    # SAM takes seconds for each new image, so it sees only the real ones.
    varies = "sam" not in cascade.locator.cues

    def exercise(number: int) -> Exercise:
        rng = np.random.default_rng(number)
        return Exercise(scenes.made_up(real, rng, varies=varies), rng)

    def lessons(found: Iterator[list[Sample]], part: int) -> list[Sample]:
        return [
            each for some in run.counting(f"{name}, {part} of 4", found, EXERCISES) for each in some
        ]

    exercises = list(pool.map(exercise, range(EXERCISES)))
    overviews = lessons(pool.map(_looks, exercises, cascade.locator), 1)
    steps = teaching(cascade.locator, overviews, pool, LOCATOR_STEPS, RATE)
    *_, net = run.counting(f"{name}, 2 of 4", steps, LOCATOR_STEPS)
    locator = cascade.locator.with_net(net)
    crops = lessons(pool.map(Exercise.for_refiner, exercises, cascade.refiner.cues, locator), 3)
    steps = teaching(cascade.refiner, crops, pool, REFINER_STEPS, RATE)
    *_, net = run.counting(f"{name}, 4 of 4", steps, REFINER_STEPS)
    return cascade.model_copy(update={"locator": locator, "refiner": cascade.refiner.with_net(net)})
