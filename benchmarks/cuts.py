"""Minimum cuts, against PyMaxflow and thinmaxflow."""

from statistics import geometric_mean
from unittest import mock

import numpy as np

import twigcut
from experiments.tables import table
from twigcut.graphcut.maxflow import network

from . import peers, problems
from .timing import extra_memory, in_new_process, timed

REPEATS = 3


def our_cut(problem):
    return twigcut.min_cut(problem.unary, problem.weights, problem.seeds, offsets=problem.offsets)


def race_once(problem):
    """Seconds to solve (ours, PyMaxflow, thinmaxflow), and for it all (ours, PyMaxflow)."""
    solving, saturate = [], network.saturate

    def timed_saturate(*args, **options):
        seconds, mask = timed(saturate, *args, **options)
        solving.append(seconds)
        return mask

    with mock.patch.object(network, "saturate", timed_saturate):
        whole, cut = timed(our_cut, problem)
    building, (graph, nodes) = timed(peers.pymaxflow_graph, problem)
    pymaxflow, flow = timed(graph.maxflow)
    reading, _ = timed(graph.get_grid_segments, nodes)
    thin, _ = timed(peers.thinmaxflow_graph(problem).maxflow)

    unary, seeds = problem.unary.astype(float), problem.seeds
    energy = flow + np.minimum(unary[seeds == 0], 0).sum() + unary[seeds == 2].sum()
    assert np.isclose(cut.energy, energy, rtol=1e-7, atol=1e-3), (cut.energy, energy)
    return sum(solving), pymaxflow, thin, whole, building + pymaxflow + reading


def race(problem):
    """Our milliseconds from arrays to mask; how many times as fast we solve, and do it all."""
    ours, pymaxflow, thin, whole, theirs = np.min(
        [race_once(problem) for _ in range(REPEATS)], axis=0
    )
    return 1000 * whole, min(pymaxflow, thin) / ours, theirs / whole


def summary(races):
    milliseconds, solving, whole = np.transpose(races)
    means = (
        f"{geometric_mean(milliseconds):.1f} ms",
        *(f"{geometric_mean(x):.1f}×" for x in (solving, whole)),
    )
    return [*means, f"{solving.min():.1f}×", f"{whole.min():.1f}×"]


def peak_memory(solve, problem):
    corner = (slice(20),) * problem.unary.ndim
    parts = problem.unary[corner], problem.weights[(..., *corner)], problem.seeds[corner]
    solve(problems.Problem(*parts, problem.offsets))
    return extra_memory(solve, problem) / problem.unary.size


def other_interfaces(problem):
    """Edge lists, and a re-solve after one more stroke."""
    tails, heads, weights = peers.edge_list(problem)
    edges, flat = np.column_stack([tails, heads]), problem.unary.ravel()

    def pymaxflow_edges():
        graph = peers.maxflow.Graph[float](len(flat), len(edges))
        nodes = graph.add_nodes(len(flat))
        graph.add_edges(tails, heads, weights, weights)
        graph.add_grid_tedges(nodes, *np.reshape(peers.terminals(problem), (2, -1)))
        graph.maxflow()
        graph.get_grid_segments(nodes)

    stroked = problem.seeds.copy()
    stroked[100:103, 100:130] = 2
    rounds = []
    for _ in range(REPEATS):
        graph = twigcut.Graph(problem.unary.shape)
        graph.solve(*problem[:3])
        rounds.append(
            [
                timed(pymaxflow_edges)[0],
                timed(twigcut.min_cut_edges, flat, edges, weights, problem.seeds.ravel())[0],
                timed(our_cut, problem._replace(seeds=stroked))[0],
                timed(graph.solve, problem.unary, problem.weights, stroked)[0],
            ]
        )
    theirs, listed, fresh, again = np.min(rounds, axis=0)
    return theirs / listed, fresh / again


def run(data):
    families = problems.families(data)
    rows, everything = [], []
    for name, family in families.items():
        for strength, factor in problems.SMOOTHING.items():
            races = [race(problem.smoothed(factor)) for problem in family]
            rows.append([f"{name} ({len(family)})", strength, *summary(races)])
            everything += races
    rows.append(
        [f"**all {len(everything)}**", "", *(f"**{cell}**" for cell in summary(everything))]
    )
    columns = ["our time", "solving", "arrays to mask", "worst solving", "worst arrays to mask"]
    yield "cuts", table(["problems", "smoothing", *columns], rows)

    rows = [[name, *summary([race(each)])[:3]] for name, each in problems.unusual(data).items()]
    yield "unusual-cuts", table(["problem", *columns[:3]], rows)

    rows = []
    for name, family in families.items():
        ours, theirs = (
            in_new_process(peak_memory, f, family[0]) for f in (our_cut, peers.pymaxflow_mask)
        )
        rows.append([name, f"{ours:.0f}", f"{theirs:.0f}", f"{ours / theirs:.2f}"])
    yield (
        "cut-memory",
        table(["first problem of", "our bytes a pixel", "PyMaxflow's", "ratio"], rows),
    )

    listed, again = map(
        geometric_mean, np.transpose([other_interfaces(p) for p in families["`iseg`"]])
    )
    rows = [
        ["`min_cut_edges`", "PyMaxflow's `add_edges`, arrays to mask", f"{listed:.1f}×"],
        ["`Graph.solve` after one more stroke", "a fresh `min_cut`", f"{again:.1f}×"],
    ]
    yield "other-cuts", table(["on the `iseg` problems", "against", "as fast"], rows)
