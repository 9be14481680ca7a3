"""From an image and hints to labels."""

import os
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from . import connect
from .cues import Picture
from .cuts import Labeling, solve
from .energy import Energy
from .flow import Graph
from .hints import Hints
from .model import Model, load_model


def segment(
    image: ArrayLike,
    seeds: ArrayLike | None = None,
    *,
    model: Model | str | os.PathLike[str] = "default",
    prior: ArrayLike | None = None,
    box: ArrayLike | None = None,
    keep: ArrayLike | None = None,
    connected: bool = False,
    spacing: ArrayLike | None = None,
) -> Labeling:
    """Cut objects out of an image.

    Parameters
    ----------
    image : (height, width) or (height, width, 3)
        Grey or RGB, of any dtype and scale.
    seeds : (height, width)
        0 unmarked, 1 background, 2 and up objects. The result always obeys them. A click is a seed
        of one pixel. A model that was trained without seeds needs none.
    model
        A `Model`, the name of a bundled one, or the path of a model file.
    prior : (height, width), optional
        A nearly right mask or label image from any tool, to be repaired.
    box : (x0, y0, x1, y1), optional
        A rectangle close around the object. Unmarked pixels outside it are background.
    keep : (height, width), optional
        An accepted mask or label image. It changes only near seeds that contradict it.
    connected
        Join what the seeds of each object mark, and drop the pieces that they do not mark.

    Examples
    --------
    >>> image = [[9, 9, 200, 200]] * 3
    >>> segment(image, [[0, 0, 0, 0], [1, 0, 0, 2], [0, 0, 0, 0]]).labels
    array([[0, 0, 1, 1],
           [0, 0, 1, 1],
           [0, 0, 1, 1]], dtype=uint8)
    """
    model, picture = load_model(model), Picture(image, spacing)
    return label(picture, Hints.of(picture.shape, seeds, prior, box, keep), model, connected)


def label(
    picture: Picture,
    hints: Hints,
    model: Model,
    connected: bool = False,
    graph: Graph | None = None,
) -> Labeling:
    """`segment` for callers that keep the picture, and perhaps a graph with the last flow."""
    hints = model.accepted(hints)
    energy = model.energy(picture, hints)
    found = solve(energy, graph=graph)
    if connected:
        found = _connected(energy, found, np.flatnonzero(hints.labels).tolist())
    return replace(found, labels=hints.labels[found.labels])


def _connected(energy: Energy, free: Labeling, objects: list[int]) -> Labeling:
    seeds = connect.links(energy, free.labels, objects)
    linked = solve(replace(energy, seeds=seeds)).labels
    labels = connect.without_islands(linked, seeds, objects)
    if np.array_equal(labels, free.labels):
        return free
    return Labeling(labels, energy.value(labels), exact=False, bound=free.bound)
