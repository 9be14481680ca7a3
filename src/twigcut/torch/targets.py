"""From a network's target, in any of its usual forms, to one truth for each channel."""

from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from .._utils.arrays import Ints, as_numbers
from ..data.examples import UNKNOWN
from ..errors import InputError


def as_array(values: ArrayLike, name: str = "the target") -> NDArray[Any]:
    if isinstance(values, torch.Tensor):
        tensor = values.detach().cpu()
        values = (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy()
    return as_numbers(values, name)


def from_labels(sample: NDArray[Any], n_classes: int, ignore_index: int | None) -> Ints:
    """(1, *shape) of class numbers to (n_classes, *shape) of 0, 1 and `UNKNOWN`."""
    if len(sample) != 1:
        raise InputError(
            f"the target has {len(sample)} channels; with to_onehot_y=True give one of labels"
        )
    classes = np.arange(n_classes).reshape(-1, *[1] * (sample.ndim - 1))
    masks, unknown = sample == classes, _is_unknown(sample, ignore_index)
    _require(masks.any(axis=0) | unknown, sample, f"the classes 0 to {n_classes - 1}")
    return np.where(unknown, np.int8(UNKNOWN), masks)


def from_masks(sample: NDArray[Any], ignore_index: int | None, one_hot: bool) -> Ints:
    """(channels, *shape) of masks to the same shape of 0, 1 and `UNKNOWN`.

    As in MONAI, `ignore_index` may name a channel, or else a `one_hot` pixel that has no class.
    """
    masks = sample == 1
    if ignore_index is not None and len(sample) > 1 and 0 <= ignore_index < len(sample):
        unknown = masks[ignore_index] | (sample == UNKNOWN)
    else:
        unknown = _is_unknown(sample, ignore_index)
        if one_hot and ignore_index is not None:
            unknown |= ~masks.any(axis=0)
    _require(masks | (sample == 0) | unknown, sample, "0 and 1")
    return np.where(unknown, np.int8(UNKNOWN), masks)


def _is_unknown(sample: NDArray[Any], ignore_index: int | None) -> NDArray[np.bool_]:
    unknown = sample == UNKNOWN
    return unknown if ignore_index is None else unknown | (sample == ignore_index)


def _require(valid: NDArray[np.bool_], sample: NDArray[Any], allowed: str) -> None:
    if not valid.all():
        raise InputError(
            f"the target holds {sample[~valid][0]:g}; give {allowed} only, or name it as "
            "ignore_index"
        )
