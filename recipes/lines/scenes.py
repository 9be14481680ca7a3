"""What the network learns from: an image with the truth of one or two families of lines."""

from typing import NamedTuple

import numpy as np


class Family(NamedTuple):
    """The truth of one kind of line in a scene."""

    #: (H, W, 2) bytes: the share of each pixel that is line, and that is centre line.
    planes: np.ndarray
    #: (N, 2) rows and columns on the centre lines.
    points: np.ndarray
    width: float

    @classmethod
    def of(cls, mask, centre):
        planes = (np.dstack([mask, centre]) * 255 + 0.5).astype(np.uint8)
        points = np.argwhere(centre > 0.9).astype(np.int16)
        return cls(planes, points, float(np.clip(2 * mask.sum() / (centre.sum() + 1), 1, 30)))


class Scene(NamedTuple):
    #: (H, W, 3) bytes.
    image: np.ndarray
    families: list[Family]
    #: How much false lines count when there are no strokes. Photos have lines of their own.
    trust: float = 1.0
