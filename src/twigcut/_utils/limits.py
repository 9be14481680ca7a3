"""The largest inputs that twigcut takes. Readers check a file's header before they decode it."""

import math

from ..errors import InputError
from .arrays import Shape

MAX_PIXELS = 500_000_000  # or voxels
MAX_CHANNELS = 1024
MAX_VALUES = 4 * MAX_PIXELS  # pixels times channels
MAX_LABELS = 65_535  # in seeds and results: the most that a PNG can hold
MAX_OBJECTS = 1_000_000  # in a label image that is only read
MAX_COLOURS = 1000  # in a mask that has no numbers


def require_within(shape: Shape, n_channels: int = 1, max_pixels: int = MAX_PIXELS) -> None:
    n_pixels = math.prod(shape)
    if n_pixels > max_pixels:
        raise InputError(
            f"the image has {n_pixels:,} pixels, and the limit is {max_pixels:,}; crop or shrink it"
        )
    if n_channels > min(MAX_CHANNELS, MAX_VALUES // max(n_pixels, 1)):
        raise InputError(
            f"the image has {n_channels:,} channels, and the limit is {MAX_CHANNELS:,} and "
            f"{MAX_VALUES:,} values in all; keep the channels that show the object"
        )
