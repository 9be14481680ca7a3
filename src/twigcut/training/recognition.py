"""Teach a network to find the user's kind of object with no hints."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..arrays import Floats, Ints
from ..cues import Picture, appearance
from ..errors import InputError, naming
from ..examples import Example, checked
from ..model import Model
from ..model.recogniser import MAX_LABELS, Recogniser
from ..network import Lesson, fit
from ..network.fitting import packed, unpacked
from ..outline import coordinates
from ..parallel import executor
from ..resample import fitted, resized
from . import scribbles
from .curriculum import thin_part_weights
from .stage import Stage

CUES, WIDTHS = ("colour", "contrast", "context"), (16, 16, 32, 32)
CROP, BATCH, RATE = 64, 12, 0.008
FEWEST_STEPS, MOST_STEPS, PIXELS_PER_STEP = 150, 2000, 500
PLACES = 4000  # of each label in an image, on which crops are centred
HEAD_PIXELS = 600_000  # in all examples together; the head has few weights


class Sheet(NamedTuple):
    """One example, from which lessons are cropped."""

    #: The planes are packed, and the target is labels.
    whole: Lesson
    #: For each label that occurs, some of its pixels.
    places: dict[int, Ints]


def recognising(start: Model | None, stage: Stage) -> tuple[Model, Iterator[Example] | None]:
    """A model whose network is trained, and the examples for its head if they can teach it."""
    given = start.network if start and isinstance(start.network, Recogniser) else None
    with executor(stage.workers) as pool:
        sheets = list(pool.map(_sheet_of, stage.checked_examples(), given.cues if given else CUES))
        n_labels = _n_labels(sheets, given)
        network = given or Recogniser.untrained(CUES, WIDTHS, n_labels=n_labels)
        scribbled = any((sheet.whole.target < 0).mean() > 0.5 for sheet in sheets)
        draw = _drawing(_completed(sheets) if scribbled else sheets, n_labels)
        n_pixels, latest = sum(sheet.whole.target.size for sheet in sheets), None
        steps = int(np.clip(n_pixels // PIXELS_PER_STEP, FEWEST_STEPS, MOST_STEPS))

        def learn() -> Floats:
            nonlocal latest
            nets = fit(network.net, draw, pool, steps, BATCH, RATE)
            for net in stage.counting("Training the network", nets, steps):
                latest = net.parameters
            return net.parameters

        try:
            latest = stage.recall(network.weights, learn)
        except KeyboardInterrupt:
            if latest is None:
                raise
            stage.interrupted = True
    model = Model.following(network.with_parameters(latest))
    if scribbled:  # they show no outlines, so no loss on the layout can be judged by them
        return model, None
    # Leaning to the object closes gaps in faint lines, and even smoothing removes the specks.
    head = {
        "unary": model.unary | {"bias": (-1.4,)},
        "pairwise": {"contrast": (1.0, 0, 0, 0, 0, 0) * 2},
    }
    model = model.model_copy(update=head if n_labels == 2 else {})
    return model, (_for_head(checked(each), len(sheets)) for each in stage.examples())


def _sheet_of(example: Example, cues: tuple[str, ...]) -> Sheet:
    truth = np.asarray(example.truth)
    with naming(example.name):
        if truth.max() >= MAX_LABELS:
            raise InputError(
                f"its truth holds the label {truth.max()}, and a model without seeds learns at "
                f"most {MAX_LABELS - 1} classes; give all objects of one kind the same number"
            )
        planes = appearance.appearance_planes(Picture(example.image), cues)
    found = {label: coordinates(truth == label) for label in np.unique(truth[truth >= 0]).tolist()}
    places = {label: each[:: len(each) // PLACES + 1].copy() for label, each in found.items()}
    weight = thin_part_weights(truth).astype(np.float16)
    return Sheet(Lesson(packed(planes), truth, weight, overlap=0.3), places)


def _n_labels(sheets: Sequence[Sheet], given: Recogniser | None) -> int:
    labels = set().union(*(sheet.places for sheet in sheets))
    if len(labels) < 2:
        lacking = "an object" if labels <= {0} else "any background"
        raise InputError(f"no example shows {lacking}; add one that does")
    if given and max(labels) >= given.n_labels:
        raise InputError(
            f"a truth holds the label {max(labels)}, and the model knows only 0 to "
            f"{given.n_labels - 1}; train without it"
        )
    return given.n_labels if given else max(labels) + 1


def _completed(sheets: Sequence[Sheet]) -> list[Sheet]:
    guesses = scribbles.completed(
        [s.whole.planes[:3] for s in sheets], [s.whole.target for s in sheets]
    )
    return [
        Sheet(sheet.whole._replace(target=target, weight=weight), sheet.places)
        for sheet, (target, weight) in zip(sheets, guesses, strict=True)
    ]


def _drawing(sheets: Sequence[Sheet], n_labels: int) -> Callable[[np.random.Generator], Lesson]:
    sheets = [sheet for sheet in sheets if sheet.places]
    outputs = np.arange(n_labels)[n_labels == 2 :].reshape(-1, 1, 1)

    def draw(rng: np.random.Generator) -> Lesson:
        sheet = sheets[rng.integers(len(sheets))]
        places = sheet.places[rng.choice(list(sheet.places))]
        centre = places[rng.integers(len(places))] + rng.uniform(-0.4, 0.4, 2) * CROP
        crop = sheet.whole.cropped(centre, CROP).turned(int(rng.integers(8)))
        gains = np.exp(rng.normal(0, 0.25) + rng.normal(0, 0.1, len(crop.planes)), dtype=np.float32)
        planes = unpacked(crop.planes) * gains.reshape(-1, 1, 1)
        planes[:3] += rng.normal(0, 0.15)  # an image's mean brightness depends on its objects
        target, weight = (part.astype(np.float32) for part in (crop.target == outputs, crop.weight))
        return Lesson(planes, target, weight, crop.overlap)

    return draw


def _for_head(example: Example, n_examples: int) -> Example:
    """With seeds on all but the window that holds the most object, so that only that counts."""
    truth = np.asarray(example.truth)
    window = np.minimum(fitted((1, 1), HEAD_PIXELS / n_examples), truth.shape)
    cells = fitted(truth.shape, 1000)
    spans = np.maximum(window * cells // truth.shape, 1)
    held = ndimage.uniform_filter(resized(truth > 0, cells), spans, mode="constant")
    centre = (np.add(np.unravel_index(held.argmax(), cells), 0.5)) * truth.shape / cells
    top, left = np.minimum(centre - window / 2, truth.shape - window).clip(0).astype(int)
    seeds = np.maximum(truth, 0).astype(np.uint8) + 1
    seeds[top : top + window[0], left : left + window[1]] = 0
    return replace(example, seeds=seeds)
