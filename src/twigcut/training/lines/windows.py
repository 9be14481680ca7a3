"""Choose the parts of the examples to learn from, so that time and memory stay bounded."""

from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Ints
from ..._utils.tiling import split_into_tiles
from ..._utils.window import Window
from ...data.examples import Example
from ...data.prepared_image import PreparedImage
from ...errors import InputError, naming
from ..run import TrainingRun

#: Pixels in all, and of one example. Their encodings are kept, at about 60 bytes each.
PIXELS, PIXELS_OF_ONE = 12_000_000, 3_000_000
SIDES = {2: 512, 3: 80}
MOST_EXAMPLES = 40


class Part(NamedTuple):
    image: PreparedImage
    truth: Ints
    #: How many parts like it there are, for each one that was taken.
    weight: float


def is_scribbled(truth: Ints) -> bool:
    return bool((truth < 0).mean() > 0.5)


def choose_parts(run: TrainingRun) -> list[Part]:
    step = -(-run.n_examples // MOST_EXAMPLES)
    budget = min(PIXELS * step / run.n_examples, PIXELS_OF_ONE)
    parts: list[Part] = []
    for index, example in enumerate(run.checked_examples()):
        with naming(example.name):
            if (top := np.max(example.truth)) > 1:
                raise InputError(
                    f"its truth holds the label {top}, and the model lines learns one kind of "
                    "line; give all lines the same number, or train without that model"
                )
            if index % step == 0 or not any((part.truth == 1).any() for part in parts):
                parts += _parts_of(example, budget)
    for label, name in enumerate(("any background", "a line")):
        if not any((part.truth == label).any() for part in parts):
            raise InputError(f"no example shows {name}; add one that does")
    return parts


def _parts_of(example: Example, budget: float) -> list[Part]:
    """The whole example; or evenly spread tiles, most of them with lines."""
    image, truth = PreparedImage(example.image, example.spacing), np.asarray(example.truth)
    if truth.size <= budget:
        return [Part(image, truth, 1)]
    tiles = split_into_tiles(Window.whole(truth.shape), SIDES[truth.ndim])
    count, tops = budget / tiles[0].size, [truth[tile.slices].max() for tile in tiles]
    parts = []
    for top, share in (1, 0.65), (0, 0.35):
        group = [tile for tile, each in zip(tiles, tops, strict=True) if each == top]
        taken = min(max(round(count * share), 1), len(group))
        # Starting elsewhere in each example, so that they do not all show the same corner.
        first = int(example.fingerprint, 16) % 97 / 97
        for position in (first + np.arange(taken)) * len(group) / max(taken, 1):
            tile = group[int(position)]
            parts.append(Part(image.part(tile), truth[tile.slices].copy(), len(group) / taken))
    return parts
