"""Every measure of one prediction against its truth."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from .. import losses
from .._utils.arrays import Ints, Mask
from .._utils.components import label_components
from ..data.hints import Hints
from ..losses.truth import Truth
from ..skeleton.measures import Measurement
from ..skeleton.thinning import skeleton_of
from ..skeleton.trace import trace_labels

BOUNDARY_WIDTH = 0.02  # of the image's diagonal, as in Cheng et al. (2021)


def score(
    truth: ArrayLike,
    prediction: ArrayLike,
    *,
    seeds: ArrayLike | None = None,
    spacing: ArrayLike | None = None,
) -> dict[str, float]:
    """Agreements (1 is best), errors in topology and size, and every named loss (0 is best).

    Unknown pixels count in no measure, and pixels under `seeds` in no loss. With several objects
    each measure is the mean over them. Two empty masks agree fully.

    Examples
    --------
    >>> scores = score([[0, 1, 1, 0]], [[0, 1, 0, 0]])
    >>> scores["iou"], scores["hamming"]
    (0.5, 0.25)
    """
    known, labels = Truth.of(truth, spacing=spacing).against(prediction)
    scores = shape_scores(truth, prediction, SHAPE_MEASURES) | _compare_tracings(known, labels)
    seeded = Hints.of(labels.shape, seeds).seeds > 0
    return scores | {
        name: loss(known.labels, labels, ignore=seeded, spacing=spacing)
        for name, loss in losses.NAMED.items()
    }


def shape_scores(truth: ArrayLike, prediction: ArrayLike, names: Iterable[str]) -> dict[str, float]:
    known, labels = Truth.of(truth).against(prediction)
    objects = [(known.labels == label, labels == label) for label in known.objects]
    return {
        name: float(np.mean([SHAPE_MEASURES[name](*pair, known.counted) for pair in objects]))
        for name in names
    }


def _compare_tracings(truth: Truth, labels: Ints) -> dict[str, float]:
    """Return the errors in length, mean width and number of tips, as shares of the truth's."""
    # Where the truth is unknown, the prediction is right.
    pair = np.where(truth.counted, truth.labels, labels), labels
    shape = (1, labels.size) if labels.ndim == 1 else labels.shape
    spacing = np.resize(truth.spacing, len(shape))
    true, found = (
        {k: Measurement.of(part) for k, part in trace_labels(each.reshape(shape), spacing)}
        for each in pair
    )

    def compare(first: Measurement | None, second: Measurement | None) -> tuple[float, ...]:
        if first is None or second is None:
            return (float(first is not second),) * 3
        # A compact object's length is next to nothing, and would blow up the share.
        length = abs(second.length - first.length) / max(first.length, first.mean_width, 1)
        width = abs(second.mean_width - first.mean_width) / max(first.mean_width, 1)
        return length, width, abs(second.tips - first.tips) / max(first.tips, 1)

    errors = np.mean([compare(true.get(k), found.get(k)) for k in truth.objects], axis=0)
    return dict(zip(("length_error", "width_error", "tip_error"), errors.tolist(), strict=True))


def _share(part: Mask, whole: Mask, if_empty: float) -> float:
    size = np.count_nonzero(whole)
    return float(np.count_nonzero(part & whole) / size) if size else if_empty


def _iou(true: Mask, found: Mask, known: Mask) -> float:
    return _share(true & found, (true | found) & known, 1.0)


def _dice(true: Mask, found: Mask, known: Mask) -> float:
    iou = _iou(true, found, known)
    return 2 * iou / (1 + iou)


def _cldice(true: Mask, found: Mask, known: Mask) -> float:
    """The harmonic mean of how much of each skeleton the other mask holds (Shit et al., 2021)."""

    def covered(mask: Mask, by: Mask) -> float:
        skeleton = tuple(skeleton_of(mask).T)
        return _share(by[skeleton], known[skeleton], _iou(true, found, known))

    precision, recall = covered(found, true), covered(true, found)
    return 2 * precision * recall / (precision + recall or 1)


def _boundary_iou(true: Mask, found: Mask, known: Mask) -> float:
    width = max(round(BOUNDARY_WIDTH * float(np.linalg.norm(true.shape))), 1)

    def band(mask: Mask) -> Mask:
        return np.asarray(mask & ~ndimage.minimum_filter(mask, 2 * width + 1, mode="constant"))

    return _iou(band(true | (found & ~known)), band(found), known)


def _count_components(mask: Mask) -> int:
    return label_components(mask)[1]


def _count_holes(mask: Mask) -> int:
    return int(ndimage.label(~np.pad(mask, 1))[1]) - 1


def _error_in(count: Callable[[Mask], int]) -> Callable[[Mask, Mask, Mask], float]:
    def error(true: Mask, found: Mask, known: Mask) -> float:
        """Any count is right that lies between the truth's with and without its unknown band."""
        low, high = sorted([count(true), count(true | ~known)])
        actual = count(found)
        return max(low - actual, actual - high, 0)

    return error


SHAPE_MEASURES: dict[str, Callable[[Mask, Mask, Mask], float]] = {
    "iou": _iou,
    "dice": _dice,
    "cldice": _cldice,
    "boundary_iou": _boundary_iou,
    "component_error": _error_in(_count_components),
    "hole_error": _error_in(_count_holes),
}
