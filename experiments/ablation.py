"""What each part of `default` adds, on photos that the models never saw."""

from unittest import mock

import numpy as np

from recipes import cascades
from recipes.folds import FOLDS, photos
from recipes.stages import kept, side_by_side
from twigcut import losses
from twigcut.models.cascade import Cascade, Locator

from . import peers
from .accuracy import COLUMNS, mean, scored
from .tables import table

STEPS = {"iseg": 3, "twigs": 1, "graz": 3}  # every so many photos


def without_family(model, stage, family):
    """Training blanks each family now and then, so the network knows how to do without it."""
    network = getattr(model.network, stage)
    sizes = [network.families[name].n_planes for name in network.cues]
    net = network.with_net(network.net).net
    net.layers[0].filters[0, 0, np.flatnonzero(np.repeat(network.cues, sizes) == family)] = 0
    changed = model.network.model_copy(update={stage: network.with_net(net)})
    return model.model_copy(update={"network": changed})


def variants(data, fold):
    """Each holds while it is yielded."""
    model, untuned = (
        cascades.finished(data, "default", fold),
        cascades.untuned(data, "default", fold),
    )
    yield "`default`", model
    yield (
        "head trained with Hamming",
        cascades.with_head(
            untuned, cascades.head_examples(data, "default", fold), losses.Hamming()
        ),
    )
    yield "head not trained", untuned
    yield "no pairwise term", model.model_copy(update={"pairwise": {"contrast": (0,) * 12}})
    yield "with cooperative caps", model.cooperative()
    with mock.patch.object(Cascade, "refine", lambda _, coarse, *rest: coarse.logit):
        yield "no refiner", model
    with mock.patch.object(Locator, "locate", Locator.first_pass):
        yield "no second look", model
    for stage in ("locator", "refiner"):
        for family in getattr(model.network, stage).cues[1:]:
            yield f"{stage} without `{family}`", without_family(model, stage, family)


@kept
def ablated(data, fold):
    examples = {part: list(photos(data, part, [fold])[::step]) for part, step in STEPS.items()}
    return {
        name: {
            part: [scored(peers.ours(model), e) for e in some] for part, some in examples.items()
        }
        for name, model in variants(data, fold)
    }


def run(data):
    folds = side_by_side(ablated, data, [(fold,) for fold in FOLDS])
    rows = [
        [name, *(mean([s for fold in folds for s in fold[name][part]], m) for part, m in COLUMNS)]
        for name in folds[0]
    ]
    header = ["", "`iseg` IoU", "clDice", "`twigs` IoU", "clDice", "`graz` Dice"]
    yield "ablation", table(header, rows)
