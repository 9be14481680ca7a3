"""Pictures to look at."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from .._utils.arrays import Floats, Ints, Mask
from .._utils.tiling import split_into_strips
from ..data.hints import BACKGROUND, OBJECT
from ..data.prepared_image import PreparedImage
from ..segmentation import matting
from .images import ImageFile
from .output import label_colours
from .pixels import Bytes

_HEAT = np.array([[70, 90, 200], [190, 60, 170], [255, 90, 40], [255, 255, 120]])


def overlay(image: ArrayLike, labels: Ints, seeds: Ints | None = None) -> Image.Image:
    """Like `tint_objects`, as a picture."""
    return Image.fromarray(tint_objects(image, labels, seeds))


def tint_objects(image: ArrayLike, labels: Ints, seeds: Ints | None = None) -> Bytes:
    """Tint each object on a dimmed background, under the seeds, as ``(*shape, 3)``.

    There is no outline, which would hide the thin parts.
    """
    rgb = np.empty((*labels.shape, 3), np.uint8)
    tints = 0.45 * label_colours(int(labels.max()) + 1).astype(np.float32)
    tints[0] = 0, 5, 25
    for rows, planes in _strips(PreparedImage(image, like=labels.shape)):
        gain = np.where(labels[rows] > 0, np.float32(0.55 * 255), np.float32(0.45 * 255))
        canvas = rgb[rows]
        for channel, plane in enumerate(planes):
            canvas[..., channel] = gain * plane + tints[:, channel].take(labels[rows])
        if seeds is not None and seeds[rows].any():
            canvas[seeds[rows] == BACKGROUND] = 40, 110, 255
            canvas[seeds[rows] >= OBJECT] = 255, 30, 30
    return rgb


def _strips(picture: PreparedImage) -> Iterator[tuple[slice, Floats]]:
    """The colours of a few rows at a time, since all of them as floats may not fit in memory."""
    for rows in split_into_strips(picture.shape):
        yield rows, picture.tone.colours(picture.pixels[rows])


def cut_out(image: ImageFile, mask: Mask) -> Image.Image:
    """Keep the image on the mask, with soft edges and its colour profile."""
    image.fit(mask.shape)
    rgb = np.asarray(shown(image.pixels).convert("RGB"))
    rgba = matting.cut_out(rgb, mask)
    if np.ma.is_masked(image.pixels):  # a soft edge does not reach where there is no data
        rgba[np.atleast_3d(np.ma.getmaskarray(image.pixels)).any(axis=-1) & ~mask] = 0
    picture = Image.fromarray(rgba)
    picture.info["icc_profile"] = image.header.rgb_profile
    return picture


def shown(image: NDArray[Any]) -> Image.Image:
    """As it is if it is grey or RGB in 8 bits, and else as the models see it."""
    if image.dtype == np.uint8 and image.shape[2:] in ((), (3,)):
        return Image.fromarray(image)
    return rendered(PreparedImage(image, like=image.shape[:2]))


def _evenly(plane: Floats) -> Bytes:
    return np.rint(plane * 255).astype(np.uint8)


def rendered(picture: PreparedImage, grey_of: Callable[[Floats], Bytes] = _evenly) -> Image.Image:
    """As the models see it, with each channel's values in [0, 1] turned into grey levels."""
    whole = Image.new("RGB", (picture.shape[1], picture.shape[0]))
    for rows, rgb in _strips(picture):
        whole.paste(Image.fromarray(np.dstack([*map(grey_of, rgb)])), (0, rows.start))
    return whole


def blame_map(truth: Mask, blame: Floats) -> Image.Image:
    """The truth in grey. Wrong pixels go from blue to yellow, which costs 100 times as much.

    A volume is seen along its first axis.
    """
    truth, blame = (each.reshape(-1, *each.shape[-2:]).max(axis=0) for each in (truth, blame))
    canvas = np.where(truth[..., np.newaxis], np.full(3, 75, np.uint8), np.uint8(15))
    wrong = blame > 0
    if wrong.any():
        heat = 1 + np.log10(blame[wrong] / np.quantile(blame[wrong], 0.999)) / 2
        canvas[wrong] = _heat(heat)
    return Image.fromarray(canvas)


def _heat(shares: Floats) -> Ints:
    stops = np.linspace(0, 1, len(_HEAT))
    return np.column_stack([np.interp(shares, stops, channel) for channel in _HEAT.T]).astype(
        np.uint8
    )
