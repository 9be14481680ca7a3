"""The paper's Table 2 and Figure 4, and the slides' table of training loss against test loss."""

import time

import numpy as np

from twigcut import losses
from twigcut._utils.parallel import executor
from twigcut.training.ssvm.trainer import TOLERANCE

from .peers import grabcut
from .pictures import save_sheet
from .protocol import PAPER_LOSSES, Bench, hard60, splits
from .tables import table

PAPER_C = (100, 1000, 5000, 1e4, 5e4, 1e5, 1e6)
PAPER_TOLERANCE = 1e-3
#: Train and test value under each of `PAPER_LOSSES`.
PUBLISHED = {
    "hamming": [7.62, 9.56, 10.56, 12.86, 6.26, 8.31, 10.06, 12.81, 20.65, 23.32],
    "weighted_hamming": [7.75, 9.99, 10.54, 13.17, 6.91, 9.60, 10.41, 13.67, 21.47, 24.35],
    "area": [7.43, 9.32, 10.57, 12.86, 3.54, 7.07, 9.22, 12.12, 17.63, 19.57],
    "row_column": [7.22, 9.40, 10.27, 12.82, 4.39, 7.24, 9.07, 12.30, 17.79, 20.37],
    "skeleton_published": [7.09, 9.61, 10.36, 13.33, 4.65, 7.43, 9.11, 12.58, 13.30, 15.20],
}
PUBLISHED_GRABCUT = [13.14, 15.97, 12.08, 18.17, 28.04]
NAMES = list(losses.NAMED)
COLUMNS = [NAMES.index(name) for name in PAPER_LOSSES]


def paper_path(trainer, train):
    """The weights for each of the paper's C. Its losses reach 100, and its features are sums."""
    weights = None
    for c in PAPER_C:
        weights = trainer.fit(train, 100 / (c * trainer.scale**2), PAPER_TOLERANCE, weights).weights
        yield weights


def published_protocol(bench, halves):
    """Scores as (split, C, train or test, loss) for each training loss; and the training time."""
    scores, seconds = {}, 0.0
    for name in PAPER_LOSSES:
        start = time.perf_counter()
        trainer = bench.trainer(name)
        paths = [list(paper_path(trainer, train)) for train, _ in halves]
        seconds += time.perf_counter() - start
        scores[name] = np.array(
            [path_scores(bench, path, split) for path, split in zip(paths, halves, strict=True)]
        )
    return scores, seconds


def path_scores(bench, path, split):
    known = {}  # neighbouring C often end at the same weights
    for weights in path:
        if weights.tobytes() not in known:
            known[weights.tobytes()] = [bench.mean_losses(weights, half) for half in split]
    return [known[weights.tobytes()] for weights in path]


def chosen_on_training_data(bench, halves):
    """Test scores (split, loss) of the plain SVM and of `train`'s defaults; split 0's weights."""
    plain, full, models = {}, {}, {}
    for name in NAMES:
        trainer = bench.trainer(name)
        for train, test in halves:
            regularizer, start = trainer.cross_validate(train)
            weights = trainer.fit(train, regularizer, TOLERANCE, start).weights
            plain.setdefault(name, []).append(bench.mean_losses(weights, test))
            weights = trainer.train(train, regularizer, start=weights).weights
            full.setdefault(name, []).append(bench.mean_losses(weights, test))
            models.setdefault(name, weights)
    return plain, full, models


def beside_published(scores, half):
    """Each cell takes the C with the best test mean, as the paper's do."""
    for name, values in scores.items():
        cells = []
        for place, column in enumerate(COLUMNS):
            best = values[:, values[:, :, 1, column].mean(axis=0).argmin(), half, column]
            published = PUBLISHED[name][2 * place + half]
            cells.append(f"{best.mean():.2f} ± {best.std(ddof=1):.2f} ({published:.2f})")
        yield [name, *cells]


def cross_table(scores):
    means = np.mean([scores[name] for name in NAMES], axis=1)
    rows = [
        [
            name,
            *(
                f"**{v:.2f}**" if v == best else f"{v:.2f}"
                for v, best in zip(row, means.min(axis=0), strict=True)
            ),
        ]
        for name, row in zip(NAMES, means, strict=True)
    ]
    return table(["trained with", *NAMES], rows)


def side_by_side(bench, models, test):
    """The six test photos on which skeleton and Hamming training disagree most."""
    masks = {i: [bench.predict(i, models[name]) for name in PAPER_LOSSES] for i in test}
    shown = sorted(test, key=lambda i: -(masks[i][0] != masks[i][-1]).mean())[:6]
    rows = [
        [bench.examples[i].image, *(m > 0 for m in (bench.examples[i].truth, *masks[i]))]
        for i in shown
    ]
    save_sheet("figure4", ["photo", "truth", *PAPER_LOSSES], rows)


def run(data):
    examples, halves = hard60(data), splits(60)
    with executor() as pool:
        bench = Bench(pool, examples)
        scores, seconds = published_protocol(bench, halves)
        masks = enumerate(pool.map(lambda each: grabcut(each.image)(each.seeds), examples))
        peer = np.mean([bench.score(i, mask) for i, mask in masks], axis=0)[COLUMNS]
        cells = (f"{a:.2f} ({b:.2f})" for a, b in zip(peer, PUBLISHED_GRABCUT, strict=True))
        header = ["trained with", *PAPER_LOSSES]
        yield "table2-test", table(header, [*beside_published(scores, 1), ["grabCut", *cells]])
        yield "table2-train", table(header, beside_published(scores, 0))
        yield "table2-time", f"The 280 trainings take {seconds / 60:.1f} minutes on two cores."

        plain, full, models = chosen_on_training_data(bench, halves)
        yield "table2-plain", cross_table(plain)
        yield "table2-default", cross_table(full)
        side_by_side(bench, models, halves[0][1])
