"""Lengths and tips of drawn tubes and trees in 3-D, beside scikit-image with skan, and kimimaro."""

import kimimaro
import numpy as np
import skan
from skimage.morphology import skeletonize

import twigcut
from tests.helpers.tubes import random_volume

from .tables import table

NUMBERS = range(2000, 2500)  # the method was tuned on lower ones


def ours(drawing):
    found = twigcut.measure(drawing.mask, drawing.spacing)
    return found.length / drawing.length, found.tips


def with_skan(drawing):
    curves = skeletonize(drawing.mask)
    if curves.sum() < 2:
        return 0, 0
    graph = skan.Skeleton(curves, spacing=drawing.spacing)
    return graph.path_lengths().sum() / (drawing.length + drawing.hidden), (
        graph.degrees == 1
    ).sum()


def with_kimimaro(drawing):
    """Its defaults are in nanometres. Six settings for pixels did alike on other volumes."""
    found = kimimaro.skeletonize(
        drawing.mask.astype(np.uint8),
        {"scale": 1.5, "const": 6, "pdrf_scale": 100_000, "pdrf_exponent": 4},
        anisotropy=drawing.spacing,
        dust_threshold=0,
        progress=False,
    )[1]
    return found.cable_length() / (drawing.length + drawing.hidden), len(found.terminals())


def run(_):
    methods = {"twigcut": ours, "scikit-image with skan": with_skan, "kimimaro": with_kimimaro}
    results = np.array(
        [
            [np.subtract(method(drawing), [1, drawing.tips]) for method in methods.values()]
            for drawing in map(random_volume, NUMBERS)
        ]
    )
    rows = []
    for name, (errors, extra) in zip(methods, np.abs(results).transpose(1, 2, 0), strict=True):
        shares = (
            errors.mean(),
            errors.max(),
            (extra == 0).mean(),
            ((errors < 0.03) & (extra == 0)).mean(),
        )
        rows.append([name, *(f"{share:.1%}" for share in shares)])
    yield "tubes", table(["", "Mean error in length", "Worst", "Right tips", "Right"], rows)
