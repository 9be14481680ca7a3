"""How well each hinge bound follows each loss, on the training set (the slides' last part)."""

import numpy as np
from matplotlib.figure import Figure

from twigcut._utils.parallel import executor
from twigcut.training.ssvm.trainer import Trainer

from .protocol import Bench, hard60, splits
from .tables import DOCS, table

BOUNDS = [
    "hamming",
    "weighted_hamming",
    "class_averaged",
    "area",
    "row_column",
    "skeleton_published",
]
SCORED = [*BOUNDS, "jaccard"]
NEAR = 1.1  # only weights whose bound is within this factor of the least are of interest


class Recorder(Trainer):
    """Notes the hinge bound, ×100, at all the weights that the learner tries."""

    def ask(self, question, weights, examples):
        found = super().ask(question, weights, examples)
        self.tried.append((weights, 100 * np.mean([loss - weights @ d for d, loss in found])))
        return found


def run(data):
    examples = hard60(data)
    train = [examples[i] for i in splits(60)[0][0]]
    figure = Figure(figsize=(10, 5.5), layout="constrained")
    correlations = []
    with executor() as pool:
        bench = Bench(pool, train, SCORED)
        for name, axes in zip(BOUNDS, figure.subplots(2, 3).flat, strict=True):
            trainer = bench.trainer(name, Recorder)
            trainer.tried = []
            trainer.fit(range(30), 1e-7, 1e-3)
            least = min(bound for _, bound in trainer.tried)
            weights, bounds = zip(*(t for t in trainer.tried if t[1] < NEAR * least), strict=True)
            values = np.transpose([bench.mean_losses(each, range(30)) for each in weights])
            correlations.append(np.corrcoef(bounds, values)[0, 1:])
            axes.scatter(bounds, values[SCORED.index(name)], s=14)
            axes.set(title=name, xlabel="hinge bound ×100", ylabel="training loss ×100")
    figure.savefig(DOCS / "hinge.png", dpi=80)
    rows = [
        [name, *(f"{r:.2f}" for r in row)]
        for name, row in zip(SCORED, np.transpose(correlations), strict=True)
    ]
    yield "hinge", table(["loss \\ bound", *BOUNDS], rows)
