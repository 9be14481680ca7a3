"""Strands: chains that are joined through their junctions, as smooth centre lines with widths."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solveh_banded

from .._utils.arrays import Floats, Ints, Mask
from .chains import Chains, norm, offsets_of, ranges, unit
from .curves import Curves
from .junctions import NONE, Junctions
from .sections import measure_sections, tag_strands
from .voxels import Voxels

STEP_PIXELS, STEP_RADII = 3.0, 0.6  # between samples: the larger of the two
BENT = 1.4  # radii of a tip that peeling may have bent
DOUBTED = 1e-4  # the weight of a sample within a junction or an end


class Strands(NamedTuple):
    """Evenly spaced samples along each strand, from one end of its peeled curve to the other."""

    samples: Chains
    points: Floats
    tangents: Floats
    widths: Floats
    #: The flat index of a voxel at each sample, or -1 on a bridge.
    indices: Ints
    #: For each strand, the way between its samples.
    steps: Floats
    #: (strands, 2): the arms at its ends, and the samples from which each end is to be found anew.
    ends: Ints
    anchors: Ints
    #: For each arm, the sample at its junction.
    meetings: Ints


def follow_strands(voxels: Voxels, curves: Curves, junctions: Junctions) -> Strands:
    """Of curves that have a chain."""
    chains, (arms, partners, mains, zones) = curves.chains, junctions
    first, paired = chains.limits.ravel(), np.flatnonzero(partners > np.arange(len(partners)))
    through = np.column_stack([first[paired], first[partners[paired]]])
    walk = Chains.of(np.vstack([chains.links, through]), len(chains.vertices))
    strands = Chains(chains.vertices[walk.vertices], walk.offsets)
    arcs, ends = strands.arcs(curves.points), first.searchsorted(walk.ends)
    origins, lengths = arcs[strands.offsets[:-1]], np.diff(arcs[strands.limits]).ravel()

    # How far each vertex is from the nearest junction's zone.
    along = chains.arcs(curves.points)
    low, high = (along[chains.limits] + zones.reshape(-1, 2) * [1, -1]).T
    clearances = np.minimum(along - chains.spread(low), chains.spread(high) - along)
    clearances = np.minimum(clearances, 1e9)[walk.vertices]
    radii, starts = curves.radii[strands.vertices], strands.offsets[:-1]
    n_clear = np.add.reduceat(clearances > 0, starts)
    mean = np.add.reduceat(radii * (clearances > 0), starts) / np.maximum(n_clear, 1)
    radius = np.where(n_clear, mean, np.minimum.reduceat(radii, starts))

    counts = np.maximum(np.ceil(lengths / np.maximum(STEP_PIXELS, STEP_RADII * radius)), 2)
    steps, offsets = np.maximum(lengths / counts, 1e-3), offsets_of(counts.astype(int) + 1)
    samples = Chains(np.arange(offsets[-1]), offsets)
    step, ways = samples.spread(steps), ranges(0 * starts, samples.sizes) * samples.spread(steps)
    places = np.interp(samples.spread(origins) + ways, arcs, np.arange(len(arcs)))
    nearest = np.rint(places).astype(int).clip(*samples.spread(strands.limits).T)
    vertex = strands.vertices[nearest]
    indices, rough = curves.indices[vertex], curves.points[vertex]
    is_jump = np.abs(arcs[nearest] - samples.spread(origins) - ways) > voxels.spacing.max()
    for axis in range(3):
        coordinates = curves.points[strands.vertices, axis]
        rough[:, axis] = np.interp(places, np.arange(len(arcs)), coordinates)

    # Peeling bends a tip, and a side branch is lost in its parent.
    is_tip, is_side = mains[ends] == NONE, (mains[ends] != NONE) & (partners[ends] == NONE)
    margins = is_tip * (BENT * arms.radii[ends] + voxels.spacing.max()) + is_side * zones[
        ends
    ].clip(0)
    margins = np.ceil(margins / steps[:, np.newaxis] + 0.5 * is_side)
    margins *= np.minimum(counts / np.maximum(margins.sum(axis=1), 1), 1)[:, np.newaxis]
    anchors = samples.limits + (margins + 1e-9).astype(int) * [1, -1]
    lowest, highest = samples.spread(anchors).T
    is_within = (lowest <= samples.vertices) & (samples.vertices <= highest)
    is_clear = is_within & (clearances[nearest] > step / 2) & ~is_jump
    is_bridged = indices < 0

    size = np.maximum(samples.spread(radius), voxels.spacing.max())
    guide = smooth(rough, np.where(is_clear, 1, 0.05), samples, np.maximum(1.2 * size, 2.5) / step)
    chosen = np.flatnonzero(is_clear & ~_dilate(is_bridged, 2))
    around = np.maximum(curves.radii[vertex], samples.spread(radius))[chosen]
    given = indices[chosen], guide[chosen], _tangents(guide, samples)[chosen], around
    tag_strands(
        voxels,
        curves.indices,
        curves.indices[strands.vertices],
        strands.spread(np.arange(len(starts))),
    )
    sections = measure_sections(voxels, *given, np.maximum(step[chosen], 1))
    chosen = chosen[sections.is_closed]
    # A side branch at a shallow angle needs longer to come clear.
    found = np.append(chosen, -1)[chosen.searchsorted(np.add(anchors, [0, 1])) - [0, 1]]
    is_near = np.abs(found - samples.limits) <= 4 * margins
    is_own = (anchors[:, :1] <= found) & (found <= anchors[:, 1:])
    anchors = np.where(is_side & is_near & is_own, found, anchors)
    weights, widths = np.where(is_bridged, 1, DOUBTED), 2 * samples.spread(radius)
    weights[chosen], widths[chosen] = 1, sections.widths[sections.is_closed]
    rough[chosen] = sections.centres[sections.is_closed]
    reach = np.maximum(np.maximum(0.7 * size, 1.5 * voxels.spacing.max()), 2.5) / step
    points = smooth(rough, weights, samples, reach)
    # Over a long stretch of junctions, the smoothest line may leave the mask.
    is_astray = (weights < 1) & ~is_jump & (norm(points - rough) > 0.7 * curves.radii[vertex] + 1)
    if is_astray.any():
        points = smooth(rough, np.where(is_astray, 0.1, weights), samples, reach)
    widths = smooth(widths, np.where(is_bridged, DOUBTED, weights), samples, reach, order=1)

    # A ring starts at a junction, if it has one.
    position = np.empty(len(chains.vertices), np.int64)
    position[walk.vertices[::-1]] = np.arange(len(arcs))[::-1]
    here, there = (
        position[first],
        position[first[np.where(partners == NONE, np.arange(len(first)), partners)]],
    )
    way = np.where(
        np.abs(here - there) > 1, arcs[np.minimum(here, there)], (arcs[here] + arcs[there]) / 2
    )
    owner = strands.offsets.searchsorted(here, "right") - 1
    meetings = offsets[owner] + np.rint((way - origins[owner]) / steps[owner]).astype(int)
    tangents = _tangents(points, samples)
    return Strands(samples, points, tangents, widths, indices, steps, ends, anchors, meetings)


def smooth(
    values: Floats, weights: Floats, chains: Chains, reach: Floats, order: int = 2
) -> Floats:
    """Whittaker's smoother, along each chain and over about `reach` samples.

    It penalises differences of this order. The second shrinks no curve, carries a line smoothly
    over samples that have no weight, and straight on past its ends.
    """
    stiffness = np.minimum(reach, 30) ** (2 * order)
    for back in range(1, order + 1):
        stiffness[chains.offsets[1:] - back] = 0
    stencil, n = np.diff(np.eye(order + 1), order)[:, 0], len(values)
    bands = np.zeros((order + 1, n))
    bands[0] = weights
    for i, j in zip(*np.triu_indices(order + 1), strict=True):
        bands[j - i, i:] += stencil[i] * stencil[j] * stiffness[: n - i]
    # About each chain's start, since large coordinates would drown the small weights.
    origins = chains.spread(values[chains.offsets[:-1]])
    moves = ((values - origins).T * weights).T
    return origins + solveh_banded(bands, moves, lower=True, check_finite=False)


def _tangents(points: Floats, chains: Chains) -> Floats:
    first, last = chains.spread(chains.limits).T
    before, after = np.maximum(chains.vertices - 1, first), np.minimum(chains.vertices + 1, last)
    return unit(points.take(after, axis=0) - points.take(before, axis=0))


def _dilate(flags: Mask, reach: int) -> Mask:
    return np.convolve(flags, np.ones(2 * reach + 1))[reach:-reach] > 0
