"""The predictor of a model that has only hand-made cues, such as `paper`."""

import numpy as np

from .._utils.window import Window
from ..data.hints import BACKGROUND, Hints
from ..data.prepared_image import PreparedImage
from ..errors import InputError
from .predictor import Prediction, Predictor, no_object_error


class NoNetwork(Predictor):
    """Gives even odds everywhere, and so leaves all to the head's cues."""

    is_local = False

    @property
    def ndim(self) -> None:
        return None

    def encode(self, image: PreparedImage) -> None:
        return None

    def predict(self, encoding: None, hints: Hints, window: Window) -> Prediction:
        even = np.broadcast_to(np.float32(0), window.shape)
        return Prediction(dict.fromkeys(hints.targets, even))

    def accept(self, hints: Hints) -> Hints:
        """Require seeds on both sides, from which the cues are fitted."""
        accepted = super().accept(hints)
        if not hints.labels.any():
            raise no_object_error()
        if len(hints.labels) < 2:
            raise InputError(
                f"nothing marks the background; add a stroke on it (seed {BACKGROUND})"
            )
        return accepted


NO_NETWORK = NoNetwork(kind="")  # files say so with a `network` of null
