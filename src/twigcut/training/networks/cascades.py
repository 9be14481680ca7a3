"""Fit the two networks of a cascade to lessons."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ..._utils.parallel import Executor
from ..._utils.resample import Window
from ...data.examples import Example, checked, shape_of
from ...data.hints import BACKGROUND
from ...data.prepared_image import LARGE, PreparedImage
from ...models.cascade import Locator, Refiner
from ...models.unet import UNet
from .optimizer import fit
from .sample import Sample
from .scenes import Scene, labels_at_size

BATCHES = {2: 6, 3: 4}
CROP_MARGIN = 0.5  # around the objects in a large image, as a share of their size

#: The chances that a plane, and a whole family of cues, is blanked for one lesson. The network
#: then leans on no single cue, and carries over better to other photos.
PLANE_DROPOUT, FAMILY_DROPOUT = 0.08, 0.04


def scene_of(example: Example) -> Scene:
    """At the size that the networks work at."""
    example = checked(example)
    truth, seeds = np.asarray(example.truth), np.asarray(example.seeds)
    image = PreparedImage(example.image, example.spacing).choose_colours(seeds)
    if image.is_large and (held := (truth > 0) | (seeds > BACKGROUND)).any():
        window = Window.around(held, CROP_MARGIN)
        image, truth, seeds = image.crop(window), truth[window.slices], seeds[window.slices]
    small = image.smallest
    return Scene(small.rgb, *labels_at_size(truth, seeds, small.shape), spacing=small.spacing)


def manageable(example: Example) -> Example:
    """A large one at the size that the networks work at; any other as it is."""
    if math.prod(shape_of(example)) <= LARGE:
        return example
    scene = scene_of(example)
    seeds = None if example.seeds is None else scene.seeds
    return Example(np.moveaxis(scene.rgb, 0, -1), scene.truth, seeds, example.name, scene.spacing)


def teaching(
    start: Locator | Refiner, lessons: Sequence[Sample], pool: Executor, steps: int, rate: float
) -> Iterator[UNet]:
    sizes = [start.families[name].n_planes for name in start.cues]
    is_locator = isinstance(start, Locator)

    def draw(rng: np.random.Generator) -> Sample:
        # Most photos are upright, and that helps to find an object; a boundary looks alike anyhow.
        is_upright = is_locator and start.ndim == 2 and rng.random() < 0.8
        turn = rng.integers(2 if is_upright else 8 if start.ndim == 2 else 48)
        gains = np.repeat(rng.random(len(sizes)) > FAMILY_DROPOUT, sizes).astype(np.float32)
        if is_locator:
            gains *= (rng.random(len(gains)) > PLANE_DROPOUT) / (1 - PLANE_DROPOUT)
        gains[: sizes[0]] = 1  # the hints themselves
        lesson = lessons[int(rng.integers(len(lessons)))].augment(int(turn)).unpack()
        # A lesson may lack the last families, which then count as blank.
        lesson.planes[...] *= gains[: len(lesson.planes)].reshape(-1, *[1] * start.ndim)
        return lesson

    return fit(start.net, draw, pool, steps, BATCHES[start.ndim], rate, steady=True)
