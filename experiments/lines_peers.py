"""What people find lines with today: a tuned ridge filter, a forest on the strokes, and 0.4.0."""

import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from skimage import filters, morphology

from . import peers
from .lines_protocol import cl_dice

SIGMAS = (1, 2, 3, 5, 8)
#: The share of the image that the filter marks, as a multiple of the truth's.
SHARES = (0.5, 0.75, 1, 1.4, 2, 3)
SMALLEST = (0, 60, 300)
#: A folder that holds the package `twigcut` of release 0.4.0.
RELEASE = "TWIGCUT_RELEASE"

_SEGMENT = """
import sys, numpy, twigcut
for path in sys.argv[1:]:
    case = numpy.load(path)
    numpy.save(path + ".npy", twigcut.segment(case["image"], case["seeds"]).labels > 0)
"""


def sato(cases):
    """Scikit-image's filter, with the settings that are best on these very images.

    Those are the polarity, the range of scales, the threshold and the smallest component, searched
    one at a time. The threshold is a quantile of the response in each image.
    """
    share = np.mean([case.truth.mean() for case in cases])
    greens = [case.image[..., 1].astype(np.float32) for case in cases]
    dark = np.mean(
        [
            green[case.skeleton].mean() < green[case.seeds == 1].mean()
            for green, case in zip(greens, cases, strict=True)
        ]
    )
    polarities = [dark > 0.5] if dark in (0, 1) else [False, True]
    responses = {
        (black, sigma): [filters.sato(green, [sigma], black) for green in greens]
        for black, sigma in itertools.product(polarities, SIGMAS)
    }

    def masks(black, sigmas, factor, smallest):
        for planes in zip(*(responses[black, sigma] for sigma in sigmas), strict=True):
            response = np.max(planes, 0)
            mask = response > np.quantile(response[::2, ::2], 1 - min(share * factor, 0.6))
            yield morphology.remove_small_objects(mask, max_size=smallest, connectivity=2)

    def score(settings):
        return np.mean([cl_dice(*pair) for pair in zip(cases, masks(*settings), strict=True)])

    ranges = [SIGMAS[start : start + count] for count in (1, 3) for start in range(6 - count)]
    choices, best, scores = (polarities, ranges, SHARES, SMALLEST), (0, SIGMAS[:3], 1.4, 60), {}
    for axis in (0, 1, 2, 3, 1, 2):
        trials = [(*best[:axis], value, *best[axis + 1 :]) for value in choices[axis]]
        scores |= {trial: score(trial) for trial in trials if trial not in scores}
        best = max(trials, key=scores.get)
    return list(masks(*best))


def forest(cases):
    return [peers.forest(case.image)(case.seeds) > 0 for case in cases]


def release(cases):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / f"{index}.npz" for index in range(len(cases))]
        for path, case in zip(paths, cases, strict=True):
            np.savez(path, image=case.image, seeds=case.seeds)
        environment = os.environ | {"PYTHONPATH": os.environ[RELEASE]}
        subprocess.run([sys.executable, "-c", _SEGMENT, *paths], env=environment, check=True)
        return [np.load(f"{path}.npy") for path in paths]
