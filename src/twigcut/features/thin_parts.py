"""Find the parts of an object that are too thin to show in a coarse guess.

They are thin, hang on the object, and have colours that the rest almost never has.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from .._utils.arrays import Floats, Mask
from .._utils.components import pieces_of
from .._utils.resample import resize_any
from .._utils.tiling import shrunk_in_tiles
from .image_features import ImageFeatures
from .label_hints import LabelHints
from .palette import Densities

TELLING = 50  # how many times as common such a colour is on the object
THIN_SHARE = 0.4  # the most that such a part fills of its surroundings
SURROUNDINGS = 7  # pixels, but at least three cells
FOUND_LOGIT = 4.0


class ThinParts(NamedTuple):
    #: At the size of the guess.
    cells: Mask
    #: Which of the palette's bins they have.
    colours: Mask

    def add_to(self, logit: Floats, part: ImageFeatures) -> Floats:
        cells = part.image.window.at_size(part.image.whole.shape, self.cells.shape)
        if not self.cells[cells.slices].any():
            return logit
        found = (part.image.spread(self.cells) > 0.25) & self.colours[part.bins]
        return np.where(found, np.maximum(logit, FOUND_LOGIT), logit)


def find_thin_parts(hints: LabelHints, held: Mask, here: Densities, there: Densities) -> ThinParts:
    """`held` is the guess, at any size. `here` and `there` are the colours of its two sides."""
    own = np.maximum(here.narrow, hints.densities[0].narrow)
    telling = own > TELLING * (there.narrow + 0.03 * there.wide) + 1e-4
    bins = hints.features.bins
    shares = shrunk_in_tiles(lambda part: telling.take(bins[part.slices]), bins.shape, held.shape)
    shares[held] = 0
    reach = SURROUNDINGS if held.shape == hints.image.shape else 3
    thin = (shares > 0) & (ndimage.uniform_filter(shares, reach) < THIN_SHARE)
    pieces, n_pieces = pieces_of(thin)
    joined, anchors = np.zeros(n_pieces + 1, bool), held | resize_any(hints.inside, held.shape)
    joined[pieces[thin & ndimage.maximum_filter(anchors, 5)]] = True
    return ThinParts(joined[pieces], telling)
