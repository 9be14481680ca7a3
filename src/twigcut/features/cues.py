"""The cues that a model can name. Model files hold these names, so a name keeps its meaning."""

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from .._utils.arrays import Floats, Ints
from ..data.prepared_image import PreparedImage
from ..graphcut.feature_matrices import LEVELS, Features, Stacked, Tabulated, levels
from . import gaussian_mixture
from .label_hints import LabelHints

Source = TypeVar("Source")

RAMP_LEVELS = 5
CONTRAST_RATES = (0, 0.1, 0.3, 1, 3, 10)
RATIO_CLIPS = np.array([1, 3, 10, 100])
DECAYED = 10  # the value of √β |Ii − Ij| at which even the slowest rate has reached 0

# Tables that all images share.
_LINE = np.linspace(0, 1, LEVELS)[:, np.newaxis]
_RAMPS = np.minimum(_LINE * RAMP_LEVELS / np.arange(1, RAMP_LEVELS + 1), 1)
_REACH = float(np.arcsinh(RATIO_CLIPS[-1]))
_CLIPPED_RATIOS = np.clip(np.sinh((2 * _LINE - 1) * _REACH), -RATIO_CLIPS, RATIO_CLIPS) / 10
_CONTRAST = np.kron(np.eye(2), np.exp(-np.square(_LINE * DECAYED) * CONTRAST_RATES))


class Cue(NamedTuple, Generic[Source]):
    n_features: int
    compute: Callable[[Source], Features]
    #: Whether a part of an image gives what the whole does there, so that tiles will do.
    is_local: bool = True


def _levels(values: Floats, whole: Floats | None = None) -> Ints:
    """Quantize over the range of this image's values, as the paper's features do."""
    whole = values if whole is None else whole
    low, high = float(whole.min()), float(whole.max())
    # The hue of a grey image is rounding noise, which must not be stretched.
    return levels(values, low, high if high - low > 1e-4 else low)


def _rgb(hints: LabelHints) -> Features:
    channels = zip(hints.image.rgb, hints.image.whole.sample.rgb, strict=True)
    return Stacked([Tabulated(_levels(*pair), _LINE) for pair in channels])


def _luv(hints: LabelHints) -> Features:
    return Stacked([Tabulated(_levels(channel), _LINE) for channel in hints.features.luv])


def _bias(hints: LabelHints) -> Features:
    return Tabulated(np.zeros(hints.inside.size, np.uint16), np.ones((1, 1)))


def _colour_posteriors(hints: LabelHints) -> Features:
    def negative_logs(odds: Floats) -> Features:
        """−log p and −log (1 − p), each scaled to [0, 1]."""
        logs = np.logaddexp(0, (odds.min() + _LINE * np.ptp(odds)) * [-1, 1])
        spans = np.ptp(logs, axis=0)
        return Tabulated(_levels(odds), (logs - logs.min(axis=0)) / np.where(spans, spans, 1))

    return Stacked([negative_logs(hints.rgb_odds), negative_logs(hints.luv_odds)])


def _colour_log_ratio(hints: LabelHints) -> Features:
    """The mixtures' log ratio in RGB, clipped at several sizes and not scaled to the image."""
    rgb = hints.image.rgb
    here, there = (gaussian_mixture.log_density(side, rgb) for side in hints.rgb_mixtures)
    return Tabulated(levels(np.arcsinh(here - there), -_REACH, _REACH), _CLIPPED_RATIOS)


def _distance_ramps(hints: LabelHints) -> Features:
    return Stacked([Tabulated(_levels(d), _RAMPS) for pair in hints.distances for d in pair])


def _contrast(image: PreparedImage) -> Features:
    """``exp(−c β |Ii − Ij|²)`` for each rate c: for straight edges, then for diagonal ones."""
    differences = image.rgb_differences
    level = levels(differences, 0, DECAYED * np.sqrt(image.mean_square_difference / 2)).reshape(
        len(differences), -1
    )
    is_diagonal = np.count_nonzero(image.offsets, axis=1) > 1
    if image.spacing.max() == 1:
        level[is_diagonal] += LEVELS
        return Tabulated(level.ravel(), _CONTRAST)
    # Across a longer edge, the pixels share less of their surface.
    shares = np.linalg.norm(image.offsets, axis=1) / image.edge_lengths
    tables = _CONTRAST.reshape(2, LEVELS, -1)[is_diagonal.astype(int)] * shares.reshape(-1, 1, 1)
    level += LEVELS * np.arange(len(differences), dtype=np.uint16)[:, np.newaxis]
    return Tabulated(level.ravel(), np.vstack(list(tables)))


PIXEL_CUES: dict[str, Cue[LabelHints]] = {
    "rgb": Cue(3, _rgb),
    "luv": Cue(3, _luv, is_local=False),
    "bias": Cue(1, _bias),
    "colour_posteriors": Cue(4, _colour_posteriors, is_local=False),
    "colour_evidence": Cue(len(RATIO_CLIPS), _colour_log_ratio, is_local=False),
    "distance_ramps": Cue(8 * RAMP_LEVELS, _distance_ramps, is_local=False),
}
EDGE_CUES: dict[str, Cue[PreparedImage]] = {"contrast": Cue(2 * len(CONTRAST_RATES), _contrast)}
