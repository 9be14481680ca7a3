"""The state in which an image opens, from the mask or the seeds that it has already."""

import numpy as np
from scipy import ndimage
from skimage.measure import label

from .._utils.arrays import Ints, Shape
from ..data.hints import BACKGROUND, OBJECT
from ..io.convention import Convention
from ..io.dataset import Entry
from ..io.marks import read_strokes
from ..io.objects import classes_of, numbered_objects, objects_beside
from ..io.seeds import Strokes
from .record import Draft, FinishedObject, Region, State


def from_labels(entry: Entry, labels: Ints, convention: Convention) -> State:
    """Make the objects that `export` would see, each with its label as its class.

    One object, or all of a plain mask, is the accepted draft. Several are finished.
    """
    labels = np.maximum(labels, 0)
    objects = numbered_objects(objects_beside(entry), labels)
    is_plain = labels.max() == 1 and convention.classes.top <= 1
    if objects is None and is_plain and (convention.has_plain or not convention.has_instances):
        return State(draft=Draft(keep=Region.of(labels > 0), is_semantic=True))
    if objects is None and not convention.has_instances:
        objects = label(labels)
    objects = labels if objects is None else objects
    boxes = ndimage.find_objects(objects)
    finished = tuple(
        FinishedObject(
            draft=Draft(number=number, class_number=class_number),
            mask=Region.of(objects[boxes[number - 1]] == number, boxes[number - 1]),
        )
        for number, class_number in classes_of(objects, labels).items()
    )
    if len(finished) == 1:
        return State(draft=finished[0].reopened())
    return State(draft=Draft(number=len(boxes) + 1), pieces=finished)


def from_seeds(entry: Entry, shape: Shape) -> State:
    if entry.seeds is None:
        return State()
    strokes = Strokes(read_strokes(entry.seeds), entry.background)
    if not strokes.painted or strokes.painting.index.shape != shape:
        return State()
    seeds = strokes.numbers(strokes.require_background())[strokes.painting.index]
    return State(draft=Draft(given=(Region.of(seeds == BACKGROUND), Region.of(seeds >= OBJECT))))
