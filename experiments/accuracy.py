"""From the given scribbles: our models on photos that they never saw, and the peers."""

import numpy as np

import twigcut
from recipes import cascades
from recipes.folds import DESIGN_FOLD, FOLDS, SETS, photos
from recipes.stages import kept, side_by_side
from twigcut.data.examples import checked
from twigcut.evaluation.measures import shape_scores

from . import peers
from .protocol import hard60
from .tables import table

PEERS = {
    "grabcut": "grabCut",
    "random_walker": "random walker",
    "forest": "random forest",
    "sam_alone": "SAM 2.1",
}
OURS = ("default", "sam")
COLUMNS = [
    ("iseg", "iou"),
    ("iseg", "cldice"),
    ("twigs", "iou"),
    ("twigs", "cldice"),
    ("graz", "dice"),
]


def method(data, name, fold):
    if name in OURS:
        return peers.ours(cascades.finished(data, name, fold))
    return getattr(peers, name.removesuffix("_alone"))


def scored(opened, example):
    """Dice is the mean over all labels where there are more than two, as is usual for `graz`."""
    example = checked(example)
    labels = opened(example.image)(example.seeds)
    scores = shape_scores(example.truth, labels, ("iou", "cldice"))
    every_label = np.where(example.truth < 0, -1, example.truth + 1), labels + 1
    return scores | shape_scores(*every_label, ["dice"])


@kept
def first_masks(data, name, part, fold):
    if name == "grabcut" and part == "graz":  # it knows two labels
        return []
    opened = method(data, name, fold)
    return [scored(opened, example) for example in photos(data, part, [fold])]


@kept
def enlarged_seeds(data, name, fold):
    """The paper's protocol: Hamming ×100 on the free pixels of its 60 photos."""
    names, opened = {e.name for e in photos(data, "iseg", [fold]).entries}, method(data, name, fold)
    return [
        100 * twigcut.losses.Hamming()(e.truth, opened(e.image)(e.seeds), ignore=e.seeds > 0)
        for e in hard60(data)
        if e.name in names
    ]


def mean(scores, measure):
    return f"{np.mean([each[measure] for each in scores]):.3f}" if scores else ""


def run(data):
    def row(name, title, folds):
        found = {
            part: [s for k in folds for s in first_masks(data, name, part, k)] for part in SETS
        }
        hamming = [h for k in folds for h in enlarged_seeds(data, name, k)] if name in OURS else []
        cells = [mean(found[part], measure) for part, measure in COLUMNS]
        return [title, *cells, f"{np.mean(hamming):.2f}" if hamming else ""]

    side_by_side(
        first_masks, data, [(n, p, k) for n in (*OURS, *PEERS) for p in SETS for k in FOLDS]
    )
    side_by_side(enlarged_seeds, data, [(name, fold) for name in OURS for fold in FOLDS])
    header = ["", "`iseg` IoU", "clDice", "`twigs` IoU", "clDice", "`graz` Dice", "enlarged seeds"]
    titles = PEERS | {name: f"**`{name}`**" for name in OURS}
    untouched = [fold for fold in FOLDS if fold != DESIGN_FOLD]
    for name, folds in (("first-masks", FOLDS), ("first-masks-untouched", untouched)):
        yield name, table(header, [row(each, title, folds) for each, title in titles.items()])
