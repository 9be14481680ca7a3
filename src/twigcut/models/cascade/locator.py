"""The network that finds the object as a whole: one pass over the image, and one zoomed in."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from ..._utils.arrays import Floats
from ..._utils.resample import resize
from ..._utils.window import Window
from ...features import LabelHints, locator_inputs
from ...features.coarse_grid import CoarseGrid
from ...features.second_pass import drop_corrections
from ..sam import cues as sam_cues
from ..unet import StoredUNet

ZOOM_MARGIN = 0.25  # around the object, as a share of its size
LEAST_ZOOM = 1.5  # the gain in cells on the object that is worth a second pass
IN_A_BOX = 0.1, 1.1  # both, where a box already says how far the object reaches
ZOOM_SHARE = 0.6  # of the second pass, in the mean of both


class Locator(StoredUNet):
    families = locator_inputs.FAMILIES | sam_cues.LOCATOR_FAMILIES
    sees_whole_objects: ClassVar[bool] = True

    @property
    def is_recurrent(self) -> bool:
        """Whether the second pass reads the first one's result. Otherwise they are averaged."""
        return "review" in self.cues

    @classmethod
    def compute_inputs(
        cls,
        grid: CoarseGrid,
        hints: LabelHints,
        cues: Sequence[str],
        previous: Floats | None = None,
    ) -> Floats:
        """Compute the input planes. `previous` is the logit of the first pass."""
        families = [cls.families[name] for name in cues]
        return locator_inputs.LocatorInputs(grid, hints, previous).planes(families)

    def locate(self, hints: LabelHints) -> Floats:
        """Predict the logit of each pixel."""
        logit = self.first_pass(hints)
        window = self.zoom_window(hints, logit)
        least = LEAST_ZOOM if hints.box is None else IN_A_BOX[1]
        if self.is_recurrent or least * window.size < logit.size:
            zoomed = self._run(hints.features.grid_of(window), hints, logit)
            share = 1 if self.is_recurrent else ZOOM_SHARE
            logit[window.slices] += share * (zoomed - logit[window.slices])
        return logit

    def first_pass(self, hints: LabelHints) -> Floats:
        grid = hints.features.grid
        return self._run(grid, drop_corrections(hints) if self.is_recurrent else hints)

    def zoom_window(self, hints: LabelHints, logit: Floats, room: float = 1) -> Window:
        likely = (logit > -1) & ~hints.outside
        if not (found := likely | hints.inside).any():
            return hints.image.window
        window = Window.around(found, room * (ZOOM_MARGIN if hints.box is None else IN_A_BOX[0]))
        if not self.is_recurrent or not likely.any():
            return window
        # A stroke that the first pass left out may lie in the middle of a further object.
        beyond = np.abs(np.subtract(Window.holding(found), Window.holding(likely))).max()
        return window.widened(2 * beyond, logit.shape)

    def _run(self, grid: CoarseGrid, hints: LabelHints, previous: Floats | None = None) -> Floats:
        planes = self.compute_inputs(grid, hints, self.cues, previous)
        logit = self.logits(planes)[0]
        # The mirrored image is not worth its time for a pass that is only a cue.
        if previous is not None or not self.is_recurrent:
            logit = (logit + self.logits(planes[..., ::-1])[0, ..., ::-1]) / 2
        return resize(logit, grid.window.shape)
