"""From real scribbles: what the loss and the tighter bound add, on photos left out of training."""

import numpy as np

import twigcut
from twigcut._utils.parallel import executor

from .protocol import Bench, hard60, splits
from .tables import table

MEASURES = ["iou", "cldice", "hamming", "skeleton", "skeleton_published"]


def measure(i, bench, weights):
    example, labels = bench.examples[i], bench.predict(i, weights)
    scores = twigcut.score(example.truth, labels, seeds=example.seeds)
    area = np.log(labels[example.truth >= 0].sum() / (example.truth > 0).sum())
    return [*(scores[name] for name in MEASURES), area]


def run(data):
    examples, rows = hard60(data, enlarged=False), []
    with executor() as pool:
        bench = Bench(pool, examples, scored=())
        for name in ("hamming", "skeleton_published", "skeleton"):
            trainer, scores = bench.trainer(name), {0: [], 3: []}
            for train, test in splits(60, halvings=1):
                regularizer, weights = trainer.cross_validate(train)
                for tighten, found in scores.items():
                    weights = trainer.train(
                        train, regularizer, tighten=tighten, start=weights
                    ).weights
                    found += pool.map(measure, test, bench, weights)
            for tighten, found in scores.items():
                *means, area = np.mean(found, axis=0)
                bound = "ramp" if tighten else "hinge"
                rows.append([name, bound, *(f"{m:.3f}" for m in means), f"{np.expm1(area):+.0%}"])
    yield "scribbles", table(["trained with", "bound", *MEASURES, "area"], rows)
