"""What a model makes of an image as a whole. The features of any window follow from it."""

import itertools
from collections.abc import Iterator
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Ints, Mask
from ..cues import EDGE_CUES, NETWORK_CUES, PIXEL_CUES, Evidence, Picture
from ..cues.caps import N_DESCRIPTORS, describe_groups
from ..cues.groups import N_GROUPS, group_edges
from ..cues.readings import Reading
from ..energy import Neighbours
from ..errors import InputError
from ..features import Stacked
from ..hints import Hints
from ..linear import LinearCaps, LinearEnergy
from ..resample import Window, picked
from .cascade import Cascade
from .recogniser import Recogniser

if TYPE_CHECKING:
    from .model import Model

#: In one cut a pixel takes about 200 bytes, and 50 more for each of many labels.
MAX_PIXELS_IN_ONE_CUT, MAX_LABELS_TIMES_PIXELS_IN_ONE_CUT = 50_000_000, 200_000_000
MAX_LABELS_TIMES_PIXELS = 2_000_000_000  # in tiles, where each takes about 4 bytes


class Survey:
    """Its labels are the places of the accepted hints' labels.

    With more than two, each is weighed against all the others by the same weights.
    """

    def __init__(self, model: "Model", picture: Picture, hints: Hints) -> None:
        self._model, self._picture, self._hints = model, picture, hints
        labels, network = hints.labels.tolist(), model.network
        _require_few_labels(len(labels), picture.size, MAX_LABELS_TIMES_PIXELS)
        self._weighed = dict(list(enumerate(labels))[len(labels) == 2 :])
        if isinstance(network, Cascade):
            evidences = [Evidence.of(picture, hints, label) for label in self._weighed.values()]
            self._guesses = network.guesses(evidences)
        elif isinstance(network, Recogniser):
            self._looks = network.look_at(picture)

    def doubt(self) -> tuple[Mask | None, Ints]:
        """The cells that are left to decide, unless all are; and the labels outside them."""
        dtype = np.min_scalar_type(len(self._hints.labels))
        if not isinstance(self._model.network, Cascade):
            return None, np.zeros(self._picture.shape, dtype)
        doubt = reduce(np.logical_or, [guess.doubt for guess in self._guesses])
        cells = np.zeros(doubt.shape, dtype)
        for k, guess in zip(self._weighed, self._guesses, strict=True):
            cells[picked(guess.logit, doubt.shape) > 0] = k
        return doubt, picked(cells, self._picture.shape)

    def features(self, window: Window) -> LinearEnergy:
        """Unless the model `is_local`, the window must be the whole picture."""
        model, picture, hints = (
            self._model,
            self._picture.part(window),
            self._hints.part(window.slices),
        )
        groups = (
            group_edges(picture, N_GROUPS, signed=True) if model.caps else np.empty(0, np.uint8)
        )
        unary, descriptors = {}, np.zeros((len(hints.labels), N_GROUPS, N_DESCRIPTORS))
        for (k, label), reading in zip(self._weighed.items(), self._readings(window), strict=False):
            evidence = Evidence.of(picture, hints, label)
            unary[k] = Stacked(
                [
                    NETWORK_CUES[name].compute(reading)
                    if reading and name in NETWORK_CUES
                    else PIXEL_CUES[name].compute(evidence)
                    for name in model.unary
                ]
            )
            if model.caps:
                descriptors[k] = describe_groups(evidence, groups)
        return LinearEnergy(
            unary,
            Neighbours(picture.shape, picture.offsets),
            Stacked([EDGE_CUES[name].compute(picture) for name in model.pairwise]),
            hints.renumbered_seeds,
            LinearCaps(groups.reshape(2, -1), descriptors, model.caps.slope)
            if model.caps
            else None,
        )

    def _readings(self, window: Window) -> Iterator[Reading | None]:
        network = self._model.network
        if isinstance(network, Cascade):
            with_hidden = "hidden" in self._model.unary
            return (network.read(guess, window, with_hidden) for guess in self._guesses)
        if isinstance(network, Recogniser):
            return map(Reading, network.logits(self._looks, window))
        return itertools.repeat(None)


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
