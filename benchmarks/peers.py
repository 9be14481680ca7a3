"""The same problems in the peers' terms."""

import maxflow
import numpy as np
import thinmaxflow
from skimage.morphology import skeletonize

from twigcut._utils.grid import edge_ends

HARD = 1e9


def terminals(problem):
    unary = np.where(problem.seeds == 0, problem.unary, HARD * (3.0 - 2 * problem.seeds))
    return np.maximum(-unary, 0), np.maximum(unary, 0)


def pymaxflow_graph(problem, extra_nodes=0, extra_edges=0):
    size = problem.unary.size
    graph = maxflow.Graph[float](size + extra_nodes, size * len(problem.offsets) + extra_edges)
    nodes = graph.add_grid_nodes(problem.unary.shape)
    for offset, weights in zip(problem.offsets, problem.weights, strict=True):
        structure = np.zeros((3,) * len(offset))
        structure[tuple(np.add(offset, 1))] = 1
        graph.add_grid_edges(nodes, weights, structure, symmetric=True)
    graph.add_grid_tedges(nodes, *terminals(problem))
    return graph, nodes


def pymaxflow_mask(problem):
    graph, nodes = pymaxflow_graph(problem)
    graph.maxflow()
    return ~graph.get_grid_segments(nodes)


def edge_list(problem):
    nodes = np.arange(problem.unary.size).reshape(problem.unary.shape)
    ends = [edge_ends(nodes.shape, offset) for offset in problem.offsets]
    tails, heads = (
        np.concatenate([nodes[end[side]] for end in ends], axis=None) for side in (0, 1)
    )
    weights = [plane[end[0]] for plane, end in zip(problem.weights, ends, strict=True)]
    order = np.argsort(tails, kind="stable")  # a node's arcs together, which suits the cache
    return tails[order], heads[order], np.concatenate(weights, axis=None)[order]


def thinmaxflow_graph(problem):
    tails, heads, weights = (part.tolist() for part in edge_list(problem))
    graph = thinmaxflow.GraphDouble(problem.unary.size, len(weights))
    graph.add_node(problem.unary.size)
    for node, pair in enumerate(np.reshape(terminals(problem), (2, -1)).T.tolist()):
        graph.add_tweights(node, *pair)
    for tail, head, weight in zip(tails, heads, weights, strict=True):
        graph.add_edge(tail, head, weight, weight)
    return graph


def cldice(truth, guess):
    precision, recall = truth[skeletonize(guess)].mean(), guess[skeletonize(truth)].mean()
    return 2 * precision * recall / (precision + recall)
