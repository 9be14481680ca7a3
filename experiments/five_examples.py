"""What five examples of one kind add to a model that never saw them."""

from dataclasses import replace

import numpy as np

import twigcut
from recipes import cascades
from recipes.folds import photos
from recipes.stages import kept, side_by_side
from twigcut.interaction.simulated_user import strokes_for

from .tables import table

FOLD, N_TRAINING, N_TEST = 1, 5, 10
KINDS = ("cracks", "vessels", "iseg", "graz")


def examples_of(data, kind):
    if kind in ("iseg", "graz"):
        return list(photos(data, kind, [FOLD])[: N_TRAINING + N_TEST])
    return [
        replace(each, seeds=strokes_for(each.truth, np.random.default_rng(number)))
        for number, each in enumerate(twigcut.read_dataset(data / kind)[: N_TRAINING + N_TEST])
    ]


@kept
def adapted(data, kind):
    examples, before = examples_of(data, kind), cascades.finished(data, "default", FOLD)
    after = twigcut.train(examples[:N_TRAINING], model=before, workers=1)
    scores = [twigcut.evaluate(examples[N_TRAINING:], m, workers=1).mean for m in (before, after)]
    changes = [f"{scores[0][name]:.3f} → {scores[1][name]:.3f}" for name in ("iou", "cldice")]
    return [f"`{kind}`", *changes, "yes" if after.training["networks_tuned"] else "no"]


def run(data):
    rows = side_by_side(adapted, data, [(kind,) for kind in KINDS])
    yield "five-examples", table(["", "IoU", "clDice", "networks tuned"], rows)
