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
from ...models.cascade import Cascade, Locator, Refiner
from ...models.unet import UNet
from ...segmentation import segment_encoded
from ..run import TrainingRun
from ..ssvm.trainer import sure_gain
from .cascade_samples import SceneSampler
from .optimizer import fit
from .sample import Sample
from .scenes import Scene, draw_scene, make_scene, shrink_if_large

MOST_SCENES = 30  # real ones; the few steps could make no use of more
N_DRAWS, LOCATOR_STEPS, REFINER_STEPS, RATE = 24, 80, 160, 0.002
GOOD_ENOUGH = 0.01  # a mean loss at which there is nothing to learn
BATCHES = {2: 6, 3: 4}
#: The chances that a plane, and a whole family of cues, is blanked in a sample. The network then
#: leans on no single cue, and carries over better to other photos.
PLANE_DROPOUT, FAMILY_DROPOUT = 0.08, 0.04
#: What the head can learn of one kind of image, beyond the logits.
OWN_CUES = ("hidden", "rgb")


def tune_cascade(model: Model, run: TrainingRun) -> tuple[Model, Iterator[Example]]:
    """Tune the locator and the refiner. Returns the model, and the examples for its head."""
    cascade = cast(Cascade, model.network)
    every = run.n_examples // (MOST_SCENES + 1) + 1
    real = []
    for number, example in enumerate(_with_strokes(run.checked_examples())):
        with naming(example.name):
            scene = make_scene(example)
            cascade.accept(Hints.of(scene.seeds.shape, scene.seeds))
        real += [scene] * (number % every == 0)

    if not real:
        raise InputError("no example has seeds, or both an object and a background; add one")

    def helps(held_out: Ints, before: Floats, pool: Executor) -> bool:
        rest = [scene for i, scene in enumerate(real) if i not in held_out]
        if not rest or before.mean() <= GOOD_ENOUGH:
            return False
        trial = _tune(cascade, rest, run, pool, "Trying the networks on a part")
        tried = model.model_copy(update={"network": trial})
        after = _losses(tried, [real[i] for i in held_out], run, pool)
        return bool(sure_gain(before, after) > 0.1 * before.mean())

    def learn() -> Floats:
        with executor(run.workers) as pool:
            before = _losses(model, real, run, pool)
            if any(helps(part, before[part], pool) for part in _parts_to_hold_out(before)):
                return _tune(cascade, real, run, pool, "Tuning the networks").parameters
        return cascade.parameters

    try:
        tuned = cascade.with_parameters(run.recall(model.model_dump_json(), learn))
    except KeyboardInterrupt:
        tuned, run.interrupted = cascade, True
    run.notes["networks_tuned"] = tuned != cascade
    model = model.model_copy(update={"network": tuned}).with_cues(*OWN_CUES)
    return model, _with_strokes(run.examples())


def _parts_to_hold_out(losses: Floats) -> Iterator[Ints]:
    """Yield every third example; then the hardest third, if those were too easy to show a gain."""
    usual = np.arange(0, len(losses), 3)
    yield usual
    hardest = np.argsort(-losses, kind="stable")[: len(usual)]
    if losses[usual].mean() <= max(losses[hardest].mean() / 2, GOOD_ENOUGH):
        yield hardest


def _with_strokes(examples: Iterable[Example]) -> Iterator[Example]:
    """Simulate strokes where there are none. An image of one label is left out."""
    for example in map(shrink_if_large, examples):
        truth = as_truth(example.truth)
        if example.seeds is not None and np.any(example.seeds):
            yield example
        elif len(np.unique(truth[truth >= 0])) > 1:
            yield replace(example, seeds=strokes_for(truth, np.random.default_rng(0)))


def _losses(model: Model, real: Sequence[Scene], run: TrainingRun, pool: Executor) -> Floats:
    def loss_on(scene: Scene) -> float:
        encoded = EncodedImage(model, scene.prepare())
        labels = segment_encoded(encoded, Hints.of(scene.seeds.shape, scene.seeds)).labels
        return run.loss(scene.truth, labels, ignore=scene.seeds > 0, spacing=scene.spacing)

    return np.array(list(pool.map(loss_on, real)))


def _sample_both_passes(sampler: SceneSampler, locator: Locator) -> list[Sample]:
    second = sampler.for_second_pass(locator) if locator.is_recurrent else []
    return sampler.for_locator(locator.cues) + second


def _tune(
    cascade: Cascade, real: Sequence[Scene], run: TrainingRun, pool: Executor, name: str
) -> Cascade:
    # SAM takes seconds for each new image, so it sees only the real ones.
    augments = "sam" not in cascade.locator.cues

    def make_sampler(number: int) -> SceneSampler | None:
        rng = np.random.default_rng(number)
        scene = draw_scene(real, rng, augments)
        return SceneSampler(scene, rng) if scene else None

    def collect(batches: Iterator[list[Sample]], part: int) -> list[Sample]:
        counted = run.track(f"{name}, {part} of 4", batches, len(samplers))
        return [sample for batch in counted for sample in batch]

    samplers = [each for each in pool.map(make_sampler, range(N_DRAWS)) if each]
    if not samplers:
        return cascade
    samples = collect(pool.map(_sample_both_passes, samplers, cascade.locator), 1)
    steps = fit_network(cascade.locator, samples, pool, LOCATOR_STEPS, RATE)
    *_, net = run.track(f"{name}, 2 of 4", steps, LOCATOR_STEPS)
    locator, refiner = cascade.locator.with_net(net), cascade.refiner
    samples = collect(pool.map(SceneSampler.for_refiner, samplers, refiner.cues, locator), 3)
    steps = fit_network(refiner, samples, pool, REFINER_STEPS, RATE)
    *_, net = run.track(f"{name}, 4 of 4", steps, REFINER_STEPS)
    return cascade.model_copy(update={"locator": locator, "refiner": refiner.with_net(net)})


def fit_network(
    start: Locator | Refiner, samples: Sequence[Sample], pool: Executor, steps: int, rate: float
) -> Iterator[UNet]:
    """Train one network of a cascade on flipped samples with dropout. Yields it after each step."""
    sizes = [start.families[name].n_planes for name in start.cues]

    def draw(rng: np.random.Generator) -> Sample:
        # Most photos are upright, and that helps to find an object; a boundary looks alike anyhow.
        is_upright = start.sees_whole_objects and start.ndim == 2 and rng.random() < 0.8
        symmetry = rng.integers(2 if is_upright else 8 if start.ndim == 2 else 48)
        gains = np.repeat(rng.random(len(sizes)) > FAMILY_DROPOUT, sizes).astype(np.float32)
        if start.sees_whole_objects:
            gains *= (rng.random(len(gains)) > PLANE_DROPOUT) / (1 - PLANE_DROPOUT)
        gains[: sizes[0]] = 1  # the hints themselves
        sample = samples[int(rng.integers(len(samples)))].augment(int(symmetry)).unpack()
        # A sample may lack the last families, which then count as blank.
        sample.planes[...] *= gains[: len(sample.planes)].reshape(-1, *[1] * start.ndim)
        return sample

    return fit(start.net, draw, pool, steps, BATCHES[start.ndim], rate, steady=True)
