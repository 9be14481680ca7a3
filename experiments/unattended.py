"""With no seeds: train on the first ten images of a set, and segment the rest."""

import time
from dataclasses import replace

import numpy as np

import twigcut
from recipes.stages import kept, side_by_side
from twigcut.evaluation.measures import shape_scores
from twigcut.interaction.strokes import along_the_middle, depth_of

from . import peers
from .tables import table

SETS = ("vessels", "cracks")
N_TRAINING = 10
STROKES, FOREST_SAMPLES = 25, 10_000  # of each label and image; and of each image


def split(data, name):
    examples = twigcut.read_dataset(data / name)
    return examples[:N_TRAINING], examples[N_TRAINING:]


def scribbled(example):
    """Only the truth under short strokes: on the object, beside it, and anywhere else."""
    rng, truth = np.random.default_rng(0), np.full(example.truth.shape, -1)
    inside, outside = depth_of(example.truth == 1), depth_of(example.truth == 0)
    for label, depth in ((1, inside), (0, np.where(outside < 8, outside, 0)), (0, outside)):
        for start in rng.choice(np.flatnonzero(depth), STROKES):
            truth[along_the_middle(depth, int(start), 60, 5)] = label
    return replace(example, truth=truth)


@kept
def trained(data, name, labels):
    examples, start = split(data, name)[0], time.perf_counter()
    model = twigcut.train(examples if labels == "masks" else map(scribbled, examples))
    return model, time.perf_counter() - start


def empty_part(example, side=112):
    """A square of the image with no object in or near it, if there is one."""
    depth = depth_of(example.truth == 0)
    y, x = np.unravel_index(depth.argmax(), depth.shape)
    fits = bool(depth[y, x] > 0.75 * side)
    return [example.image[y - side // 2 : y + side // 2, x - side // 2 : x + side // 2]] * fits


def means(examples, segment):
    scores = [shape_scores(each.truth, segment(each.image), ("iou", "cldice")) for each in examples]
    return [f"{mean:.3f}" for mean in np.mean([list(each.values()) for each in scores], axis=0)]


@kept
def ours(data, name, labels):
    (model, seconds), test = trained(data, name, labels), split(data, name)[1]
    found = means(test, lambda image: twigcut.segment(image, model=model).mask)
    blanks = [part for each in test for part in empty_part(each)] if name == "cracks" else []
    empty = sum(not twigcut.segment(part, model=model).mask.any() for part in blanks)
    return [*found, f"{seconds:.0f} s", f"{empty} of {len(blanks)}" if blanks else ""]


@kept
def forest(data, name):
    (training, test), rng = split(data, name), np.random.default_rng(0)
    features, labels = [], []
    for example in training:
        # Thin objects are rare, so a third of the samples is taken from them.
        sides = [np.flatnonzero(example.truth == label) for label in (0, 0, 1)]
        chosen = np.concatenate([rng.choice(side, FOREST_SAMPLES // 3) for side in sides])
        features.append(peers.filter_bank(example.image).reshape(example.truth.size, -1)[chosen])
        labels.append(example.truth.flat[chosen])
    fitted = peers.fitted_forest(np.vstack(features), np.concatenate(labels))

    def segment(image):
        chances = fitted.predict_proba(peers.filter_bank(image).reshape(image[..., 0].size, -1))
        return chances[:, 1].reshape(image.shape[:2]) > 0.7

    return [*means(test, segment), "", ""]


def run(data):
    keys = [(name, labels) for name in SETS for labels in ("masks", "scribbles")]
    for key in keys:  # one at a time, since they are timed
        trained(data, *key)
    rows = [
        [f"`{n}`, {k}", *row]
        for (n, k), row in zip(keys, side_by_side(ours, data, keys), strict=True)
    ]
    forests = side_by_side(forest, data, [(name,) for name in SETS])
    rows += [[f"`{name}`, random forest", *row] for name, row in zip(SETS, forests, strict=True)]
    yield (
        "unattended",
        table(["", "IoU", "clDice", "training", "empty parts left empty"], sorted(rows)),
    )
