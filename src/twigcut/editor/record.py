"""Everything that was done to one image, as its file holds it."""

import base64
import zlib
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Final, Literal, Self

import numpy as np
from PIL import Image, ImageDraw
from pydantic import Field
from scipy import ndimage

from .._utils.arrays import Ints, Mask, Shape
from .._utils.limits import MAX_LABELS
from .._utils.outline import bounds
from .._utils.resample import resize_any
from ..data.hints import BACKGROUND, OBJECT
from ..io.stored import Stored

FORMAT_VERSION: Final = 2
REMEMBERED_REQUESTS = 200

Coordinate = Annotated[int, Field(ge=-100_000, le=1_000_000)]
ClassNumber = Annotated[int, Field(ge=1, le=MAX_LABELS)]


class Region(Stored):
    """A mask, as the bits of the box around it."""

    top: int
    left: int
    height: int
    width: int
    #: Base 64 of zlib of the bits, row after row.
    bits: str

    @classmethod
    def of(cls, mask: Mask, box: tuple[slice, ...] = np.s_[0:, 0:]) -> Self:
        """`box` says where the mask lies in the image, if it is a part."""
        rows, columns = bounds(mask, 0) if mask.any() else np.s_[0:0, 0:0]
        height, width = mask[rows, columns].shape
        bits = base64.b64encode(zlib.compress(np.packbits(mask[rows, columns]).tobytes())).decode()
        top, left = box[0].start + rows.start, box[1].start + columns.start
        return cls(top=top, left=left, height=height, width=width, bits=bits)

    def paint(self, labels: Ints | Mask, value: int) -> None:
        packed = np.frombuffer(zlib.decompress(base64.b64decode(self.bits)), np.uint8)
        inside = np.unpackbits(packed, count=self.height * self.width).view(bool)
        box = labels[self.top : self.top + self.height, self.left : self.left + self.width]
        box[inside.reshape(box.shape)] = value

    def mask(self, shape: Shape) -> Mask:
        mask = np.zeros(shape, bool)
        self.paint(mask, True)
        return mask


class Stroke(Stored):
    kind: Literal["stroke"] = "stroke"
    tool: Literal["object", "background", "eraser"]
    #: The brush's diameter, in pixels of the image.
    size: int = Field(ge=1, le=2000)
    #: The (x, y) of pixels. One is a click.
    points: tuple[tuple[Coordinate, Coordinate], ...] = Field(min_length=1, max_length=100_000)


class Box(Stored):
    kind: Literal["box"] = "box"
    corners: tuple[Coordinate, Coordinate, Coordinate, Coordinate] | None


class Draft(Stored):
    """The object that is being worked on."""

    number: int = 1
    class_number: ClassNumber = 1
    strokes: tuple[Stroke, ...] = ()
    box: tuple[int, int, int, int] | None = None
    prior: Region | None = None
    keep: Region | None = None
    #: A data set's seeds on the background and on the object, which lie under the strokes.
    given: tuple[Region, Region] | None = None
    #: Whether it stands for all of a plain mask, each of whose connected components is an object.
    is_semantic: bool = False

    def seeds(self, drawn: Shape, shape: Shape | None = None) -> Ints:
        """On the image that was `drawn` on, or on a copy of another shape."""
        marks = np.zeros(shape or drawn, np.uint8)
        scale = marks.shape[1] / drawn[1]
        for mark, region in zip((BACKGROUND, OBJECT), self.given or (), strict=False):
            marks[resize_any(region.mask(drawn), marks.shape)] = mark
        layer = Image.fromarray(marks).copy()
        pen = ImageDraw.Draw(layer)
        for stroke in self.strokes:
            mark = {"object": OBJECT, "background": BACKGROUND, "eraser": 0}[stroke.tool]
            points = [
                (int((x + 0.5) * scale // 1), int((y + 0.5) * scale // 1)) for x, y in stroke.points
            ]
            radius = (max(stroke.size * scale, 1) - 1) / 2
            pen.line(points, mark, round(2 * radius + 1))
            pen.point(points, mark)
            for point in points if radius else ():
                pen.circle(point, radius, mark)
        return np.array(layer)


class FinishedObject(Stored):
    """A finished object. Its draft has the strokes, and keeps its mask."""

    draft: Draft
    mask: Region

    def reopened(self) -> Draft:
        return self.draft.model_copy(update={"keep": self.mask})


class Change(Stored):
    """Any step but a stroke or a box."""

    kind: Literal["change"] = "change"
    draft: Draft
    #: The numbers of the objects that go, and then the objects that come.
    removed: tuple[int, ...] = ()
    added: tuple[FinishedObject, ...] = ()
    done: bool = False


Step = Annotated[Stroke | Box | Change, Field(discriminator="kind")]


class State(Stored):
    draft: Draft = Draft()
    #: The finished objects, under the key that records have for them.
    pieces: tuple[FinishedObject, ...] = ()
    done: bool = False

    def after(self, step: Step) -> "State":
        if isinstance(step, Change):
            objects = (*(o for o in self.pieces if o.draft.number not in step.removed), *step.added)
            return State(draft=step.draft, pieces=objects, done=step.done)
        change = (
            {"box": step.corners}
            if isinstance(step, Box)
            else {"strokes": (*self.draft.strokes, step)}
        )
        return self.model_copy(
            update={"draft": self.draft.model_copy(update=change), "done": False}
        )

    def labels(self, shape: Shape, by_class: bool) -> Ints:
        """The finished objects, by their classes or their own numbers. Later ones lie on top."""
        labels = np.zeros(shape, np.uint16 if by_class else np.int32)
        for obj in self.pieces:
            obj.mask.paint(labels, obj.draft.class_number if by_class else obj.draft.number)
        for obj in () if by_class else self.pieces:
            if obj.draft.is_semantic:
                split_object(labels, obj.draft.number)
        return labels


def split_object(labels: Ints, number: int) -> None:
    """Give each of an object's connected components but the first a new number, in place."""
    components, _ = ndimage.label(labels == number, np.ones((3, 3)))
    labels[components > 1] = components[components > 1] + labels.max() - 1


class Record(Stored):
    format: Literal["twigcut-edits"] = "twigcut-edits"
    #: Version 1 has no `is_semantic`, and at most 60 classes.
    version: Literal[1, 2] = FORMAT_VERSION
    shape: tuple[int, int]
    #: What there was before the first step: an existing mask, or a proposal.
    start: State = State()
    steps: tuple[Step, ...] = ()
    #: How many of the steps hold; the rest are undone.
    n_applied: int = 0
    #: Counts every step, undo and redo, so that a stale page is noticed.
    revision: int = 0
    #: The latest requests, so that one that is sent again is not applied twice.
    requests: tuple[str, ...] = ()

    @property
    def state(self) -> State:
        state = self.start
        for step in self.steps[: self.n_applied]:
            state = state.after(step)
        return state

    @property
    def finished(self) -> Self | None:
        """The record as it was when the image was last marked as done, if that still holds."""
        return next(self.done_versions(self.n_applied), None)

    def done_versions(self, n_steps: int) -> Iterator[Self]:
        """Yield the record at each time within `n_steps` that it was done, the latest first."""
        for n in filter(self._is_done_at, range(n_steps, 0, -1)):
            yield self.model_copy(update={"n_applied": n})

    @property
    def is_beside_done(self) -> bool:
        """Whether it is done, or one redo from it. Only a move to there changes `finished`."""
        return self._is_done_at(self.n_applied) or self._is_done_at(self.n_applied + 1)

    def _is_done_at(self, n_steps: int) -> bool:
        step = self.steps[n_steps - 1] if 0 < n_steps <= len(self.steps) else None
        return isinstance(step, Change) and step.done

    def renumbered(self, classes: Mapping[int, int]) -> Self:
        """Return the record with these class numbers changed, in all its steps."""

        def changed(value: Any) -> Any:
            if isinstance(value, tuple):
                return [*map(changed, value)]
            if not isinstance(value, dict):
                return value
            return {
                key: classes.get(each, each) if key == "class_number" else changed(each)
                for key, each in value.items()
            }

        return self.model_validate(changed(self.model_dump()) | {"version": FORMAT_VERSION})

    def with_step(self, step: Step, request: str) -> Self:
        steps = (*self.steps[: self.n_applied], step)
        return self.model_copy(update={"steps": steps}).moved(1, request)

    def moved(self, n_steps: int, request: str) -> Self:
        """Forwards or back in the history, as far as it goes."""
        update = {
            "version": FORMAT_VERSION,
            "n_applied": min(max(self.n_applied + n_steps, 0), len(self.steps)),
            "revision": self.revision + 1,
            "requests": (*self.requests, request)[-REMEMBERED_REQUESTS:],
        }
        return self.model_copy(update=update)
