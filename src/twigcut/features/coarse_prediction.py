"""The logit of one label before the refiner has seen the pixels."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from .._utils.arrays import Floats, Mask
from .._utils.jit import cached_property
from .._utils.resample import cells_of, resize, resize_any
from .._utils.window import Window
from . import colour_histogram
from .image_features import ImageFeatures
from .label_hints import LabelHints
from .thin_parts import find_thin_parts

MAX_LOGIT = 8.0
SURE = 5.0  # log odds beyond which the refiner changes nothing, so that it need not run
CELL_SIDES = {2: 8, 3: 4}  # of the cells in which doubt is kept
EDGE = 3  # pixels along a prior's boundary that are never relied on


class CoarsePrediction:
    """A logit of any size, with the statistics of the whole image that all its tiles share.

    `logit` spans the image. If it `is_from_smaller`, it is the result on a smaller level.
    """

    def __init__(self, hints: LabelHints, logit: Floats, is_from_smaller: bool = False) -> None:
        self.hints, self.image, self.is_from_smaller = hints, hints.image, is_from_smaller
        self.logit = np.clip(logit, -MAX_LOGIT, MAX_LOGIT)
        features, image, sampled = hints.features, self.image, self.image.sampled
        logit = resize(self.logit, image.sample.shape)
        sides = weigh_sides(logit, hints.inside[sampled], hints.outside[sampled])
        bins, shares = features.colour_bins.sampled.ravel()[::3], sides.reshape(2, -1)[:, ::3]
        densities = [colour_histogram.densities(bins, share) for share in shares]
        refitted = features.colour_bins.contrast(*densities)
        #: The odds of each colour by the seeds, and if the prediction were right.
        self.colour_tables = np.vstack([hints.colour_tables[[0, 1, 3]], refitted[:2]])
        self.thin_parts = find_thin_parts(hints, self.logit > 0, *densities)

        some = (slice(None, None, 4),) * image.ndim
        weights = sides[:, *some].reshape(2, -1)
        colours = features.sampled_opponents[:, *some].reshape(3, -1) + 2
        #: (sides, 4): the mean weight of a pixel, and its mean weighted colours plus 2.
        self.mean_sides = np.c_[weights.sum(axis=1), np.einsum("sn,cn->sc", weights, colours)]
        self.mean_sides /= weights.shape[1]

        probability = 1 / (1 + np.exp(-logit[some]))
        area = probability.sum() + 1
        outlines = [
            np.abs(np.diff(probability, axis=k)).sum() / s.step for k, s in enumerate(sampled)
        ]
        #: How sure and how slender the prediction is as a whole, which no neighbourhood shows.
        self.confidence, self.slenderness = (
            np.square(probability).sum() / area,
            sum(outlines) / area,
        )

    def upsample(self, part: ImageFeatures) -> Floats:
        """Interpolate the logit at each pixel of a part."""
        logit = part.image.spread(self.logit)
        return self.thin_parts.add_to(logit, part) if self.is_from_smaller else logit

    def hints_in(self, window: Window) -> LabelHints:
        """Take a window of the hints. The prior follows a smaller level, except at its edge."""
        hints = self.hints.part(window)
        if hints.prior is None or not self.is_from_smaller:
            return hints
        found = hints.image.spread(self.logit) > 0
        turned = ndimage.grey_opening(found != (hints.prior > 0.5), 2 * EDGE + 1)
        return replace(hints, prior=np.where(turned, found, hints.prior))

    @cached_property
    def possible(self) -> Mask:
        """The cells near which something speaks for the label."""
        prior = self.hints.prior
        signs = [self.logit > -SURE, self.hints.inside, self.thin_parts.cells]
        return self._near(signs if prior is None else [*signs, prior > 0])

    @cached_property
    def uncertain(self) -> Mask:
        """The cells near which something speaks for it, and something against."""
        prior, signs = self.hints.prior, [self.logit < SURE, self.hints.outside]
        return self.possible & self._near(signs if prior is None else [*signs, prior < 1])

    def _near(self, masks: list[Mask]) -> Mask:
        cells = cells_of(self.image.shape, CELL_SIDES[self.image.ndim])
        return ndimage.maximum_filter(
            np.any([resize_any(mask, cells) for mask in masks], axis=0), 3
        )


def weigh_sides(logit: Floats, inside: Mask, outside: Mask) -> Floats:
    """Weigh each pixel as a sample of the object, and of the rest: ``(2, *shape)``."""
    probability = 1 / (1 + np.exp(-logit))
    probability[inside], probability[outside] = 1, 0
    return np.square(np.square([probability, 1 - probability]))
