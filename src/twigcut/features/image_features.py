"""Hand-made features that depend on the image alone, each computed on first use."""

import numpy as np

from .._utils.arrays import Floats, Ints
from .._utils.jit import cached_property
from .._utils.resample import cells_of, resize
from .._utils.tiling import for_each, split_into_tiles
from .._utils.window import Window
from ..data.edge_differences import edge_differences
from ..data.prepared_image import PreparedImage
from .coarse_grid import CoarseGrid
from .colour_histogram import ColourBins
from .geodesic import GeodesicGraph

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

    @cached_property
    def smaller(self) -> "ImageFeatures | None":
        """The features of the next level of the image's pyramid."""
        return ImageFeatures(self.image.smaller) if self.image.smaller else None

    @property
    def smallest(self) -> "ImageFeatures":
        return self.smaller.smallest if self.smaller else self

    @cached_property
    def luv(self) -> Floats:
        """CIELUV, with the sRGB gamut scaled to [0, 1]."""
        from skimage.color import rgb2luv  # slow to import, and only `paper` needs it

        luv = rgb2luv(self.image.rgb, channel_axis=0)
        return np.ascontiguousarray(((luv.T - _LUV_LOW) / _LUV_SPAN).T)

    @cached_property
    def opponents(self) -> Floats:
        """Opponent colours: brightness, red against green, and yellow against blue."""
        if self._owner and not self._owner.image.is_large:
            return np.ascontiguousarray(self._owner.opponents[:, *self.image.window.slices])
        return _to_opponents(self.image.rgb)

    @property
    def sampled_opponents(self) -> Floats:
        """The opponent colours of the pixels from which statistics are taken."""
        return self._sparse_opponents if self.image.is_large else self.opponents

    @cached_property
    def _sparse_opponents(self) -> Floats:
        return _to_opponents(self.image.sample.rgb)

    @cached_property
    def colour_bins(self) -> ColourBins:
        return self._owner.colour_bins if self._owner else ColourBins(self.sampled_opponents)

    @cached_property
    def bins(self) -> Ints:
        """Each pixel's bin in the `colour_bins`."""
        image = self.image
        if self._owner:
            return np.ascontiguousarray(self._owner.bins[image.window.slices])
        if not image.is_large:
            return self.colour_bins.sampled
        bins, colour_bins = np.empty(image.shape, np.uint16), self.colour_bins

        def fill(tile: Window) -> None:
            bins[tile.slices] = colour_bins.bins_of(self.part(tile).opponents)

        for_each(fill, split_into_tiles(image.window))
        return bins

    @cached_property
    def roughness(self) -> Floats:
        """The mean colour difference between each pixel and its neighbours."""
        return self.image.rgb_differences.mean(axis=0)

    @cached_property
    def local_contrast(self) -> Floats:
        """`opponents` less their surroundings, in units of the usual contrast; softly clipped."""
        whole = self._owner or self
        if self._owner and not whole.image.is_large:
            return whole.local_contrast[:, *self.image.window.slices]
        detail = self.opponents - self.image.spread(whole._surroundings)
        detail /= whole._usual_contrast
        return 3 * detail / (2 + np.abs(detail))

    @cached_property
    def _surroundings(self) -> Floats:
        image = self.image
        source = image.smaller if image.is_large and image.smaller else image
        return _to_opponents(source.downsample(cells_of(image.shape, SURROUNDINGS)))

    @cached_property
    def _usual_contrast(self) -> float:
        brightness = self.sampled_opponents[0]
        return float(
            2 * np.abs(brightness - resize(self._surroundings[0], brightness.shape)).mean() + 0.03
        )

    @cached_property
    def grid(self) -> CoarseGrid:
        """The whole image on the locator's grid."""
        return self._make_grid(Window.whole(self.image.shape))

    def grid_of(self, window: Window) -> CoarseGrid:
        return self.grid if window.shape == self.image.shape else self._make_grid(window)

    def _make_grid(self, window: Window) -> CoarseGrid:
        return CoarseGrid(
            self.opponents, self.roughness, self.colour_bins, self.image.spacing, window
        )

    @cached_property
    def flat_graph(self) -> GeodesicGraph:
        image = self.image
        return GeodesicGraph(np.broadcast_to(image.edge_lengths, image.rgb_differences.T.shape).T)

    @cached_property
    def rgb_graph(self) -> GeodesicGraph:
        return GeodesicGraph(self.image.rgb_differences)

    @cached_property
    def luv_graph(self) -> GeodesicGraph:
        return GeodesicGraph(edge_differences((self.luv.T * _LUV_SPAN).T))


def _to_opponents(rgb: Floats) -> Floats:
    """Convert to opponent colours, which is cheaper than CIELUV."""
    red, green, blue = rgb
    yellow = (red + green) / 2
    return np.stack([0.8 * yellow + 0.2 * blue, 1.5 * (red - green), yellow - blue])
