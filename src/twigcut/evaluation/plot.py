"""Draw what the robot's strokes achieved."""

import io
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from ..io.figures import new_figure, png_of
from ..io.replacing import Kind, write_drawing
from .robot import MEASURES, STROKES, Curves

_TITLES = {"iou": "mean IoU", "cldice": "mean clDice"}


def plot_curves(
    path: str | os.PathLike[str], methods: Mapping[str, Sequence[Curves]], target: float
) -> None:
    """For each method, the mean of its images' curves."""
    figure = new_figure()
    for axes, measure in zip(figure.subplots(1, len(MEASURES)), MEASURES, strict=True):
        lines = [
            axes.plot(np.mean([each[measure] for each in curves], axis=0), marker=".")[0]
            for curves in methods.values()
        ]
        axes.axhline(target, color="grey", linestyle=":")
        axes.set(xlabel="strokes added", ylabel=_TITLES[measure], xticks=range(0, STROKES + 1, 5))
        axes.grid(alpha=0.25)
    for text in axes.legend(lines, methods, loc="lower right").get_texts():
        text.set_parse_math(False)
    write_drawing(Path(path), Image.open(io.BytesIO(png_of(figure))).convert("RGB"), Kind.PLOT)
