"""Training samples for the networks of a cascade, from a scene and simulated hints."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.special import expit

from ..._utils.arrays import Floats, Ints, Mask
from ..._utils.resample import fit_shape, resize
from ..._utils.window import Window
from ...data.hints import BACKGROUND, OBJECT
from ...features import ImageFeatures, LabelHints
from ...features.coarse_grid import CoarseGrid
from ...features.coarse_prediction import CoarsePrediction
from ...features.locator_inputs import LocatorInputs
from ...features.refiner_inputs import RefinerInputs
from ...interaction.simulated_user import SimulatedUser
from ...models.cascade import Locator, Refiner
from ...models.cascade.locator import ZOOM_MARGIN
from .sample import Sample
from .scenes import Scene

# A network that sees the edge of a crop from every pixel comes to rely on it, so crops are large.
CROP_SIDES, CROP_MARGINS, CROPS = {2: 96, 3: 32}, {2: 32, 3: 6}, {2: 8, 3: 3}
THIN = 5  # pixels
#: How often each way of pointing comes up, besides the example's own strokes.
STYLES = {
    "frame": 0.22,
    "scribbles": 0.17,
    "daubs": 0.16,
    "clicks": 0.1,
    "box": 0.11,
    "trimap": 0.08,
    "prior": 0.16,
}
VOLUME_STYLES = {"scribbles": 0.76, "clicks": 0.06, "box": 0.07, "trimap": 0.02, "prior": 0.09}
SHARP_SHARES = {2: 0.25, 3: 0.7}  # nearly every volume has a smaller level


class SceneSampler:
    """Draws samples from one scene, each with new random hints."""

    def __init__(self, scene: Scene, rng: np.random.Generator) -> None:
        self.scene, self._rng, self._user = scene, rng, SimulatedUser(scene.truth, rng)
        self._features, self._ndim = ImageFeatures(scene.prepare()), scene.truth.ndim

    def for_locator(self, cues: Sequence[str]) -> list[Sample]:
        samples = []
        for own in (True, False, False, False):
            hints = self._draw_hints(own)
            # Real strokes say more about the object's reach than simulated ones, so count twice.
            samples += [self._locator_sample(hints, cues)] * (1 + (own and self._ndim == 2))
            if self._rng.random() < 0.4:
                rough = LocatorInputs(self._features.grid, hints).initial_probability > 0.5
                samples.append(self._locator_sample(self._correct(hints, rough), cues))
        return samples

    def for_second_pass(self, locator: Locator) -> list[Sample]:
        """Sample second passes, before and after strokes on the errors of this very locator."""
        samples, rng = [], self._rng
        for own in (True, False, False):
            hints = self._draw_hints(own)
            logit = locator.first_pass(hints)
            samples += [self._second_pass_sample(hints, logit, locator)] * (1 + own)
            if own or rng.random() < 0.5:
                hints = self._correct(hints, logit > 0)
                hints = self._touch_up(hints) if rng.random() < 0.4 else hints
                samples += [self._second_pass_sample(hints, locator.first_pass(hints), locator)] * (
                    1 + own
                )
        return samples

    def for_refiner(self, cues: Sequence[str], locator: Locator) -> list[Sample]:
        samples = []
        for own in (self._rng.random() < 0.6, False):
            # Only this network sees a prior's detail, so priors come up more often.
            draw = 1 if own else self._rng.random()
            hints = self._draw_hints(own, "prior" if draw < 0.35 else None, exact=draw < 0.12)
            logit = locator.locate(hints)
            if hints.prior is None and self._rng.random() < 0.35:
                hints = self._correct(hints, logit > 0)
                logit = locator.locate(hints)
            samples += self._refiner_samples(CoarsePrediction(hints, logit), cues)
        if self._rng.random() < SHARP_SHARES[self._ndim]:
            samples += self._refiner_samples(
                CoarsePrediction(hints, self._draw_sharp_logit()), cues
            )
        return samples

    def seeds(self) -> Ints:
        """Take the scene's own strokes, or simulated ones if it lacks a side."""
        seeds = self.scene.seeds
        if OBJECT in seeds and BACKGROUND in seeds:
            return seeds
        return self._user.daubs() if self._ndim == 2 else self._user.scribbles()

    def _draw_hints(self, own: bool, style: str | None = None, exact: bool = False) -> LabelHints:
        user, scene, rng = self._user, self.scene, self._rng
        styles = STYLES if self._ndim == 2 else VOLUME_STYLES
        style, prior, box = style or rng.choice(list(styles), p=list(styles.values())), None, None
        if own:
            seeds = self.seeds()
        elif scene.among_many and style in ("box", "frame"):
            seeds = user.scribbles()
        elif style == "box":
            box = np.zeros(scene.truth.shape, bool)
            box[user.box().slices] = True
            seeds = np.where(box, 0, BACKGROUND)
        elif style == "prior":
            mask, seeds = scene.truth > 0 if exact else user.prior(), user.blank()
            if (draw := rng.random()) < 0.25:
                mask = user.spoilt(mask)
                seeds = user.corrections(seeds, mask, rng.choice([1, 2, 4]))
            elif draw < 0.45:
                seeds = self.seeds()
            prior = mask.astype(np.float32)
        else:
            seeds = getattr(user, style)()
        return LabelHints(
            self._features, seeds == OBJECT, seeds == BACKGROUND, prior, box, scene.among_many
        )

    def _correct(self, hints: LabelHints, predicted: Mask) -> LabelHints:
        n = self._rng.choice([1, 2, 4, 8, 16])
        return _with_seeds(hints, lambda seeds: self._user.corrections(seeds, predicted, n))

    def _touch_up(self, hints: LabelHints) -> LabelHints:
        n = self._rng.choice([1, 2, 4, 8])
        return _with_seeds(hints, lambda seeds: self._user.touch_ups(seeds, n))

    def _locator_sample(self, hints: LabelHints, cues: Sequence[str]) -> Sample:
        rng, truth, grid = self._rng, self.scene.truth, self._features.grid
        if rng.random() < 0.5:
            window = Window.around((truth > 0) | hints.inside, ZOOM_MARGIN * rng.uniform(0.6, 2))
            shifts = rng.normal(0, 0.06, (2, self._ndim)) * window.shape
            grid = self._features.grid_of(Window.of(*np.clip(window + shifts, 0, truth.shape)))
        return self._make_sample(grid, Locator.compute_inputs(grid, hints, cues))

    def _second_pass_sample(self, hints: LabelHints, logit: Floats, locator: Locator) -> Sample:
        window = locator.zoom_window(hints, logit, self._rng.uniform(0.7, 1.5))
        grid = self._features.grid_of(window)
        return self._make_sample(grid, Locator.compute_inputs(grid, hints, locator.cues, logit))

    def _make_sample(self, grid: CoarseGrid, planes: Floats) -> Sample:
        inside, known = grid.downsample(np.stack([self.scene.truth > 0, self.scene.truth >= 0]))
        target = inside[np.newaxis] / np.maximum(known, 1e-3)
        return Sample(planes, target, known, overlap=0.5).pack()

    def _refiner_samples(
        self, coarse: CoarsePrediction, cues: Sequence[str], counted: Mask | bool = True
    ) -> list[Sample]:
        """Crop mostly where the logit is unsure. Going by its errors would teach distrust of it."""
        truth, ndim, weights = self.scene.truth, self._ndim, self._pixel_weights * counted
        cells = fit_shape(truth.shape, max(truth.size / 64, 1))
        probability = (
            resize(expit(coarse.upsample(coarse.hints.features)), cells).astype(float).ravel()
        )
        interest = np.abs(probability * (1 - probability)) ** 0.7 + 0.005
        samples = []
        for cell in self._rng.choice(len(interest), CROPS[ndim], p=interest / interest.sum()):
            centre = np.unravel_index(cell, cells) + self._rng.uniform(-2, 3, ndim)
            crop = Window.centred(centre * truth.shape / cells, CROP_SIDES[ndim], truth.shape)
            padded = crop.widened(CROP_MARGINS[ndim], truth.shape)
            planes = Refiner.compute_inputs(RefinerInputs(coarse, padded), cues)[
                :, *crop.within(padded)
            ]
            target, weight = truth[np.newaxis, *crop.slices] > 0, weights[crop.slices]
            samples.append(Sample(planes, target, weight, overlap=0.1).pack())
        return samples

    @cached_property
    def _pixel_weights(self) -> Floats:
        return weigh_thin_parts(self.scene.truth)

    def _draw_sharp_logit(self) -> Floats:
        """Imitate the logit from a smaller copy of the image, which a large one is refined from."""
        truth, rng = self.scene.truth, self._rng
        shape = fit_shape(truth.shape, truth.size / rng.uniform(1.3, 3) ** truth.ndim)
        signed = ndimage.gaussian_filter(
            resize((truth > 0) * 1.0 - (truth == 0), shape), 0.7 if truth.ndim == 2 else 0.4
        )
        noise = resize(rng.normal(0, 0.15, fit_shape(shape, signed.size / 16 + 1)), shape)
        return resize(rng.uniform(4, 8 if truth.ndim == 2 else 24) * (signed + noise), truth.shape)


def _with_seeds(hints: LabelHints, change: Callable[[Ints], Ints]) -> LabelHints:
    seeds = change((hints.outside + OBJECT * hints.inside).astype(np.uint8))
    return replace(hints, inside=seeds == OBJECT, outside=seeds == BACKGROUND)


def weigh_thin_parts(truth: Ints) -> Floats:
    """Weigh pixels in and beside thin parts twice, as a smooth stand-in for the skeleton loss."""
    thick = ndimage.maximum_filter(ndimage.minimum_filter(truth != 0, THIN), THIN + 2)
    beside = ndimage.maximum_filter((truth > 0) & ~thick, 3)
    return (truth >= 0) * (1 + beside.astype(np.float32))
