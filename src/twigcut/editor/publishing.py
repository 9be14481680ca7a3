"""The files of a data set, for an image that is done."""

import logging
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from .._utils.arrays import Ints, Mask
from .._utils.files import remove, writing
from ..data.examples import UNKNOWN
from ..data.hints import BACKGROUND, OBJECT
from ..errors import TwigcutError
from ..io import output
from ..io.edits import Slot
from ..io.formats.raster import Header
from ..io.masks import read_mask
from ..io.paint import MAX_PAINTS
from ..io.scale import Scale
from ..io.seeds import write_seeds
from .record import Draft, Record, State, Stroke
from .store import new_detached_slot


def publish(record: Record, given: Ints | None, scale: Scale, n_classes: int, slot: Slot) -> None:
    """Replace the files in `slot` once all new ones are written. The mask comes last.

    `given` is the mask that the image came with, and `scale` is that of its pixels.
    """
    with writing(slot.path("masks")), TemporaryDirectory(prefix=".", dir=slot.folder) as folder:
        drafts = Slot(Path(folder), "draft")
        _write(record, given, scale, n_classes, drafts.path)
        for part in ("seeds", "objects", "masks"):
            if drafts.path(part).exists():
                with writing(slot.path(part)):
                    drafts.path(part).replace(slot.path(part))
            else:
                remove(slot.path(part))


def keep_retouched(record: Record, slot: Slot) -> None:
    """Set a copy of the finished mask aside, unless the record shows that the editor wrote it."""
    path = slot.path("masks")
    if not path.exists():
        return
    with suppress(TwigcutError):
        labels = np.maximum(read_mask(path), 0)
        for each in record.done_versions(len(record.steps)):
            if np.array_equal(labels, each.state.labels(record.shape, by_class=True)):
                return
    copy = new_detached_slot(slot.folder, slot.name).path("masks")
    with writing(copy):
        shutil.copy2(path, copy)
    logging.getLogger("twigcut").warning(f"{path} was changed elsewhere, and is kept as {copy}")


def _write(
    record: Record, given: Ints | None, scale: Scale, n_classes: int, path_of: Callable[[str], Path]
) -> None:
    state, shape = record.state, record.shape
    classes = state.labels(shape, by_class=True)
    seeds = _class_seeds(state, classes)
    marked = np.unique(seeds[seeds >= OBJECT]) - 1
    if 0 < marked.max(initial=0) < MAX_PAINTS - 1 and np.array_equal(
        marked, np.unique(classes[classes > 0])
    ):
        write_seeds(path_of("seeds"), seeds)
    output.write_mask(path_of("objects"), state.labels(shape, by_class=False), 256)
    if given is not None and given.shape == shape and given.min() == UNKNOWN:
        unknown = (given == UNKNOWN) & (classes == 0) & ~_called_background(record)
        classes = np.where(unknown, np.int32(UNKNOWN), classes)
    n_labels = min(max(n_classes, 1), 254) + 1
    output.write_labels(path_of("masks"), classes, n_labels, Header(shape, scale=scale))


def _class_seeds(state: State, classes: Ints) -> Ints:
    """All objects' strokes. One's background may be another object, so the mask names them."""
    marked = np.zeros(classes.shape, bool)
    for obj in state.pieces:
        marked |= obj.draft.seeds(classes.shape) >= BACKGROUND
    return (classes.astype(np.int32) + 1) * marked


def _called_background(record: Record) -> Mask:
    """From the steps, since a draft with only background strokes becomes no object."""
    strokes = tuple(step for step in record.steps[: record.n_applied] if isinstance(step, Stroke))
    return Draft(strokes=strokes).seeds(record.shape) == BACKGROUND
