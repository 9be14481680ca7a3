"""What a model makes of an image as a whole. The features of any window follow from it."""

from collections.abc import Callable
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from .._utils.arrays import Ints, Mask
from .._utils.resample import Window, resize_nearest
from ..data.hints import Hints
from ..errors import InputError
from ..features import EDGE_CUES, NETWORK_CUES, PIXEL_CUES, LabelHints, PreparedImage
from ..features.caps import N_DESCRIPTORS, describe_groups
from ..features.coarse_prediction import CoarsePrediction
from ..features.groups import N_GROUPS, group_edges
from ..features.readings import Reading
from ..graphcut.energy import Neighbours
from ..graphcut.feature_matrices import Stacked
from ..graphcut.linear_energy import LinearCaps, LinearEnergy
from .automatic import AutomaticPredictor
from .cascade import Cascade

if TYPE_CHECKING:
    from .model import Model

#: In one cut a pixel takes about 200 bytes, and 50 more for each of many labels.
MAX_PIXELS_IN_ONE_CUT, MAX_LABELS_TIMES_PIXELS_IN_ONE_CUT = 50_000_000, 200_000_000
MAX_LABELS_TIMES_PIXELS = 2_000_000_000  # in tiles, where each takes about 4 bytes


class EnergyBuilder:
    """Its labels are the places of the accepted hints' labels.

    With more than two, each is weighed against all the others by the same weights.
    """

    def __init__(self, model: "Model", picture: PreparedImage, hints: Hints) -> None:
        self._model, self._picture, self._hints = model, picture, hints
        n_labels, network = len(hints.labels), model.network
        _require_few_labels(n_labels, picture.size, MAX_LABELS_TIMES_PIXELS)
        self._weighed = range(n_labels == 2, n_labels)
        self._guesses: dict[int, CoarsePrediction] = {}
        if isinstance(network, Cascade):
            evidences = [LabelHints.of(picture, hints, int(hints.labels[k])) for k in self._weighed]
            self._guesses = dict(zip(self._weighed, network.guesses(evidences), strict=True))
        elif isinstance(network, AutomaticPredictor):
            self._looks = network.look_at(picture)

    def doubt(self) -> tuple[Mask | None, Ints]:
        """The cells that are left to decide, unless all are; and the labels outside them."""
        dtype = np.min_scalar_type(len(self._hints.labels))
        if not self._guesses:
            return None, np.zeros(self._picture.shape, dtype)
        doubt = reduce(np.logical_or, [guess.doubt for guess in self._guesses.values()])
        cells = np.zeros(doubt.shape, dtype)
        for k, guess in self._guesses.items():
            cells[resize_nearest(guess.logit, doubt.shape) > 0] = k
        return doubt, resize_nearest(cells, self._picture.shape)

    def rivals(self, window: Window) -> Ints:
        """The labels that may occur in a window; at least two."""
        near = [
            k
            for k, guess in self._guesses.items()
            if guess.possible[
                window.at_size(self._picture.shape, guess.possible.shape).slices
            ].any()
        ]
        return np.array(near) if len(near) > 1 else np.arange(len(self._hints.labels))

    def features(self, window: Window, rivals: Ints | None = None) -> LinearEnergy:
        """Unless the model `is_local`, the window must be the whole picture.

        Given `rivals`, the energy's labels are the places among those.
        """
        model, picture, labels = self._model, self._picture.part(window), self._hints.labels
        rivals = np.arange(len(labels)) if rivals is None else rivals
        hints, read = self._hints.part(window.slices, labels[rivals]), self._reader(window)
        groups = group_edges(picture, N_GROUPS, True) if model.caps else np.empty(0, np.uint8)
        unary, descriptors = {}, np.zeros((len(rivals), N_GROUPS, N_DESCRIPTORS))
        for place, k in enumerate(rivals.tolist()):
            if k not in self._weighed:
                continue
            evidence, reading = LabelHints.of(picture, hints, int(labels[k])), read(k)
            unary[place] = Stacked(
                [
                    NETWORK_CUES[name].compute(reading)
                    if reading and name in NETWORK_CUES
                    else PIXEL_CUES[name].compute(evidence)
                    for name in model.unary
                ]
            )
            if model.caps:
                descriptors[place] = describe_groups(evidence, groups)
        return LinearEnergy(
            unary,
            Neighbours(picture.shape, picture.offsets),
            Stacked([EDGE_CUES[name].compute(picture) for name in model.pairwise]),
            hints.renumbered_seeds,
            LinearCaps(groups.reshape(2, -1), descriptors, model.caps.slope)
            if model.caps
            else None,
        )

    def _reader(self, window: Window) -> Callable[[int], Reading | None]:
        network = self._model.network
        if isinstance(network, Cascade):
            with_hidden = "hidden" in self._model.unary
            return lambda k: network.read(self._guesses[k], window, with_hidden)
        if isinstance(network, AutomaticPredictor):
            logits = network.logits(self._looks, window)
            return lambda k: Reading(logits[self._weighed.index(k)])
        return lambda _: None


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
