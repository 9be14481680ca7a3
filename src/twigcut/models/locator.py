"""The network that finds the object as a whole: in a look at all of the image, and a closer one."""

import numpy as np

from .._utils.arrays import Floats
from .._utils.resample import Window, resized
from ..features import LabelHints, overview
from ..features.second_pass import without_corrections
from ..features.view import View
from .networks import Network

ZOOM_MARGIN = 0.25  # around the object, as a share of its size
LEAST_ZOOM = 1.5  # the gain in cells on the object that is worth a second look
IN_A_BOX = 0.1, 1.1  # both, where a box already says how far the object reaches
CLOSER_SHARE = 0.6  # of the second look, in the mean of both


class Locator(Network):
    families = overview.FAMILIES

    @property
    def reviews(self) -> bool:
        """Whether the second look builds on the first. Otherwise they are averaged."""
        return "review" in self.cues

    def guess(self, evidence: LabelHints) -> Floats:
        """The log odds at each pixel."""
        guess = self.first_look(evidence)
        window = self.closer_window(evidence, guess)
        least = LEAST_ZOOM if evidence.box is None else IN_A_BOX[1]
        if self.reviews or least * window.size < guess.size:
            closer = self._look(evidence.picture.view_of(window), evidence, guess)
            guess[window.slices] += (1 if self.reviews else CLOSER_SHARE) * (
                closer - guess[window.slices]
            )
        return guess

    def first_look(self, evidence: LabelHints) -> Floats:
        return self._look(
            evidence.picture.view, without_corrections(evidence) if self.reviews else evidence
        )

    def closer_window(self, evidence: LabelHints, guess: Floats, room: float = 1) -> Window:
        seen = (guess > -1) & ~evidence.outside
        if not (found := seen | evidence.inside).any():
            return evidence.picture.window
        window = Window.around(found, room * (ZOOM_MARGIN if evidence.box is None else IN_A_BOX[0]))
        if not self.reviews or not seen.any():
            return window
        # A stroke that the first look left out may lie in the middle of a further object.
        beyond = np.abs(np.subtract(Window.holding(found), Window.holding(seen))).max()
        return window.widened(2 * beyond, guess.shape)

    def _look(self, view: View, evidence: LabelHints, before: Floats | None = None) -> Floats:
        planes = overview.overview_planes(view, evidence, self.cues, before)
        logit = self.net.logits(planes)[0]
        if before is not None or not self.reviews:  # what is only a cue is not worth the time
            logit = (logit + self.net.logits(planes[..., ::-1])[0, ..., ::-1]) / 2
        return resized(logit, view.window.shape)
