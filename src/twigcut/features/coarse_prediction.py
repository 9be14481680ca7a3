"""What is believed of one label before a network looks at the pixels: a guess of any size."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from .._utils.arrays import Floats, Mask
from .._utils.jit import remembered
from .._utils.resample import Window, cells_of, resize_any, resized
from . import palette
from .image_features import ImageFeatures
from .label_hints import LabelHints
from .thin_parts import find_thin_parts

MAX_LOGIT = 8.0
SURE = 5.0  # log odds beyond which the refiner changes nothing, so that it need not look
CELL_SIDES = {2: 8, 3: 4}  # of the cells in which doubt is kept
EDGE = 3  # pixels along a prior's boundary that are never relied on


class CoarsePrediction:
    """With the statistics of the whole image that all its tiles share.

    `logit` spans the image. If it `is_from_smaller`, it is the result on a smaller level.
    """

    def __init__(self, hints: LabelHints, logit: Floats, is_from_smaller: bool = False) -> None:
        self.hints, self.image, self.is_from_smaller = hints, hints.image, is_from_smaller
        self.logit = np.clip(logit, -MAX_LOGIT, MAX_LOGIT)
        features, image, sampled = hints.features, self.image, self.image.sampled
        guess = resized(self.logit, image.sample.shape)
        sides = sides_of(guess, hints.inside[sampled], hints.outside[sampled])
        bins, shares = features.palette.sampled.ravel()[::3], sides.reshape(2, -1)[:, ::3]
        densities = [palette.densities(bins, share) for share in shares]
        refitted = features.palette.contrast(*densities)
        #: The odds of each colour by the seeds, and if the guess were right.
        self.colour_tables = np.vstack([hints.colour_tables[[0, 1, 3]], refitted[:2]])
        self.thin_parts = find_thin_parts(hints, self.logit > 0, *densities)

        some = (slice(None, None, 4),) * image.ndim
        weights = sides[:, *some].reshape(2, -1)
        colours = features.sampled_opponents[:, *some].reshape(3, -1) + 2
        #: (sides, 4): the mean weight of a pixel, and its mean weighted colours plus 2.
        self.mean_sides = np.c_[weights.sum(axis=1), np.einsum("sn,cn->sc", weights, colours)]
        self.mean_sides /= weights.shape[1]

        chance = 1 / (1 + np.exp(-guess[some]))
        area = chance.sum() + 1
        outlines = [np.abs(np.diff(chance, axis=k)).sum() / s.step for k, s in enumerate(sampled)]
        #: How sure and how slender the guess is as a whole, which no neighbourhood shows.
        self.confidence, self.slenderness = np.square(chance).sum() / area, sum(outlines) / area

    def upsample(self, part: ImageFeatures) -> Floats:
        """Interpolate the logit at each pixel of a part."""
        guess = part.image.spread(self.logit)
        return self.thin_parts.add_to(guess, part) if self.is_from_smaller else guess

    def hints_in(self, window: Window) -> LabelHints:
        """Where a smaller level has turned more than a prior's edge, the prior follows it."""
        hints = self.hints.part(window)
        if hints.prior is None or not self.is_from_smaller:
            return hints
        found = hints.image.spread(self.logit) > 0
        turned = ndimage.grey_opening(found != (hints.prior > 0.5), 2 * EDGE + 1)
        return replace(hints, prior=np.where(turned, found, hints.prior))

    @remembered
    def possible(self) -> Mask:
        """The cells near which something speaks for the label."""
        prior = self.hints.prior
        signs = [self.logit > -SURE, self.hints.inside, self.thin_parts.cells]
        return self._near(signs if prior is None else [*signs, prior > 0])

    @remembered
    def uncertain(self) -> Mask:
        """The cells near which something speaks for it, and something against."""
        prior, signs = self.hints.prior, [self.logit < SURE, self.hints.outside]
        return self.possible & self._near(signs if prior is None else [*signs, prior < 1])

    def _near(self, masks: list[Mask]) -> Mask:
        cells = cells_of(self.image.shape, CELL_SIDES[self.image.ndim])
        return ndimage.maximum_filter(
            np.any([resize_any(mask, cells) for mask in masks], axis=0), 3
        )


def sides_of(guess: Floats, inside: Mask, outside: Mask) -> Floats:
    """(2, *shape): how surely each pixel is a sample of the object, and of the rest."""
    chance = 1 / (1 + np.exp(-guess))
    chance[inside], chance[outside] = 1, 0
    return np.square(np.square([chance, 1 - chance]))
