"""A robot user (Gulshan et al., 2010), which repairs a result one stroke at a time."""

from collections.abc import Callable
from statistics import fmean

import numpy as np

from .._utils.arrays import Ints
from ..interaction.strokes import corrected
from .measures import shape_scores

STROKES = 20
MEASURES = ("iou", "cldice")
HARM = 0.01  # a fall in IoU that a user would notice

#: Each measure before the first stroke, and after each one.
Curves = dict[str, list[float]]


def drive(segment: Callable[[Ints], Ints], truth: Ints, seeds: Ints, labels: Ints) -> Curves:
    """`segment` gives labels for seeds, and gave `labels` for the first ones."""
    scores = [shape_scores(truth, labels, MEASURES)]
    while len(scores) <= STROKES:
        more = corrected(seeds, truth, labels)
        if np.array_equal(more, seeds):  # nothing is wrong
            scores.append(scores[-1])
            continue
        seeds, labels = more, segment(more)
        scores.append(shape_scores(truth, labels, MEASURES))
    return {name: [each[name] for each in scores] for name in MEASURES}


def effort(curves: Curves, target: float) -> dict[str, float]:
    """The strokes until each measure first reaches `target`, and the share that did harm."""
    needed = {
        f"strokes_to_{name}": float(next((n for n, s in enumerate(curve) if s >= target), STROKES))
        for name, curve in curves.items()
    }
    return needed | {"harmful_strokes": fmean(np.diff(curves["iou"]) < -HARM)}
