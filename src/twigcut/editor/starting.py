"""The state in which an image opens, from the mask or the seeds that it has already."""

import numpy as np
from scipy import ndimage

from .._utils.arrays import Ints, Shape
from ..data.hints import BACKGROUND, OBJECT
from ..errors import FileError
from ..io.dataset import Entry
from ..io.marks import read_strokes
from ..io.objects import classes_of, numbered_objects, objects_beside
from ..io.seeds import Strokes
from ..models.automatic import MAX_LABELS
from .record import MAX_CLASSES, Draft, Piece, Region, State


def from_labels(entry: Entry, labels: Ints) -> State:
    """One object is the accepted draft, and several are finished."""
    labels = np.maximum(labels, 0)
    objects = numbered_objects(objects_beside(entry), labels)
    if objects is None and labels.max() >= MAX_LABELS:  # many numbers are objects
        objects, labels = labels, np.minimum(labels, 1)
    objects = labels if objects is None else objects  # and few are classes
    classes, labels = classes_of(objects, labels), objects
    if max(classes.values(), default=0) > MAX_CLASSES:
        raise FileError(
            f"{entry.mask} has a class above {MAX_CLASSES}, the most that the editor takes"
        )
    boxes = ndimage.find_objects(labels)
    pieces = tuple(
        Piece(
            draft=Draft(number=k, class_number=classes[number]),
            mask=Region.of(labels[boxes[number - 1]] == number, boxes[number - 1]),
        )
        for k, number in enumerate(classes, 1)
    )
    if len(pieces) == 1:
        return State(draft=pieces[0].reopened())
    return State(draft=Draft(number=len(pieces) + 1), pieces=pieces)


def from_seeds(entry: Entry, shape: Shape) -> State:
    if entry.seeds is None:
        return State()
    strokes = Strokes(read_strokes(entry.seeds), entry.background)
    if not strokes.painted or strokes.painting.index.shape != shape:
        return State()
    seeds = strokes.numbers(strokes.require_background())[strokes.painting.index]
    return State(draft=Draft(given=(Region.of(seeds == BACKGROUND), Region.of(seeds >= OBJECT))))
