"""A network that knows the user's kind of object by its looks."""

from typing import Literal

import numpy as np
from pydantic import Field

from .._utils.arrays import Floats
from .._utils.resample import Window
from .._utils.tiling import for_each, tiles_of
from ..errors import InputError
from ..features import PreparedImage, appearance
from ..features.appearance import MOST_BANDS, Appearance
from .networks import Network
from .unet.layers import LANES

MAX_LABELS = LANES
MARGINS = {2: 48, 3: 12}  # pixels around a tile; the network hardly sees farther


class AutomaticPredictor(Network):
    families = appearance.FAMILIES

    kind: Literal["recogniser"] = "recogniser"
    n_labels: int = Field(ge=2, le=MAX_LABELS)
    n_bands: int = Field(default=3, ge=2, le=MOST_BANDS)

    def n_inputs(self, cues: tuple[str, ...]) -> int:
        return sum(self.families[name].n_planes or self.n_bands for name in cues)

    def look_at(self, picture: PreparedImage) -> Appearance:
        if (n_bands := appearance.n_bands_of(picture)) != self.n_bands:
            kinds = ["grey or RGB" if n == 3 else f"{n} channels" for n in (self.n_bands, n_bands)]
            raise InputError(
                f"the model knows images of {kinds[0]}, and this one has {kinds[1]}; "
                "give all images the same channels"
            )
        return Appearance(picture)

    def logits(self, looks: Appearance, window: Window) -> Floats:
        """(outputs, *shape): the log odds of the object, or of each of many labels.

        The mean over the image and its half turn is more exact than either.
        """
        n_outputs, axes = self.n_labels if self.n_labels > 2 else 1, tuple(range(1, self.ndim + 1))
        found = np.empty((n_outputs, *window.shape), np.float32)

        def fill(tile: Window) -> None:
            seen = tile.widened(MARGINS[self.ndim], looks.shape, self.net.stride)
            planes = looks.planes(seen, self.cues)
            turned = np.flip(self.net.logits(np.flip(planes, axes), n_outputs), axes)
            mean = (self.net.logits(planes, n_outputs) + turned) / 2
            found[:, *tile.within(window)] = mean[:, *tile.within(seen)]

        for_each(fill, tiles_of(window, looks.shape))
        return found
