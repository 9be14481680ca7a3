"""Fit the two networks of a cascade to lessons."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..cues import Picture
from ..examples import Example, checked
from ..model.cascade import Locator, Refiner
from ..network import Lesson, UNet, fit
from ..parallel import Executor
from ..simulate.scenes import Scene

BATCH = 6

#: The chances that a plane, and a whole family of cues, is blanked for one lesson. The network
#: then leans on no single cue, and carries over better to other photos.
PLANE_DROPOUT, FAMILY_DROPOUT = 0.08, 0.04


def scene_of(example: Example) -> Scene:
    """At the size that the networks work at."""
    picture, example = Picture(example.image), checked(example)
    scene = Scene(picture.rgb, np.asarray(example.truth), np.asarray(example.seeds))
    return scene.at_size(picture.smallest.shape)


def teaching(
    start: Locator | Refiner, lessons: Sequence[Lesson], pool: Executor, steps: int, rate: float
) -> Iterator[UNet]:
    sizes = [start.families[name].n_planes for name in start.cues]
    is_locator = isinstance(start, Locator)

    def draw(rng: np.random.Generator) -> Lesson:
        # Most photos are upright, and that helps to find an object; a boundary looks alike anyhow.
        turn = rng.integers(2 if is_locator and rng.random() < 0.8 else 8)
        gains = np.repeat(rng.random(len(sizes)) > FAMILY_DROPOUT, sizes).astype(np.float32)
        if is_locator:
            gains *= (rng.random(len(gains)) > PLANE_DROPOUT) / (1 - PLANE_DROPOUT)
        gains[: sizes[0]] = 1  # the hints themselves
        lesson = lessons[int(rng.integers(len(lessons)))].turned(int(turn)).unpacked()
        lesson.planes[...] *= gains.reshape(-1, 1, 1)
        return lesson

    return fit(start.net, draw, pool, steps, BATCH, rate)
