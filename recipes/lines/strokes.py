"""Strokes as a person draws them on a whole image of lines."""

import cv2
import numpy as np
from skimage.morphology import skeletonize


def rough_strokes(truth, skeleton, rng, count=3, length=50, brush=5, slip=2):
    """Seeds of strokes along lines, wider than most and a little off, and as many beside."""
    distance = cv2.distanceTransform((~truth).view(np.uint8), cv2.DIST_L2, 5)
    beside = skeletonize((distance > 9) & (distance < 12))
    if not beside.any():
        beside = skeletonize(~truth)
    seeds = np.zeros(truth.shape, np.uint8)
    for mark, guide, off in (1, beside, 0), (2, skeleton, slip):
        left = {tuple(point) for point in np.argwhere(guide).tolist()}
        for _ in range(count):
            if not left:
                break
            path = _follow(left, length, rng)
            left -= set(path)
            points = np.array(path)[:, ::-1] + rng.integers(-off, off + 1, 2)
            for point in points.tolist():
                cv2.circle(seeds, point, brush // 2, mark, -1)
    return seeds


def _follow(pixels, length, rng):
    """The first of a few random walks that is long enough, or else the longest."""
    starts, best = sorted(pixels), []
    for _ in range(30):
        path = [starts[rng.integers(len(starts))]]
        while len(path) < length:
            y, x = path[-1]
            around = [(y + dy, x + dx) for dy in (0, -1, 1) for dx in (0, -1, 1)]
            onward = [pixel for pixel in around if pixel in pixels and pixel not in path]
            if not onward:
                break
            path.append(onward[rng.integers(len(onward))])
        best = max(best, path, key=len)
        if len(best) == length:
            break
    return best
