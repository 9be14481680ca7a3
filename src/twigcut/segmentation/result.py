"""The result of a segmentation, and its probabilities."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy.special import softmax

from .._utils.arrays import Floats
from .._utils.resample import sampling
from .._utils.tiling import cover_with_tiles, for_each
from .._utils.window import Window
from ..data.hints import Hints
from ..data.prepared_image import PreparedImage
from ..errors import InputError
from ..graphcut.cuts import Labeling
from ..models import EncodedImage, Model
from ..models.energy_builder import EnergyBuilder


class Source(NamedTuple):
    """What a result was made from. It holds no encoding, so that many results fit in memory."""

    model: Model
    image: PreparedImage
    hints: Hints
    #: The crops that were segmented in the image's stead, each within the last.
    crops: tuple[Window, ...]
    #: The pixels are the caller's own array, which may have been changed since.
    checksum: int

    @classmethod
    def of(cls, encoded: EncodedImage, hints: Hints, crops: tuple[Window, ...]) -> Self:
        return cls(encoded.model, encoded.image.copy(), hints, crops, _checksum(encoded.image))


@dataclass(frozen=True, eq=False)
class Segmentation(Labeling):
    """Labels, and on request the model's probabilities before the cut smoothed them.

    They take another run of the model, on the array that was segmented. Seeds have 0 or 1.
    """

    #: `None` while nothing marks an object.
    _source: Source | None = field(default=None, repr=False)

    @property
    def kind(self) -> Literal["objects", "lines"]:
        """What the model looked for. The model ``default`` tells that from the image and hints."""
        return self._source.model.predictor.finds if self._source else "objects"

    @cached_property
    def probability(self) -> Floats:
        """The probability that each pixel belongs to any object: a soft `mask`, in float32."""
        labels = self._labels
        return self._sum_probabilities([labels[labels[0] == 0 :]])[0]

    @cached_property
    def label_probabilities(self) -> dict[int, Floats]:
        """The probability of each label at each pixel. They sum to 1."""
        planes = self._sum_probabilities([[label] for label in self._labels])
        return dict(zip(self._labels, planes, strict=True))

    @property
    def _labels(self) -> list[int]:
        return [0] if self._source is None else self._source.hints.labels.tolist()

    def _sum_probabilities(self, groups: Sequence[Sequence[int]]) -> Floats:
        """Compute ``(groups, *shape)``: the probability of any label of each group."""
        members = np.array([np.isin(self._labels, group) for group in groups], np.float32)
        planes = np.empty((len(groups), *self.labels.shape), np.float32)
        planes[...] = members[:, 0].reshape(-1, *[1] * self.labels.ndim)
        if self._source is None:
            return planes
        model, image, hints, crops, checksum = self._source
        if _checksum(image) != checksum:
            raise InputError(
                "the image has been changed since it was segmented; "
                "ask for the probabilities first, or segment a copy"
            )
        encoded, inner = EncodedImage(model, image.copy()).choose_colours(hints.seeds), planes
        is_fixed = None if image.no_data is None or hints.labels[0] else image.no_data
        for crop in crops:
            hints, inner = hints.part(crop.slices), inner[:, *crop.slices]
            encoded = encoded.crop(crop).choose_colours(hints.seeds)
        _fill_probabilities(encoded, hints, members, inner)
        seeds = self._source.hints.seeds
        is_fixed = seeds > 0 if is_fixed is None else is_fixed | (seeds > 0)
        planes[:, is_fixed] = members[:, np.searchsorted(self._labels, self.labels[is_fixed])]
        return planes


def _fill_probabilities(encoded: EncodedImage, hints: Hints, members: Floats, out: Floats) -> None:
    """Write the softmax of the unary costs, summed over the labels that `members` groups."""
    model, image, builder = encoded.model, encoded.image, EnergyBuilder(encoded, hints)

    def fill(window: Window) -> None:
        linear, indices = builder.build(window)
        shares = softmax(linear.energy(model.weights).unary / -model.temperature, axis=0)
        summed = np.einsum("gk,k...->g...", members[:, indices], shares)
        out[:, *window.slices] = np.minimum(summed, 1)

    if not encoded.is_tiled:
        return fill(image.window)
    coarse, uncertain = builder.coarse_labels()
    for plane, row in zip(out, members, strict=True):
        plane[...] = row.astype(bool)[coarse]
    for_each(fill, cover_with_tiles(image.window, image.shape, uncertain))
    return None


def _checksum(image: PreparedImage) -> int:
    return zlib.crc32(image.pixels[sampling(image.shape, 20_000)].tobytes())
