"""Lessons for the networks of a cascade, made up from a few real examples."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.special import expit

from ..._utils.arrays import Floats, Ints, Mask
from ..._utils.resample import Window, fitted, resized
from ...data.hints import BACKGROUND, OBJECT
from ...data.prepared_image import PreparedImage
from ...features import ImageFeatures, LabelHints
from ...features.coarse_prediction import CoarsePrediction
from ...features.detail import Detail
from ...features.overview import Overview
from ...features.view import View
from ...interaction.simulated_user import SimulatedUser
from ...models.cascade import Cascade, Locator, Refiner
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


class Exercise:
    """One scene, with any number of random hints. If `one_sided`, strokes mark only the object."""

    def __init__(self, scene: Scene, rng: np.random.Generator, one_sided: bool = False) -> None:
        self._one_sided = one_sided
        self.scene, self._rng, self._hand = scene, rng, SimulatedUser(scene.truth, rng)
        self._features, self._ndim = ImageFeatures(picture_of(scene)), scene.truth.ndim

    def for_locator(self, cues: Sequence[str]) -> list[Sample]:
        lessons = []
        for own in (True, False, False, False):
            hints = self._evidence(own)
            # People's strokes say more about the object's reach than made-up ones, so count twice.
            lessons += [self._overview(hints, cues)] * (1 + (own and self._ndim == 2))
            if self._rng.random() < 0.4:
                rough = Overview(self._features.view, hints).first_guess > 0.5
                lessons.append(self._overview(self._corrected(hints, rough), cues))
        return lessons

    def for_review(self, locator: Locator) -> list[Sample]:
        """Second looks, before and after strokes on the errors of this very locator."""
        lessons, rng = [], self._rng
        for own in (True, False, False):
            hints = self._evidence(own)
            guess = locator.first_pass(hints)
            lessons += [self._review(hints, guess, locator)] * (1 + own)
            if own or rng.random() < 0.5:
                hints = self._corrected(hints, guess > 0)
                hints = self._touched_up(hints) if rng.random() < 0.4 else hints
                lessons += [self._review(hints, locator.first_pass(hints), locator)] * (1 + own)
        return lessons

    def for_polish(self, cues: Sequence[str]) -> list[Sample]:
        """Late corrections lie in cells that are mostly of the other side, and must not spread."""
        hints = self._evidence(own=self._rng.random() < 0.6)
        lessons = [self._overview(self._touched_up(hints), cues)]
        rough = Overview(self._features.view, hints).first_guess > 0.5
        return [*lessons, self._overview(self._touched_up(self._corrected(hints, rough)), cues)]

    def for_refiner(self, cues: Sequence[str], locator: Locator) -> list[Sample]:
        lessons = []
        for own in (self._rng.random() < 0.6, False):
            # Only this network sees a prior's detail, so priors come up more often.
            draw = 1 if own else self._rng.random()
            hints = self._evidence(own, "prior" if draw < 0.35 else None, exact=draw < 0.12)
            guess = locator.locate(hints)
            if hints.prior is None and self._rng.random() < 0.35:
                hints = self._corrected(hints, guess > 0)
                guess = locator.locate(hints)
            lessons += self._crops(CoarsePrediction(hints, guess), cues)
        if self._rng.random() < SHARP_SHARES[self._ndim]:
            lessons += self._crops(CoarsePrediction(hints, self._sharp_guess()), cues)
        return lessons

    def for_enlarger(self, cues: Sequence[str], cascade: Cascade) -> list[Sample]:
        """From what the cascade makes of a smaller copy. Regions that it got wrong do not count."""
        image, rng, truth = self._features.image, self._rng, self.scene.truth
        size = image.size / min(rng.uniform(1.2, 3.6), 3) ** self._ndim
        features = ImageFeatures(image.copy(next_level_size=size))
        hints = self._evidence(False, rng.choice(["scribbles", "scribbles", "trimap", "prior"]))
        (guess,) = cascade.locate([replace(hints, features=features)])
        wrong = (guess.upsample(features) > 0) != (truth > 0)
        lost = ndimage.maximum_filter(ndimage.minimum_filter(wrong, THIN + 1), 3 * THIN)
        # In a large image, the outline is short for the area whatever the thin parts are like.
        guess.slenderness *= np.exp(rng.uniform(-4, 0))
        return self._crops(guess, cues, ~lost)

    def seeds(self) -> Ints:
        """The scene's own strokes, or made-up ones if it lacks a side."""
        seeds = self.scene.seeds
        if OBJECT in seeds and BACKGROUND in seeds:
            return seeds
        return self._hand.daubs() if self._ndim == 2 else self._hand.scribbles()

    def _evidence(self, own: bool, style: str | None = None, exact: bool = False) -> LabelHints:
        hand, scene, rng = self._hand, self.scene, self._rng
        styles = STYLES if self._ndim == 2 else VOLUME_STYLES
        style, prior, box = style or rng.choice(list(styles), p=list(styles.values())), None, None
        if own:
            seeds = self.seeds()
        elif scene.among_many and style in ("box", "frame"):
            seeds = hand.scribbles()
        elif style == "box":
            box = np.zeros(scene.truth.shape, bool)
            box[hand.box().slices] = True
            seeds = np.where(box, 0, BACKGROUND)
        elif style == "prior":
            mask, seeds = scene.truth > 0 if exact else hand.prior(), hand.blank()
            if (draw := rng.random()) < 0.25:
                mask = hand.spoilt(mask)
                seeds = hand.corrections(seeds, mask, rng.choice([1, 2, 4]))
            elif draw < 0.45:
                seeds = self.seeds()
            prior = mask.astype(np.float32)
        else:
            seeds = getattr(hand, style)()
        outside = (seeds == BACKGROUND) & (box is not None or not self._one_sided)
        return LabelHints(self._features, seeds == OBJECT, outside, prior, box, scene.among_many)

    def _corrected(self, hints: LabelHints, guess: Mask) -> LabelHints:
        n = self._rng.choice([1, 2, 4, 8, 16])
        return _with_seeds(hints, lambda seeds: self._hand.corrections(seeds, guess, n))

    def _touched_up(self, hints: LabelHints) -> LabelHints:
        n = self._rng.choice([1, 2, 4, 8])
        return _with_seeds(hints, lambda seeds: self._hand.touch_ups(seeds, n))

    def _overview(self, hints: LabelHints, cues: Sequence[str]) -> Sample:
        rng, truth, view = self._rng, self.scene.truth, self._features.view
        if rng.random() < 0.5:
            window = Window.around((truth > 0) | hints.inside, ZOOM_MARGIN * rng.uniform(0.6, 2))
            shifts = rng.normal(0, 0.06, (2, self._ndim)) * window.shape
            view = self._features.view_of(Window.of(*np.clip(window + shifts, 0, truth.shape)))
        return self._lesson(view, Locator.compute_inputs(view, hints, cues))

    def _review(self, hints: LabelHints, guess: Floats, locator: Locator) -> Sample:
        window = locator.zoom_window(hints, guess, self._rng.uniform(0.7, 1.5))
        view = self._features.view_of(window)
        return self._lesson(view, Locator.compute_inputs(view, hints, locator.cues, guess))

    def _lesson(self, view: View, planes: Floats) -> Sample:
        inside, known = view.reduced(np.stack([self.scene.truth > 0, self.scene.truth >= 0]))
        target = inside[np.newaxis] / np.maximum(known, 1e-3)
        return Sample(planes, target, known, overlap=0.5).pack()

    def _crops(
        self, whole: CoarsePrediction, cues: Sequence[str], counted: Mask | bool = True
    ) -> list[Sample]:
        """Mostly where the guess is unsure. Going by its errors would teach distrust of it."""
        truth, ndim, weights = self.scene.truth, self._ndim, self._pixel_weights * counted
        cells = fitted(truth.shape, max(truth.size / 64, 1))
        chance = resized(expit(whole.upsample(whole.hints.features)), cells).astype(float).ravel()
        interest = np.abs(chance * (1 - chance)) ** 0.7 + 0.005
        lessons = []
        for cell in self._rng.choice(len(interest), CROPS[ndim], p=interest / interest.sum()):
            place = np.unravel_index(cell, cells) + self._rng.uniform(-2, 3, ndim)
            crop = Window.centred(place * truth.shape / cells, CROP_SIDES[ndim], truth.shape)
            seen = crop.widened(CROP_MARGINS[ndim], truth.shape)
            planes = Refiner.compute_inputs(Detail(whole, seen), cues)[:, *crop.within(seen)]
            target, weight = truth[np.newaxis, *crop.slices] > 0, weights[crop.slices]
            lessons.append(Sample(planes, target, weight, overlap=0.1).pack())
        return lessons

    @cached_property
    def _pixel_weights(self) -> Floats:
        return thin_part_weights(self.scene.truth)

    def _sharp_guess(self) -> Floats:
        """Like the result from a smaller copy of the image, which a large one is refined from."""
        truth, rng = self.scene.truth, self._rng
        shape = fitted(truth.shape, truth.size / rng.uniform(1.3, 3) ** truth.ndim)
        signed = ndimage.gaussian_filter(
            resized((truth > 0) * 1.0 - (truth == 0), shape), 0.7 if truth.ndim == 2 else 0.4
        )
        noise = resized(rng.normal(0, 0.15, fitted(shape, signed.size / 16 + 1)), shape)
        return resized(rng.uniform(4, 8 if truth.ndim == 2 else 24) * (signed + noise), truth.shape)


def picture_of(scene: Scene) -> PreparedImage:
    return PreparedImage(np.moveaxis(scene.rgb, 0, -1), scene.spacing)


def _with_seeds(hints: LabelHints, change: Callable[[Ints], Ints]) -> LabelHints:
    seeds = change((hints.outside + OBJECT * hints.inside).astype(np.uint8))
    return replace(hints, inside=seeds == OBJECT, outside=seeds == BACKGROUND)


def thin_part_weights(truth: Ints) -> Floats:
    """A smooth stand-in for the skeleton loss: pixels in and beside thin parts count twice."""
    thick = ndimage.maximum_filter(ndimage.minimum_filter(truth != 0, THIN), THIN + 2)
    beside = ndimage.maximum_filter((truth > 0) & ~thick, 3)
    return (truth >= 0) * (1 + beside.astype(np.float32))
