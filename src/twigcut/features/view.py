"""A window of an image in a fixed number of cells, with the cues that need no hints."""

import itertools

import numpy as np
from scipy import ndimage

from .._utils.arrays import Floats, Mask
from .._utils.jit import remembered
from .._utils.resample import Window, fitted, resize_any, resized
from ..data.steps import edge_steps
from .geodesic import Terrain
from .palette import Palette

#: For images and volumes: the number of cells, what each side is a multiple of, and the points
#: along a cell's side whose colours are taken.
GRIDS = {2: (12_288, 16, 3), 3: (32_768, 8, 2)}


class View:
    """Its cells are about square, whatever the spacing of the pixels."""

    def __init__(
        self,
        opponents: Floats,
        roughness: Floats,
        palette: Palette,
        spacing: Floats,
        window: Window,
    ) -> None:
        self.palette, self.window, self._whole = palette, window, Window.whole(roughness.shape)
        n_cells, step, n_points = GRIDS[roughness.ndim]
        self.shape = fitted(spacing * window.shape, n_cells, step)
        self.side = n_cells ** (1 / roughness.ndim)
        colours = self.reduced(opponents)
        colours = colours - colours.mean(axis=tuple(range(1, colours.ndim)), keepdims=True)
        spread = np.sqrt(np.square(colours).sum(axis=0).mean()) + 0.03
        self.colours = colours / spread
        #: The size of the detail within a cell, and of the steps between cells.
        steps = edge_steps(self.colours)
        self.texture = np.log([self.reduced(roughness) / spread + 0.02, steps.mean(0) + 0.02])
        self.steps = steps / (steps.mean() + 1e-4)
        points = (np.arange(n_points)[:, np.newaxis] + 0.5) / n_points
        places = (
            ((np.arange(new) + points) * old / new).astype(np.intp)
            for new, old in zip(self.shape, window.shape, strict=True)
        )
        #: The palette's bins at several points of each cell, since a mean would blend a twig away.
        self.bins = np.array(
            [palette.sampled[window.slices][np.ix_(*each)] for each in itertools.product(*places)]
        )

    def reduced(self, planes: Floats | Mask) -> Floats:
        return resized(planes[..., *self.window.slices], self.shape)

    def covering(self, planes: Floats) -> Floats:
        """From planes of any size that span the whole image."""
        return resized(planes, self.shape, self.window.scaled(self._whole.shape, planes.shape[1:]))

    def marked(self, mask: Mask) -> Mask:
        return resize_any(mask[self.window.slices], self.shape)

    @remembered
    def rim(self) -> Mask:
        return np.pad(np.zeros(np.subtract(self.shape, 2), bool), 1, constant_values=True)

    @remembered
    def cropped_rim(self) -> Mask:
        """The sides beyond which the image goes on."""
        rim = np.zeros(self.shape, bool)
        for end, axis in np.argwhere(np.not_equal(self.window, self._whole)):
            rim.swapaxes(0, axis)[-end] = True
        return rim

    @remembered
    def terrain(self) -> Terrain:
        return terrain_of(self.steps)

    @remembered
    def looks(self) -> Floats:
        """Colour, wider colour, texture and place, in which cells are compared."""
        near = np.vstack([self.colours, self.texture])
        wider = ndimage.gaussian_filter(near, 1.5, axes=range(1, near.ndim))
        places = np.indices(self.shape) / self.side
        return np.vstack([self.colours, wider[:3], wider[3:] / 2, places], dtype=np.float32)

    @remembered
    def planes(self) -> list[Floats]:
        # A photo has an up and a down; a volume's axes come in any order.
        steps = self.steps
        edges = (steps[2], steps[0]) if len(self.shape) == 2 else (steps.max(0), steps.min(0))
        enclosure = self.terrain.distance_from(self.rim)
        return [*self.colours, *(self.texture + 2), *np.log1p([*edges, enclosure / 10])]


def terrain_of(steps: Floats) -> Terrain:
    """Strong edges count more than their size, so that a long way through texture stays short."""
    return Terrain(0.1 + np.minimum(steps / (steps.mean() + 1e-4), 12) ** 1.5)
