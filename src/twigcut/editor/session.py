"""One open image: its record, and the masks that follow from it."""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from .._utils.arrays import FLAT, Ints, Mask, Shape
from .._utils.resample import resize_nearest
from ..data.hints import BACKGROUND, OBJECT, Hints
from ..errors import naming
from ..models import Model
from ..segmentation.canvas import Canvas
from ..skeleton.connect import without_islands
from .commands import Command, Situation, change_for
from .project import Project
from .record import Box, Change, Draft, Record, Region, State, Stroke, split_object


class Method(NamedTuple):
    """How a draft becomes a mask."""

    model: Model
    #: Whether to drop the connected components that hold no stroke, and were not accepted before.
    marked_only: bool = False


Action = Annotated[Stroke | Box | Command, Field(discriminator="kind")]


class ImageSession:
    """Strokes are saved without waiting for the solver, so each of the two has its own lock."""

    def __init__(self, project: Project, name: str, method: Method) -> None:
        self._project, self.name = project, name
        pixels, self.fingerprint = project.load(name)
        with naming(project.entry(name).image):
            self.canvas = Canvas(pixels, method.model, spacing=FLAT)
        self.shape = self.canvas.image.shape
        self.record = project.record(name, self.shape)
        self._saving, self._solving = project.lock_of(name), threading.Lock()
        self._previewing = threading.Lock()
        self._solved: tuple[Draft, Method, Mask] | None = None

    def reread(self) -> Record:
        """There may be a proposal by now."""
        with self._saving:
            self.record = self._project.record(self.name, self.shape)
            self._project.complete(self.name, self.record)
            return self.record

    def apply(
        self, action: Action, request: str, revision: int, method: Callable[[], Method]
    ) -> tuple[Record, bool]:
        """Save an action of a page that last saw `revision`. Also says whether that was current.

        A stale page's strokes are kept. Its commands were about what it saw, and are not.
        Only commands ask for the `method`, so no trouble with a model loses a stroke.
        """
        with self._saving:
            # From the file, in case another session had the image meanwhile.
            if self._project.path("records", self.name).exists():
                self.record = self._project.record(self.name, self.shape)
            record, is_current = self.record, revision == self.record.revision
            if request in record.requests:
                self._project.complete(self.name, record)
                return record, True
            if not isinstance(action, Command):
                record = record.with_step(action, request)
            elif not is_current:
                return record, False
            elif action.kind in ("undo", "redo"):
                record = record.moved(1 if action.kind == "redo" else -1, request)
            else:
                record = record.with_step(self._change(action, record.state, method()), request)
            self._project.save(self.name, record, self.fingerprint)
            self.record = record
            return record, is_current

    def mask(self, method: Method, state: State | None = None) -> Mask:
        """Of the draft; by default of the latest one, once the solver is free."""
        with self._solving:
            state = state or self.record.state
            draft = state.draft
            if not self._solved or self._solved[:2] != (draft, method):
                self._solved = draft, method, _solve(self.canvas, draft, method, self.shape)
            mask = self._solved[2]
        if state.pieces and mask.any():  # a finished object stays, except under a stroke
            mask = mask & (
                (state.labels(self.shape, True) == 0) | (draft.seeds(self.shape) == OBJECT)
            )
        return mask

    def preview(self, method: Method) -> Mask:
        """The mask of a small copy of a large image."""
        with self._previewing:
            return _solve(self._small, self.record.state.draft, method, self.shape)

    def labels(self, method: Method, by_class: bool) -> Ints:
        """The finished objects and the draft."""
        state = self.record.state
        labels = state.labels(self.shape, by_class)
        if not state.done:
            labels[self.mask(method, state)] = (
                state.draft.class_number if by_class else state.draft.number
            )
            if state.draft.is_semantic and not by_class:
                split_object(labels, state.draft.number)
        return labels

    @cached_property
    def _small(self) -> Canvas:
        return Canvas(np.moveaxis(self.canvas.image.smallest.rgb, 0, -1), self.canvas.model)

    def _change(self, command: Command, state: State, method: Method) -> Change:
        def mask() -> Mask:
            return np.zeros(self.shape, bool) if state.done else self.mask(method, state)

        return change_for(command, Situation(state, method.model, mask))


def _solve(canvas: Canvas, draft: Draft, method: Method, drawn: Shape) -> Mask:
    """`drawn` is the shape of the image that the draft was drawn on."""
    shape = canvas.image.shape
    scale = shape[1] / drawn[1]
    label = draft.class_number if method.model.predictor.n_classes else 1
    seeds = draft.seeds(drawn, shape)
    seeds[seeds == OBJECT] = label + 1

    def labels_of(region: Region) -> Ints:
        mask = region.mask(drawn)
        return (mask if shape == drawn else resize_nearest(mask, shape)) * np.uint8(label)

    prior, keep = (None if each is None else labels_of(each) for each in (draft.prior, draft.keep))
    box = None if draft.box is None else np.multiply(draft.box, scale)
    canvas.model = method.model
    hints = Hints.of(shape, seeds, prior, box, keep)
    labels = hints.seeds - 1 if hints.seeds.all() else canvas.solve(hints).labels
    if method.marked_only and (seeds > BACKGROUND).any():
        labels = without_islands(labels, hints.seeds, [label])
    return np.asarray(labels == label)
