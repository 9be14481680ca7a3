"""Random thin objects: trees, insects, wires and combs. Few photos with a truth show any."""

import math
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw

from twigcut._utils.arrays import Floats, Shape

_FINER = 3  # shapes are drawn this many times larger, which gives them soft edges


class _Pen:
    def __init__(self, shape: Shape, rng: np.random.Generator) -> None:
        self.rng, self.side = rng, min(shape)
        self.centre = complex(*(rng.uniform(0.35, 0.65, 2) * shape[::-1]))
        self.canvas = Image.new("L", (shape[1] * _FINER, shape[0] * _FINER))
        self._draw = ImageDraw.Draw(self.canvas)

    def curve(
        self, start: complex, angle: float, length: float, widths: tuple[float, float], bend: float
    ) -> tuple[complex, float]:
        """Draw a tapering line that turns by about `bend`. Gives its end, and its angle there."""
        n = max(int(length / 6), 2)
        turns = self.rng.normal(self.rng.normal(0, bend) / n, 0.04, n)
        for turn, width in zip(turns, np.linspace(*widths, n), strict=True):
            angle += turn
            end = start + length / n * np.exp(1j * angle)
            self._draw.line(_points([start, end]), 255, max(round(width * _FINER), 2))
            if width > 2:
                self.oval(end, 0, width / 2, width / 2)
            start = end
        return start, angle

    def oval(
        self, centre: complex, angle: float, long: float, short: float, power: float = 1
    ) -> None:
        """Draw an oval. With a `power` above 1 it is pointed, like a leaf."""
        t = np.linspace(0, math.tau, 28)
        outline = long * np.cos(t) + 1j * short * np.sign(np.sin(t)) * np.abs(np.sin(t)) ** power
        self._draw.polygon(_points(centre + outline * np.exp(1j * angle)), 255)


def _points(points: "list[complex] | np.ndarray") -> list[tuple[float, float]]:
    return [(point.real * _FINER, point.imag * _FINER) for point in points]


def _tree(pen: _Pen) -> None:
    rng = pen.rng
    leaf = rng.choice([0, 0, rng.uniform(0.02, 0.07) * pen.side])
    levels, thinnest = rng.integers(2, 5) if leaf else rng.integers(4, 8), rng.uniform(1, 2.5)

    def branch(start: complex, angle: float, length: float, width: float, left: int) -> None:
        thinner = max(width * rng.uniform(0.6, 0.85), thinnest)
        end, angle = pen.curve(start, angle, length, (width, thinner), 0.3)
        if leaf and (not left or rng.random() < 0.4):
            tilt = angle + rng.normal(0, 0.6)
            pen.oval(
                end + 0.9 * leaf * np.exp(1j * tilt), tilt, leaf, leaf * rng.uniform(0.25, 0.6), 1.6
            )
        for child in range(rng.choice([1, 2, 2, 3]) if left else 0):
            turn = rng.choice([-1, 1]) * rng.uniform(0.4, 1.1) if child else rng.normal(0, 0.2)
            size = max(thinner * rng.uniform(0.45, 0.8), thinnest) if child else thinner
            branch(end, angle + turn, length * rng.uniform(0.6, 0.95), size, left - 1)

    angle = -math.pi / 2 + rng.normal(0, 0.5)
    root = pen.centre - rng.uniform(0.3, 0.55) * pen.side * np.exp(1j * angle)
    branch(root, angle, rng.uniform(0.14, 0.28) * pen.side, rng.uniform(5, 22), int(levels))


def _insect(pen: _Pen) -> None:
    rng = pen.rng
    angle, size = rng.uniform(0, math.tau), rng.uniform(0.07, 0.2) * pen.side
    ahead, girth = size * np.exp(1j * angle), rng.uniform(0.25, 0.6)
    for position, long in ((-0.5, 0.7), (0.35, 0.4), (0.85, 0.22)):
        pen.oval(
            pen.centre + position * ahead, angle, long * size, min(girth, 0.9) * long * size * 1.4
        )
    width, reach = rng.uniform(2, 7), rng.uniform(0.4, 1.1) * size
    for side in (-1, 1):
        for position in np.linspace(-0.3, 0.5, rng.integers(2, 5)):
            joint, heading = pen.centre + position * ahead, angle + side * (1.8 - 1.8 * position)
            for share in (1, 0.7, 0.45):
                sizes = max(width * share, 1.2), max(0.8 * width * share, 1)
                joint, heading = pen.curve(joint, heading, reach * rng.uniform(0.5, 1), sizes, 0.2)
                heading += rng.normal(0, 0.6)
        pen.curve(
            pen.centre + ahead,
            angle + side * 0.5,
            rng.uniform(0.5, 2.5) * size,
            (width / 2 + 0.7, 1),
            1,
        )


def _wires(pen: _Pen) -> None:
    rng = pen.rng
    size, width = rng.uniform(0.03, 0.12) * pen.side, rng.uniform(2, 11)
    pen.oval(
        pen.centre, rng.uniform(0, math.tau), size * rng.uniform(1, 2), size, rng.uniform(0.4, 1.2)
    )
    for _ in range(rng.integers(1, 8)):
        length = rng.uniform(0.25, 1.1) * pen.side
        end, angle = pen.curve(pen.centre, rng.uniform(0, math.tau), length, (width, width), 3)
        if rng.random() < 0.25:
            pen.oval(end, angle, size * rng.uniform(0.3, 1), size * rng.uniform(0.3, 0.7))


def _comb(pen: _Pen) -> None:
    rng = pen.rng
    angle, length = rng.uniform(0, math.tau), rng.uniform(0.4, 0.9) * pen.side
    along, spine = np.exp(1j * angle), rng.uniform(6, 35)
    pen.curve(pen.centre - length / 2 * along, angle, length, (spine, spine), 0.02)
    width, tooth, slant = (
        rng.uniform(1.5, 5),
        rng.uniform(0.08, 0.25) * pen.side,
        rng.uniform(0.7, 1.6),
    )
    sides = (1,) if rng.random() < 0.6 else (1, -1)
    for position in np.arange(-0.2 * length, 0.48 * length, width * rng.uniform(2, 7)):
        for side in sides:
            pen.curve(
                pen.centre + position * along,
                angle + side * slant,
                tooth,
                (width, 0.7 * width),
                0.03,
            )


_KINDS: list[Callable[[_Pen], None]] = [
    _tree,
    _tree,
    _tree,
    _insect,
    _insect,
    _wires,
    _wires,
    _comb,
]


def draw_thin_shape(shape: Shape, rng: np.random.Generator) -> Floats:
    """Draw a random object, as the share of each pixel that it covers."""
    pen = _Pen(shape, rng)
    _KINDS[rng.integers(len(_KINDS))](pen)
    return np.asarray(pen.canvas.reduce(_FINER), np.float32) / 255
