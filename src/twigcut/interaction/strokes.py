"""Single strokes, as a person would draw them within a region."""

import math
from typing import Any

import numpy as np
from scipy import ndimage

from .._utils.arrays import Floats, Ints, Mask
from .._utils.jit import kernel
from .._utils.outline import bounds

ROBOT_WIDTH, ROBOT_LENGTH = 3, 30


def depth_of(region: Mask) -> Floats:
    """Each pixel's distance to the nearest one outside the region or the image."""
    depth = np.zeros(region.shape, np.float32)
    if region.any():
        box = bounds(region, 0)
        inner = (slice(1, -1),) * region.ndim
        depth[box] = ndimage.distance_transform_edt(np.pad(region[box], 1))[inner]
    return depth


def slice_through(start: int, axis: int, marks: Any, depth: Floats) -> tuple[Any, Floats, int]:
    """Take the slice through a flat index: a view of `marks`, a copy of `depth`, the new index."""
    position = list(np.unravel_index(start, depth.shape))
    index = (slice(None),) * axis + (position.pop(axis),)
    section = np.ascontiguousarray(depth[index])
    return marks[index], section, int(np.ravel_multi_index(position, section.shape))


def corrected(seeds: Ints, truth: Ints, labels: Ints) -> Ints:
    """Add to the seeds one stroke, along the middle of the largest error and inside it.

    An error is a connected region that has one true label and was given others.
    """
    largest, mark = np.zeros(truth.shape, bool), 0
    wrong = (truth != labels) & (truth >= 0) & (seeds == 0)
    for label in np.unique(truth[wrong]).tolist():
        regions, _ = ndimage.label(wrong & (truth == label))
        sizes = np.bincount(regions.ravel())[1:]
        if sizes.max() > np.count_nonzero(largest):
            largest, mark = regions == sizes.argmax() + 1, label + 1
    depth = depth_of(largest)
    # On a ridge of even depth, start where the most error lies around.
    start = np.argmax(
        np.where(depth == depth.max(), ndimage.uniform_filter(depth, ROBOT_LENGTH), -1)
    )
    stroke = along_the_middle(depth, int(start), ROBOT_LENGTH, ROBOT_WIDTH)
    return np.where(stroke, mark, seeds.astype(np.result_type(seeds, np.min_scalar_type(mark))))


def along_the_middle(depth: Floats, start: int, length: float, width: float) -> Mask:
    """A stroke of at most this length that follows the ridge of `depth` both ways from a pixel."""
    stroke = np.zeros(depth.shape, bool)
    if depth.ndim == 3:
        section, depth, start = slice_through(start, 0, stroke, depth)
        section[...] = along_the_middle(depth, start, length, width)
        return stroke
    y, x = divmod(start, depth.shape[1])
    turns = np.zeros(max(int((length - width) / 2), 0))
    heading = _heading_of_ridge(depth, y, x)
    for way in (0, math.pi):
        _walk(stroke, depth, y, x, heading + way, turns, width / 2, 1.0, True)
    return stroke


def freehand(
    depth: Floats,
    start: int,
    length: float,
    width: float,
    margin: float,
    heading: float | None,
    rng: np.random.Generator,
) -> Mask:
    """A gently curved stroke from a pixel, which bends or ends `margin` before the region does.

    With a `heading` it is straight.
    """
    stroke = np.zeros(depth.shape, bool)
    y, x = divmod(start, depth.shape[1])
    waver = rng.choice([0.003, 0.01, 0.04]) if heading is None else 0.002
    if heading is None:
        heading = _heading_of_ridge(depth, y, x) if rng.random() < 0.6 else rng.uniform(0, math.tau)
    for way in (0, math.pi):
        bends = rng.normal(0, waver, int(length / 50) + 1)
        turns = bends.repeat(25)[: int(length / 2)]
        least = float(min(margin, depth[y, x]))
        _walk(stroke, depth, y, x, heading + way, turns, float(width / 2), least, False)
    return stroke


def _heading_of_ridge(depth: Floats, y: int, x: int) -> float:
    """The direction in which a line through the pixel stays deepest."""
    angles = np.arange(16) * math.pi / 16
    steps = np.linspace(-1, 1, 13)[:, np.newaxis] * max(2 * depth[y, x], 6)
    points = y + steps * np.sin(angles), x + steps * np.cos(angles)
    return float(angles[ndimage.map_coordinates(depth, points, order=1).sum(axis=0).argmax()])


@kernel
def _walk(
    stroke: Mask,
    depth: Floats,
    y: float,
    x: float,
    heading: float,
    turns: Floats,
    radius: float,
    least_depth: float,
    climbs: bool,
) -> None:
    """Paint a step for each turn. Steer to deeper ground when it gets shallow, or if `climbs`."""
    height, width = depth.shape

    def depth_ahead(y: float, x: float, heading: float, reach: float) -> float:
        row, column = round(y + reach * math.sin(heading)), round(x + reach * math.cos(heading))
        return depth[row, column] if 0 <= row < height and 0 <= column < width else 0.0

    for step in range(len(turns) + 1):
        row, column, reach = round(y), round(x), int(radius)
        for i in range(max(row - reach, 0), min(row + reach + 1, height)):
            for j in range(max(column - reach, 0), min(column + reach + 1, width)):
                stroke[i, j] |= depth[i, j] > 0 and (i - row) ** 2 + (j - column) ** 2 <= radius**2
        if step == len(turns):
            return
        heading += turns[step]
        if climbs or depth_ahead(y, x, heading, 4) < least_depth:
            best, deepest = heading, -1.0
            for turn in (0.0, 0.25, -0.25, 0.5, -0.5, 0.8, -0.8):
                found = depth_ahead(y, x, heading + turn, 1) + depth_ahead(y, x, heading + turn, 3)
                if found > deepest:
                    best, deepest = heading + turn, found
            heading = best
        if depth_ahead(y, x, heading, 1) < least_depth:
            return
        y, x = y + math.sin(heading), x + math.cos(heading)
