"""The pixel cues that a linear head can weigh: a predictor's outputs, and the hand-made ones."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..features import PIXEL_CUES, LabelHints
from ..features.cues import Cue
from ..graphcut.feature_matrices import LEVELS, Features, Quantised, Tabulated, levels
from .predictor import FEATURE_STEP, Prediction, Predictor

LOGIT_CLIPS = np.array([1, 3, 10])
SEEDLESS_CUES = ("rgb", "bias")
_CLIPPED_LOGITS = np.clip(np.linspace(-10, 10, LEVELS)[:, np.newaxis], -LOGIT_CLIPS, LOGIT_CLIPS)


class HeadInput(NamedTuple):
    """What the cues of one label in one window are computed from."""

    label: int
    hints: LabelHints
    prediction: Prediction


def pixel_cues(network: Predictor | None) -> dict[str, Cue[HeadInput]]:
    """List the cues that a head over this network may name."""
    cues = {
        name: Cue(cue.n_features, _from_hints(cue.compute), cue.is_local)
        for name, cue in PIXEL_CUES.items()
        if network is None or network.needs_hints or name in SEEDLESS_CUES
    }
    if network:
        cues["logit"] = Cue(len(LOGIT_CLIPS), _logit)
    if network and network.n_features:
        cues["hidden"] = Cue(network.n_features, _hidden)
    return cues


def _from_hints(compute: Callable[[LabelHints], Features]) -> Callable[[HeadInput], Features]:
    return lambda source: compute(source.hints)


def _logit(source: HeadInput) -> Features:
    """Clip at several sizes, so that the head can trust a confident network less or more."""
    return Tabulated(levels(source.prediction.logits[source.label], -10, 10), _CLIPPED_LOGITS)


def _hidden(source: HeadInput) -> Features:
    assert source.prediction.features is not None
    features = source.prediction.features[source.label]
    return Quantised(features.reshape(-1, features.shape[-1]), FEATURE_STEP)
