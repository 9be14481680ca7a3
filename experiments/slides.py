"""The slides' table of cooperative algorithms, and their pictures."""

import time

import numpy as np
from sklearn.mixture import GaussianMixture

import twigcut
from twigcut.data.prepared_image import PreparedImage
from twigcut.io.drawing import overlay

from .pictures import save_sheet
from .protocol import contrast_weights
from .tables import table

THETA = 0.005
#: The slides' energy, seconds and error.
PUBLISHED = {
    "plain cut": (1.0, 0.19, 1.61),
    "iterative_bound": (0.39, 0.47, 0.77),
    "exact": (0.0, 14.32, 0.73),
    "greedy": (0.0, 2.37, 0.73),
    "one_pass": (0.03, 1.23, 0.87),
}


def authors_problem(example):
    """The unary for each label, the weights, the groups and the caps, with their fixed settings."""
    picture = PreparedImage(example.image)
    colours, seeds = picture.rgb.reshape(3, -1).T.astype(float), example.seeds.ravel()
    mixtures = (
        GaussianMixture(5, reg_covar=1e-4, random_state=0).fit(colours[seeds == mark])
        for mark in range(1, seeds.max() + 1)
    )
    unary = np.stack([each.score_samples(colours) / -1.5 for each in mixtures])
    weights = contrast_weights(picture.rgb, picture.offsets)
    groups = twigcut.edge_groups(example.image)
    caps = THETA * np.bincount(groups.ravel(), np.tile(weights.ravel(), 2), 11)[:10]
    return unary.reshape(-1, *picture.shape), weights, groups, caps


def compare(example):
    """For each method its energy, seconds, error and clDice; and the pictures."""
    (background, foreground), weights, groups, caps = authors_problem(example)
    unary, masks, seconds = foreground - background, [], []
    for method in PUBLISHED:
        start = time.perf_counter()
        if method == "plain cut":
            masks.append(twigcut.min_cut(unary, weights, example.seeds).mask)
        else:
            masks.append(
                twigcut.cooperative_cut(unary, weights, groups, caps, example.seeds, method).mask
            )
        seconds.append(time.perf_counter() - start)
    energies = np.array(
        [twigcut.cooperative_cut(unary, weights, groups, caps, m + 1).energy for m in masks]
    )
    scores = [twigcut.score(example.truth, mask) for mask in masks]
    relative = (energies - energies[2]) / (energies[0] - energies[2])
    weak = twigcut.min_cut(unary, weights / 10, example.seeds).mask
    panels = [example.image, example.truth > 0, masks[0], weak, masks[2]]
    errors, cldices = [100 * s["hamming"] for s in scores], [s["cldice"] for s in scores]
    return np.transpose([relative, seconds, errors, cldices]), panels


def many_labels(example):
    unary, weights, groups, caps = authors_problem(example)
    plain = twigcut.alpha_expansion(unary, weights, example.seeds).labels
    capped = twigcut.cooperative_cut(unary, weights, groups, caps, example.seeds, "greedy").labels
    pictures = [
        overlay(example.image, np.maximum(each, 0)) for each in (example.truth, plain, capped)
    ]
    errors = [100 * twigcut.losses.Hamming()(example.truth, labels) for labels in (plain, capped)]
    return errors, [example.image, *pictures]


def run(data):
    twigs = twigcut.read_dataset(data / "twigs")
    compare(twigs[0])  # compiles
    results, panels = zip(*map(compare, twigs), strict=True)
    rows = [
        [
            name,
            *(f"{a:.2f} ({b:.2f})" for a, b in zip(ours, theirs, strict=False)),
            f"{ours[3]:.3f}",
        ]
        for (name, theirs), ours in zip(PUBLISHED.items(), np.mean(results, axis=0), strict=True)
    ]
    yield "slides", table(["method", "energy", "seconds", "error, %", "clDice"], rows)
    save_sheet(
        "twigs", ["photo", "truth", "plain", "plain, a tenth of the weight", "cooperative"], panels
    )

    errors, panels = zip(*map(many_labels, twigcut.read_dataset(data / "msrc")), strict=True)
    plain, capped = np.mean(errors, axis=0)
    yield (
        "msrc",
        table(
            ["error on `msrc`", "%"], [["plain", f"{plain:.2f}"], ["cooperative", f"{capped:.2f}"]]
        ),
    )
    save_sheet("msrc", ["photo", "truth", "plain", "cooperative"], panels)
