"""What a model's network makes of one label, as features for the linear head."""

from typing import NamedTuple

import numpy as np

from .._utils.arrays import Floats, Ints
from ..graphcut.feature_matrices import LEVELS, Features, Quantised, Tabulated, levels
from .catalog import Cue

HIDDEN, HIDDEN_STEP = 16, 1 / 24
LOGIT_CLIPS = np.array([1, 3, 10])
_LOGITS = np.clip(np.linspace(-10, 10, LEVELS)[:, np.newaxis], -LOGIT_CLIPS, LOGIT_CLIPS)


class Reading(NamedTuple):
    #: The log odds of the label at each pixel.
    logit: Floats
    #: (*shape, `HIDDEN`): the last hidden layer in steps of `HIDDEN_STEP`, if it was kept.
    hidden: Ints | None = None


def _logit(reading: Reading) -> Features:
    """Clipped at several sizes, so that the head can trust a sure network less or more."""
    return Tabulated(levels(reading.logit, -10, 10), _LOGITS)


def _hidden(reading: Reading) -> Features:
    assert reading.hidden is not None
    return Quantised(reading.hidden.reshape(-1, HIDDEN), HIDDEN_STEP)


NETWORK_CUES: dict[str, Cue[Reading]] = {
    "logit": Cue(len(LOGIT_CLIPS), _logit),
    "hidden": Cue(HIDDEN, _hidden),
}
