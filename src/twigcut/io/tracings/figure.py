"""A tracing on its photo, with a scale bar and a legend. A volume is seen along its first axis."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageEnhance

from ..._utils.arrays import Floats, Ints, Mask
from ...skeleton.roots import Forest
from ...skeleton.tracing import Tracing
from ..drawing import shown
from ..scale import ROUND_SIZES
from ..sketch import Disc, Line, Sketch, Text

_SIDES = 1200, 3000  # the least and the most pixels along the picture's longer side
_LEGEND = 44, 7  # its width and height, in font sizes
#: Lightness rises along it, so it can be read in grey, and all of it shows on a dimmed photo.
_RAMP = np.array([[70, 110, 255], [205, 80, 215], [255, 125, 60], [255, 245, 70]])
_N_SHADES = 32
#: Of Okabe and Ito's colours, which the colour-blind can tell apart.
_ORDERS = {"1": "#f0e442", "2": "#56b4e9", "3": "#d55e00", "4+": "#cc79a7"}
_MARKS = {
    "tip": ("#ffffff", "#000000"),
    "branch point": ("#000000", "#ffffff"),
    "crossing": ("#909090", "#ffffff"),
    "origin": ("#00c880", "#000000"),
}
_BRIDGE = "#30f030"


def draw_tracing(
    tracing: Tracing,
    forest: Forest,
    mask: Mask,
    image: NDArray[Any] | None,
    unit: str,
    colour_by: Literal["width", "order"],
) -> Sketch:
    """Draw on the image, or without one on the mask."""
    pixel = tracing.spacing[:-3:-1]
    extent = pixel * mask.shape[:-3:-1]
    gain = np.clip(extent.max() / pixel.min(), *_SIDES) / extent.max()
    width, height = np.maximum(np.rint(extent * gain), 1).astype(int).tolist()
    em = max(width, 0.75 * max(width, height)) / _LEGEND[0]
    picture = _draw_backdrop(mask, image).resize((width, height), Image.Resampling.BICUBIC)
    sketch = Sketch((round(_LEGEND[0] * em), height + round(_LEGEND[1] * em)), picture)

    def place(points: Floats) -> Floats:
        return (points[:, :-3:-1] + pixel / 2) * gain

    widths = tracing.widths if len(tracing.widths) else np.append(tracing.dot_widths, 0)
    top = _round_up(float(np.quantile(widths, 0.99)) or 1)
    if colour_by == "width":
        palette = [_mix((k + 0.5) / _N_SHADES) for k in range(_N_SHADES)]
        shades = np.minimum(tracing.widths / top * _N_SHADES, _N_SHADES - 1).astype(int)
    else:
        palette, orders = list(_ORDERS.values()), np.full(len(tracing.ends), len(_ORDERS))
        for root, order in zip(forest.roots, forest.orders, strict=True):
            np.minimum.at(orders, np.array(root.ends) // 2, order)
        shades = (orders - 1).repeat(np.diff(tracing.offsets))
    shades[tracing.bridged] = len(palette)
    # Thinner where lines are dense, so that they hide neither each other nor the photo.
    clearance = width * height / (gain * tracing.lengths.sum() + 1)
    pen = float(np.clip(clearance / 14, 1, em / 11))
    sketch.shapes += _draw_lines(
        place(tracing.points), tracing.offsets, shades, [*palette, _BRIDGE], pen
    )

    degrees, firsts = tracing.degrees, {root.tree: root.points[0] for root in forest.roots[::-1]}
    marks = {
        "tip": tracing.nodes[degrees == 1],
        "branch point": tracing.nodes[(degrees > 2) & ~tracing.is_crossing],
        "crossing": tracing.nodes[tracing.is_crossing],
        "origin": np.reshape([*firsts.values()] * (colour_by == "order"), (-1, mask.ndim)),
    }
    for name, points in marks.items():
        radius = max(1.7 * pen, 2.5) * (1.5 if name == "origin" else 1)
        sketch.shapes += [Disc(x, y, radius, *_MARKS[name]) for x, y in place(points).tolist()]

    row = height + 2 * em
    bar = float(ROUND_SIZES[ROUND_SIZES * gain <= 12 * em].max(initial=ROUND_SIZES[0]))
    sketch.add_line([[em, row], [em + bar * gain, row]], "#000000", em / 3)
    sketch.shapes.append(Text(em, row + 1.7 * em, f"{bar:g} {unit}", em))
    if colour_by == "width":
        _add_ramp(sketch, row, em, palette, top, unit, is_open=bool(widths.max() > top))
    else:
        sketch.shapes.append(Text(16 * em, row + 0.35 * em, "Order", em))
        for k, (name, colour) in enumerate(_ORDERS.items()):
            _add_key(sketch, (20.5 + 5 * k) * em, row, em, name, colour)
    left, row = em, row + 3.6 * em
    for name in (name for name, points in marks.items() if len(points)):
        sketch.shapes.append(Disc(left + 0.4 * em, row, 0.46 * em, "#000000", "#000000"))
        sketch.shapes.append(Disc(left + 0.4 * em, row, 0.4 * em, *_MARKS[name]))
        sketch.shapes.append(Text(left + 1.3 * em, row + 0.35 * em, name, em))
        left += (3 + 0.5 * len(name)) * em
    if tracing.bridged.any():
        _add_key(sketch, left, row, em, "bridged gap", _BRIDGE)
    return sketch


def _draw_backdrop(mask: Mask, image: NDArray[Any] | None) -> Image.Image:
    if image is None:
        flat = mask.reshape(-1, *mask.shape[-2:]).max(axis=0)
        return Image.fromarray(np.where(flat, np.uint8(95), np.uint8(15))).convert("RGB")
    if mask.ndim == 3:
        is_dark = mask.any() and image[mask].mean() < image.mean()
        image = image.min(axis=0) if is_dark else image.max(axis=0)
    muted = ImageEnhance.Color(shown(image).convert("RGB")).enhance(0.4)
    return ImageEnhance.Brightness(muted).enhance(0.65)


def _draw_lines(
    points: Floats, offsets: Ints, shades: Ints, palette: list[str], pen: float
) -> Iterator[Line]:
    """Yield a line for each stretch of a branch that has one shade."""
    for start, stop in pairwise(offsets.tolist()):
        changes = start + 1 + np.flatnonzero(np.diff(shades[start : stop - 1]))
        for first, last in pairwise([start, *changes.tolist(), stop - 1]):
            yield Line(points[first : last + 1], palette[shades[first]], pen)


def _add_ramp(
    sketch: Sketch, row: float, em: float, palette: list[str], top: float, unit: str, is_open: bool
) -> None:
    left, right = 26 * em, 41.5 * em
    sketch.shapes.append(Text(16 * em, row + 0.35 * em, f"Width ({unit})", em))
    for k, colour in enumerate(palette):  # each covers the rest, so no seams show
        start = left + (right - left) * k / len(palette)
        sketch.add_line([[start, row], [right, row]], colour, 0.9 * em)
    for share in (0, 0.5, 1):
        x, label = (
            left + share * (right - left),
            f"{share * top:g}" + "+" * (is_open and share == 1),
        )
        sketch.add_line([[x, row + 0.45 * em], [x, row + 0.75 * em]], "#000000", em / 12)
        sketch.shapes.append(Text(x, row + 1.7 * em, label, em, "middle"))


def _add_key(sketch: Sketch, left: float, row: float, em: float, name: str, colour: str) -> None:
    sketch.add_line([[left, row], [left + 1.6 * em, row]], colour, 0.6 * em)
    sketch.shapes.append(Text(left + 2 * em, row + 0.35 * em, name, em))


def _mix(share: float) -> str:
    stops = np.linspace(0, 1, len(_RAMP))
    return "#" + "".join(f"{round(np.interp(share, stops, each)):02x}" for each in _RAMP.T)


def _round_up(size: float) -> float:
    """Round up to a number whose half is round too."""
    power = 10 ** np.floor(np.log10(size))
    return float(power * next(k for k in (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10) if k * power >= size))
