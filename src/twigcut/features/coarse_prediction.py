"""What is believed of one label before a network looks at the pixels: a guess of any size."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from .._utils.arrays import Floats, Mask
from .._utils.jit import remembered
from .._utils.resample import Window, cells_of, resize_any, resized
from . import palette
from .label_hints import LabelHints
from .prepared_image import PreparedImage
from .thin_parts import lost_parts

LONGEST_LOGIT = 8.0
SURE = 5.0  # log odds beyond which the refiner changes nothing, so that it need not look
CELL_SIDES = {2: 8, 3: 4}  # of the cells in which doubt is kept
EDGE = 3  # pixels along a prior's boundary that are never relied on


class CoarsePrediction:
    """With the statistics of the whole picture that all its tiles share.

    `logit` spans the picture. If it `is_coarse`, it is the result on a smaller level.
    """

    def __init__(self, evidence: LabelHints, logit: Floats, is_coarse: bool = False) -> None:
        self.evidence, self.picture, self.is_coarse = evidence, evidence.picture, is_coarse
        self.logit = np.clip(logit, -LONGEST_LOGIT, LONGEST_LOGIT)
        picture, sampled = self.picture, self.picture.sampled
        guess = resized(self.logit, picture.sample.shape)
        sides = sides_of(guess, evidence.inside[sampled], evidence.outside[sampled])
        bins, shares = picture.palette.sampled.ravel()[::3], sides.reshape(2, -1)[:, ::3]
        densities = [palette.densities(bins, share) for share in shares]
        refitted = picture.palette.contrast(*densities)
        #: The odds of each colour by the seeds, and if the guess were right.
        self.colour_tables = np.vstack([evidence.colour_tables[[0, 1, 3]], refitted[:2]])
        self.lost = lost_parts(evidence, self.logit > 0, *densities)

        some = (slice(None, None, 4),) * picture.ndim
        weights = sides[:, *some].reshape(2, -1)
        colours = picture.sample.opponents[:, *some].reshape(3, -1) + 2
        #: (sides, 4): the mean weight of a pixel, and its mean weighted colours plus 2.
        self.mean_sides = np.c_[weights.sum(axis=1), np.einsum("sn,cn->sc", weights, colours)]
        self.mean_sides /= weights.shape[1]

        chance = 1 / (1 + np.exp(-guess[some]))
        area = chance.sum() + 1
        outlines = [np.abs(np.diff(chance, axis=k)).sum() / s.step for k, s in enumerate(sampled)]
        #: How sure and how slender the guess is as a whole, which no neighbourhood shows.
        self.sureness, self.slenderness = np.square(chance).sum() / area, sum(outlines) / area

    def of(self, part: PreparedImage) -> Floats:
        """The log odds at each pixel of a part."""
        guess = part.spread(self.logit)
        return self.lost.added_to(guess, part) if self.is_coarse else guess

    def evidence_in(self, window: Window) -> LabelHints:
        """Where a smaller level has turned more than a prior's edge, the prior follows it."""
        evidence = self.evidence.part(window)
        if evidence.prior is None or not self.is_coarse:
            return evidence
        found = evidence.picture.spread(self.logit) > 0
        turned = ndimage.grey_opening(found != (evidence.prior > 0.5), 2 * EDGE + 1)
        return replace(evidence, prior=np.where(turned, found, evidence.prior))

    @remembered
    def possible(self) -> Mask:
        """The cells near which something speaks for the label."""
        prior = self.evidence.prior
        signs = [self.logit > -SURE, self.evidence.inside, self.lost.cells]
        return self._near(signs if prior is None else [*signs, prior > 0])

    @remembered
    def doubt(self) -> Mask:
        """The cells near which something speaks for it, and something against."""
        prior, signs = self.evidence.prior, [self.logit < SURE, self.evidence.outside]
        return self.possible & self._near(signs if prior is None else [*signs, prior < 1])

    def _near(self, masks: list[Mask]) -> Mask:
        cells = cells_of(self.picture.shape, CELL_SIDES[self.picture.ndim])
        return ndimage.maximum_filter(
            np.any([resize_any(mask, cells) for mask in masks], axis=0), 3
        )


def sides_of(guess: Floats, inside: Mask, outside: Mask) -> Floats:
    """(2, *shape): how surely each pixel is a sample of the object, and of the rest."""
    chance = 1 / (1 + np.exp(-guess))
    chance[inside], chance[outside] = 1, 0
    return np.square(np.square([chance, 1 - chance]))
