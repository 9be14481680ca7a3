"""What is believed of one label before a network looks at the pixels: a guess of any size."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..arrays import Floats, Ints, Mask
from ..jit import remembered
from ..pieces import pieces_of
from ..resample import Window, cells_of, resized, touched
from . import palette
from .evidence import Evidence
from .picture import Picture
from .tiling import for_each, tiles_of

LONGEST_LOGIT = 8.0
SURE = 5.0  # log odds beyond which the refiner changes nothing, so that it need not look
CELL_SIDES = {2: 8, 3: 4}  # of the cells in which doubt is kept
EDGE = 3  # pixels along a prior's boundary that are never relied on
TELLING = 50  # how many times as common a colour is on the object, to reveal a thin part
THIN_SHARE = 0.4  # the most that a part which was lost fills of its surroundings
FOUND_LOGIT = 4.0


class Guess:
    """`logit` spans the picture. If it `is_coarse`, it is the result on a smaller level."""

    def __init__(self, evidence: Evidence, logit: Floats, is_coarse: bool = False) -> None:
        self.evidence, self.picture, self.is_coarse = evidence, evidence.picture, is_coarse
        self.logit = np.clip(logit, -LONGEST_LOGIT, LONGEST_LOGIT)
        picture, sample = self.picture, self.picture.sampled
        guess = resized(self.logit, picture.sample.shape)
        sides = sides_of(guess, evidence.inside[sample], evidence.outside[sample])
        bins, shares = picture.palette.sampled.ravel()[::3], sides.reshape(2, -1)[:, ::3]
        self._densities = [palette.densities(bins, share) for share in shares]
        refitted = picture.palette.contrast(*self._densities)
        #: The odds of each colour by the seeds, and if the guess were right.
        self.colour_tables = np.vstack([evidence.colour_tables[[0, 1, 3]], refitted[:2]])
        some = (slice(None, None, 4),) * picture.ndim
        weights = sides[:, *some].reshape(2, -1)
        colours = picture.sample.opponents[:, *some].reshape(3, -1) + 2
        #: (sides, 4): the mean weight of a pixel, and its mean weighted colours plus 2.
        self.mean_sides = np.c_[weights.sum(axis=1), np.einsum("sn,cn->sc", weights, colours)]
        self.mean_sides /= weights.shape[1]
        chance = 1 / (1 + np.exp(-guess[some]))
        area = chance.sum() + 1
        outline = sum(
            np.abs(np.diff(chance, axis=axis)).sum() / taken.step
            for axis, taken in enumerate(sample)
        )
        #: How sure and how slender the guess is as a whole, which no neighbourhood shows.
        self.sureness, self.slenderness = np.square(chance).sum() / area, outline / area
        self._lost = self._lost_parts()

    def of(self, part: Picture) -> Floats:
        """The log odds at each pixel of a part."""
        guess = part.spread(self.logit)
        return self.with_lost_parts(guess, part) if self.is_coarse else guess

    def with_lost_parts(self, logit: Floats, part: Picture) -> Floats:
        if self._lost is None:
            return logit
        cells, telling = self._lost
        if not cells[Window.of(*part.window.scaled(self.picture.shape, cells.shape)).slices].any():
            return logit
        found = (part.spread(cells) > 0.25) & telling[part.bins]
        return np.where(found, np.maximum(logit, FOUND_LOGIT), logit)

    def evidence_in(self, window: Window) -> Evidence:
        """Where a smaller level has turned more than a prior's edge, the prior follows it."""
        evidence = self.evidence.part(window)
        if evidence.prior is None or not self.is_coarse:
            return evidence
        found = evidence.picture.spread(self.logit) > 0
        turned = ndimage.grey_opening(found != (evidence.prior > 0.5), 2 * EDGE + 1)
        return replace(evidence, prior=np.where(turned, found, evidence.prior))

    @remembered
    def doubt(self) -> Mask:
        """The cells near which the guess is unsure, changes its side, or is at odds with a hint."""
        evidence, cells = self.evidence, cells_of(self.picture.shape, CELL_SIDES[self.picture.ndim])
        inside, outside = (
            [self.logit > -SURE, evidence.inside],
            [self.logit < SURE, evidence.outside],
        )
        if evidence.prior is not None:
            inside.append(evidence.prior > 0)
            outside.append(evidence.prior < 1)
        if self._lost is not None:
            inside.append(self._lost[0])
        near = (
            ndimage.maximum_filter(np.any([touched(mask, cells) for mask in side], axis=0), 3)
            for side in (inside, outside)
        )
        return np.logical_and(*near)

    def _lost_parts(self) -> tuple[Mask, Mask] | None:
        """Parts too thin to show on the smaller level: their cells there, and their colours.

        They are thin, hang on the object, and have colours that the rest almost never has.
        """
        picture, shape = self.picture, self.logit.shape
        here, there = self._densities
        own = np.maximum(here.narrow, self.evidence.densities[0].narrow)
        telling = own > TELLING * (there.narrow + 0.03 * there.wide) + 1e-4
        if not telling.any():
            return None
        shares = _shares(telling, picture.bins, picture, shape)
        held = self.logit > 0
        shares[held] = 0
        thin = (shares > 0) & (
            ndimage.uniform_filter(shares, 3 if self.is_coarse else 7) < THIN_SHARE
        )
        pieces, n_pieces = pieces_of(thin)
        joined = np.zeros(n_pieces + 1, bool)
        anchors = held | touched(self.evidence.inside, shape)
        joined[pieces[thin & ndimage.maximum_filter(anchors, 5)]] = True
        return (joined[pieces], telling) if joined.any() else None


def _shares(chosen: Mask, bins: Ints, picture: Picture, shape: tuple[int, ...]) -> Floats:
    """The share of each cell whose pixels lie in `chosen` bins."""
    shares = np.zeros(shape, np.float32)

    def fill(tile: Window) -> None:
        source = tile.scaled(shape, picture.shape)
        window = Window.of(*source)
        if (found := chosen.take(bins[window.slices])).any():
            shares[tile.slices] = resized(found, tile.shape, source - window.start)

    for_each(fill, tiles_of(Window.whole(shape), shape))
    return shares


def sides_of(guess: Floats, inside: Mask, outside: Mask) -> Floats:
    """(2, *shape): how surely each pixel is a sample of the object, and of the rest."""
    chance = 1 / (1 + np.exp(-guess))
    chance[inside], chance[outside] = 1, 0
    return np.square(np.square([chance, 1 - chance]))
