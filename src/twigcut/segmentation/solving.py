"""Choose between one cut, a crop and tiles, and find the labels."""

import math
from dataclasses import replace

import numpy as np

from .._utils.outline import reached_sides
from .._utils.window import Window
from ..data.hints import Hints
from ..graphcut.cuts import Labeling, solve
from ..graphcut.energy import Energy
from ..graphcut.maxflow import Graph
from ..models import EncodedImage
from ..models.predictor import CROP_GAIN, CROP_STEP
from ..skeleton import connect
from .result import Segmentation, Source
from .tiles import cut_in_tiles


def segment_encoded(
    encoded: EncodedImage, hints: Hints, connected: bool = False, graph: Graph | None = None
) -> Segmentation:
    """Segment for callers that keep the encoding, and perhaps a graph with the last flow."""
    encoded = encoded.choose_kind(hints)
    hints, no_data = encoded.model.predictor.accept(hints), encoded.image.no_data
    found, crops = _cut(encoded, hints, connected, graph)
    labels, exact = found.labels, found.exact
    if no_data is not None and hints.labels[0] == 0:
        stray = no_data & (labels > 0) & (hints.seeds == 0)
        labels, exact = labels * ~stray, exact and not stray.any()
    if hints.labels[-1] >= len(hints.labels):
        labels = hints.labels[labels]
    source = Source.of(encoded, hints, crops)
    return Segmentation(labels, found.energy, exact, found.bound, source)


def _cut(
    encoded: EncodedImage, hints: Hints, connected: bool, graph: Graph | None = None
) -> tuple[Labeling, tuple[Window, ...]]:
    """Find indices into the hints' labels. Also gives the crops taken, each within the last."""
    encoded, model = encoded.choose_colours(hints.seeds), encoded.model
    if cropped := _cut_in_crop(encoded, hints, connected):
        return cropped
    if encoded.is_tiled and not connected:
        return cut_in_tiles(encoded, hints), ()
    energy = encoded.linear_energy(hints).energy(model.weights)
    found = solve(energy, graph=graph if model.pairwise else None)
    if connected:
        found = _connect(energy, found, np.flatnonzero(hints.labels).tolist())
    return found, ()


def _cut_in_crop(
    encoded: EncodedImage, hints: Hints, connected: bool
) -> tuple[Labeling, tuple[Window, ...]] | None:
    """Cut the crop that the predictor suggests, and grow it until the objects have room in it."""
    image, model = encoded.image, encoded.model
    if not model.is_local or hints.labels[0] != 0:
        return None
    window = model.predictor.find_crop(encoded.encoding, hints)
    while window and CROP_GAIN * window.size < image.size:
        found, inner = _cut(encoded.crop(window), hints.part(window.slices), connected)
        cut_off = reached_sides(found.mask) & np.not_equal(window, image.window)
        if not cut_off.any():
            labels = np.zeros(image.shape, found.labels.dtype)
            labels[window.slices] = found.labels
            return Labeling(labels, found.energy, exact=False, bound=-math.inf), (window, *inner)
        wider = window.widened(np.array(window.shape), image.shape, CROP_STEP)
        window = Window.of(*np.where(cut_off, wider, window))
    return None


def _connect(energy: Energy, free: Labeling, objects: list[int]) -> Labeling:
    seeds = connect.links(energy, free.labels, objects)
    linked = solve(replace(energy, seeds=seeds)).labels
    labels = connect.without_islands(linked, seeds, objects)
    if np.array_equal(labels, free.labels):
        return free
    return Labeling(labels, energy.value(labels), exact=False, bound=free.bound)
