"""From an image and strokes to the first mask, beside five rounds of OpenCV's grabCut."""

from statistics import geometric_mean

import cv2

import twigcut
from experiments.peers import grabcut
from experiments.tables import table

from .timing import fastest

STEPS = {"iseg": 8, "twigs": 1}  # every so many photos


def seconds(example, model):
    """The time does not depend on which photos a model saw, so the bundled one will do."""
    return fastest(
        lambda: twigcut.segment(example.image, example.seeds, model=model),
        lambda: grabcut(example.image)(example.seeds),
        repeats=2,
    )


def run(data):
    cv2.setNumThreads(1)
    model, rows = twigcut.load_model("default"), []
    for name, step in STEPS.items():
        times = [seconds(example, model) for example in twigcut.read_dataset(data / name)[::step]]
        ours, theirs = map(geometric_mean, zip(*times, strict=True))
        worst = min(other / own for own, other in times)
        rows.append(
            [
                f"`{name}` ({len(times)})",
                f"{ours:.3f} s",
                f"{theirs:.2f} s",
                f"{theirs / ours:.1f}×",
                f"{worst:.1f}×",
            ]
        )
    yield "first-mask", table(["photos", "`default`", "grabCut", "as fast", "at worst"], rows)
