"""From an image and hints to labels."""

import os
from dataclasses import replace

from numpy.typing import ArrayLike

from .cues import Picture
from .cuts import Labeling, solve
from .hints import Hints
from .model import Model, load_model


def segment(
    image: ArrayLike,
    seeds: ArrayLike | None = None,
    *,
    model: Model | str | os.PathLike[str] = "default",
) -> Labeling:
    """Cut objects out of an image.

    Parameters
    ----------
    image : (height, width) or (height, width, 3)
        Grey or RGB, of any dtype and scale.
    seeds : (height, width)
        0 unmarked, 1 background, 2 and up objects. The result always obeys them.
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
    hints = Hints.of(picture.shape, seeds)
    found = solve(model.energy(picture, hints))
    return replace(found, labels=hints.labels[found.labels])
