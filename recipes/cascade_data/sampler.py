"""Samples for SAM's locator and for the enlarger, which `train` never tunes this way."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from twigcut.features import ImageFeatures
from twigcut.features.locator_inputs import LocatorInputs
from twigcut.training.networks.cascade_samples import THIN, SceneSampler


class Sampler(SceneSampler):
    """If `one_sided`, strokes mark only the object."""

    def __init__(self, scene, rng, one_sided=False):
        super().__init__(scene, rng)
        self._one_sided = one_sided

    def for_touch_ups(self, cues):
        """Sample late corrections, which lie in cells of the other side and must not spread."""
        hints = self._draw_hints(own=self._rng.random() < 0.6)
        first = self._locator_sample(self._touch_up(hints), cues)
        rough = LocatorInputs(self._features.grid, hints).initial_probability > 0.5
        return [first, self._locator_sample(self._touch_up(self._correct(hints, rough)), cues)]

    def for_enlarger(self, cues, cascade):
        """Sample what the cascade makes of a smaller copy. Regions that it lost do not count."""
        image, rng, truth = self._features.image, self._rng, self.scene.truth
        features = _TwoLevels(image, image.size / min(rng.uniform(1.2, 3.6), 3) ** self._ndim)
        hints = self._draw_hints(False, rng.choice(["scribbles", "scribbles", "trimap", "prior"]))
        (coarse,) = cascade.locate([replace(hints, features=features)])
        wrong = (coarse.upsample(features) > 0) != (truth > 0)
        lost = ndimage.maximum_filter(ndimage.minimum_filter(wrong, THIN + 1), 3 * THIN)
        # In a large image, the outline is short for the area whatever the thin parts are like.
        coarse.slenderness *= np.exp(rng.uniform(-4, 0))
        return self._refiner_samples(coarse, cues, ~lost)

    def _draw_hints(self, *args, **options):
        hints = super()._draw_hints(*args, **options)
        if self._one_sided and hints.box is None:
            return replace(hints, outside=np.zeros_like(hints.outside))
        return hints


class _TwoLevels(ImageFeatures):
    """Gives an image that is too small for a pyramid one smaller level."""

    def __init__(self, image, n_pixels):
        super().__init__(image)
        self._smaller = ImageFeatures(image.reduced_to(n_pixels))

    @property
    def smaller(self):
        return self._smaller
