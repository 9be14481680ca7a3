"""The part of the panel that collects examples and trains on them."""

import threading
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple

from napari.utils.notifications import show_info
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QCheckBox, QFileDialog, QGridLayout, QGroupBox, QLabel, QProgressBar

from .._utils.arrays import Ints
from ..data.examples import Example
from ..io.dataset import read_dataset
from ..models import Model
from ..training import Progress, train
from .background import Background
from .controls import button
from .layers import Source
from .models import ModelBox


class Snapshot(NamedTuple):
    """An example whose image is not read until training starts."""

    source: Source
    truth: Ints
    seeds: Ints
    name: str

    def example(self) -> Example:
        seeds = self.seeds if self.seeds.any() else None
        return Example(self.source.pixels(), self.truth, seeds, self.name, self.source.spacing)


class Training:
    """One run, which the window may watch and stop."""

    def __init__(self) -> None:
        self.progress = Progress("Reading the examples", 0)
        self.stopping = threading.Event()

    def run(self, read: Callable[[], Sequence[Example]], start: Model | None) -> Model | None:
        """With no `start` it learns to need no strokes. None if stopped before it had a model."""
        try:
            return train(read(), model=start, unattended=start is None, progress=self._note)
        except KeyboardInterrupt:
            return None

    def _note(self, progress: Progress) -> None:
        self.progress = progress
        if self.stopping.is_set():
            raise KeyboardInterrupt  # on which `train` returns its best model so far


class TrainingBox(QGroupBox):
    #: The user wants the present mask as an example.
    example_wanted = Signal()

    def __init__(self, models: ModelBox) -> None:
        super().__init__("Training")
        self._models, self._n_trained, self._training = models, 0, Training()
        self._examples: dict[Hashable, Snapshot] = {}
        self.background = Background(self)
        self.background.ticked.connect(self._show_state)

        self.keep = button("Add as example", "Keep this image with its mask", self._want)
        self._forget = button("Forget all", "Drop the examples", self._forget_all)
        self.unattended = QCheckBox("Learn to need no strokes")
        self._train = button("Train", "Learn from the examples", self._train_on_examples)
        self._folder = button("On a folder…", "Learn from a data set", self._train_on_folder)
        self._stop = button("Stop", "Keep the best model so far", self.stop)
        self._bar, self.note = QProgressBar(), QLabel()
        self.note.setWordWrap(True)
        layout = QGridLayout(self)
        layout.addWidget(self.keep, 0, 0)
        layout.addWidget(self._forget, 0, 1)
        layout.addWidget(self.unattended, 1, 0, 1, 2)
        layout.addWidget(self._train, 2, 0)
        layout.addWidget(self._folder, 2, 1)
        layout.addWidget(self.note, 3, 0, 1, 2)
        layout.addWidget(self._bar, 4, 0)
        layout.addWidget(self._stop, 4, 1)
        self._show_state()

    def add(self, key: Hashable, snapshot: Snapshot) -> None:
        """It replaces one of the same key."""
        self._examples[key] = snapshot
        self._show_state()

    def stop(self) -> None:
        self._training.stopping.set()

    def _want(self) -> None:
        self.example_wanted.emit()

    def _forget_all(self) -> None:
        self._examples.clear()
        self._show_state()

    def _train_on_examples(self) -> None:
        kept = list(self._examples.values())
        self._start(lambda: [each.example() for each in kept])

    def _train_on_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "A folder with images/ and masks/"):
            self._start(partial(read_dataset, folder))

    def _start(self, read: Callable[[], Sequence[Example]]) -> None:
        training = self._training = Training()
        self.destroyed.connect(lambda *_: training.stopping.set())
        start = None if self.unattended.isChecked() else self._models.model
        self.background.submit(partial(training.run, read, start), self._finish)
        self._show_state()

    def _finish(self, trained: Future[Model | None]) -> None:
        if model := trained.result():
            self._n_trained += 1
            self._models.add(f"trained {self._n_trained} (not saved)", model)
            show_info("twigcut: the trained model is now in use; save it to keep it")

    def _show_state(self) -> None:
        busy, count, training = self.background.is_busy, len(self._examples), self._training
        self._train.setEnabled(bool(count) and not busy)
        self._folder.setEnabled(not busy)
        self._forget.setEnabled(bool(count))
        self._bar.setVisible(busy)
        self._stop.setVisible(busy)
        self._bar.setValue(round(100 * training.progress.done))
        stage = "Stopping" if training.stopping.is_set() else training.progress.stage
        self.note.setText(stage if busy else f"{count} example{'s' * (count != 1)}")
