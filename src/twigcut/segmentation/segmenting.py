"""`segment`, and the choice between one cut, a crop and tiles."""

import os
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from .._utils.arrays import as_numbers
from ..data.hints import Hints
from ..data.images import ImageOptions
from ..features import PreparedImage
from ..graphcut.cuts import Labeling, solve
from ..graphcut.energy import Energy
from ..graphcut.maxflow import Graph
from ..models import Model, load_model
from ..models.automatic import AutomaticPredictor
from ..models.cascade import Cascade
from ..models.loading import suited
from ..skeleton import connect
from .focus import focused
from .tiles import cut_in_tiles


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
    channel_axis: int | None = None,
    nodata: float | None = None,
) -> Labeling:
    """Cut objects out of an image or a volume.

    Parameters
    ----------
    image : shape, or (*shape, channels)
        With two or three axes in `shape`, any dtype and scale, and any number of channels.
        NaN is no data.
    seeds : shape
        0 unmarked, 1 background, 2 and up objects. The result always obeys them. A click is a seed
        of one pixel. A model that was trained without seeds needs none.
    model
        A `Model`, the name of a bundled one, or the path of a model file.
    prior : shape, optional
        A nearly right mask or label image from any tool, to be repaired.
    box : (x0, y0, x1, y1), optional
        A rectangle close around the object. Unmarked pixels outside it are background.
        In a volume it is (x0, y0, z0, x1, y1, z1), with x along the last axis.
    keep : shape, optional
        An accepted mask or label image. It changes only near seeds that contradict it.
    connected
        Join what the seeds of each object mark, and drop the pieces that they do not mark.
    spacing
        The size of a pixel along each axis of `shape`. Only the ratios count.
    channel_axis
        The axis of `image` that holds its channels, such as 0 for ``(channels, height, width)``.
    nodata
        The value of pixels that hold no data. They count like NaN, or a masked array's mask.

    Examples
    --------
    >>> image = [[9, 9, 200, 200]] * 3
    >>> segment(image, [[0, 0, 0, 0], [1, 0, 0, 2], [0, 0, 0, 0]]).labels
    array([[0, 0, 1, 1],
           [0, 0, 1, 1],
           [0, 0, 1, 1]], dtype=uint8)
    """
    model, hint = load_model(model), next((h for h in (seeds, prior, keep) if h is not None), None)
    picture = picture_for(image, spacing, ImageOptions(channel_axis, nodata), model, hint, box)
    return label(picture, Hints.of(picture.shape, seeds, prior, box, keep), model, connected)


def picture_for(
    image: ArrayLike,
    spacing: ArrayLike | None,
    options: ImageOptions,
    model: Model,
    hint: ArrayLike | None = None,
    box: ArrayLike | None = None,
) -> PreparedImage:
    """A hint, a box, or a model that needs neither says whether three axes are a volume."""
    like = None
    if hint is not None:
        like = as_numbers(hint, "a hint").shape
    elif box is not None:
        like = (0,) * (as_numbers(box, "the box").size // 2)
    elif isinstance(model.network, AutomaticPredictor):
        like = (0,) * model.network.ndim
    return PreparedImage(*options.apply(image, spacing, like), like)


def label(
    picture: PreparedImage,
    hints: Hints,
    model: Model,
    connected: bool = False,
    graph: Graph | None = None,
) -> Labeling:
    """`segment` for callers that keep the picture, and perhaps a graph with the last flow."""
    model = suited(model, picture.ndim)
    hints = model.accepted(hints)
    found = _solved(picture, hints, model, connected, graph)
    labels = found.labels
    if picture.no_data is not None and hints.labels[0] == 0:
        stray = picture.no_data & (labels > 0) & (hints.seeds == 0)
        found, labels = replace(found, exact=found.exact and not stray.any()), labels * ~stray
    is_renumbered = hints.labels[-1] >= len(hints.labels)
    return replace(found, labels=hints.labels[labels] if is_renumbered else labels)


def is_cut_whole(picture: PreparedImage, model: Model) -> bool:
    return not (picture.is_large and model.is_local)


def _solved(
    picture: PreparedImage, hints: Hints, model: Model, connected: bool, graph: Graph | None = None
) -> Labeling:
    """Its labels are the places of the hints' labels."""
    if not isinstance(model.network, AutomaticPredictor):
        picture = picture.telling_apart(hints.seeds)
    if isinstance(model.network, Cascade) and model.is_local:
        on_crop = partial(_solved, model=model, connected=connected)
        if found := focused(picture, hints, model.network.locator, on_crop):
            return found
    if not connected and not is_cut_whole(picture, model):
        return cut_in_tiles(picture, hints, model)
    energy = model.energy(picture, hints)
    found = solve(energy, graph=graph)
    return _connected(energy, found, np.flatnonzero(hints.labels).tolist()) if connected else found


def _connected(energy: Energy, free: Labeling, objects: list[int]) -> Labeling:
    seeds = connect.links(energy, free.labels, objects)
    linked = solve(replace(energy, seeds=seeds)).labels
    labels = connect.without_islands(linked, seeds, objects)
    if np.array_equal(labels, free.labels):
        return free
    return Labeling(labels, energy.value(labels), exact=False, bound=free.bound)
