"""An image that is painted on stroke by stroke, for editors, notebooks and plug-ins."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._utils.arrays import Ints, Mask, as_numbers, as_seeds, require_shape
from ..data.hints import Hints
from ..data.images import ImageOptions
from ..errors import InputError
from ..graphcut import binary
from ..graphcut.energy import Neighbours
from ..graphcut.maxflow import Graph
from ..models import EncodedImage, Model, encode, load_model
from .result import Segmentation
from .segmenting import prepare_image
from .solving import segment_encoded


class _State(NamedTuple):
    """The hints at one point of the history. Seeds are sparse, since histories get long."""

    indices: Ints
    marks: Ints
    box: ArrayLike | None = None
    prior: ArrayLike | None = None
    keep: ArrayLike | None = None


class Canvas:
    """Segments an image stroke by stroke, with undo.

    Each change returns the new result, which is what `segment` gives for the same hints.
    The image is encoded once, and each cut starts from the last flow.
    While nothing marks an object, the result is empty. Use a canvas from one thread at a time.

    Examples
    --------
    >>> canvas = Canvas([[9, 9, 200, 200]] * 3)
    >>> int(canvas.paint([[0, 0, 0, 0], [1, 0, 0, 2], [0, 0, 0, 0]]).mask.sum())
    6
    >>> int(canvas.undo().mask.sum())
    0
    """

    def __init__(
        self,
        image: ArrayLike,
        model: Model | str | os.PathLike[str] = "default",
        *,
        spacing: ArrayLike | None = None,
        channel_axis: int | None = None,
        nodata: float | None = None,
    ) -> None:
        #: May be replaced at any time.
        self.model = load_model(model)
        self._given = image, spacing, ImageOptions(channel_axis, nodata)
        self.image = prepare_image(*self._given, self.model)
        self._encodings: list[tuple[Model, EncodedImage]] = []
        self._graph: Graph | None = None
        self._history, self._position = [_State(np.empty(0, np.intp), np.empty(0, np.uint8))], 0
        self._solved: tuple[_State, Model, Segmentation] | None = None

    @property
    def seeds(self) -> Ints:
        """A copy of all strokes so far."""
        return self._seeds_of(self._state)

    @property
    def result(self) -> Segmentation:
        return self._result_of(self._state)

    def paint(self, strokes: ArrayLike) -> Segmentation:
        """Lay a seed array over the seeds so far."""
        with self._shaped_by(strokes):
            marks = as_seeds(strokes, self.image.shape, "the image")
            return self._push(_with_seeds(self._state, np.where(marks > 0, marks, self.seeds)))

    def erase(self, where: ArrayLike) -> Segmentation:
        """Remove the seeds under a mask."""
        mask: Mask = as_numbers(where, "the mask to erase") != 0
        require_shape(mask, self.image.shape, "the mask to erase", "the image")
        return self._push(_with_seeds(self._state, self.seeds * ~mask))

    def set_box(self, box: ArrayLike | None) -> Segmentation:
        with self._shaped_by(None, box):
            return self._push(self._state._replace(box=_copy(box)))

    def repair(self, prior: ArrayLike | None) -> Segmentation:
        """Start from a nearly right mask, which may change anywhere."""
        with self._shaped_by(prior):
            return self._push(self._state._replace(prior=_copy(prior), keep=None))

    def accept(self, labels: ArrayLike | None = None) -> Segmentation:
        """Keep the result, or these labels. Later strokes change only their surroundings."""
        keep = self.result.labels if labels is None else labels
        with self._shaped_by(keep):
            return self._push(self._state._replace(box=None, prior=None, keep=_copy(keep)))

    def undo(self) -> Segmentation:
        self._position = max(self._position - 1, 0)
        return self.result

    def redo(self) -> Segmentation:
        self._position = min(self._position + 1, len(self._history) - 1)
        return self.result

    def solve(self, hints: Hints) -> Segmentation:
        """Segment under hints of which the caller keeps the history."""
        says_where = hints.labels.any() or hints.box is not None
        if not says_where and self.model.needs_hints:
            return Segmentation(np.zeros(self.image.shape, np.uint8), 0.0, True, 0.0)
        encoded = self._encode()
        if self._graph is None and encoded.model.pairwise and not encoded.is_tiled:
            self._graph = binary.graph_of(Neighbours(self.image.shape, self.image.offsets))
        return segment_encoded(encoded, hints, graph=self._graph)

    def _encode(self) -> EncodedImage:
        """Keep the encodings of the last two models, between which users like to switch."""
        for model, encoded in self._encodings:
            if model is self.model and encoded.image is self.image:
                return encoded
        encoded = encode(self.model, self.image)
        self._encodings = [*self._encodings[-1:], (self.model, encoded)]
        return encoded

    @contextmanager
    def _shaped_by(self, hint: ArrayLike | None, box: ArrayLike | None = None) -> Iterator[None]:
        """Let the first accepted hint show that what seemed a volume has many channels."""
        before = self.image, self._graph
        is_open = len(self._history) == 1 and self.image.pixels.shape[3:] == (1,)
        if is_open and (hint is None or as_numbers(hint, "a hint").shape != self.image.shape):
            image = prepare_image(*self._given, self.model, hint, box)
            if image.shape != self.image.shape:
                self.image, self._graph, self._solved = image, None, None
        try:
            yield
        except InputError:
            self.image, self._graph = before
            raise

    @property
    def _state(self) -> _State:
        return self._history[self._position]

    def _seeds_of(self, state: _State) -> Ints:
        seeds = np.zeros(self.image.shape, state.marks.dtype)
        seeds.flat[state.indices] = state.marks
        return seeds

    def _result_of(self, state: _State) -> Segmentation:
        if not (self._solved and self._solved[0] is state and self._solved[1] is self.model):
            seeds = self._seeds_of(state)
            hints = Hints.of(seeds.shape, seeds, state.prior, state.box, state.keep)
            self._solved = state, self.model, self.solve(hints)
        return self._solved[2]

    def _push(self, state: _State) -> Segmentation:
        result = self._result_of(state)  # first, so that a refused change leaves no trace
        self._position += 1
        self._history[self._position :] = [state]
        return result


def _with_seeds(state: _State, seeds: Ints) -> _State:
    indices = np.flatnonzero(seeds)
    return state._replace(
        indices=indices, marks=seeds.flat[indices].astype(np.min_scalar_type(int(seeds.max())))
    )


def _copy(values: ArrayLike | None) -> ArrayLike | None:
    return None if values is None else as_numbers(values, "a hint").copy()
