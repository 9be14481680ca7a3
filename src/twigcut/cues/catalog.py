"""The cues that a model can name. Model files hold these names, so a name keeps its meaning."""

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from scipy.linalg import block_diag

from ..arrays import Floats
from ..features import LEVELS, Features, Stacked, Tabulated
from ..grid import edge_ends
from .evidence import Evidence
from .picture import Picture

Source = TypeVar("Source")

RAMP_LEVELS = 5
CONTRAST_RATES = (0, 0.1, 0.3, 1, 3, 10)


class Cue(NamedTuple, Generic[Source]):
    n_features: int
    compute: Callable[[Source], Features]


def _scaled(values: Floats, functions: Callable[[Floats], Floats] = np.asarray) -> Tabulated:
    """Functions of `values`, each scaled to span [0, 1] on this image, as in the paper."""
    low, high = float(values.min()), float(values.max())
    # The hue of a grey image is rounding noise, which must not be stretched.
    raw = Tabulated.of(values, functions, low, high if high - low > 1e-4 else low)
    spans = np.ptp(raw.table, axis=0)
    return Tabulated(raw.level, (raw.table - raw.table.min(axis=0)) / np.where(spans, spans, 1))


def _rgb(evidence: Evidence) -> Features:
    return Stacked([_scaled(channel) for channel in evidence.picture.rgb])


def _luv(evidence: Evidence) -> Features:
    return Stacked([_scaled(channel) for channel in evidence.picture.luv])


def _bias(evidence: Evidence) -> Features:
    return Tabulated(np.zeros(evidence.inside.size, np.uint16), np.ones((1, 1)))


def _colour_posteriors(evidence: Evidence) -> Features:
    def negative_logs(odds: Floats) -> Floats:
        """−log p and −log (1 − p)."""
        return np.logaddexp(0, np.outer(odds, [-1, 1]))

    return Stacked(
        [_scaled(odds, negative_logs) for odds in (evidence.rgb_odds, evidence.luv_odds)]
    )


def _distance_ramps(evidence: Evidence) -> Features:
    def ramps(distance: Floats) -> Floats:
        knees = distance.max() * np.arange(1, RAMP_LEVELS + 1) / RAMP_LEVELS
        return np.minimum(np.subtract.outer(distance, knees), 0)

    return Stacked([_scaled(distance, ramps) for pair in evidence.distances for distance in pair])


def _contrast(picture: Picture) -> Features:
    """``exp(−c β |Ii − Ij|²)`` for each rate c: for straight edges, then for diagonal ones."""
    steps = picture.rgb_steps
    n_edges = sum(steps[0][edge_ends(picture.shape, o)[0]].size for o in picture.offsets)
    mean_square = float(np.square(steps).sum(dtype=float)) / max(n_edges, 1)
    beta = 2 / mean_square if mean_square else 1.0

    def decays(step: Floats) -> Floats:
        return np.exp(-beta * np.outer(np.square(step), CONTRAST_RATES))

    straight = Tabulated.of(steps, decays, 0, 10 / np.sqrt(beta))  # all have decayed by then
    level = straight.level.reshape(len(steps), -1)
    level[np.count_nonzero(picture.offsets, axis=1) > 1] += LEVELS
    return Tabulated(level.ravel(), block_diag(straight.table, straight.table))


PIXEL_CUES: dict[str, Cue[Evidence]] = {
    "rgb": Cue(3, _rgb),
    "luv": Cue(3, _luv),
    "bias": Cue(1, _bias),
    "colour_posteriors": Cue(4, _colour_posteriors),
    "distance_ramps": Cue(8 * RAMP_LEVELS, _distance_ramps),
}
EDGE_CUES: dict[str, Cue[Picture]] = {"contrast": Cue(2 * len(CONTRAST_RATES), _contrast)}
