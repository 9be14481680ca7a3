"""A window of an image in about `CELLS` cells, with the cues that need no hints."""

from functools import cached_property

import numpy as np
from scipy import ndimage

from ..arrays import Floats, Mask
from ..resample import Window, fitted, resized, touched
from .geodesic import Terrain
from .palette import Palette
from .steps import OFFSETS, edge_steps

CELLS, STEP = 12_288, 16
_SUBCELLS = (np.arange(3) + 0.5) / 3


class View:
    def __init__(
        self, opponents: Floats, roughness: Floats, palette: Palette, window: Window
    ) -> None:
        self.palette, self.window, self._whole = palette, window, Window.whole(roughness.shape)
        self.shape = fitted(window.shape, CELLS, STEP)
        colours = self.reduced(opponents)
        colours = colours - colours.mean(axis=(1, 2), keepdims=True)
        spread = np.sqrt(np.square(colours).sum(axis=0).mean()) + 0.03
        self.colours = colours / spread
        #: The size of the detail within a cell, and of the steps between cells.
        steps = edge_steps(self.colours)
        self.texture = np.log([self.reduced(roughness) / spread + 0.02, steps.mean(0) + 0.02])
        self.steps = steps / (steps.mean() + 1e-4)
        rows, columns = (
            ((np.arange(new) + _SUBCELLS[:, np.newaxis]) * old / new).astype(np.intp)
            for new, old in zip(self.shape, window.shape, strict=True)
        )
        #: The palette's bins at nine points of each cell, since a mean would blend a twig away.
        self.bins = palette.bins[window.slices][
            rows[:, None, :, None], columns[None, :, None, :]
        ].reshape(-1, *self.shape)

    def reduced(self, planes: Floats | Mask) -> Floats:
        return resized(planes[..., *self.window.slices], self.shape)

    def covering(self, planes: Floats) -> Floats:
        """From planes of any size that span the whole image."""
        scale = np.divide(planes.shape[-2:], self._whole.shape)[::-1]
        return resized(planes, self.shape, tuple(np.tile(scale, 2) * self.window))

    def marked(self, mask: Mask) -> Mask:
        return touched(mask[self.window.slices], self.shape)

    @cached_property
    def rim(self) -> Mask:
        return np.pad(np.zeros(np.subtract(self.shape, 2), bool), 1, constant_values=True)

    @cached_property
    def cropped_rim(self) -> Mask:
        """The sides beyond which the image goes on."""
        rim = np.zeros(self.shape, bool)
        sides = np.not_equal(self.window, self._whole)
        for side, is_cropped in zip((rim[:, 0], rim[0], rim[:, -1], rim[-1]), sides, strict=True):
            side |= is_cropped
        return rim

    @cached_property
    def terrain(self) -> Terrain:
        return terrain_of(self.steps)

    @cached_property
    def looks(self) -> Floats:
        """Colour, wider colour, texture and place, in which cells are compared."""
        wider = ndimage.gaussian_filter(np.vstack([self.colours, self.texture]), (0, 1.5, 1.5))
        places = np.indices(self.shape) / np.sqrt(CELLS)
        return np.vstack([self.colours, wider[:3], wider[3:] / 2, places], dtype=np.float32)

    @cached_property
    def planes(self) -> list[Floats]:
        down, across = self.steps[2], self.steps[0]
        enclosure = self.terrain.distance_from(self.rim)
        return [*self.colours, *(self.texture + 2), *np.log1p([down, across, enclosure / 10])]


def terrain_of(steps: Floats) -> Terrain:
    """Strong edges count more than their size, so that a long way through texture stays short."""
    return Terrain(0.1 + np.minimum(steps / (steps.mean() + 1e-4), 12) ** 1.5, OFFSETS)
