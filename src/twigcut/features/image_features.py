"""Hand-made features that depend on the image alone, each computed on first use."""

import numpy as np
from skimage.color import rgb2luv

from .._utils.arrays import Floats, Ints
from .._utils.jit import remembered
from .._utils.resample import Window, cells_of, resized
from .._utils.tiling import for_each, tiles_of
from ..data.prepared_image import PreparedImage
from ..data.steps import edge_steps
from .geodesic import Terrain
from .palette import Palette
from .view import View

SURROUNDINGS = 12  # pixels

# Every sRGB colour lies within these bounds of L, u and v.
_LUV_LOW, _LUV_SPAN = np.array([[0, -84, -135], [100, 260, 243]], np.float32)


class ImageFeatures:
    """Colour spaces, histograms and geodesic graphs of an image. Channels come first."""

    def __init__(self, image: PreparedImage, owner: "ImageFeatures | None" = None) -> None:
        self.image, self._owner = image, owner

    def part(self, window: Window) -> "ImageFeatures":
        """Take a window. It uses the whole image's statistics, so that parts fit together."""
        if window.shape == self.image.shape:
            return self
        return ImageFeatures(self.image.part(window), self._owner or self)

    @remembered
    def smaller(self) -> "ImageFeatures | None":
        """The features of the next level of the image's pyramid."""
        return ImageFeatures(self.image.smaller) if self.image.smaller else None

    @property
    def smallest(self) -> "ImageFeatures":
        return self.smaller.smallest if self.smaller else self

    @remembered
    def luv(self) -> Floats:
        """CIELUV, with the sRGB gamut scaled to [0, 1]."""
        luv = rgb2luv(self.image.rgb, channel_axis=0)
        return np.ascontiguousarray(((luv.T - _LUV_LOW) / _LUV_SPAN).T)

    @remembered
    def opponents(self) -> Floats:
        """Opponent colours: brightness, red against green, and yellow against blue."""
        if self._owner and not self._owner.image.is_large:
            return np.ascontiguousarray(self._owner.opponents[:, *self.image.window.slices])
        return _to_opponents(self.image.rgb)

    @property
    def sampled_opponents(self) -> Floats:
        """The opponent colours of the pixels from which statistics are taken."""
        return self._sparse_opponents if self.image.is_large else self.opponents

    @remembered
    def _sparse_opponents(self) -> Floats:
        return _to_opponents(self.image.sample.rgb)

    @remembered
    def palette(self) -> Palette:
        return self._owner.palette if self._owner else Palette(self.sampled_opponents)

    @remembered
    def bins(self) -> Ints:
        """Each pixel's bin in the `palette`."""
        image = self.image
        if self._owner:
            return np.ascontiguousarray(self._owner.bins[image.window.slices])
        if not image.is_large:
            return self.palette.sampled
        bins, palette = np.empty(image.shape, np.uint16), self.palette

        def fill(tile: Window) -> None:
            bins[tile.slices] = palette.bins_of(self.part(tile).opponents)

        for_each(fill, tiles_of(image.window, image.shape))
        return bins

    @remembered
    def roughness(self) -> Floats:
        """The mean colour difference between each pixel and its neighbours."""
        return self.image.rgb_steps.mean(axis=0)

    @remembered
    def local_contrast(self) -> Floats:
        """`opponents` less their surroundings, in units of the usual contrast; softly clipped."""
        whole = self._owner or self
        if self._owner and not whole.image.is_large:
            return whole.local_contrast[:, *self.image.window.slices]
        detail = self.opponents - self.image.spread(whole._surroundings)
        detail /= whole._usual_contrast
        return 3 * detail / (2 + np.abs(detail))

    @remembered
    def _surroundings(self) -> Floats:
        image = self.image
        source = image.smaller if image.is_large and image.smaller else image
        return _to_opponents(source.shrunk(cells_of(image.shape, SURROUNDINGS)))

    @remembered
    def _usual_contrast(self) -> float:
        brightness = self.sampled_opponents[0]
        return float(
            2 * np.abs(brightness - resized(self._surroundings[0], brightness.shape)).mean() + 0.03
        )

    @remembered
    def view(self) -> View:
        """The whole image on the locator's grid."""
        return self._make_view(Window.whole(self.image.shape))

    def view_of(self, window: Window) -> View:
        return self.view if window.shape == self.image.shape else self._make_view(window)

    def _make_view(self, window: Window) -> View:
        return View(self.opponents, self.roughness, self.palette, self.image.spacing, window)

    @remembered
    def flat_terrain(self) -> Terrain:
        image = self.image
        return Terrain(np.broadcast_to(image.edge_lengths, image.rgb_steps.T.shape).T)

    @remembered
    def rgb_terrain(self) -> Terrain:
        return Terrain(self.image.rgb_steps)

    @remembered
    def luv_terrain(self) -> Terrain:
        return Terrain(edge_steps((self.luv.T * _LUV_SPAN).T))


def _to_opponents(rgb: Floats) -> Floats:
    """Convert to opponent colours, which is cheaper than CIELUV."""
    red, green, blue = rgb
    yellow = (red + green) / 2
    return np.stack([0.8 * yellow + 0.2 * blue, 1.5 * (red - green), yellow - blue])
