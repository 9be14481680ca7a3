"""Say which lines are meant, as sums of the encoder's features under strokes.

Sums have four rows: the strokes on the lines and those beside them, first as they are, and then
weighted by how surely a line lies there, which snaps a rough stroke to its line. A row holds the
weighted features, the weighted embedding, and the total weight.
"""

import numpy as np
from scipy.special import expit

from ..._utils.arrays import Floats, Ints, Mask
from ..._utils.resample import resize
from ..._utils.window import Window
from .pyramid import Encoding, Level

FADING = 3  # pixels; as in training, a mean over fewer counts for less
SURE_LOGIT = -0.5  # of the centre line; below it a pixel would count for next to nothing


def sum_strokes(level: Level, tile: Window, encoding: Encoding, strokes: Mask) -> Floats:
    """Sum over a tile. `strokes` is ``(2, *source.shape)``, for the tile's `Level.source_of`."""
    shares = resize(strokes, tile.shape, level.source_of(tile)[1])
    marked = np.argwhere(shares.any(axis=0)).T
    return _sum_at(encoding, tile, marked, shares[:, *marked])


def sum_sure_lines(tile: Window, encoding: Encoding) -> Floats:
    """Sum as if the surest centre lines had been stroked, to bring in the rest of their kind."""
    logits = encoding.logits[:, *tile.within(encoding.window)]
    marked = np.argwhere(logits[1] > SURE_LOGIT).T
    weights = expit(logits[:, *marked]).prod(axis=0) ** 3
    return _sum_at(encoding, tile, marked, np.stack([weights, np.zeros_like(weights)]))


def summarize(sums: Floats) -> Floats:
    """Turn sums into the means that the head reads."""
    return sums / (sums[:, -1:] + FADING)


def _sum_at(encoding: Encoding, tile: Window, marked: Ints, weights: Floats) -> Floats:
    points = marked + np.subtract(tile.start, encoding.window.start)[:, np.newaxis]
    weights = np.concatenate([weights, weights * expit(encoding.logits[0, *points])])
    values = encoding.features[:, *points // 2], encoding.embedding[:, *points // 4]
    # BLAS would round by its thread count.
    sums = [np.einsum("kn,cn->kc", weights, each) for each in values]
    return np.column_stack([*sums, weights.sum(axis=1)]).astype(float)
