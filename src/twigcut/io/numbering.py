"""Number the colours of many masks alike, so that a colour is one class in all of them."""

from collections.abc import Sequence

import numpy as np

from .._utils.arrays import Ints
from .marks import Mark, MarkName, Painting
from .masks import as_labels, label_table
from .seeds import place_among


def colours_of(mask: Painting, background: MarkName | None) -> list[Mark]:
    """Of the objects that have no number."""
    marks = zip(mask.marks, label_table(mask, background), strict=True)
    return [mark for mark, label in marks if label > 0 and mark.number is None]


def in_classes(mask: Painting, table: Ints, colours: Sequence[Mark] | None) -> Ints:
    """The mask's labels from their `table`, with each colour numbered by its place in `colours`."""
    for place in np.flatnonzero(table > 0).tolist():
        if colours and mask.marks[place].number is None and mask.marks[place].colour:
            table[place] = 1 + place_among(mask.marks[place], colours)
    return as_labels(mask, table)
