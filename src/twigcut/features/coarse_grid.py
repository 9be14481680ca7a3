"""A window of an image on the locator's coarse grid, with the features that need no hints."""

import itertools

import numpy as np
from scipy import ndimage

from .._utils.arrays import Floats, Mask
from .._utils.jit import cached_property
from .._utils.resample import fit_shape, resize, resize_any
from .._utils.window import Window
from ..data.edge_differences import edge_differences
from .colour_histogram import ColourBins
from .geodesic import GeodesicGraph

#: For images and volumes: the number of cells, what each side is a multiple of, and the points
#: along a cell's side whose colours are taken.
GRIDS = {2: (12_288, 16, 3), 3: (32_768, 8, 2)}


class CoarseGrid:
    """A fixed number of cells that are about square, whatever the spacing of the pixels."""

    def __init__(
        self,
        opponents: Floats,
        roughness: Floats,
        colour_bins: ColourBins,
        spacing: Floats,
        window: Window,
    ) -> None:
        self.colour_bins, self.window, self._whole = (
            colour_bins,
            window,
            Window.whole(roughness.shape),
        )
        n_cells, step, n_points = GRIDS[roughness.ndim]
        self.shape = fit_shape(spacing * window.shape, n_cells, step)
        self.side = n_cells ** (1 / roughness.ndim)
        colours = self.downsample(opponents)
        colours = colours - colours.mean(axis=tuple(range(1, colours.ndim)), keepdims=True)
        spread = np.sqrt(np.square(colours).sum(axis=0).mean()) + 0.03
        self.colours = colours / spread
        #: The size of the detail within a cell, and of the steps between cells.
        differences = edge_differences(self.colours)
        self.texture = np.log(
            [self.downsample(roughness) / spread + 0.02, differences.mean(0) + 0.02]
        )
        self.differences = differences / (differences.mean() + 1e-4)
        points = (np.arange(n_points)[:, np.newaxis] + 0.5) / n_points
        positions = (
            ((np.arange(new) + points) * old / new).astype(np.intp)
            for new, old in zip(self.shape, window.shape, strict=True)
        )
        #: The colour bins at several points of each cell, since a mean would blend a twig away.
        self.bins = np.array(
            [
                colour_bins.sampled[window.slices][np.ix_(*each)]
                for each in itertools.product(*positions)
            ]
        )

    def downsample(self, planes: Floats | Mask) -> Floats:
        return resize(planes[..., *self.window.slices], self.shape)

    def resample(self, planes: Floats) -> Floats:
        """Resample planes of any size that span the whole image to the grid."""
        return resize(planes, self.shape, self.window.scaled(self._whole.shape, planes.shape[1:]))

    def marked(self, mask: Mask) -> Mask:
        return resize_any(mask[self.window.slices], self.shape)

    @cached_property
    def rim(self) -> Mask:
        return np.pad(np.zeros(np.subtract(self.shape, 2), bool), 1, constant_values=True)

    @cached_property
    def cropped_rim(self) -> Mask:
        """The sides beyond which the image goes on."""
        rim = np.zeros(self.shape, bool)
        for end, axis in np.argwhere(np.not_equal(self.window, self._whole)):
            rim.swapaxes(0, axis)[-end] = True
        return rim

    @cached_property
    def graph(self) -> GeodesicGraph:
        return make_graph(self.differences)

    @cached_property
    def descriptors(self) -> Floats:
        """Colour, wider colour, texture and position, by which cells are compared."""
        near = np.vstack([self.colours, self.texture])
        wider = ndimage.gaussian_filter(near, 1.5, axes=range(1, near.ndim))
        positions = np.indices(self.shape) / self.side
        return np.vstack([self.colours, wider[:3], wider[3:] / 2, positions], dtype=np.float32)

    @cached_property
    def planes(self) -> list[Floats]:
        # A photo has an up and a down; a volume's axes come in any order.
        differences = self.differences
        edges = (
            (differences[2], differences[0])
            if len(self.shape) == 2
            else (differences.max(0), differences.min(0))
        )
        enclosure = self.graph.distance_from(self.rim)
        return [*self.colours, *(self.texture + 2), *np.log1p([*edges, enclosure / 10])]


def make_graph(differences: Floats) -> GeodesicGraph:
    """Weigh strong edges more than their size, so that a long way through texture stays short."""
    return GeodesicGraph(0.1 + np.minimum(differences / (differences.mean() + 1e-4), 12) ** 1.5)
