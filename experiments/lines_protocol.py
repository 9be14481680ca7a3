"""The fixed evaluation of lines: which images, which strokes, and the measures."""

import zlib
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from skimage.morphology import skeletonize

from recipes.lines.real import image_paths, read_pair

STROKES, STROKE_LENGTH, BRUSH, SLIP = 3, 50, 5, 2
#: How many test images of a set are scored. The peers are slow on the two sets of large scans.
COUNTS = {"roots": 4, "seedlings": 2, "cracks": 10, "roads": 10}
COUNT = 5


class Case(NamedTuple):
    name: str
    image: np.ndarray
    truth: np.ndarray
    skeleton: np.ndarray
    seeds: np.ndarray


def read_case(path):
    image, truth = read_pair(path)
    skeleton = skeletonize(truth)
    rng = np.random.default_rng(zlib.crc32(path.name.encode()))
    return Case(path.stem, image, truth, skeleton, rough_strokes(truth, skeleton, rng))


@cache
def cases(data, name):
    """Test images spread evenly over the set."""
    paths = image_paths(data, name, "test")
    chosen = np.linspace(0, len(paths) - 1, COUNTS.get(name, COUNT)).round().astype(int)
    return [read_case(paths[index]) for index in chosen]


def rough_strokes(truth, skeleton, rng):
    """Seeds of three strokes along lines, wider than most and a little off, and three beside."""
    distance = cv2.distanceTransform((~truth).view(np.uint8), cv2.DIST_L2, 5)
    beside = skeletonize((distance > 9) & (distance < 12))
    if not beside.any():
        beside = skeletonize(~truth)
    seeds = np.zeros(truth.shape, np.uint8)
    for mark, guide, slip in (1, beside, 0), (2, skeleton, SLIP):
        left = {tuple(point) for point in np.argwhere(guide).tolist()}
        for _ in range(STROKES):
            path = _follow(left, rng)
            left -= set(path)
            points = np.array(path)[:, ::-1] + rng.integers(-slip, slip + 1, 2)
            for point in points.tolist():
                cv2.circle(seeds, point, BRUSH // 2, mark, -1)
    return seeds


def _follow(pixels, rng):
    """The first of a few random walks that is long enough, or else the longest."""
    starts, best = sorted(pixels), []
    for _ in range(30):
        path = [starts[rng.integers(len(starts))]]
        while len(path) < STROKE_LENGTH:
            y, x = path[-1]
            around = [(y + dy, x + dx) for dy in (0, -1, 1) for dx in (0, -1, 1)]
            onward = [pixel for pixel in around if pixel in pixels and pixel not in path]
            if not onward:
                break
            path.append(onward[rng.integers(len(onward))])
        best = max(best, path, key=len)
        if len(best) == STROKE_LENGTH:
            break
    return best


def cl_dice(case, mask):
    skeleton = skeletonize(mask)
    precision = case.truth[skeleton].mean() if skeleton.any() else 0
    recall = mask[case.skeleton].mean()
    return float(2 * precision * recall / max(precision + recall, 1e-9))
