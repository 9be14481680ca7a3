"""The half of every cue that depends on the hints."""

from functools import cached_property

import numpy as np
from scipy.special import expit

from ..arrays import Floats, Mask
from . import mixture
from .picture import Picture


class Evidence:
    """What the seeds of one label, against all other seeds, say about each pixel of a picture."""

    def __init__(self, picture: Picture, inside: Mask, outside: Mask) -> None:
        self.picture, self.inside, self.outside = picture, inside, outside

    @cached_property
    def rgb_mixtures(self) -> list[mixture.Mixture]:
        """Of the label's seeds, and of the others."""
        return _fit_sides(self.picture.rgb, self.inside, self.outside)

    @cached_property
    def rgb_odds(self) -> Floats:
        return _odds(self.rgb_mixtures, self.picture.rgb)

    @cached_property
    def luv_odds(self) -> Floats:
        return colour_odds(self.picture.luv, self.inside, self.outside)

    @cached_property
    def distances(self) -> list[tuple[Floats, Floats]]:
        """To the label's seeds and to the others: in space, Luv, RGB and the posterior."""
        picture = self.picture
        posterior = picture.terrain(picture.steps(expit(self.rgb_odds)[np.newaxis]))
        return [
            (terrain.distance_from(self.inside), terrain.distance_from(self.outside))
            for terrain in (
                picture.flat_terrain,
                picture.luv_terrain,
                picture.rgb_terrain,
                posterior,
            )
        ]


def colour_odds(colours: Floats, inside: Mask, outside: Mask) -> Floats:
    """The log odds that each colour comes from `inside` and not from `outside`."""
    return _odds(_fit_sides(colours, inside, outside), colours)


def _fit_sides(colours: Floats, inside: Mask, outside: Mask) -> list[mixture.Mixture]:
    return [mixture.fit(colours[:, side]) for side in (inside, outside)]


def _odds(sides: list[mixture.Mixture], colours: Floats) -> Floats:
    here, there = (mixture.likelihood(side, colours) for side in sides)
    return np.log(here / there)
