"""Strands: chains that are joined through their junctions, as smooth centre lines with widths."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solveh_banded

from .._utils.arrays import Floats, Ints, Mask
from .chains import Chains, norm, ranges, unit
from .curves import Curves
from .junctions import NONE, Junctions
from .sections import measure_sections, tag_strands
from .voxels import Voxels

STEP_PIXELS, STEP_RADII = 3.0, 0.6  # between samples: the larger of the two
BENT = 1.4  # radii of a tip that peeling may have bent
DOUBTED = 1e-4  # the weight of a sample within a junction or an end
SIDES = np.arange(2)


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


class _Paths(NamedTuple):
    """The strands, still as vertices of the curves."""

    chains: Chains
    arcs: Floats
    #: For each vertex, how far it is from the nearest junction's zone; negative within.
    clearances: Floats
    #: (strands, 2): the arms at the ends.
    ends: Ints
    #: For each arm, its strand and the way along that to its junction.
    owners: Ints
    meetings: Floats


def follow_strands(voxels: Voxels, curves: Curves, junctions: Junctions) -> Strands:
    """Of curves that have a chain."""
    paths, voxel = _join_chains(curves, junctions), voxels.spacing.max()
    typical = _typical_radii(curves, paths)
    samples, steps, nearest, rough, is_jump = _sample(curves, paths, typical, voxel)
    vertices = paths.chains.vertices[nearest]
    indices, inscribed = curves.indices[vertices], curves.radii[vertices]
    step, radius = samples.spread(steps), samples.spread(typical)
    anchors = _find_anchors(junctions, paths.ends, samples, steps, voxel)
    low, high = samples.spread(anchors).T
    is_clear = (low <= samples.vertices) & (samples.vertices <= high) & ~is_jump
    is_clear &= paths.clearances[nearest] > step / 2
    is_bridged, size = indices < 0, np.maximum(radius, voxel)

    # A first smoothing gives the planes of the sections.
    guide = smooth(rough, np.where(is_clear, 1, 0.05), samples, np.maximum(1.2 * size, 2.5) / step)
    chosen = np.flatnonzero(is_clear & ~_dilate(is_bridged, 2))
    owners = paths.chains.spread(np.arange(len(steps)))
    tag_strands(voxels, curves.indices, curves.indices[paths.chains.vertices], owners)
    sections = measure_sections(
        voxels,
        indices[chosen],
        guide[chosen],
        _tangents(guide, samples)[chosen],
        np.maximum(inscribed, radius)[chosen],
        np.maximum(step[chosen], 1),
    )
    chosen, weights, widths = chosen[sections.is_closed], np.full(len(step), DOUBTED), 2 * radius
    weights[chosen], widths[chosen] = 1, sections.widths[sections.is_closed]
    rough[chosen] = sections.centres[sections.is_closed]
    # With no clear section, a chord says what the radius lacks: the voxel may be off the middle.
    is_crowded = samples.spread(np.maximum.reduceat(weights, samples.offsets[:-1]) < 1)
    crowded = np.flatnonzero(is_crowded & ~is_bridged)
    chords = voxels.chords(indices[crowded]).min(axis=1)
    widths[crowded] += (chords - 2 * inscribed[crowded]).clip(0, 1)

    reach = np.maximum(0.7 * size, max(1.5 * voxel, 2.5)) / step
    widths = smooth(widths, weights, samples, reach, order=1)
    weights[is_bridged] = 1
    points = smooth(rough, weights, samples, reach)
    # Over a long stretch of junctions, the smoothest line may leave the mask.
    is_astray = (weights < 1) & ~is_jump & (norm(points - rough) > 0.7 * inscribed + 1)
    if is_astray.any():
        points = smooth(rough, np.where(is_astray, 0.1, weights), samples, reach)

    meetings = np.rint(paths.meetings / steps[paths.owners]).astype(int)
    meetings += samples.offsets[paths.owners]
    # A side branch at a shallow angle needs longer to come clear, but not past its own junctions.
    found = np.append(chosen, -1)[chosen.searchsorted(anchors + SIDES) - SIDES]
    is_near = np.abs(found - samples.limits) <= 4 * np.abs(anchors - samples.limits)
    is_own = (anchors[:, :1] <= found) & (found <= anchors[:, 1:])
    passed = np.sort(meetings[junctions.partners != NONE])
    is_near &= passed.searchsorted(found) == passed.searchsorted(anchors)
    anchors = np.where(junctions.is_side[paths.ends] & is_near & is_own, found, anchors)
    tangents = _tangents(points, samples)
    return Strands(samples, points, tangents, widths, indices, steps, paths.ends, anchors, meetings)


def _join_chains(curves: Curves, junctions: Junctions) -> _Paths:
    chains, partners = curves.chains, junctions.partners
    first, arms = chains.limits.ravel(), np.arange(len(partners))
    through = first[np.column_stack([arms, partners])[partners > arms]]
    walk = Chains.of(np.vstack([chains.links, through]), len(chains.vertices))
    strands = Chains(chains.vertices[walk.vertices], walk.offsets)

    along, arcs = chains.arcs(curves.points), strands.arcs(curves.points)
    low, high = chains.spread(along[chains.limits] + junctions.zones.reshape(-1, 2) * [1, -1]).T
    clearances = np.minimum(along - low, high - along)[walk.vertices]

    position = np.empty(len(chains.vertices), np.int64)
    position[walk.vertices[::-1]] = np.arange(len(arcs))[::-1]
    here, there = position[first], position[first[np.where(partners == NONE, arms, partners)]]
    # A ring starts at a junction, if it has one.
    is_seam, owners = np.abs(here - there) > 1, strands.owners(here)
    meetings = ((arcs[here] + arcs[there]) / 2 - arcs[strands.offsets[owners]]) * ~is_seam
    return _Paths(strands, arcs, clearances, first.searchsorted(walk.ends), owners, meetings)


def _typical_radii(curves: Curves, paths: _Paths) -> Floats:
    """Of each strand, away from its junctions."""
    radii, starts = curves.radii[paths.chains.vertices], paths.chains.offsets[:-1]
    n_clear = np.add.reduceat(paths.clearances > 0, starts)
    mean = np.add.reduceat(radii * (paths.clearances > 0), starts) / np.maximum(n_clear, 1)
    return np.where(n_clear, mean, np.minimum.reduceat(radii, starts))


def _sample(
    curves: Curves, paths: _Paths, radii: Floats, voxel: float
) -> tuple[Chains, Floats, Ints, Floats, Mask]:
    """Even samples, and the step on each strand.

    Then for each sample: the nearest position in the paths, its point, and whether it lies on a
    jump from one side of a crossing to the other.
    """
    chains, arcs = paths.chains, paths.arcs
    starts, stops = arcs[chains.limits].T
    least = max(STEP_PIXELS, voxel / 8)  # so that the samples are few however long the voxels
    counts = np.ceil((stops - starts) / np.maximum(least, STEP_RADII * radii)).clip(2)
    samples, steps = Chains.consecutive(counts.astype(int) + 1), (stops - starts) / counts
    ways = samples.spread(starts) + ranges(0 * samples.sizes, samples.sizes) * samples.spread(steps)
    nearest = np.rint(np.interp(ways, arcs, np.arange(len(arcs)))).astype(int)
    nearest = nearest.clip(*samples.spread(chains.limits).T)
    axes = curves.points.take(chains.vertices, axis=0).T
    points = np.column_stack([np.interp(ways, arcs, axis) for axis in axes])
    return samples, steps.clip(1e-3), nearest, points, np.abs(arcs[nearest] - ways) > voxel


def _find_anchors(
    junctions: Junctions, ends: Ints, samples: Chains, steps: Floats, voxel: float
) -> Ints:
    """The outermost samples to trust: peeling bends a tip, and a side branch joins its parent."""
    is_side = junctions.is_side[ends]
    bent = junctions.is_tip[ends] * (BENT * junctions.arms.radii[ends] + voxel)
    ways = np.where(is_side, junctions.zones[ends], bent)
    margins = np.ceil(ways / steps[:, np.newaxis] + 0.5 * is_side)
    margins *= np.minimum((samples.sizes - 1) / margins.sum(axis=1).clip(1), 1)[:, np.newaxis]
    return samples.limits + (margins + 1e-9).astype(int) * [1, -1]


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
