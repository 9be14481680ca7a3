"""Read masks and label images, from any tool."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .._utils.arrays import Ints
from .._utils.limits import MAX_VALUES
from ..data.examples import UNKNOWN, as_truth
from ..errors import FileError, InputError
from .formats.raster import is_own
from .images import ImageFile
from .marks import BLACK, WHITE, Mark, MarkName, Painting, read_painting

POLARITY_SAMPLES = 15


def read_mask(
    path: str | os.PathLike[str],
    background: MarkName | None = None,
    *,
    image: str | os.PathLike[str] | None = None,
) -> Ints:
    """Read a mask or label image, in 2-D or 3-D: 0 background, 1 and up objects, -1 unknown.

    Black, 0 and transparency are the background, unless `background` names another colour or
    number. 128 between 0 and 255 is unknown, and so is 255 beside small numbers. Given the path of
    its `image`, a mask that was drawn without the photo's turn is turned with it.
    """
    painting = read_painting(path, None if image is None else ImageFile(image))
    return as_labels(painting, label_table(painting, background))


def as_labels(painting: Painting, table: Ints) -> Ints:
    """Each pixel's label, from that of each mark."""
    return as_truth(table)[painting.index]


def read_mask_pair(
    paths: tuple[Path, Path], backgrounds: tuple[MarkName | None, MarkName | None]
) -> tuple[Ints, Ints]:
    """A truth and a prediction, numbered alike although two tools wrote them."""
    truth = read_painting(paths[0])
    found = read_painting(paths[1], ImageFile(paths[0]))
    true_labels = label_table(truth, backgrounds[0])
    labels = label_table(found, backgrounds[1])
    labels[labels == UNKNOWN] = labels.max() + 1  # only a truth can be unknown
    kinds = [len(set(table[table > 0])) for table in (true_labels, labels)]
    numbered = all(any(mark.number for mark in each.marks) for each in (truth, found))
    masks = [
        kind <= 1 and (not numbered or each.place_of(WHITE) is not None)
        for kind, each in zip(kinds, (truth, found), strict=True)
    ]
    if any(masks):  # a plain mask has no classes, so it is compared with any object
        true_labels, labels = np.minimum(true_labels, 1), np.minimum(labels, 1)
    elif not numbered:  # the same colour is the same class
        shared = {mark.colour for mark in truth.marks} & {mark.colour for mark in found.marks}
        if min(kinds) > 0 and not shared - {BLACK, None}:
            raise FileError(
                f"the classes of {paths[1]} and {paths[0]} share no colour; make them match"
            )
        known = {mark.colour: label for mark, label in zip(truth.marks, true_labels, strict=True)}
        others = labels + true_labels.max()
        labels = np.where(
            labels > 0,
            [known.get(m.colour, o) for m, o in zip(found.marks, others, strict=True)],
            0,
        )
    return as_labels(truth, true_labels), as_labels(found, np.maximum(labels, 0))


def label_table(painting: Painting, background: MarkName | None) -> Ints:
    """The label of each mark. Numbered objects keep their numbers."""
    marks = painting.marks
    numbers = [mark.number or 0 for mark in marks]
    if painting.is_photo and not marks[0].is_transparent:  # else it is a cut-out
        raise FileError(f"{painting.path} looks like a photo; give a mask in flat colours")
    if background is not None:
        grounds = {painting.find(background)}
        if grounds == {None} and background == "white" and numbers == [0, 1]:
            grounds = {1}  # as a viewer stretches it
        if grounds == {None} and len(marks) > 1:
            found = painting.listing(list(range(len(marks))))
            raise InputError(
                f"{painting.path} has no {background}; its background is one of {found}"
            )
    elif marks[0].is_transparent and painting.place_of(BLACK) == 1 and len(marks) == 2:
        grounds = {0}  # a black shape on nothing
    else:
        zero = painting.find(0)
        grounds = {painting.find("transparent"), painting.place_of(BLACK) if zero is None else zero}
        if grounds == {None} and marks[0].number is None:
            grounds = {painting.find(BLACK) if len(marks) == 2 else None}
    objects = [place for place in range(len(marks)) if place not in grounds]

    table = np.zeros(len(marks), np.int64)
    values = set(numbers) - {0}
    # twigcut writes 16 bits, whose numbers have no colour, so that 255 may be a label.
    is_own_count = is_own(painting.header) and Mark(255, None) in marks
    if UNKNOWN in values:
        unknown = numbers.index(UNKNOWN)
    elif values in ({127, 255}, {128, 255}) and numbers.index(min(values)) in objects:
        unknown = numbers.index(min(values))
    elif 255 in values and 0 < max(values - {255}, default=0) < 100 and not is_own_count:
        unknown = numbers.index(255)
        if painting.sizes[objects].sum() < 1.002 * painting.sizes[unknown]:
            raise FileError(
                f"{painting.path} has a few stray values beside 255, which may be its object or "
                "mean unknown; save it with 0 and 255 alone"
            )
    else:
        unknown = None
    if unknown in objects:
        objects.remove(unknown)
        table[unknown] = UNKNOWN
    is_mask = len(objects) == 1 and _is_bright(marks[objects[0]])
    keep_numbers = all(numbers[place] for place in objects) and not is_mask
    table[objects] = (
        [numbers[place] for place in objects] if keep_numbers else 1 + np.arange(len(objects))
    )
    if keep_numbers and 0 not in numbers and painting.find(1) in grounds - {None}:
        table[objects] -= 1  # numbered like seeds
    return table


def _is_bright(mark: Mark) -> bool:
    is_grey = mark.colour is not None and len(set(mark.colour)) == 1
    return is_grey and max(*mark.colour or (), mark.number or 0) >= 100


def require_dark_background(paths: Sequence[Path], flag: str | None = "--background") -> None:
    """Stop if these masks seem to draw their objects on white, or on a colour."""
    samples = paths[:: -(-len(paths) // POLARITY_SAMPLES)]
    inverted = 0
    for path in samples:
        try:
            painting = read_painting(path, max_pixels=MAX_VALUES)
            table = label_table(painting, None)
        except FileError:  # whatever needs that file will say so
            continue
        index = painting.index
        faces = [index.take(end, axis) for axis in range(index.ndim) for end in (0, -1)]
        border = table[np.concatenate(faces, axis=None)]
        most = np.unique(border[border > 0], return_counts=True)[1].max(initial=0)
        # Where there is no background at all, many colours or numbers are simply classes.
        marks = painting.marks
        painted = marks[0].number is None and (
            len(marks) == 2 or painting.place_of(WHITE) is not None
        )
        inverted += bool(most > len(border) / 2 and (painted or (table == 0).any()))
    if inverted > len(samples) / 2:
        fix = (
            f"name the background with {flag} white, or {flag} black"
            if flag
            else "save them as white on black"
        )
        raise InputError(
            f"the object would hold most of the border in {'masks such as ' * (len(paths) > 1)}"
            f"{paths[0]}; {fix}"
        )
