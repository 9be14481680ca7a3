"""How many strokes it takes to repair a mask."""

import numpy as np

from recipes.folds import FOLDS, photos
from recipes.stages import kept, side_by_side
from twigcut.data.examples import checked
from twigcut.evaluation import plot, robot

from .accuracy import method
from .tables import DOCS, table

METHODS = {"grabcut": "grabCut", "default": "default", "sam_alone": "SAM 2.1", "sam": "sam"}
STEPS = {"iseg": 10, "twigs": 1}  # every so many photos
TARGET = 0.9


@kept
def curves(data, name, part, fold):
    opened, found = method(data, name, fold), []
    for example in map(checked, photos(data, part, [fold])[:: STEPS[part]]):
        segment = opened(example.image)
        found.append(robot.drive(segment, example.truth, example.seeds, segment(example.seeds)))
    return found


def run(data):
    side_by_side(curves, data, [(n, part, k) for n in METHODS for part in STEPS for k in FOLDS])
    rows, drawn = [], {}
    for name, title in METHODS.items():
        parts = [[c for fold in FOLDS for c in curves(data, name, part, fold)] for part in STEPS]
        drawn[title] = [each for part in parts for each in part]
        efforts = [[list(robot.effort(each, TARGET).values()) for each in part] for part in parts]
        needed = [f"{n:.1f}" for part in efforts for n in np.mean(part, axis=0)[:2]]
        harmful = np.vstack(efforts)[:, 2].mean()
        rows.append([f"**`{title}`**" if title == name else title, *needed, f"{harmful:.1%}"])
    plot.plot_curves(DOCS / "robot.png", drawn, TARGET)
    header = ["", "`iseg`: to IoU 0.9", "to clDice 0.9", "`twigs`: to IoU 0.9", "to clDice 0.9"]
    yield "robot", table([*header, "strokes that harm"], rows)
