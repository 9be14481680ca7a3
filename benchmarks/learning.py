"""Scoring, loss-augmented inference and training."""

from dataclasses import replace
from statistics import geometric_mean

import numpy as np

import twigcut
from experiments.protocol import Bench, hard60, splits
from experiments.tables import table
from twigcut import losses
from twigcut._utils.parallel import executor
from twigcut.training.ssvm.oracle import ExampleOracle

from .baseline import PlainOracle, algorithm_1
from .peers import cldice
from .timing import fastest, in_new_process, memory, timed

REGULARIZER, TOLERANCE = 1e-5, 0.01


def scoring_ratios(truth):
    guess = np.roll(truth, 2, axis=1)
    scorers = cldice, losses.Skeleton(), losses.Skeleton.published()
    theirs, *ours = fastest(*(lambda scorer=scorer: scorer(truth, guess) for scorer in scorers))
    return np.divide(ours, theirs)


def inference_speedup(oracle, case, weights):
    energy, penalty = oracle.features.energy(weights), oracle.penalty
    contracted = case.linear.energy(weights)
    calls = (
        (lambda: oracle.most_violating(energy)),
        (lambda: case.penalty.most_violating(contracted)),
    )
    assert np.isclose(penalty.value(calls[0]()), case.penalty.value(calls[1]()), atol=1e-3)
    theirs, ours = fastest(*calls, repeats=2)
    return theirs / ours


def against_the_paper(examples):
    with executor(1) as pool:
        bench = Bench(pool, examples, ["skeleton_published"])
        trainer, everyone = bench.trainer("skeleton_published"), range(len(examples))
        ours, fit = timed(trainer.fit, everyone, REGULARIZER, TOLERANCE)
        oracles = [
            PlainOracle(f, p) for f, (p,) in zip(bench.features, bench.penalties, strict=True)
        ]
        speedups = [
            inference_speedup(*pair, fit.weights / trainer.scale)
            for pair in zip(oracles, trainer._oracles, strict=True)
        ]

        def objective(weights):
            found = trainer.ask(ExampleOracle.most_violated, weights, everyone)
            return REGULARIZER / 2 * weights @ weights + np.mean(
                [c - weights @ d for d, c in found]
            )

        theirs = algorithm_1(oracles, trainer.scale, REGULARIZER, TOLERANCE, objective)
    return (
        f"{geometric_mean(speedups):.1f}×",
        f"{ours:.1f} s",
        f"{theirs:.0f} s",
        f"{theirs / ours:.1f}×",
    )


def train_on_many(data, n):
    """Seconds and peak bytes for n / 2 of the `iseg` photos, and their mirror images."""
    photos = list(twigcut.read_dataset(data / "iseg")[: 150 : 300 // n])
    mirrored = [
        replace(e, image=e.image[:, ::-1], truth=e.truth[:, ::-1], seeds=e.seeds[:, ::-1])
        for e in photos
    ]
    return timed(twigcut.train, photos + mirrored, model="paper", regularizer=1e-3)[0], memory()


def run(data):
    rows = []
    for name in ("iseg", "twigs", "vessels", "cracks"):
        truths = [example.truth > 0 for example in twigcut.read_dataset(data / name)[:30]]
        ratios = np.transpose([scoring_ratios(truth) for truth in truths])
        rows.append([f"`{name}`", *(f"{geometric_mean(each):.2f}" for each in ratios)])
    yield "scoring", table(["masks", "`Skeleton()`", "`Skeleton.published()`"], rows)

    half = splits(60)[0][0]
    enlarged, scribbled = ([hard[i] for i in half] for hard in (hard60(data), hard60(data, False)))
    header = ["inference, as fast", "our training", "Algorithm 1", "training, as fast"]
    yield "baseline", table(header, [against_the_paper(enlarged)])

    rows = [
        [
            f"30 photos, {seeds}",
            "cross-validated",
            f"{timed(twigcut.train, examples, model='paper')[0]:.0f} s",
            "",
        ]
        for seeds, examples in (("enlarged seeds", enlarged), ("scribbles", scribbled))
    ]
    for n in (30, 300):
        seconds, peak = in_new_process(train_on_many, data, n)
        rows.append([f"{n} photos, scribbles", "given", f"{seconds:.0f} s", f"{peak / 1e9:.1f} GB"])
    yield "training", table(["examples", "regulariser", "time", "peak memory"], rows)
