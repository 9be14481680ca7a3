"""The part of the panel that chooses, loads and saves a model."""

from pathlib import Path

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QComboBox, QFileDialog, QGridLayout, QGroupBox

from ..models import BUNDLED, Model, load_model
from .controls import button

FILES = "twigcut models (*.json)"


class ModelBox(QGroupBox):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__("Model")
        self._models = [load_model(name) for name in BUNDLED]
        self.choice = QComboBox()
        self.choice.addItems(list(BUNDLED))
        self.choice.currentIndexChanged.connect(self.changed)
        layout = QGridLayout(self)
        layout.addWidget(self.choice, 0, 0, 1, 2)
        layout.addWidget(button("Load…", "Use a model's file", self._load), 1, 0)
        layout.addWidget(button("Save…", "Write the chosen model to a file", self._save), 1, 1)

    @property
    def model(self) -> Model:
        return self._models[self.choice.currentIndex()]

    def add(self, name: str, model: Model) -> None:
        """It becomes the chosen one."""
        self._models.append(model)
        self.choice.addItem(name)
        self.choice.setCurrentIndex(len(self._models) - 1)

    def _load(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Load a model", "", FILES)[0]:
            self.add(Path(path).name, load_model(Path(path)))

    def _save(self) -> None:
        if path := QFileDialog.getSaveFileName(self, "Save the model", "model.json", FILES)[0]:
            self.model.save(path)
            if self.choice.currentIndex() >= len(BUNDLED):
                self.choice.setItemText(self.choice.currentIndex(), Path(path).name)
