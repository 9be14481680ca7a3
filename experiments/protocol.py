"""The paper's 60 photos, its seeds and its splits; and a bench on which losses train and score."""

from dataclasses import replace

import numpy as np

import twigcut
from twigcut import losses
from twigcut._utils.grid import edge_ends
from twigcut.data.examples import with_seeds_obeyed
from twigcut.data.hints import Hints
from twigcut.data.prepared_image import PreparedImage
from twigcut.features import gaussian_mixture
from twigcut.graphcut.minimize import minimize
from twigcut.losses.truth import Truth
from twigcut.models import PAPER_CUES, Model
from twigcut.training.ssvm.oracle import ExampleOracle
from twigcut.training.ssvm.trainer import Trainer

from .trimaps import enlarged_seeds

PAPER_LOSSES = ["hamming", "weighted_hamming", "area", "row_column", "skeleton_published"]


def hard60(data, enlarged=True):
    names = (data / "iseg" / "hard60.txt").read_text().split()
    examples = twigcut.read_dataset(data / "iseg").select(names)
    return [replace(e, seeds=enlarged_seeds(e.truth, e.seeds)) if enlarged else e for e in examples]


def splits(n, halvings=4):
    """(train, test) for random halvings, each used both ways."""
    rng = np.random.default_rng(0)
    halves = [np.sort(rng.permutation(n).reshape(2, -1)).tolist() for _ in range(halvings)]
    return [pair for a, b in halves for pair in ((a, b), (b, a))]


def contrast_weights(colours, offsets, weight=50):
    """The edge weights of Kohli, Osokin and Jegelka (2013)."""
    shape = colours.shape[1:]
    squares = np.full((len(offsets), *shape), np.nan, np.float32)
    for plane, offset in zip(squares, offsets, strict=True):
        tails, heads = edge_ends(shape, offset)
        plane[tails] = np.square(colours[(..., *tails)] - colours[(..., *heads)]).sum(axis=0)
    return np.nan_to_num(weight * (0.05 + 0.95 * np.exp(-squares / (2 * np.nanmean(squares)))))


def potts_problem(example):
    """Their unary for each label, and their weights."""
    picture, marks = PreparedImage(example.image), range(1, example.seeds.max() + 1)
    mixtures = [gaussian_mixture.fit(picture.rgb[:, example.seeds == mark]) for mark in marks]
    unary = -np.log([gaussian_mixture.likelihood(each, picture.rgb) for each in mixtures]) / 1.5
    return unary - unary.min(axis=0), contrast_weights(picture.rgb, picture.offsets)


class Bench:
    """Computes the paper's features, and each loss's terms, once for many trainings."""

    def __init__(self, pool, examples, scored=tuple(losses.NAMED)):
        self.pool, self.examples, self.scored = pool, examples, scored
        self.features, self.penalties = zip(*pool.map(self._prepare, examples), strict=True)

    def _prepare(self, example):
        hints = Hints.of(example.truth.shape, example.seeds)
        truth = Truth.of(with_seeds_obeyed(example.truth, hints.seeds), ignore=hints.seeds > 0)
        features = Model.blank(PAPER_CUES).linear_energy(PreparedImage(example.image), hints)
        return features, [losses.NAMED[name].bind(truth) for name in self.scored]

    def trainer(self, loss, kind=Trainer):
        def case(i):
            return ExampleOracle(self.features[i], self.examples[i].truth, losses.NAMED[loss])

        return kind(self.pool, list(self.pool.map(case, range(len(self.examples)))))

    def predict(self, i, weights):
        return minimize(self.features[i].energy(weights)).labels

    def score(self, i, labels):
        return [100 * penalty.value(labels) for penalty in self.penalties[i]]

    def mean_losses(self, weights, indices):
        """Each scored loss, ×100, averaged over some examples."""
        scores = self.pool.map(lambda i: self.score(i, self.predict(i, weights)), indices)
        return np.mean(list(scores), axis=0)
