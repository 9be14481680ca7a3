"""From hints to the log odds of a label at each pixel, coarse to fine."""

import math
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, model_validator
from scipy import ndimage

from ..arrays import Floats, Mask
from ..cues import Evidence, detail, overview
from ..cues.readings import HIDDEN, HIDDEN_STEP, Reading
from ..cues.view import View
from ..errors import InputError
from ..resample import Window, resized, touched
from .amendment import amended, settled
from .networks import Network

ZOOM_MARGIN = 0.25  # around the object, as a share of its size
LEAST_ZOOM = 1.5  # the gain in cells on the object that is worth a second look
CONVICTION = 8  # a smaller level has settled the regions; a larger one is to move only their edges
SURE = 5.0  # log odds beyond which the refiner changes nothing, so that it need not look
PRIOR_WEIGHT = 0.8  # log odds; where the image leaves doubt, a prior stays as it is
CLOSER_SHARE = 0.6  # of the second look, in the mean of both


class Locator(Network):
    """Finds the object as a whole."""

    families = overview.FAMILIES

    def guess(self, evidence: Evidence) -> Floats:
        """The log odds at each pixel: from a look at all of the image, and a closer one."""
        picture = evidence.picture
        guess = resized(self._look(picture.view, evidence), picture.shape)
        found = ((guess > -1) & ~evidence.outside) | evidence.inside
        if found.any():
            window = Window.around(found, ZOOM_MARGIN)
            if LEAST_ZOOM * math.prod(window.shape) < guess.size:
                closer = resized(self._look(picture.view_of(window), evidence), window.shape)
                guess[window.slices] += CLOSER_SHARE * (closer - guess[window.slices])
        return guess

    def _look(self, view: View, evidence: Evidence) -> Floats:
        planes = overview.overview_planes(view, evidence, self.cues)
        mirrored = self.net.logits(planes[..., ::-1])[0, :, ::-1]
        return (self.net.logits(planes)[0] + mirrored) / 2


class Refiner(Network):
    """Turns a blurred guess into edges and thin parts."""

    families = detail.FAMILIES

    @model_validator(mode="after")
    def _check_layout(self) -> Self:
        if self.widths[0] != HIDDEN:
            raise InputError("its refiner is damaged; train it again")
        return self

    def read(self, evidence: Evidence, guess: Floats, with_hidden: bool = False) -> Reading:
        planes = detail.detail_planes(evidence, guess, self.cues)
        logit = detail.LOGIT_UNIT * planes[0]
        hidden = np.zeros((*logit.shape, HIDDEN), np.uint8) if with_hidden else None
        for piece, layer, logits in self.net.tiles(planes, _in_doubt(logit, evidence)):
            logit[piece] = logits[..., 0]
            if hidden is not None:
                hidden[piece] = np.minimum(layer / HIDDEN_STEP + 0.5, 255)
        if evidence.prior is not None:
            logit += PRIOR_WEIGHT * (2 * evidence.prior - 1)
        return Reading(logit, hidden)


def _in_doubt(guess: Floats, evidence: Evidence) -> Mask:
    """The pixels near which the guess is unsure, changes its side, or is at odds with a hint."""
    inside, outside = (guess > -SURE) | evidence.inside, (guess < SURE) | evidence.outside
    if evidence.prior is not None:
        inside, outside = inside | (evidence.prior > 0), outside | (evidence.prior < 1)
    cells = tuple(-(-n // 8) for n in guess.shape)
    near = (ndimage.maximum_filter(touched(side, cells), 3) for side in (inside, outside))
    return touched(np.logical_and(*near), guess.shape)


class Cascade(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Literal["cascade"] = "cascade"
    locator: Locator
    refiner: Refiner

    @property
    def parameters(self) -> Floats:
        return np.concatenate([self.locator.net.parameters, self.refiner.net.parameters])

    def with_parameters(self, parameters: Floats) -> Self:
        first, second = np.split(parameters, [len(self.locator.net.parameters)])
        return type(self)(
            locator=self.locator.with_parameters(first),
            refiner=self.refiner.with_parameters(second),
        )

    def read(self, evidence: Evidence, with_hidden: bool = False) -> Reading:
        """A large image is first read at a smaller size, and that result is its guess."""
        if evidence.smaller:
            guess = CONVICTION * self.read(evidence.smaller).logit
            return self.refiner.read(settled(evidence, guess), guess, with_hidden)
        evidence = amended(evidence, self.locator.guess)
        guess = self.locator.guess(evidence)
        return self.refiner.read(evidence, guess, with_hidden)
