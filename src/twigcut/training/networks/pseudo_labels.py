"""Estimate the labels between scribbles, where a network's objects would swell or shrink."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from ..._utils.arrays import Floats, Ints

BINS = 64
SURE = 50  # how many times as common a colour must be under one label as under all others
SURE_WEIGHT = 0.25
#: The other pixels count as background: together, this many times as much as the marked objects.
DOUBT = 3.0


def complete_scribbles(
    colours: Sequence[Ints], truths: Sequence[Ints]
) -> list[tuple[Ints, Floats]]:
    """Give every pixel of each image a label and a weight. `colours` are packed."""
    bins = [
        np.ravel_multi_index(tuple(each // 2 + BINS // 2), (BINS,) * 3, "clip") for each in colours
    ]
    counts = np.zeros((max(int(truth.max()) for truth in truths) + 1, BINS**3))
    for colour, truth in zip(bins, truths, strict=True):
        np.add.at(counts, (truth[truth >= 0], colour[truth >= 0]), 1)
    totals = counts.sum(axis=1, keepdims=True)
    shares = ndimage.gaussian_filter(
        (counts / np.maximum(totals, 1)).reshape(-1, *[BINS] * 3), (0, 1, 1, 1)
    )
    shares = shares.reshape(len(counts), -1)
    best = shares.max(axis=0)
    is_sure = best > SURE * (shares.sum(axis=0) - best) + 1e-5
    likely = np.where(is_sure, shares.argmax(axis=0), 0).astype(np.int8)
    n_unknown = sum(np.count_nonzero(truth < 0) for truth in truths)
    doubt = min(DOUBT * totals[1:].sum() / n_unknown, SURE_WEIGHT)
    weights = np.where(is_sure, SURE_WEIGHT, doubt).astype(np.float16)
    return [
        (np.where(truth < 0, likely[colour], truth), np.where(truth < 0, weights[colour], 1))
        for colour, truth in zip(bins, truths, strict=True)
    ]
