"""Keep a mask layer up to date with a layer of strokes."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Image, Labels
from numpy.typing import ArrayLike

from .._utils.arrays import Ints
from ..data.hints import Hints
from ..models import Model
from ..segmentation.canvas import Canvas
from .background import Background
from .layers import PLACEMENT, Source, finest, place_on, shape_of


class Solver:
    """Keeps the canvas of the last image only, since a canvas is many times its image's size."""

    def __init__(self) -> None:
        self._opened: tuple[Source, Canvas] | None = None

    def labels(self, source: Source, seeds: Ints, model: Model) -> Ints:
        if not self._opened or self._opened[0] is not source:
            self._opened = None
            self._opened = source, Canvas(source.pixels(), model, spacing=source.spacing)
        canvas = self._opened[1]
        canvas.model = model
        return canvas.solve(Hints.of(canvas.image.shape, seeds)).labels


class Follower:
    """`image` is the one of the `channels` that places the layers. `solve` runs in `background`."""

    def __init__(
        self,
        image: Image,
        channels: Sequence[Image],
        strokes: Labels,
        mask: Labels,
        model: Model,
        background: Background,
        solve: Callable[[Source, Ints, Model], Ints],
    ) -> None:
        self.image, self.channels, self.strokes, self.mask = image, channels, strokes, mask
        #: May be replaced. The mask stays as it is until the next stroke or `refresh`.
        self.model = model
        self._background, self._solve = background, solve
        self._answered: tuple[int, Ints] | None = None
        self._n_refreshes, self._is_closed = 0, False
        for event, callback in self._connections():
            event.connect(callback)
        self._read_image()

    @property
    def layers(self) -> list[Image | Labels]:
        return [*self.channels, self.strokes, self.mask]

    def refresh(self) -> None:
        """Segment again, although the strokes are the same."""
        self._n_refreshes += 1
        self._ask()

    def close(self) -> None:
        self._is_closed = True
        for event, callback in self._connections():
            event.disconnect(callback)

    def _connections(self) -> Iterator[tuple[Any, Callable[[], None]]]:
        # Undo and redo send no event but the one for redrawing.
        for name in ("paint", "data", "set_data"):
            yield getattr(self.strokes.events, name), self._ask
        for name in PLACEMENT:
            yield getattr(self.image.events, name), self._read_image
        for channel in self.channels:
            yield channel.events.data, self._read_image

    def _read_image(self) -> None:
        self.source = Source.of(self.image, self.channels)
        for layer in (self.strokes, self.mask):
            if layer.ndim == self.image.ndim:
                place_on(self.image, layer)
        self.refresh()

    def _ask(self) -> None:
        job = partial(
            self._answer, self._n_refreshes, self.source, self.model, finest(self.strokes)
        )
        self._background.submit(job, self._show, key=self)

    def _answer(
        self, refreshes: int, source: Source, model: Model, strokes: ArrayLike
    ) -> Ints | None:
        """None if nothing has changed, as when the user only moved to another slice."""
        # A stroke that lands during this copy asks again, so the window need not wait for it.
        seeds, last = np.array(strokes), self._answered
        if last and last[0] == refreshes and np.array_equal(last[1], seeds):
            return None
        self._answered = refreshes, seeds
        return np.array(self._solve(source, seeds, model))

    def _show(self, answer: Future[Ints | None]) -> None:
        if self._is_closed:
            return
        if answer.exception():  # the old mask would pass for the answer
            self.mask.data = np.zeros(shape_of(self.mask), np.uint8)
        if (labels := answer.result()) is not None:
            self.mask.data = labels
