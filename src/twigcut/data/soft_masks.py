"""Tell a soft mask, such as a network's probabilities, from a label image.

The number of values does not tell, since there may be thousands of instances. Their layout does: a
label fills an area or stands alone on the background, and a soft mask's values lie on gradients.
"""

from enum import Enum, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import Floats, Mask

_MANY = 16  # values, from which on an average over them means something
_RARELY, _OFTEN = 0.08, 0.2  # on a gradient; in pure noise, a third of the pixels are
_SAMPLED = 1 << 22  # pixels
_MOST_DOUBT = 0.21  # the median distance from 0 or 1; a photo's is about a quarter


class Layout(Enum):
    LABELS = auto()
    SOFT = auto()
    UNCLEAR = auto()


def classify_layout(values: NDArray[Any], levels: NDArray[Any] | None = None) -> Layout:
    """Say how the values lie. With `levels`, `values` are indices into those."""
    plane = values.reshape(-1, values.shape[-1])
    step = -(-plane.size // _SAMPLED)
    runs = [_find_runs(lines[::step].ravel(), levels) for lines in (plane, plane.T)]
    present = np.unique(np.concatenate([heights for heights, *_ in runs]))
    if len(present) < 4 or len(runs[0][0]) < _MANY:
        return Layout.LABELS
    if levels is None and all(_is_ringing(present, *each[:2]) for each in runs):
        return Layout.SOFT
    steep, smooth = np.zeros((2, 2, len(present)))
    for axis, (heights, lengths, is_steep, is_smooth) in enumerate(runs):
        index = np.searchsorted(present, heights)
        sizes = np.bincount(index, lengths, len(present)).clip(1)
        steep[axis] = np.bincount(index, is_steep, len(present)) / sizes
        smooth[axis] = np.bincount(index, lengths * (is_steep | is_smooth), len(present)) / sizes
    shares = steep.mean(axis=0)[1:-1]
    if len(present) < _MANY:
        is_spread = (np.abs(present - (present[0] + present[-1]) / 2) < 0.4 * np.ptp(present)).any()
        return Layout.SOFT if is_spread and np.mean(shares >= _OFTEN) > 2 / 3 else Layout.LABELS
    # Labels that are numbered row by row rise smoothly too, but along one axis only.
    shares = np.maximum(shares, smooth[:, 1:-1].min(axis=0) / 2)
    is_solid = (shares < _RARELY) & (sizes[1:-1] > 4)
    if is_solid.mean() > 0.4 and levels is None and _is_enlarged(plane, present):
        return Layout.SOFT
    share = 0 if is_solid.mean() > 0.4 else shares.mean()  # slivers among labels do not count
    return Layout.SOFT if share >= _OFTEN else Layout.LABELS if share < _RARELY else Layout.UNCLEAR


def _is_ringing(present: Floats, heights: Floats, lengths: NDArray[Any]) -> bool:
    """Whether it is black and white with specks near both, as a mask that once was a JPEG."""
    is_speck = (heights > 0) & (heights < 255)
    is_near = present[-1] == 255 and present[-2] > 250 and present[1] < 5
    return bool(
        is_near
        and np.mean(np.abs(heights[is_speck] - 127.5) > 80) > 0.95
        and lengths[is_speck].mean() < 2
        and lengths[is_speck].sum() < lengths.sum() / 2
    )


def _is_enlarged(plane: NDArray[Any], present: Floats) -> bool:
    """Whether it is a soft mask in blocks, as enlarging by the nearest pixel leaves it."""
    for _ in range(2):
        plane = plane[np.append(True, (plane[1:] != plane[:-1]).any(axis=1))].T
    heights, _, is_steep, _ = _find_runs(plane[:: -(-plane.size // _SAMPLED)].ravel(), None)
    is_between = (heights > present[0]) & (heights < present[-1])
    is_high = present[-1] > full_scale(present) / 2
    repeats = is_between.sum() > 2 * len(present)
    return bool(is_high and repeats and is_steep[is_between].mean() > 0.6)


def _find_runs(
    line: NDArray[Any], levels: NDArray[Any] | None
) -> tuple[Floats, NDArray[Any], Mask, Mask]:
    """Return each run's height and length, and whether it is on a steep or a smooth gradient."""
    starts = np.flatnonzero(np.append(True, line[1:] != line[:-1]))
    heights = (line[starts] if levels is None else levels[line[starts]]).astype(float)
    lengths, rises = np.diff(starts, append=len(line)), np.pad(np.diff(heights), 1)
    is_steep = (lengths == 1) & (rises[:-1] * rises[1:] > 0)
    return heights, lengths, is_steep, (np.abs(rises[:-1]) == 1) & (np.abs(rises[1:]) == 1)


def full_scale(values: NDArray[Any]) -> int:
    """Return the value of certainty in a soft mask: 1 in fractions, else that of 8 or 16 bits."""
    top = values.max()
    if values.dtype.kind == "f" and top < 1.5:  # resampling overshoots
        return 1
    return 255 if top <= 255 else 65535


def is_decided(values: NDArray[Any]) -> bool:
    """Whether most pixels are clearly object or background, unlike a photo's."""
    sample = values.ravel()[:: values.size // _SAMPLED | 1] / full_scale(values)
    return bool(np.median(np.minimum(sample, 1 - sample)) <= _MOST_DOUBT)


def is_probability(values: NDArray[Any]) -> bool:
    """Whether these are fractions from 0 to 1, give or take what resampling adds."""
    return values.dtype.kind == "f" and bool(values.min() > -0.5 and values.max() < 1.5)
