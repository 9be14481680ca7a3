"""The hints for one label, and the hand-made features that depend on them."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.special import expit

from .._utils.arrays import Floats, Mask
from .._utils.jit import cached_property
from .._utils.outline import bounds, reached_sides
from .._utils.resample import resize, resize_any
from .._utils.window import Window
from ..data.edge_differences import edge_differences
from ..data.examples import UNKNOWN
from ..data.hints import Hints
from ..data.prepared_image import PreparedImage
from . import colour_histogram, gaussian_mixture
from .geodesic import GeodesicGraph
from .image_features import ImageFeatures

MOST_SAMPLES = 1_000_000


@dataclass(frozen=True, eq=False)
class LabelHints:
    """The hints for one label against all others, and what they say about each pixel."""

    features: ImageFeatures
    inside: Mask
    outside: Mask
    #: The share of each pixel that a nearly right mask gives to the label.
    prior: Floats | None = None
    #: The pixels of a box that the label about fills.
    box: Mask | None = None
    #: Whether there are more than two labels, so that this one may be the background.
    among_many: bool = False

    @classmethod
    def of(cls, features: ImageFeatures, hints: Hints, label: int) -> "LabelHints":
        seeds, prior, many = hints.seeds, None, len(hints.labels) > 2
        if hints.prior is not None and (hints.prior == label).any():
            prior = (hints.prior == label) + np.float32(0.5) * (hints.prior == UNKNOWN)
        inside = seeds == label + 1
        box = None if many or (_is_open(hints.box) and inside.any()) else hints.box
        return cls(features, inside, (seeds > 0) & ~inside, prior, box, many)

    @property
    def image(self) -> PreparedImage:
        return self.features.image

    def part(self, window: Window) -> "LabelHints":
        if window.shape == self.image.shape:
            return self
        within = window.slices
        prior = None if self.prior is None else self.prior[within]
        box = None if self.box is None else self.box[within]
        sides = self.inside[within], self.outside[within]
        return LabelHints(self.features.part(window), *sides, prior, box, self.among_many)

    @cached_property
    def smaller(self) -> "LabelHints | None":
        """The same hints on the image's next level. No stroke is too thin to show there."""
        if (features := self.features.smaller) is None:
            return None
        image = features.image
        inside, outside = (resize_any(side, image.shape) for side in (self.inside, self.outside))
        prior = None if self.prior is None else resize(self.prior, image.shape)
        box = None if self.box is None else resize_any(self.box, image.shape)
        return LabelHints(features, inside, outside, prior, box, self.among_many)

    @cached_property
    def marks(self) -> tuple[Mask, Mask]:
        """The seeds of both sides. For a side with none, the pixels that most likely belong."""
        inside, outside = self.inside, self.outside
        if not inside.any():
            inside = _core(self.prior > 0) if self.prior is not None else _middle(~outside)
        if not outside.any():
            outside = _core(self.prior < 1) if self.prior is not None else ~_middle(~outside, 0.97)
        return inside, outside

    @cached_property
    def densities(self) -> list[colour_histogram.Densities]:
        """Of the colours under both sides' marks."""
        marked = (self.features.bins[side] for side in self.marks)
        return [
            colour_histogram.densities(bins[:: len(bins) // MOST_SAMPLES + 1]) for bins in marked
        ]

    @cached_property
    def colour_tables(self) -> Floats:
        return self.features.colour_bins.contrast(*self.densities)

    @cached_property
    def rgb_mixtures(self) -> list[gaussian_mixture.Mixture]:
        """Of the label's seeds, and of the others."""
        return _fit_sides(self.image.rgb, self.inside, self.outside)

    @cached_property
    def rgb_odds(self) -> Floats:
        return _odds(self.rgb_mixtures, self.image.rgb)

    @cached_property
    def luv_odds(self) -> Floats:
        return colour_odds(self.features.luv, self.inside, self.outside)

    @cached_property
    def distances(self) -> list[tuple[Floats, Floats]]:
        """To the label's seeds and to the others: in space, Luv, RGB and the posterior."""
        features = self.features
        posterior = GeodesicGraph(edge_differences(expit(self.rgb_odds)[np.newaxis]))
        return [
            (graph.distance_from(self.inside), graph.distance_from(self.outside))
            for graph in (
                features.flat_graph,
                features.luv_graph,
                features.rgb_graph,
                posterior,
            )
        ]


def _is_open(box: Mask | None) -> bool:
    """Whether a box has at most one side within the image, and so says little of the size."""
    return box is None or int((~reached_sides(box)).sum()) < 2


def _core(mask: Mask) -> Mask:
    """A mask without its edge, unless it is all edge."""
    core = ndimage.minimum_filter(mask, 7)
    return core if core.any() else mask


def _middle(mask: Mask, share: float = 0.35) -> Mask:
    """The middle of the box around a mask, with this share of its sides."""
    middle = np.zeros_like(mask)
    box = middle[bounds(mask, 0)] if mask.any() else middle
    margins = [min(math.ceil(n * (1 - share) / 2), (n - 1) // 2) for n in box.shape]
    box[tuple(slice(m, n - m) for m, n in zip(margins, box.shape, strict=True))] = True
    return middle


def colour_odds(colours: Floats, inside: Mask, outside: Mask) -> Floats:
    """The log odds that each colour comes from `inside` and not from `outside`."""
    return _odds(_fit_sides(colours, inside, outside), colours)


def _fit_sides(colours: Floats, inside: Mask, outside: Mask) -> list[gaussian_mixture.Mixture]:
    return [gaussian_mixture.fit(colours[:, side]) for side in (inside, outside)]


def _odds(sides: list[gaussian_mixture.Mixture], colours: Floats) -> Floats:
    here, there = (gaussian_mixture.likelihood(side, colours) for side in sides)
    return np.log(here / there)
