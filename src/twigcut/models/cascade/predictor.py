"""From hints to the logit of each label at each pixel, coarse to fine."""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Literal, Self, TypeAlias

import numpy as np
from pydantic import model_validator

from ..._utils.arrays import Floats, Ints
from ..._utils.resample import resize_nearest
from ..._utils.tiling import cover_with_tiles, for_each
from ..._utils.window import Window
from ...data.hints import Hints
from ...data.prepared_image import PreparedImage
from ...errors import InputError
from ...features import ImageFeatures, LabelHints, refiner_inputs
from ...features.coarse_prediction import MAX_LOGIT, CoarsePrediction
from ...features.refiner_inputs import RefinerInputs
from ..predictor import CoarseLabels, Prediction, Predictor, quantize_features
from .crop import find_objects
from .locator import Locator
from .prior_update import update_prior
from .refiner import N_HIDDEN, Refiner

UPSAMPLING_GAIN = 8  # a smaller level has settled the regions; a larger one only moves their edges
PRIOR_WEIGHT = 0.8  # log odds; where the image leaves doubt, a prior stays as it is

#: The coarse prediction of each target label.
Conditioned: TypeAlias = dict[int, CoarsePrediction]


class Cascade(Predictor):
    accepts_prior = True
    n_features = N_HIDDEN
    tuner = "twigcut.training.networks.fine_tuning:tune_cascade"

    kind: Literal["cascade"] = "cascade"
    locator: Locator
    refiner: Refiner
    #: Replaces the refiner on the larger levels of a large image. Training leaves it as it is.
    enlarger: Refiner | None = None

    @model_validator(mode="after")
    def _check_fit(self) -> Self:
        refiner, enlarger = self.refiner, self.enlarger or self.refiner
        shares_cues = refiner.cues[: len(enlarger.cues)] == enlarger.cues
        if not shares_cues or not self.locator.ndim == refiner.ndim == enlarger.ndim:
            raise InputError("its networks do not match; train it again")
        return self

    @property
    def ndim(self) -> int:
        return self.locator.ndim

    @property
    def parameters(self) -> Floats:
        return np.concatenate([self.locator.net.parameters, self.refiner.net.parameters])

    def with_parameters(self, parameters: Floats) -> Self:
        first, second = np.split(parameters, [len(self.locator.net.parameters)])
        return type(self)(
            locator=self.locator.with_parameters(first),
            refiner=self.refiner.with_parameters(second),
            enlarger=self.enlarger,
        )

    def encode(self, image: PreparedImage) -> ImageFeatures:
        return ImageFeatures(image)

    def find_crop(self, encoding: ImageFeatures, hints: Hints) -> Window | None:
        return find_objects(encoding, hints, self.locator)

    def condition(self, encoding: ImageFeatures, hints: Hints) -> Conditioned:
        found = self.locate([LabelHints.of(encoding, hints, label) for label in hints.targets])
        return dict(zip(hints.targets, found, strict=True))

    def predict_coarse(self, encoding: Conditioned, hints: Hints) -> CoarseLabels:
        uncertain = reduce(np.logical_or, [coarse.uncertain for coarse in encoding.values()])
        indices = np.zeros(uncertain.shape, np.uint16)
        for label, coarse in encoding.items():
            is_label = resize_nearest(coarse.logit, uncertain.shape) > 0
            indices[is_label] = np.searchsorted(hints.labels, label)
        return CoarseLabels(indices, uncertain)

    def predict(self, encoding: Conditioned, hints: Hints, window: Window) -> Prediction:
        labels = _labels_near(encoding, window)
        return Prediction({label: self.refine(encoding[label], window) for label in labels})

    def predict_with_features(
        self, encoding: Conditioned, hints: Hints, window: Window
    ) -> Prediction:
        labels = _labels_near(encoding, window)
        hidden = {label: np.zeros((*window.shape, N_HIDDEN), np.uint8) for label in labels}
        logits = {label: self.refine(encoding[label], window, hidden[label]) for label in labels}
        return Prediction(logits, hidden)

    def locate(self, label_hints: Sequence[LabelHints]) -> list[CoarsePrediction]:
        """Run the locator; or for a large image, the whole cascade on the next smaller level."""
        smaller = [each.smaller for each in label_hints if each.smaller]
        if not smaller:
            return for_each(self._locate_label, label_hints)
        window = smaller[0].image.window
        logits = [self.refine(coarse, window) for coarse in self.locate(smaller)]
        return [
            CoarsePrediction(each, UPSAMPLING_GAIN * logit, is_from_smaller=True)
            for each, logit in zip(label_hints, _margins(logits), strict=True)
        ]

    def refine(
        self, coarse: CoarsePrediction, window: Window, hidden: Ints | None = None
    ) -> Floats:
        """Predict a window's logits anew where they are uncertain, and fill `hidden` there."""
        whole, shape = RefinerInputs(coarse, window), coarse.image.shape
        logit, networks = whole.logit.copy(), [self.refiner]
        if coarse.is_from_smaller and self.enlarger:
            # A head that weighs the hidden layer knows only the refiner's.
            networks = [self.enlarger] if hidden is None else [self.enlarger, self.refiner]
        *earlier, last = networks

        def refine_tile(tile: Window) -> None:
            padded = tile.widened(last.margin, shape, max(last.net.stride, refiner_inputs.CELL))
            planes = last.compute_inputs(RefinerInputs(coarse, padded), last.cues)
            for network in earlier:
                found = network.logits(planes[: network.net.n_inputs])[0]
                planes[0] = np.clip(found, -MAX_LOGIT, MAX_LOGIT) / refiner_inputs.LOGIT_UNIT
            if hidden is None:
                logits = last.logits(planes)
            else:
                logits, layer = last.logits_and_hidden(planes)
                packed = quantize_features(layer[:, *tile.within(padded)])
                hidden[tile.within(window)] = np.moveaxis(packed, 0, -1)
            logit[tile.within(window)] = logits[0][tile.within(padded)]

        for_each(refine_tile, cover_with_tiles(window, shape, coarse.uncertain))
        if not coarse.is_from_smaller:
            logit = coarse.thin_parts.add_to(logit, whole.features)
        if whole.hints.prior is not None:
            logit += PRIOR_WEIGHT * (2 * whole.hints.prior - 1)
        return logit

    def _locate_label(self, hints: LabelHints) -> CoarsePrediction:
        hints = update_prior(hints, self.locator.locate)
        return CoarsePrediction(hints, self.locator.locate(hints))


def _labels_near(encoding: Conditioned, window: Window) -> list[int]:
    """List the labels that may occur in a tile, or all."""
    shape = next(iter(encoding.values())).image.shape
    if len(encoding) == 1 or window.shape == shape:
        return list(encoding)
    near = [
        label
        for label, coarse in encoding.items()
        if coarse.possible[window.at_size(shape, coarse.possible.shape).slices].any()
    ]
    return near if len(near) > 1 else list(encoding)


def _margins(logits: list[Floats]) -> Iterator[Floats]:
    """Compare each of many labels with the best of the others, so that one wins at every pixel."""
    if len(logits) == 1:
        yield from logits
        return
    best, second = np.full((2, *logits[0].shape), -np.inf, np.float32)
    for logit in logits:
        best, second = np.maximum(best, logit), np.maximum(second, np.minimum(best, logit))
    for logit in logits:
        yield (logit - np.where(logit == best, second, best)) / 2
