"""Build the energy of any window of an image, from a predictor's logits and the head's cues."""

from typing import TYPE_CHECKING

import numpy as np

from .._utils.arrays import Ints, Mask
from .._utils.resample import resize_nearest
from .._utils.window import Window
from ..data.hints import Hints
from ..errors import InputError
from ..features import EDGE_CUES, LabelHints
from ..features.cap_descriptors import N_DESCRIPTORS, describe_groups
from ..features.edge_groups import N_GROUPS, group_edges
from ..graphcut.energy import Neighbours
from ..graphcut.feature_matrices import Stacked
from ..graphcut.linear_energy import LinearCaps, LinearEnergy
from .head_cues import HeadInput, pixel_cues
from .predictor import Prediction

if TYPE_CHECKING:
    from .encoded_image import EncodedImage

#: In one cut a pixel takes about 200 bytes, and 50 more for each of many labels.
MAX_PIXELS_IN_ONE_CUT, MAX_LABELS_TIMES_PIXELS_IN_ONE_CUT = 50_000_000, 200_000_000
MAX_LABELS_TIMES_PIXELS = 2_000_000_000  # in tiles, where each takes about 4 bytes


class EnergyBuilder:
    """Serves one image under one set of accepted hints.

    With more than two labels, each is weighed against all the others by the same weights.
    """

    def __init__(self, encoded: "EncodedImage", hints: Hints) -> None:
        _require_few_labels(len(hints.labels), encoded.image.size, MAX_LABELS_TIMES_PIXELS)
        self._encoded, self._model, self._hints = encoded, encoded.model, hints
        self._conditioned = self._model.predictor.condition(encoded.encoding, hints)

    def coarse_labels(self) -> tuple[Ints, Mask | None]:
        """Give each pixel an index into the hints' labels, and find the cells still to be cut.

        The cells are `None` if all are.
        """
        shape, dtype = self._encoded.image.shape, np.min_scalar_type(len(self._hints.labels))
        coarse = self._model.predictor.predict_coarse(self._conditioned, self._hints)
        if coarse is None:
            return np.zeros(shape, dtype), None
        return resize_nearest(coarse.indices.astype(dtype), shape), coarse.uncertain

    def build(self, window: Window) -> tuple[LinearEnergy, Ints]:
        """Build a window's energy. Also gives each of its labels' index into the hints' labels.

        Unless the model `is_local`, the window must be the whole image.
        """
        model, labels, prediction = self._model, self._hints.labels, self._predict(window)
        features, cues = self._encoded.features.part(window), pixel_cues(model.network)
        indices = np.flatnonzero(np.isin(labels, list(prediction.logits)) | (len(labels) == 2))
        image, hints = features.image, self._hints.part(window.slices, labels[indices])
        groups = group_edges(image, N_GROUPS, True) if model.caps else np.empty(0, np.uint8)
        unary, descriptors = {}, np.zeros((len(indices), N_GROUPS, N_DESCRIPTORS))
        for index, label in enumerate(labels[indices].tolist()):
            if label in prediction.logits:
                source = HeadInput(label, LabelHints.of(features, hints, label), prediction)
                unary[index] = Stacked([cues[name].compute(source) for name in model.unary])
                if model.caps:
                    descriptors[index] = describe_groups(source.hints, groups)
        caps = None
        if model.caps:
            caps = LinearCaps(groups.reshape(2, -1), descriptors, model.caps.slope)
        pairwise = Stacked([EDGE_CUES[name].compute(image) for name in model.pairwise])
        neighbours = Neighbours(image.shape, image.offsets[: None if model.pairwise else 0])
        return LinearEnergy(unary, neighbours, pairwise, hints.renumbered_seeds, caps), indices

    def _predict(self, window: Window) -> Prediction:
        predictor, with_features = self._model.predictor, "hidden" in self._model.unary
        predict = predictor.predict_with_features if with_features else predictor.predict
        prediction = predict(self._conditioned, self._hints, window)
        # The kernels that read these check no index.
        shapes = {each.shape for each in prediction.logits.values()}
        feature_shapes = {each.shape for each in (prediction.features or {}).values()}
        if (
            shapes != {window.shape}
            or not feature_shapes <= {(*window.shape, predictor.n_features)}
            or not set(prediction.logits) <= set(self._hints.targets)
        ):
            raise InputError(
                f"the predictor {predictor.kind!r} gave the wrong labels or shapes; it must give "
                f"the labels {self._hints.targets} in the window's shape, {window.shape}"
            )
        return prediction


def require_one_cut(n_labels: int, n_pixels: int) -> None:
    if n_pixels > MAX_PIXELS_IN_ONE_CUT:
        raise InputError(
            f"the image has more than {MAX_PIXELS_IN_ONE_CUT:,} pixels, and the model paper, caps "
            "and connected need it in one piece; do without them, or crop the image"
        )
    _require_few_labels(n_labels, n_pixels, MAX_LABELS_TIMES_PIXELS_IN_ONE_CUT)


def _require_few_labels(n_labels: int, n_pixels: int, limit: int) -> None:
    if n_labels > 2 and n_labels * n_pixels > limit:
        raise InputError(
            f"the seeds have {n_labels} marks, too many for an image of this size; "
            "use one colour for each class, or a smaller image"
        )
