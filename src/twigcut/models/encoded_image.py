"""An image with all that one model has computed from it, whatever the hints."""

from typing import TYPE_CHECKING, Any

from .._utils.arrays import Ints
from .._utils.jit import cached_property
from .._utils.window import Window
from ..data.hints import Hints
from ..data.prepared_image import PreparedImage
from ..features import ImageFeatures
from ..graphcut.linear_energy import LinearEnergy
from .energy_builder import EnergyBuilder, require_one_cut

if TYPE_CHECKING:
    from .model import Model


class EncodedImage:
    """Keep one for as long as hints may change. Nothing is computed until it is needed."""

    def __init__(
        self, model: "Model", image: PreparedImage, lines: "EncodedImage | None" = None
    ) -> None:
        self.model, self.image, self._lines = model, image, lines
        #: For the head's hand-made cues.
        self.features = ImageFeatures(image)
        self._crop: tuple[Window, EncodedImage] | None = None
        self._remixed: EncodedImage | None = None

    @cached_property
    def encoding(self) -> Any:
        return self.model.predictor.encode(self.image)

    @property
    def is_tiled(self) -> bool:
        """Whether the image is cut in tiles, and not as a whole."""
        return self.image.is_large and self.model.is_local

    def linear_energy(self, hints: Hints) -> LinearEnergy:
        """Build the whole image's energy under accepted hints, with the weights left open."""
        require_one_cut(len(hints.labels), self.image.size)
        return EnergyBuilder(self, hints).build(self.image.window)[0]

    def crop(self, window: Window) -> "EncodedImage":
        """Take a window as an image of its own. The latest is kept, since edits seldom move it."""
        crop = self._crop
        if crop is None or crop[0] != window:
            crop = self._crop = window, EncodedImage(self.model, self.image.crop(window))
        return crop[1]

    def choose_kind(self, hints: Hints) -> "EncodedImage":
        """Hand over to the model's stand-in for lines, if it has one and the hints mean lines."""
        lines = self._lines
        return lines if lines and lines.model.predictor.claims(lines.encoding, hints) else self

    def choose_colours(self, seeds: Ints) -> "EncodedImage":
        """Mix many channels so that the seeds differ, for a model that follows seeds."""
        image = self.image.choose_colours(seeds) if self.model.needs_hints else self.image
        if image is self.image:
            return self
        remixed = self._remixed
        if remixed is None or remixed.image is not image:
            remixed = self._remixed = EncodedImage(self.model, image)
        return remixed
