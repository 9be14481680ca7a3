"""A whole architecture in one file, as a third party would write it."""

from typing import Literal

import numpy as np

from twigcut.models import Prediction, Predictor


class Threshold(Predictor):
    """Finds what is darker than a level in the green channel, whatever the hints."""

    needs_hints = False

    kind: Literal["threshold"] = "threshold"
    ndim: int = 2
    level: float

    def encode(self, image):
        return image.rgb[1]

    def predict(self, encoding, hints, window):
        return Prediction({1: np.where(encoding[window.slices] < self.level, 9.0, -9.0)})
