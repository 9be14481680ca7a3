"""An image with its truth, as training and evaluation take it."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._utils.arrays import (
    Ints,
    Mask,
    Shape,
    as_naturals,
    as_numbers,
    as_seeds,
    as_spacing,
    require_shape,
    spatial_shape,
)
from ..errors import InputError
from .soft_masks import Layout, classify_layout, full_scale, is_decided, is_probability

UNKNOWN = -1


@dataclass(frozen=True, eq=False)
class Example:
    image: ArrayLike
    #: 0 for the background, 1 and up for objects, -1 where nobody knows. A mask will do.
    truth: ArrayLike
    #: 0 unmarked, 1 background, 2 and up objects.
    seeds: ArrayLike | None = None
    name: str = ""
    #: The size of a pixel along each axis of the truth. Only the ratios count.
    spacing: ArrayLike | None = None

    @cached_property
    def fingerprint(self) -> str:
        """A few characters that tell this image from others."""
        return hashlib.sha256(np.ascontiguousarray(self.image).data).hexdigest()[:10]


def require_example(example: object) -> None:
    if not isinstance(example, Example):
        raise InputError("examples must be twigcut.Example objects, as read_dataset gives")


def shape_of(example: Example) -> Shape:
    """Of its image, without the channels."""
    image, truth = as_numbers(example.image, "the image"), as_numbers(example.truth, "the truth")
    return spatial_shape(image.shape, example.spacing, truth.shape)


def checked(example: Example) -> Example:
    """In standard forms. The seeds are blank if none were given, and overrule the truth."""
    require_example(example)
    truth, shape = as_truth(example.truth), shape_of(example)
    seeds = (
        np.zeros(shape, np.uint8)
        if example.seeds is None
        else as_seeds(example.seeds, shape, "the image")
    )
    spacing = as_spacing(example.spacing, len(shape))
    return replace(example, truth=with_seeds_obeyed(truth, seeds), seeds=seeds, spacing=spacing)


def as_truth(values: ArrayLike, name: str = "the truth") -> Ints:
    """Return labels with `UNKNOWN`, from those, from a mask of 0 and 255, or from a soft mask.

    A soft mask holds probabilities, as floats or scaled to uint8 or uint16, and its object is
    what lies above a half. 128 between 0 and 255 is unknown, except in `read_mask`'s own int16.
    """
    array = as_numbers(values, name)
    if array.dtype == bool or not array.size:
        return array.astype(np.int8)
    if is_probability(array) or _is_soft(array, name):
        return (array > full_scale(array) / 2).view(np.int8)
    unknown: Mask = array == UNKNOWN
    labels = as_naturals(np.where(unknown, 0, array) if unknown.any() else array, name)
    top = int(labels.max())
    if top == 255:
        is_grey = (labels == 128) & (array.dtype != np.int16)
        if ((labels == 0) | is_grey | (labels == 255)).all():
            labels, unknown, top = (labels == 255).view(np.uint8), unknown | is_grey, 1
    truth = labels.astype(np.min_scalar_type(-top - 1))
    truth[unknown] = UNKNOWN
    return truth


def skip_255(labels: Ints) -> Ints:
    """Move the labels from 255 on up by one, since a lone class 255 passes for a plain mask."""
    return labels + np.int32(1) * (labels >= 255) if labels.max() >= 255 else labels


def _is_soft(array: NDArray[Any], name: str) -> bool:
    if array.dtype not in (np.uint8, np.uint16) or array.max() < full_scale(array) / 2:
        return False
    layout = classify_layout(array)
    if layout is Layout.UNCLEAR or (layout is Layout.SOFT and not is_decided(array)):
        raise InputError(
            f"{name} may hold labels or a soft mask; pass labels as int32, and probabilities as "
            "floats from 0 to 1"
        )
    return layout is Layout.SOFT


def with_seeds_obeyed(truth: Ints, seeds: Ints) -> Ints:
    """Where a seed contradicts the truth, the seed wins. A mask means the seeds' one object."""
    require_shape(truth, seeds.shape, "the truth", "the image")
    top = int(seeds.max())
    if truth.max() == 1 and top > 2 and not ((seeds > 1) & (seeds < top)).any():
        truth = np.where(truth == 1, np.int32(top - 1), truth)
    obeying, marked = truth.astype(np.result_type(truth, np.min_scalar_type(-top - 1))), seeds > 0
    obeying[marked] = seeds[marked] - 1
    return as_truth(obeying)
