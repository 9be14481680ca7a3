"""A network that knows the user's kind of object by its looks."""

from typing import Literal

import numpy as np
from pydantic import Field

from ..arrays import Floats
from ..cues import Picture, appearance
from ..network.layers import LANES
from .networks import Network

MAX_LABELS = LANES


class Recogniser(Network):
    families = appearance.FAMILIES

    kind: Literal["recogniser"] = "recogniser"
    n_labels: int = Field(ge=2, le=MAX_LABELS)

    def logits(self, picture: Picture) -> Floats:
        """(outputs, height, width): the log odds of the object, or of each of many labels.

        The mean over the image and its half turn is more exact than either.
        """
        planes = appearance.appearance_planes(picture, self.cues)
        n_outputs = self.n_labels if self.n_labels > 2 else 1
        turned = self.net.logits(planes[:, ::-1, ::-1], n_outputs)[:, ::-1, ::-1]
        return (self.net.logits(planes, n_outputs) + turned) / np.float32(2)
