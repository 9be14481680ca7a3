"""Scribbles on three slices of a hippocampus: the bundled model against the random walker."""

import warnings

import numpy as np
from scipy import ndimage
from skimage import morphology, segmentation

import twigcut
from recipes.stages import kept
from recipes.volume import HELD_OUT, scans
from twigcut.evaluation.measures import shape_scores

from .tables import table

BETAS = 130, 500, 2000, 5000  # the random walker gets the best for each row
GAP = 5  # voxels between the object and the loop around it


def scribbles(truth, axis):
    """At the quartiles along an axis: each label's centre line, and a loop around them all."""
    seeds = np.zeros(truth.shape, np.uint8)
    for place in np.quantile(np.nonzero(truth)[axis], [0.25, 0.5, 0.75], method="lower"):
        section, marks = (each.swapaxes(0, axis)[place] for each in (truth, seeds))
        marks[ndimage.distance_transform_edt(section == 0).astype(int) == GAP] = 1
        for label in np.unique(section[section > 0]):
            marks[morphology.skeletonize(section == label)] = label + 1
    return seeds


def cases(data, n_objects):
    return [
        (each.image, truth, scribbles(truth, axis))
        for each in scans(data, [HELD_OUT])
        for truth in [each.truth.clip(max=n_objects)]
        for axis in range(3)
    ]


def mean_dice(segment, examples):
    return np.mean(
        [shape_scores(t, segment(image, seeds), ["dice"])["dice"] for image, t, seeds in examples]
    )


@kept
def walked(data, n_objects, beta):
    def segment(image, seeds):
        with warnings.catch_warnings(action="ignore"):
            return segmentation.random_walker(image / image.max(), seeds, beta=beta) - 1

    return mean_dice(segment, cases(data, n_objects))


def run(data):
    rows, unattended = [], twigcut.train(scans(data, (1, 2)))
    for title, n_objects in (("as one object", 1), ("its two parts", 2)):
        examples = cases(data, n_objects)
        peer = max(walked(data, n_objects, beta) for beta in BETAS)
        ours = mean_dice(lambda image, seeds: twigcut.segment(image, seeds).labels, examples)
        alone = mean_dice(
            lambda image, _, most=n_objects: twigcut.segment(image, model=unattended).labels.clip(
                max=most
            ),
            examples[::3],
        )
        rows.append(
            [title, f"{peer:.3f}", f"{ours:.3f}", f"{(1 - ours) / (1 - peer):.2f}", f"{alone:.3f}"]
        )
    header = ["Dice", "random walker", "`default`", "its share of the error", "trained, no hints"]
    yield "hippocampus", table(header, rows)
