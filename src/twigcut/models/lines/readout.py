"""Turn what the network gives at each level into a share of the final logit."""

from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat
from scipy import ndimage
from scipy.special import expit

from ..._utils.arrays import Floats
from ..._utils.resample import resize
from ..._utils.window import Window
from ...errors import InputError
from .pyramid import Encoding

CLIP = 6  # of logits, so that a level that is sure of nothing there cannot drown the others
#: A coarse level draws thin lines too wide, so it may vouch for them but not outvote their edges.
COARSE_CLIP = 1.5
#: What is added to faint lines, and near to lines whose logit exceeds `CLEAR_LOGIT`.
FAINT_BIAS, CLEAR_BIAS, CLEAR_LOGIT = 0.5, -0.3, 2.5
#: Among `Outputs.pixel_features`: the centre line's probability, and its ridge.
CENTRE_INDEX, RIDGE_INDEX = 5, 9
#: A level that is this much less confident than another counts e times less.
TEMPERATURE = 0.05
#: What each level's confidence is lowered by. Coarse levels miss thin lines without any doubt.
HANDICAPS = np.array([0, 0, 0.03])


class Outputs(NamedTuple):
    """What the steered head makes of a tile's encoding."""

    encoding: Encoding
    #: Of the mask and of the centre line.
    logits: Floats
    #: At half the resolution.
    hidden: Floats

    def pixel_features(self, tile: Window) -> Floats:
        """Stack the logits with and without steering, their probabilities, and two ridges.

        The ridges say by how much the steered logits exceed their surroundings. With them a line
        can be drawn one pixel wide.
        """
        inner, clipped = tile.within(self.encoding.window), self.logits.clip(-CLIP, CLIP)
        logits = np.concatenate([self.logits[:, *inner], self.encoding.logits[:, *inner]])
        ridges = clipped - ndimage.uniform_filter(clipped, (1, *[3] * len(inner)))
        return np.concatenate([logits.clip(-CLIP, CLIP), expit(logits), ridges[:, *inner]])

    @property
    def cell_features(self) -> tuple[Floats, Floats]:
        """At half the resolution."""
        return self.hidden, self.encoding.features

    @property
    def n_features(self) -> int:
        return 5 * len(self.logits) + sum(map(len, self.cell_features))


class Readout(BaseModel):
    """What `train` learns of one kind of line: how to steer, and a linear map of the outputs."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    #: For each level, the sums that stand for the training masks.
    sums: tuple[tuple[tuple[FiniteFloat, ...], ...], ...]
    #: For each level, of `Outputs.pixel_features` and then of `Outputs.cell_features`.
    weights: tuple[tuple[FiniteFloat, ...], ...]
    bias: FiniteFloat
    #: Components of a smaller extent, in pixels, are dropped.
    min_extent: int = Field(ge=0, le=200)

    def with_weights(self, weights: Floats, bias: float) -> "Readout":
        return Readout(
            sums=self.sums, weights=weights.tolist(), bias=bias, min_extent=self.min_extent
        )

    def score(self, index: int, outputs: Outputs, tile: Window) -> Floats:
        """Compute the share of the level with this index."""
        if len(self.weights[index]) != outputs.n_features:
            raise InputError("the model's readout does not fit its network; train it again")
        parts = outputs.pixel_features(tile), *outputs.cell_features
        ends = np.cumsum([len(part) for part in parts[:-1]])
        weights = np.split(np.array(self.weights[index], np.float32), ends)
        pixels, *cells = (
            np.einsum("c,c...->...", *pair) for pair in zip(weights, parts, strict=True)
        )
        corners = np.subtract(tile, outputs.encoding.window.start) / 2
        return pixels + resize(cells[0] + cells[1], tile.shape, corners)


def default_score(index: int, outputs: Outputs, tile: Window) -> tuple[Floats, Floats]:
    """Compute an untrained model's logit at one level, and the sums that `weigh_levels` needs."""
    logits = outputs.logits[0, *tile.within(outputs.encoding.window)]
    chances = expit(logits[logits > -4])
    moments = np.array([np.square(chances).sum(dtype=float), chances.sum(dtype=float)])
    return logits.clip(-CLIP, COARSE_CLIP if index else CLIP), moments


def favour_faint_lines(logits: Floats) -> None:
    """Keep faint lines whole, without widening clear ones. People draw those too wide."""
    near_clear = ndimage.maximum_filter(logits > CLEAR_LOGIT, 5)
    logits += np.where(near_clear, np.float32(CLEAR_BIAS), np.float32(FAINT_BIAS))


def weigh_levels(moments: Floats) -> Floats:
    """Choose the scale: a level counts more, the surer it is of the lines that it shows."""
    confidence = moments[:, 0] / (moments[:, 1] + 1) - HANDICAPS[: len(moments)]
    weights = np.exp((confidence - confidence.max()) / TEMPERATURE)
    weights[weights < 0.05] = 0
    return weights / weights.sum()
