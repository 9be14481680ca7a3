"""How people point at an object in a volume: on a few of its slices."""

import numpy as np
from scipy import ndimage
from skimage.morphology import skeletonize

from .._utils.arrays import Ints, Mask
from .._utils.outline import coordinates
from ..data.hints import BACKGROUND, OBJECT
from . import strokes


def slices_marked(truth: Ints, rng: np.random.Generator) -> Ints:
    """Seeds on some slices through the object, all in one manner. No seed is wrong."""
    seeds, points = np.zeros(truth.shape, np.uint8), coordinates(truth > 0)
    n_slices, axis = rng.choice([1, 2, 3, 3, 3, 3, 5]), rng.integers(3)
    is_crosswise, is_even = rng.random(2) < (0.3, 0.6)
    inner, outer = int(rng.integers(5)), int(rng.integers(6))
    for number in range(n_slices):
        axis = (axis + is_crosswise) % 3
        share = (number + 1) / (n_slices + 1) if is_even else rng.random()
        index = int(
            np.quantile(points[:, axis], 0.5 if is_crosswise and is_even else share, method="lower")
        )
        section, marks = (each.swapaxes(0, axis)[index] for each in (truth, seeds))
        marks[_around(section, outer, rng) & (section == 0)] = BACKGROUND
        marks[_within(section > 0, inner, rng)] = OBJECT
    return seeds


def _within(section: Mask, style: int, rng: np.random.Generator) -> Mask:
    """A centre line, one without its ends, the core, a free stroke, or a dab."""
    depth = strokes.depth_of(section)
    if style < 2:
        return np.asarray(skeletonize(section) & (depth >= style * min(2, depth.max())))
    if style == 2:
        return section & (depth >= rng.uniform(0.2, 0.9) * depth.max())
    return _strokes(depth, depth**6, 1, len(section) * (style == 3), rng)


def _around(section: Ints, style: int, rng: np.random.Generator) -> Mask:
    """A loop, all beyond one, the slice's frame, the middle of the rest, or free strokes."""
    away = ndimage.distance_transform_edt(section == 0)
    gap = rng.uniform(2, 3 + 0.15 * min(section.shape))
    if style == 0:
        return np.asarray((away > gap) & (away < gap + rng.uniform(1, 2.5)))
    if style == 1:
        return np.asarray(away > rng.choice([gap, 2]))
    inside = strokes.depth_of(np.ones(section.shape, bool))
    if style == 2:
        return np.asarray(
            (np.abs(inside - rng.integers(1, 4)) < rng.uniform(0.5, 2)) & (away > 1.5)
        )
    if style == 3:
        return np.asarray(skeletonize(away > rng.uniform(0, 3)))
    depth = np.minimum(away, inside).astype(np.float32)
    weights = depth * np.exp(-away / gap / 2) if style == 4 else depth
    return _strokes(depth, weights, int(rng.integers(1, 5)), len(section), rng)


def _strokes(
    depth: np.ndarray, weights: np.ndarray, n: int, length: float, rng: np.random.Generator
) -> Mask:
    drawn, weights = np.zeros(depth.shape, bool), weights.astype(float).ravel()
    for start in rng.choice(depth.size, n, p=weights / weights.sum()) if weights.any() else ():
        size = length * rng.uniform(0.3, 1.2), rng.choice([1, 1, 3, 5])
        drawn |= strokes.freehand(depth, int(start), *size, 1.5, None, rng)
    return drawn
