"""Read a mask and its strokes together, since each says what the other's marks mean."""

import numpy as np

from .._utils.arrays import Ints
from .._utils.tiling import split_into_strips
from ..data.examples import UNKNOWN, as_truth
from .convention import Convention
from .marks import Painting, find_mark
from .seeds import NO_BACKGROUND, TAG, Strokes


def labels_under(
    mask: Painting, convention: Convention, strokes: Strokes
) -> tuple[Ints, dict[int, int], int]:
    """The label of each mark of the mask, and under each stroke; and the background's stroke."""
    from scipy.optimize import linear_sum_assignment  # slow to import; one image has no need of it

    named = strokes.named if strokes.background is None else None
    if len(strokes.painted) < 2 or (named is not None and find_mark(mask.marks, named) is None):
        strokes.require_background()
    table = convention.label_marks(mask).astype(np.int64)
    shares = np.zeros((len(strokes.painting.marks), table.max(initial=0) + 1))
    is_stroke = np.isin(np.arange(len(shares)), strokes.painted)
    for rows in split_into_strips(mask.index.shape):
        marks = strokes.painting.index[rows]
        painted = is_stroke[marks]
        labels = table[mask.index[rows][painted]]
        np.add.at(shares, (marks[painted][labels != UNKNOWN], labels[labels != UNKNOWN]), 1)
    shares = shares[strokes.painted] / strokes.painting.sizes[strokes.painted, np.newaxis]
    under = {
        strokes.painted[row]: int(label)
        for row, label in zip(*linear_sum_assignment(shares, maximize=True), strict=True)
        if shares[row, label]
    }
    if strokes.background is None and len(strokes.painted) == 1:  # clicks on the object alone
        return table, under, strokes.require_background()
    if len(under) < 2:  # an empty mask, which no stroke can turn into an object
        return table, {}, strokes.require_background()
    if strokes.background is not None or TAG in strokes.painting.header.texts:
        return table, under, strokes.require_background()
    # The stroke on the truth's background; or, if all its labels are classes, on the first.
    return table, under, min(under, key=under.__getitem__)


def read_together(mask: Painting, convention: Convention, strokes: Strokes) -> tuple[Ints, Ints]:
    """The truth and the seeds, numbered alike: each stroke names the label that lies under it."""
    labels, under, background = labels_under(mask, convention, strokes)
    numbers = strokes.numbers(background)
    table = np.full(labels.max(initial=0) + 2, UNKNOWN)  # the last entry serves unknown pixels
    table[list(under.values())] = numbers[list(under)] - 1
    present = np.flatnonzero(np.bincount(labels[labels != UNKNOWN]))
    unmarked = present[table[present] == UNKNOWN]
    if len(strokes.objects(background)) == 1:  # then all objects of the truth are that one
        table[unmarked] = (unmarked > 0) * (numbers.max() - 1)
    else:
        table[unmarked] = int(numbers.max()) + np.arange(len(unmarked))
    if background == NO_BACKGROUND:
        table[0] = 0
    return as_truth(table[labels])[mask.index], numbers[strokes.painting.index]
