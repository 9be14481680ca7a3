"""Find the parts of an object that are too thin to show in a coarse prediction.

They are thin, hang on the object, and have colours that the rest almost never has.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from .._utils.arrays import Floats, Mask
from .._utils.components import label_components
from .._utils.resample import resize_any, resize_in_tiles
from .colour_histogram import Densities
from .image_features import ImageFeatures
from .label_hints import LabelHints

DISTINCTIVE = 50  # how many times as common such a colour is on the object
THIN_SHARE = 0.4  # the most that such a part fills of its surroundings
SURROUNDINGS = 7  # pixels, but at least three cells
FOUND_LOGIT = 4.0


class ThinParts(NamedTuple):
    #: At the size of the coarse prediction.
    cells: Mask
    #: Which of the colour bins they have.
    colours: Mask

    def add_to(self, logit: Floats, part: ImageFeatures) -> Floats:
        cells = part.image.window.at_size(part.image.whole.shape, self.cells.shape)
        if not self.cells[cells.slices].any():
            return logit
        found = (part.image.spread(self.cells) > 0.25) & self.colours[part.bins]
        return np.where(found, np.maximum(logit, FOUND_LOGIT), logit)


def find_thin_parts(hints: LabelHints, mask: Mask, here: Densities, there: Densities) -> ThinParts:
    """Find what a `mask` of any size lacks. `here` and `there` are its two sides' colours."""
    own = np.maximum(here.narrow, hints.densities[0].narrow)
    distinctive = own > DISTINCTIVE * (there.narrow + 0.03 * there.wide) + 1e-4
    bins = hints.features.bins
    shares = resize_in_tiles(
        lambda part: distinctive.take(bins[part.slices]), bins.shape, mask.shape
    )
    shares[mask] = 0
    reach = SURROUNDINGS if mask.shape == hints.image.shape else 3
    thin = (shares > 0) & (ndimage.uniform_filter(shares, reach) < THIN_SHARE)
    components, n_components = label_components(thin)
    joined, anchors = np.zeros(n_components + 1, bool), mask | resize_any(hints.inside, mask.shape)
    joined[components[thin & ndimage.maximum_filter(anchors, 5)]] = True
    return ThinParts(joined[components], distinctive)
