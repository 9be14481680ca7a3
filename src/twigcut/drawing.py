"""Pictures to look at."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw

from . import matting
from .arrays import Floats, Ints, Mask
from .cues import Picture
from .hints import BACKGROUND, OBJECT
from .io.output import label_colours

_LEGEND = 20  # pixels
_HEAT = np.array([[70, 90, 200], [190, 60, 170], [255, 90, 40], [255, 255, 120]])


def overlay(image: ArrayLike, labels: Ints, seeds: Ints | None = None) -> Image.Image:
    """Each object tinted on a dimmed background, under the seeds.

    There is no outline, which would hide the thin parts.
    """
    rgb = np.moveaxis(Picture(image).rgb, 0, -1) * 255
    tints = 0.45 * label_colours(int(labels.max()) + 1).astype(np.float32)
    tints[0] = 0, 5, 25
    canvas = np.where(labels > 0, 0.55, 0.45).astype(np.float32)[..., None] * rgb + tints[labels]
    if seeds is not None:
        canvas[seeds == BACKGROUND] = 40, 110, 255
        canvas[seeds >= OBJECT] = 255, 30, 30
    return Image.fromarray(canvas.astype(np.uint8))


def cut_out(image: NDArray[Any], mask: Mask) -> Image.Image:
    """The image on the mask, with soft edges."""
    return Image.fromarray(matting.cut_out(np.asarray(shown(image).convert("RGB")), mask))


def shown(image: NDArray[Any]) -> Image.Image:
    """As it is if it has 8 bits, and else stretched to those."""
    if image.dtype != np.uint8:
        image = np.rint(np.moveaxis(Picture(image).rgb, 0, -1) * 255).astype(np.uint8)
    return Image.fromarray(image)


def blame_map(truth: Mask, blame: Floats) -> Image.Image:
    """The truth in grey. Wrong pixels go from blue to yellow, which costs 100 times as much."""
    canvas = np.where(truth[..., np.newaxis], np.full(3, 75, np.uint8), np.uint8(15))
    wrong = blame > 0
    if wrong.any():
        heat = 1 + np.log10(blame[wrong] / np.quantile(blame[wrong], 0.999)) / 2
        canvas[wrong] = _heat(heat)
    return Image.fromarray(canvas)


def width_map(mask: Mask, chords: Floats, widths: Floats, unit: str) -> Image.Image:
    """The mask in grey under its centre lines, which go from blue to yellow as they get wider.

    A volume is seen along its first axis.
    """
    flat = mask.reshape(-1, *mask.shape[-2:]).max(axis=0)
    canvas = np.full((len(flat) + _LEGEND, max(flat.shape[1], 240), 3), 15, np.uint8)
    canvas[: len(flat), : flat.shape[1]][flat] = 75
    canvas[-15:-5, 25:125] = _heat(np.linspace(0, 1, 100))
    picture, top = Image.fromarray(canvas), float(widths.max(initial=0))
    pen = ImageDraw.Draw(picture)
    for chord, colour in zip(
        chords[..., :-3:-1].round(), _heat(widths / (top or 1)).tolist(), strict=True
    ):
        pen.line(chord.ravel().tolist(), tuple(colour), 1 + max(flat.shape) // 1500)
    for left, text in ((10, "0"), (132, f"{top:.3g} {unit} wide")):
        pen.text((left, len(flat) + 4), text, "white")
    return picture


def _heat(shares: Floats) -> Ints:
    stops = np.linspace(0, 1, len(_HEAT))
    return np.column_stack([np.interp(shares, stops, channel) for channel in _HEAT.T]).astype(
        np.uint8
    )
