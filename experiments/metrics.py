"""The losses as metrics: the paper's Table 1, and the authors' published masks."""

import numpy as np

import twigcut
from twigcut import losses

from .protocol import PAPER_LOSSES, hard60
from .tables import table

TABLE_1 = {
    "hamming": [0.19, 0.20, 0.24, 0.11, 0.10, 0.12],
    "jaccard": [3.91, 4.18, 4.95, 5.14, 4.91, 5.83],
    "area": [0.20, 0.05, 0.21, 0.11, 0.06, 0.12],
    "skeleton_published": [3.72, 0.71, 0.45, 2.90, 1.53, 0.59],
}
DISTORTIONS = ("open", "average", "thinning")


def distortion_losses(data, name):
    def mask(stem):
        return twigcut.read_image(data / "distortions" / f"{stem}.png") > 127

    return [
        100 * losses.NAMED[name](mask(insect), mask(f"{insect}_GT_{distortion}"))
        for insect in ("006_insectjaw", "010_blackbeetle")
        for distortion in DISTORTIONS
    ]


def published_mask_losses(data, examples, trained_with):
    folder = data / "published-masks" / trained_with
    masks = [twigcut.read_mask(folder / f"{example.name}.png") > 0 for example in examples]
    pairs = list(zip(examples, masks, strict=True))
    return [
        100 * np.mean([losses.NAMED[name](e.truth, mask, ignore=e.seeds > 0) for e, mask in pairs])
        for name in PAPER_LOSSES
    ]


def run(data):
    rows = []
    for name in [*TABLE_1, "skeleton"]:
        printed = [f" ({value:.2f})" for value in TABLE_1[name]] if name in TABLE_1 else [""] * 6
        values = zip(distortion_losses(data, name), printed, strict=True)
        rows.append([name, *(f"{ours:.2f}{theirs}" for ours, theirs in values)])
    columns = [
        f"{insect} {distortion}" for insect in ("jaw", "beetle") for distortion in DISTORTIONS
    ]
    yield "table1", table(["loss", *columns], rows)

    examples = hard60(data)
    rows = [
        [name, *(f"{value:.2f}" for value in published_mask_losses(data, examples, name))]
        for name in ("hamming", "area", "row-column", "skeleton")
    ]
    yield "published-masks", table(["trained with", *PAPER_LOSSES], rows)
