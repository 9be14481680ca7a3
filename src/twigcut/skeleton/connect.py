"""Join what the strokes of one object mark, and drop what they do not."""

from collections.abc import Iterable

import numpy as np

from .._utils.arrays import Floats, Ints, Mask
from .._utils.components import fill_from_nearest, label_components
from ..graphcut.energy import Energy

STEP_COST = 0.02  # beside the evidence against a pixel, which is about 1 where it is clear


def links(energy: Energy, labels: Ints, objects: Iterable[int]) -> Ints:
    """The seeds, with more on paths that join those of each object where the unaries mind least.

    No path crosses the seeds or paths of another label. Strokes that those wall in stay apart.
    """
    seeds = energy.seeds.copy()
    for label in objects:
        rivals = np.delete(energy.unary, label, axis=0).min(axis=0)
        against = np.maximum(energy.unary[label] - rivals, 0) * (labels != label)
        cost = STEP_COST + against / (np.median(against[against > 0]) if against.any() else 1)
        cost[(seeds > 0) & (seeds != label + 1)] = np.inf
        seeds[_tree(cost, seeds == label + 1)] = label + 1
    return seeds


def without_islands(labels: Ints, seeds: Ints, objects: Iterable[int]) -> Ints:
    """Components of an object that hold none of its seeds go to the nearest label that stays.

    An object with no seeds keeps its largest component.
    """
    dropped = np.zeros(labels.shape, bool)
    for label in objects:
        components, _ = label_components(labels == label)
        marked = components[seeds == label + 1]
        kept = (
            marked if len(marked) else np.bincount(components.ravel(), minlength=2)[1:].argmax() + 1
        )
        dropped |= (components > 0) & ~np.isin(components, kept)
    if not dropped.any():
        return labels
    return fill_from_nearest(labels, dropped)


def _tree(cost: Floats, marks: Mask) -> Mask:
    """From the first stroke, the cheapest path to the nearest other one, until all are reached."""
    from skimage.graph import MCP_Geometric  # slow to import

    strokes, n_strokes = label_components(marks)
    tree, reached = np.zeros_like(marks), strokes == 1
    for _ in range(n_strokes - 1):
        search = MCP_Geometric(cost)
        waiting = np.argwhere(marks & ~reached)
        costs, _ = search.find_costs(np.argwhere(reached), waiting, find_all_ends=False)
        end = tuple(waiting[costs[tuple(waiting.T)].argmin()])
        if np.isfinite(costs[end]):
            tree[tuple(np.transpose(search.traceback(end)))] = True
        reached |= tree | (strokes == strokes[end])
    return tree
