"""Cut a large image in overlapping tiles, and only where its smaller levels leave doubt."""

import math
from collections.abc import Callable

import numpy as np

from .._utils.arrays import Floats, Ints
from .._utils.tiling import cover_with_tiles, for_each
from .._utils.window import Window
from ..data.hints import Hints
from ..graphcut.cuts import Labeling
from ..graphcut.energy import Energy
from ..graphcut.minimize import minimize
from ..models import EncodedImage
from ..models.energy_builder import EnergyBuilder

OVERLAPS = {2: 8, 3: 2}  # pixels; the unaries are strong, so a cut forgets its border soon


def cut_in_tiles(
    encoded: EncodedImage, hints: Hints, watch: Callable[[Window, Floats], None] | None = None
) -> Labeling:
    """Find indices into the hints' labels. The energy is that of the tiles that were cut.

    `watch` is shown the unary costs of each tile.
    """
    image, builder, weights = encoded.image, EnergyBuilder(encoded, hints), encoded.model.weights
    (labels, uncertain), overlap = builder.coarse_labels(), OVERLAPS[image.ndim]

    def cut(tile: Window) -> float:
        window = tile.widened(overlap, image.shape)
        linear, indices = builder.build(window)
        energy = linear.energy(weights)
        found = minimize(energy).labels
        labels[tile.slices] = indices[found[tile.within(window)]]
        if watch:
            watch(tile, energy.unary[:, *tile.within(window)])
        return _value_within(energy, found, tile.within(window))

    values = for_each(cut, cover_with_tiles(image.window, image.shape, uncertain, margin=overlap))
    return Labeling(labels, math.fsum(values), exact=False, bound=-math.inf)


def _value_within(energy: Energy, labels: Ints, inner: tuple[slice, ...]) -> float:
    """Sum the energy of the inner pixels, and of the edges that start at them."""
    unary = np.take_along_axis(energy.unary[:, *inner], labels[np.newaxis, *inner], axis=0)
    weights, cut = (
        energy.neighbours.split(each)[0][:, *inner]
        for each in (energy.weights, energy.neighbours.cut_by(labels))
    )
    return float(unary.sum(dtype=float) + weights[cut].sum(dtype=float))
