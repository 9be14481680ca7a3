"""Cooperative cuts against the authors' C++, and alpha-expansion against gco."""

import json
from statistics import geometric_mean

import gco
import numpy as np

import twigcut
from experiments.protocol import potts_problem
from experiments.tables import table

from . import peers
from .problems import Problem
from .timing import fastest

METHODS = ["exact", "greedy", "one_pass", "iterative_bound"]
UNITS = 100  # gco takes integers


def cooperative_race(path, known):
    """For each method: its time in PyMaxflow cuts, and its energy above the reference."""
    with np.load(path) as file:
        arrays = dict(file)
    plain = Problem(arrays["unary"].astype(float), arrays["weights"].astype(float), arrays["seeds"])
    calls = [
        lambda method=method: twigcut.cooperative_cut(**arrays, method=method) for method in METHODS
    ]
    references = [known["energy"].get(method, known["energy"]["exact"]) for method in METHODS]
    above = [1 - call().energy / energy for call, energy in zip(calls, references, strict=True)]
    unit, *seconds = fastest(lambda: peers.pymaxflow_mask(plain), *calls)
    return np.divide(seconds, unit), above


def expansion_race(example):
    """How many times as fast as gco we are, and our energy above its own."""
    unary, weights = (np.rint(part * UNITS).astype(np.intc) for part in potts_problem(example))
    for label, costs in enumerate(unary):
        costs[(example.seeds > 0) & (example.seeds != label + 1)] = 10**6
    tails, heads, listed = peers.edge_list(Problem(unary[0], weights, example.seeds))
    edges, costs = (
        np.column_stack([tails, heads]),
        np.ascontiguousarray(unary.reshape(len(unary), -1).T),
    )
    potts = 1 - np.eye(len(unary), dtype=np.intc)
    results = {}

    def theirs():
        results["gco"] = gco.cut_general_graph(edges, listed, costs, potts, down_weight_factor=1)

    def ours():
        results["ours"] = twigcut.alpha_expansion(unary, weights).labels.ravel()

    slow, fast = fastest(theirs, ours, repeats=2)
    energy = {
        name: costs[np.arange(len(costs)), labels].sum(dtype=float)
        + listed[labels[tails] != labels[heads]].sum(dtype=float)
        for name, labels in results.items()
    }
    return slow / fast, energy["ours"] / energy["gco"] - 1


def run(data):
    expected = json.loads((data / "cooperative" / "expected.json").read_text())
    races = [
        cooperative_race(data / "cooperative" / f"{name}.npz", known)
        for name, known in expected.items()
    ]
    rows = []
    for method, times, above in zip(METHODS, *np.transpose(races, (1, 2, 0)), strict=True):
        authors = [known["time_in_pymaxflow_cuts"].get(method) for known in expected.values()]
        theirs = f"{geometric_mean(authors):.1f}" if all(authors) else ""
        rows.append(
            [
                f"`{method}`",
                f"{geometric_mean(times):.2f}",
                f"{times.max():.2f}",
                theirs,
                f"{above.max():+.4%}",
            ]
        )
    yield (
        "cooperative",
        table(["method", "time", "worst time", "the authors' C++", "worst energy"], rows),
    )

    rows = []
    for name, step in (("graz", 4), ("msrc", 1)):
        speed, above = np.transpose(
            list(map(expansion_race, twigcut.read_dataset(data / name)[::step]))
        )
        cells = (
            f"{geometric_mean(speed):.1f}×",
            f"{speed.min():.1f}×",
            f"{above.mean():+.3%}",
            f"{above.max():+.3%}",
        )
        rows.append([f"`{name}` ({len(speed)})", *cells])
    yield (
        "expansion",
        table(["problems", "as fast", "at worst", "mean energy", "worst energy"], rows),
    )
