"""Learned cooperative models against learned plain ones, on photos left out of training."""

import numpy as np

import twigcut
from twigcut.models import PAPER_CUES, Model

from .tables import table

#: The cues, and how many `iseg` photos join the training.
SETTINGS = {
    "colour": (("bias", "colour_evidence", "contrast"), 0),
    "all": ((*PAPER_CUES, "colour_evidence"), 6),
}
MEASURES = ["hamming", "skeleton", "iou", "cldice"]


def held_out_scores(data, cues, n_iseg, cooperative):
    """(photos, measures) for each data set."""
    twigs, iseg = (twigcut.read_dataset(data / name) for name in ("twigs", "iseg"))
    scores = {"twigs": [], "iseg": []}
    for fold in (0, 1):
        model = twigcut.train(
            twigs[fold::2] + iseg[12 * fold :: 24][:n_iseg],
            model=Model.blank(cues),
            cooperative=cooperative,
            regularizer=1e-3,
            tolerance=0.05,
        )
        for name, test in (
            ("twigs", twigs[1 - fold :: 2]),
            ("iseg", iseg[3 + 6 * fold :: 12][:12]),
        ):
            report = twigcut.evaluate(test, model)
            assert not report.n_seen
            scores[name] += [[row[measure] for measure in MEASURES] for _, row in report.rows]
    return {name: np.array(rows) for name, rows in scores.items()}


def run(data):
    rows = []
    for name, setting in SETTINGS.items():
        plain, capped = (
            held_out_scores(data, *setting, cooperative) for cooperative in (False, True)
        )
        for tested, before in plain.items():
            after = capped[tested]
            cells = (
                f"{a:.3f} → {b:.3f}" for a, b in zip(before.mean(0), after.mean(0), strict=True)
            )
            rows.append([name, f"`{tested}`", *cells, f"{(after / before)[:, 0].max():.2f}×"])
        yield "caps", table(["cues", "plain → cooperative", *MEASURES, "worst"], rows)
