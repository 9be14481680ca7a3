"""From an image and hints to labels."""

import os
from dataclasses import dataclass

from numpy.typing import ArrayLike

from .arrays import Ints, Mask
from .cues import Picture
from .hints import Hints
from .inference import minimize
from .model import Model, load_model


@dataclass(frozen=True, eq=False)
class Segmentation:
    #: 0 for the background, and for an object its seed's number less one.
    labels: Ints
    #: The model's energy for these labels.
    energy: float
    #: Whether no labeling has a lower (rounded) energy.
    exact: bool

    @property
    def mask(self) -> Mask:
        return self.labels > 0


def segment(
    image: ArrayLike,
    seeds: ArrayLike | None = None,
    *,
    model: Model | str | os.PathLike[str] = "default",
) -> Segmentation:
    """Cut an object out of an image.

    Parameters
    ----------
    image : (height, width) or (height, width, 3)
        Grey or RGB, of any dtype and scale.
    seeds : (height, width)
        0 unmarked, 1 background, 2 object. The result always obeys them.
    model
        A `Model`, the name of a bundled one, or the path of a model file.

    Examples
    --------
    >>> image = [[9, 9, 200, 200]] * 3
    >>> segment(image, [[0, 0, 0, 0], [1, 0, 0, 2], [0, 0, 0, 0]]).labels
    array([[0, 0, 1, 1],
           [0, 0, 1, 1],
           [0, 0, 1, 1]], dtype=uint8)
    """
    model = load_model(model)
    picture = Picture(image)
    energy = model.energy(picture, Hints.of(picture.shape, seeds))
    labels = minimize(energy)
    return Segmentation(labels, energy.value(labels), exact=True)
