"""Drawn tubes and trees whose lengths and tips are known. Nothing here imports twigcut."""

from typing import NamedTuple

import numpy as np


class Tube(NamedTuple):
    """A polyline with a radius, and with round or cut ends."""

    path: np.ndarray
    radius: float
    is_round: bool = True


class Drawing(NamedTuple):
    mask: np.ndarray
    spacing: np.ndarray
    length: float
    tips: int
    #: What side branches add between their parents' centre lines and surfaces.
    hidden: float


def draw(tubes, shape, spacing=None):
    spacing = np.ones(len(shape)) if spacing is None else spacing
    mask = np.zeros(shape, bool)
    for path, radius, is_round in tubes:
        path = np.asarray(path, float)
        for k in range(len(path) - 1):
            ends = path[k : k + 2]
            low = np.floor((ends.min(axis=0) - radius) / spacing).astype(int).clip(0)
            high = np.minimum(np.ceil((ends.max(axis=0) + radius) / spacing).astype(int) + 1, shape)
            box = tuple(map(slice, low, high))
            offsets = [
                axis * size - at
                for axis, size, at in zip(np.ogrid[box], spacing, ends[0], strict=True)
            ]
            length = np.linalg.norm(ends[1] - ends[0])
            along = sum(o * d for o, d in zip(offsets, (ends[1] - ends[0]) / length, strict=True))
            nearest = along.clip(0, length)
            inside = sum(o**2 for o in offsets) - 2 * along * nearest + nearest**2 <= radius**2
            mask[box] |= inside if is_round else inside & (along == nearest)
    return mask


def _direction(rng, axis=None, angle=0.0):
    """Any unit vector, or one at this angle to the axis."""
    vector = rng.normal(size=3)
    if axis is None:
        return vector / np.linalg.norm(vector)
    across = np.cross(axis, vector)
    return axis * np.cos(angle) + across / np.linalg.norm(across) * np.sin(angle)


def random_volume(number):
    """A straight tube, a curved one or a tree, 3 to 20 pixels wide.

    Slices are up to four times as thick as pixels, and no thicker than four fifths of the thinnest
    tube, which would fall between them. A side branch counts from its parent's surface.
    """
    rng = np.random.default_rng([21, number])
    width, axis = rng.uniform(3, 20), _direction(rng)
    length, hidden = rng.uniform(70, 110) + 3 * width, 0.0
    tubes = [Tube(np.outer([0, length], axis), width / 2, number % 2 == 0 or number % 3 > 0)]
    if number % 3 == 1:
        turn, side = rng.uniform(0.6, 2.2), _direction(rng, axis, np.pi / 2)
        angles = np.linspace(0, turn, 25)
        path = length / turn * (np.outer(np.sin(angles), axis) + np.outer(np.cos(angles), side))
        tubes = [Tube(path, width / 2)]
    elif number % 3 == 2:
        main, n_sides = length, rng.integers(1, 4)
        for share in (np.arange(n_sides) + rng.uniform(0.9, 1.1, n_sides)) / (n_sides + 1):
            for _ in range(50):
                angle, own = np.radians(rng.uniform(40, 90)), rng.uniform(3, width)
                reach = rng.uniform(30, 50) + own
                inside = width / 2 / np.sin(angle)
                path = share * main * axis + np.outer(
                    [0, inside + reach], _direction(rng, axis, angle)
                )
                if all(_gap(path, tube.path) > own / 2 + tube.radius + 8 for tube in tubes[1:]):
                    tubes.append(Tube(path, own / 2))
                    length, hidden = length + reach, hidden + inside
                    break
    spacing = np.ones(3)
    if rng.random() < 0.7:
        thinnest = 2 * min(tube.radius for tube in tubes)
        spacing[rng.integers(3)] = min(rng.uniform(1, 4.5), 4, 0.8 * thinnest)
    points = np.vstack([tube.path for tube in tubes])
    shift = width / 2 + spacing * rng.uniform(2, 3, 3) - points.min(axis=0)
    shape = ((points.max(axis=0) + shift + width / 2) / spacing).astype(int) + 3
    mask = draw([tube._replace(path=tube.path + shift) for tube in tubes], shape, spacing)
    return Drawing(mask, spacing, length, len(tubes) + 1, hidden)


def _gap(first, second):
    one, other = (np.linspace(*path, 30) for path in (first, second))
    return np.linalg.norm(one[:, None] - other, axis=-1).min()
