"""The plug-in's dock widget."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Image, Labels, Layer
from qtpy.QtCore import QEvent
from qtpy.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QVBoxLayout,
    QWidget,
)

from ..data.hints import BACKGROUND, OBJECT
from ..errors import InputError
from . import layers
from .background import Background
from .controls import button
from .following import Follower, Solver
from .models import ModelBox
from .teaching import Snapshot, TrainingBox


class LayerChoice(QComboBox):
    """None stands for a layer that is yet to be made."""

    def __init__(self) -> None:
        super().__init__()
        self._layers: list[Layer | None] = []
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)

    @property
    def layer(self) -> Layer | None:
        return self._layers[self.currentIndex()] if self._layers else None

    def offer(self, choices: Sequence[Layer | None], chosen: Layer | None) -> None:
        self._layers = list(choices)
        self.blockSignals(True)
        self.clear()
        self.addItems(["a new layer" if each is None else each.name for each in choices])
        self.setCurrentIndex(choices.index(chosen) if chosen in choices else len(choices) - 1)
        self.blockSignals(False)


class Panel(QWidget):
    """Every image that was started has a mask that follows its strokes."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self._viewer, self._solver = napari_viewer, Solver()
        self._followers: list[Follower] = []
        self.background = Background(self)

        self.image, self.strokes = LayerChoice(), LayerChoice()
        self.channels = QCheckBox("Images of its size are channels")
        self._start = button("Start", "Add a mask that follows the strokes", self.start)
        self._brushes = [
            button("Background", "Paint with label 1", self._paint_background),
            button("Object", "Paint with the highest label so far", self._paint_object),
            button("New object", "Paint with the next label", self._paint_new_object),
        ]
        self.status, self.models = QLabel(), ModelBox()
        self.training = TrainingBox(self.models)
        self._lay_out()

        self.image.currentIndexChanged.connect(self._offer_layers)
        self.models.changed.connect(self._use_model)
        self.training.example_wanted.connect(self._add_example)
        self.background.ticked.connect(self._show_state)
        for event in self._layer_events():
            event.connect(self._follow_layer_list)
        self._follow_layer_list()

    def start(self) -> None:
        """Follow the chosen image, in place of what followed it or its strokes before."""
        image, strokes, old = self.image.layer, self.strokes.layer, self._follower
        if image is None:
            raise InputError("there is no image; open one first")
        layers.require_usable(image)
        channels = self._like(image, Image) if self.channels.isChecked() else [image]
        for follower in [f for f in self._followers if f is old or f.strokes == strokes]:
            self._drop(follower)
        mask = old.mask if old else self._viewer.add_layer(layers.new_mask(image))
        if strokes is None:
            strokes = self._viewer.add_layer(layers.new_strokes(image))
        stack = self._viewer.layers
        if stack.index(strokes) < stack.index(mask):
            stack.move(stack.index(strokes), stack.index(mask) + 1)
        model, solve = self.models.model, self._solver.labels
        follower = Follower(image, channels, strokes, mask, model, self.background, solve)
        self._followers.append(follower)
        self._offer_layers()
        self._paint(OBJECT)

    def event(self, event: QEvent) -> bool:
        # napari closes a panel by taking it from its dock, and says nothing else.
        if event.type() == QEvent.Type.ParentChange and self.parent() is None:
            self._close()
        return super().event(event)

    @property
    def _follower(self) -> Follower | None:
        return next((f for f in self._followers if f.image == self.image.layer), None)

    def _lay_out(self) -> None:
        form, brushes, layout = QFormLayout(), QHBoxLayout(), QVBoxLayout(self)
        form.addRow("Image", self.image)
        form.addRow("Strokes", self.strokes)
        for widget in (self.channels, self._start):
            form.addRow(widget)
        for brush in self._brushes:
            brushes.addWidget(brush)
        layout.addLayout(form)
        layout.addLayout(brushes)
        for widget in (self.status, self.models, self.training):
            layout.addWidget(widget)
        layout.addStretch()

    def _layer_events(self) -> list[Any]:
        events = self._viewer.layers.events
        return [events.inserted, events.removed, events.renamed]

    def _follow_layer_list(self) -> None:
        for follower in list(self._followers):
            if not all(layer in self._viewer.layers for layer in follower.layers):
                self._drop(follower)
        self._offer_layers()

    def _offer_layers(self) -> None:
        images = [each for each in self._viewer.layers if isinstance(each, Image)]
        self.image.offer(images, self.image.layer)
        masks, fitting, usual = [each.mask for each in self._followers], [], None
        if (image := self.image.layer) is not None:
            fitting = [each for each in self._like(image, Labels) if each not in masks]
            named = (each for each in fitting if each.name == layers.name_of_strokes(image.name))
            usual = self._follower.strokes if self._follower else next(named, None)
        self.strokes.offer([*fitting, None], usual)
        self._show_state()

    def _like(self, image: Image, kind: type[Layer]) -> list[Layer]:
        shape, stack = layers.shape_of(image), self._viewer.layers
        return [each for each in stack if isinstance(each, kind) and layers.shape_of(each) == shape]

    def _show_state(self) -> None:
        has_image, is_started = self.image.layer is not None, self._follower is not None
        self._start.setEnabled(has_image)
        for brush in self._brushes:
            brush.setEnabled(is_started)
        self.training.keep.setEnabled(is_started and not self.background.is_slow)
        if self.background.is_slow:
            self.status.setText("Segmenting…")
        elif is_started:
            self.status.setText("Paint, and the mask follows.")
        else:
            self.status.setText("Press Start." if has_image else "Open an image.")

    def _paint_background(self) -> None:
        self._paint(BACKGROUND)

    def _paint_object(self) -> None:
        self._paint(max(self._highest_seed(), OBJECT))

    def _paint_new_object(self) -> None:
        self._paint(max(self._highest_seed() + 1, OBJECT))

    def _highest_seed(self) -> int:
        return int(np.max(layers.finest(self._follower.strokes))) if self._follower else 0

    def _paint(self, seed: int) -> None:
        if follower := self._follower:
            self._viewer.layers.selection.active = follower.strokes
            follower.strokes.visible = True
            follower.strokes.selected_label, follower.strokes.mode = seed, "paint"

    def _use_model(self) -> None:
        for follower in self._followers:
            follower.model = self.models.model
        if chosen := self._follower:  # the other images' masks may be finished work
            chosen.refresh()

    def _add_example(self) -> None:
        if follower := self._follower:
            image = follower.image
            truth, seeds = np.array(follower.mask.data), np.array(layers.finest(follower.strokes))
            self.training.add(image.unique_id, Snapshot(follower.source, truth, seeds, image.name))

    def _drop(self, follower: Follower) -> None:
        follower.close()
        self._followers.remove(follower)
        if not self._followers:
            self._solver = Solver()  # frees the canvas

    def _close(self) -> None:
        self.training.stop()
        for event in self._layer_events():
            event.disconnect(self._follow_layer_list)
        for follower in list(self._followers):
            self._drop(follower)
