"""The fixed evaluation of lines: which images, which strokes, and the measures."""

import zlib
from functools import cache
from typing import NamedTuple

import numpy as np
from skimage.morphology import skeletonize

from recipes.lines.real import image_paths, read_pair
from recipes.lines.strokes import rough_strokes

#: How many test images of a set are scored. The peers are slow on the two sets of large scans.
COUNTS = {"roots": 2, "seedlings": 1, "cracks": 10, "roads": 8}
COUNT = 4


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


def cl_dice(case, mask):
    skeleton = skeletonize(mask)
    precision = case.truth[skeleton].mean() if skeleton.any() else 0
    recall = mask[case.skeleton].mean()
    return float(2 * precision * recall / max(precision + recall, 1e-9))
