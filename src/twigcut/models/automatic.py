"""A U-Net that knows the user's classes by their appearance, and needs no hints."""

from collections.abc import Mapping, Sequence
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from .._utils.tiling import for_each, split_into_tiles
from .._utils.window import Window
from ..data.hints import Hints
from ..data.prepared_image import PreparedImage
from ..errors import InputError
from ..features import appearance
from ..features.appearance import MOST_BANDS, Appearance
from .predictor import Prediction, Predictor
from .unet import MAX_OUTPUTS, StoredUNet

MAX_LABELS = MAX_OUTPUTS
MARGINS = {2: 48, 3: 12}  # pixels around a tile; the network hardly sees farther


class AutomaticPredictor(StoredUNet, Predictor):
    families = appearance.FAMILIES
    needs_hints = False
    tuner = "twigcut.training.networks.automatic:train_network"

    kind: Literal["recogniser"] = "recogniser"
    n_labels: int = Field(ge=2, le=MAX_LABELS)
    n_bands: int = Field(default=3, ge=2, le=MOST_BANDS)
    #: Each output's label, if they are not 0, 1, 2 and so on; and the classes' names.
    numbers: tuple[int, ...] = ()
    names: dict[int, str] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check_numbers(self) -> Self:
        is_rising = [*self.numbers] == sorted({0, *self.numbers}) and self.numbers[0] == 0
        if self.numbers and not (is_rising and len(self.numbers) == self.n_labels):
            raise InputError("its classes' numbers do not fit its outputs; train it again")
        return self

    @property
    def n_classes(self) -> int:
        return self.classes[-1] + 1

    @property
    def classes(self) -> Sequence[int]:
        return self.numbers or range(self.n_labels)

    @property
    def class_names(self) -> Mapping[int, str]:
        return self.names

    def with_classes(
        self, numbers: Sequence[int] | None = None, names: Mapping[int, str] | None = None
    ) -> Self:
        fields = {
            "numbers": self.numbers if numbers is None else tuple(numbers),
            "names": self.names if names is None else dict(names),
        }
        return self.model_copy(update=fields)

    def n_inputs(self, cues: tuple[str, ...]) -> int:
        return sum(self.families[name].n_planes or self.n_bands for name in cues)

    def encode(self, image: PreparedImage) -> Appearance:
        if (n_bands := appearance.n_bands_of(image)) != self.n_bands:
            kinds = ["grey or RGB" if n == 3 else f"{n} channels" for n in (self.n_bands, n_bands)]
            raise InputError(
                f"the model knows images of {kinds[0]}, and this one has {kinds[1]}; "
                "give all images the same channels"
            )
        return Appearance(image)

    def predict(self, encoding: Appearance, hints: Hints, window: Window) -> Prediction:
        """Average over the image and its half turn, which is more exact than either."""
        n_outputs, axes = len(hints.targets), tuple(range(1, self.ndim + 1))
        logits = np.empty((n_outputs, *window.shape), np.float32)

        def fill(tile: Window) -> None:
            padded = tile.widened(MARGINS[self.ndim], encoding.shape, self.net.stride)
            planes = encoding.planes(padded, self.cues)
            turned = np.flip(self.logits(np.flip(planes, axes), n_outputs), axes)
            mean = (self.logits(planes, n_outputs) + turned) / 2
            logits[:, *tile.within(window)] = mean[:, *tile.within(padded)]

        for_each(fill, split_into_tiles(window))
        return Prediction(dict(zip(hints.targets, logits, strict=True)))
