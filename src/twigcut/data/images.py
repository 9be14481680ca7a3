"""Apply what a caller says about an image array: its channel axis and its no-data value."""

import numbers
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._utils.arrays import Shape, as_numbers, as_spacing, spatial_shape
from ..errors import InputError


class ImageOptions(NamedTuple):
    """What an array cannot say of itself, and a file may not."""

    channel_axis: int | None = None
    nodata: float | None = None

    def apply(
        self, image: ArrayLike, spacing: ArrayLike | None, like: Shape | None
    ) -> tuple[ArrayLike, ArrayLike | None]:
        """Return the image with its channels last and no data masked, and its spacing."""
        pixels = image if isinstance(image, np.ma.MaskedArray) else as_numbers(image, "the image")
        if self.channel_axis is not None:
            pixels = np.moveaxis(pixels, as_channel_axis(self.channel_axis, pixels.ndim), -1)
            spacing = as_spacing(spacing, pixels.ndim - 1)
        if self.nodata is not None:
            has_channels = pixels.shape != spatial_shape(pixels.shape, spacing, like)
            pixels = mask_nodata(pixels, self.nodata, has_channels)
        return pixels, spacing


def as_channel_axis(axis: int, ndim: int) -> int:
    """Return the axis as counted from 0, if an array of `ndim` axes can have channels there."""
    if ndim < 3 or not isinstance(axis, numbers.Integral) or not -ndim <= axis < ndim:
        raise InputError(
            f"the image has {ndim} axes, so the channel axis cannot be {axis!r}; "
            + ("leave it out" if ndim < 3 else f"give 0 to {ndim - 1}, or -1 for the last")
        )
    return axis % ndim


def mask_nodata(pixels: NDArray[Any], nodata: float, has_channels: bool) -> NDArray[Any]:
    """Return a masked view of `pixels`, in which `nodata` is masked."""
    if not isinstance(nodata, numbers.Real):
        raise InputError(f"nodata must be one number, not {nodata!r}")
    with np.errstate(over="ignore"):  # a Python float is compared at the array's own precision
        missing = np.asarray(pixels) == float(nodata)
    if has_channels and 0 <= nodata <= 65535:  # a colour may have such a value in some channels
        missing &= missing.all(axis=-1, keepdims=True)
    return np.ma.MaskedArray(pixels, missing)
