"""A figure of lines, discs and text over a picture, which can be saved as pixels or as SVG."""

import base64
import html
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from .._utils.arrays import Floats
from .output import as_file

_SUPERSAMPLING = 2  # Pillow does not smooth the edges of lines


class Line(NamedTuple):
    #: (n, 2): x and y.
    points: Floats
    colour: str
    width: float


class Disc(NamedTuple):
    x: float
    y: float
    radius: float
    fill: str
    outline: str


class Text(NamedTuple):
    #: Of its left end or middle, and of its baseline.
    x: float
    y: float
    text: str
    size: float
    anchor: Literal["start", "middle"] = "start"


@dataclass
class Sketch:
    """A white sheet with a picture in its top left corner."""

    size: tuple[int, int]
    picture: Image.Image
    shapes: list[Line | Disc | Text] = field(default_factory=list)

    def add_line(self, points: ArrayLike, colour: str, width: float) -> None:
        self.shapes.append(Line(np.asarray(points, float), colour, width))

    def render(self) -> Image.Image:
        gain = _SUPERSAMPLING
        layer = Image.new("RGBA", (gain * self.size[0], gain * self.size[1]))
        pen = ImageDraw.Draw(layer)
        for shape in self.shapes:
            match shape:
                case Line(points, colour, width):
                    path = (gain * points - 0.5).ravel().tolist()
                    pen.line(path, colour, round(gain * width), "curve")
                case Disc(x, y, radius, fill, outline):
                    centre, rim = (gain * x - 0.5, gain * y - 0.5), gain * radius / 3
                    pen.circle(centre, gain * radius, fill, outline, round(rim))
                case Text(x, y, text, size, anchor):
                    font, at = ImageFont.load_default(gain * size), (gain * x, gain * y)
                    pen.text(at, text, "black", font, "ls" if anchor == "start" else "ms")
        sheet, layer = Image.new("RGB", self.size, "white"), layer.reduce(gain)
        sheet.paste(self.picture)
        sheet.paste(layer, mask=layer)
        return sheet

    def format_svg(self) -> str:
        width, height = self.size
        photo = base64.b64encode(as_file(self.picture, "JPEG", quality=92)).decode()
        lines = [
            '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
            f'width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
            'font-family="Helvetica, Arial, sans-serif" stroke-linejoin="round">',
            f'<rect width="{width}" height="{height}" fill="white"/>',
            f'<image width="{self.picture.width}" height="{self.picture.height}" '
            f'xlink:href="data:image/jpeg;base64,{photo}"/>',
        ]
        return "\n".join([*lines, *map(_format_shape, self.shapes), "</svg>", ""])


def _format_shape(shape: Line | Disc | Text) -> str:
    match shape:
        case Line(points, colour, width):
            path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points.tolist())
            stroke = f'stroke="{colour}" stroke-width="{width:.1f}"'
            return f'<polyline points="{path}" fill="none" {stroke}/>'
        case Disc(x, y, radius, fill, outline):
            return (
                f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius * 5 / 6:.1f}" fill="{fill}" '
                f'stroke="{outline}" stroke-width="{radius / 3:.1f}"/>'
            )
        case Text(x, y, text, size, anchor):
            return (
                f'<text x="{x:.1f}" y="{y:.1f}" font-size="{size:.1f}" text-anchor="{anchor}">'
                f"{html.escape(text)}</text>"
            )
