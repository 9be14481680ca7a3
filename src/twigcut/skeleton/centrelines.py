"""An object as short straight pieces of centre line, each with its width."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from .._utils.arrays import Floats, Mask
from .._utils.outline import coordinates, inner_boundary
from .branches import TIP, Branch, graph_of, pruned, trace
from .peeling import peeled

CHORD = 6  # pixels; over fewer, the steps of the grid add to the length
SAMPLES = {2: 48, 3: 17}  # across a chord, in each direction at right angles to it
SMALL_RADIUS = 4.6  # pixels
RAYS = 31  # with which a tip is probed


class Centrelines(NamedTuple):
    #: (chords, 2, dimensions), in the unit of the spacing. A dot is a chord of no length.
    chords: Floats
    widths: Floats
    n_tips: int
    n_branch_points: int


def centrelines(mask: Mask, spacing: Floats) -> Centrelines:
    """Of a mask that is not empty."""
    if mask.ndim == 3:  # peeling would leave a shell around a cavity
        spaces, _ = ndimage.label(np.pad(~mask, 1, constant_values=True))
        mask = np.ascontiguousarray((spaces != spaces.flat[0])[1:-1, 1:-1, 1:-1])
    shape, curves = _Shape(mask, spacing), peeled(mask)
    branches = pruned(trace(curves, spacing), shape.radius_at, shape.pixel)
    branches = branches or [Branch(curves[:1] * spacing, (TIP, TIP))]
    lines = [_corners(each.points) for each in branches]
    for end in (1, 0):
        tipped = [
            k
            for k, each in enumerate(branches)
            if each.ends[end : end + 1] == (TIP,) and len(each.points) > 1
        ]
        for some in (tipped[start : start + 2048] for start in range(0, len(tipped), 2048)):
            for k, line in zip(some, shape.with_true_ends([lines[k] for k in some]), strict=True):
                lines[k] = line
        lines = [line[::-1] for line in lines]
    chords = np.concatenate([np.stack([line[:-1], line[1:]], axis=1) for line in lines])
    # One chord's width is noisy, and at a tip it is that of the cap.
    widths = np.split(shape.widths(chords), np.cumsum([len(line) - 1 for line in lines])[:-1])
    n_tips = sum(each.ends.count(TIP) for each in branches if len(each.points) > 1)
    smooth = [
        ndimage.median_filter(each, 3, mode="mirror") if len(each) > 2 else each for each in widths
    ]
    return Centrelines(chords, np.concatenate(smooth), n_tips, _n_branch_points(branches, shape))


def _corners(points: Floats) -> Floats:
    n_chords = max(round((len(points) - 1) / CHORD), min(len(points) // 3, 4), 1)
    return points[np.linspace(0, len(points) - 1, n_chords + 1).round().astype(int)]


def _n_branch_points(branches: list[Branch], shape: "_Shape") -> int:
    """Junctions that lie within one another's width are one crossing."""
    inner = [each for each in branches if each.ends and TIP not in each.ends]
    junctions = sorted({end for each in branches for end in each.ends} - {TIP})
    if not inner:
        return len(junctions)
    starts, stops = (np.array([each.points[end] for each in inner]) for end in (0, -1))
    close = np.linalg.norm(stops - starts, axis=1) < shape.radius_at(starts) + shape.radius_at(
        stops
    )
    pairs = np.searchsorted(junctions, [each.ends for each in inner])[close]
    return int(connected_components(graph_of(pairs, len(junctions)), directed=False)[0])


class _Shape:
    """Answers questions about a mask at any points."""

    def __init__(self, mask: Mask, spacing: Floats) -> None:
        self._mask, self._spacing, self.pixel = mask.view(np.uint8), spacing, float(spacing.min())
        self._edge = KDTree(coordinates(inner_boundary(mask)) * spacing, balanced_tree=False)

    def radius_at(self, points: Floats) -> Floats:
        return np.asarray(self._edge.query(points)[0]) + self.pixel / 2

    def cover(self, points: Floats) -> Floats:
        places = np.moveaxis(points / self._spacing, -1, 0)
        return ndimage.map_coordinates(self._mask, places, np.float32, 1, "grid-constant")

    def widths(self, chords: Floats) -> Floats:
        """From the cross-section's size, which has no bias for even and odd widths."""
        middles, along = chords.mean(axis=1), chords[:, 1] - chords[:, 0]
        n_across, n = chords.shape[2] - 1, SAMPLES[chords.shape[2]]
        reach = np.maximum(self.radius_at(middles), self.radius_at(chords).max(axis=1) - self.pixel)
        reach += 1.5 * self._spacing.max()
        grid = (np.indices((n,) * n_across).reshape(n_across, -1).T + 0.5) * 2 / n - 1
        covers = [
            self.cover(
                middles[part, None] + grid @ _across(along[part]) * reach[part, None, None]
            ).mean(axis=1)
            for part in np.array_split(np.arange(len(chords)), len(chords) // 4096 + 1)
        ]
        section = np.concatenate(covers) * (2 * reach) ** n_across
        return section if n_across == 1 else 2 * np.sqrt(section / np.pi)

    def with_true_ends(self, lines: Sequence[Floats]) -> list[Floats]:
        """Peeling bends a tip. A cut end stops at the cut, a round one at its centre."""

        def corners(lines: Sequence[Floats], back: int) -> Floats:
            return np.array([line[max(len(line) - back, 0)] for line in lines])

        radii = np.maximum(*(self.radius_at(corners(lines, back)) for back in (1, 3)))
        peeled_tips = corners(lines, 1)
        n_bent = np.rint(1.3 * radii / (CHORD * self.pixel)).astype(int)
        lines = [line[: max(len(line) - n, 2)] for line, n in zip(lines, n_bent, strict=True)]
        starts, along = corners(lines, 1), corners(lines, 1) - corners(lines, 3)
        # A curve goes on turning.
        turn = along - (corners(lines, 3) - corners(lines, 5))
        along += (
            turn
            * np.array([len(line) > 4 for line in lines])[:, None]
            * (radii > SMALL_RADIUS * self.pixel)[:, None]
            * 0.7
        )
        along /= np.maximum(np.linalg.norm(along, axis=1, keepdims=True), 1e-9)
        reach = np.linalg.norm(peeled_tips - starts, axis=1) + 2 * radii + 3 * self._spacing.max()

        # The mask on rays side by side, from behind the start to beyond the tip.
        shares = (np.arange(RAYS) + 0.5) * 2 / RAYS - 1
        spans = 1.3 * radii + 1.5 * self.pixel
        origins = starts[:, None] + shares[:, None] * _across(along)[:, :1] * spans[:, None, None]
        places = (np.arange(-12, 48) + 0.5) / 48 * reach[:, None]
        cover = self.cover(origins[:, :, None] + (places[..., None] * along[:, None])[:, None])
        section, cover = cover[..., :12].mean(axis=2), cover[..., 12:]
        central = np.abs(shares - (section @ shares / (section.sum(axis=1) + 1e-9))[:, None]) < 0.2
        profile = (cover * central[..., None]).sum(axis=1) / central.sum(axis=1, keepdims=True)
        goes_on = np.logical_and.accumulate(profile > 0.05, axis=1)
        middle = (profile * goes_on).mean(axis=1) / (profile[:, 0].clip(0.5, 1)) * reach
        area = (cover.sum(axis=1) * goes_on).mean(axis=1)
        mean_run = np.minimum(area / (section.sum(axis=1) + 1e-9) * reach, middle + self.pixel)
        # Cut ends give 0 here and round ones 1. A small end shows its form only if it is cut clean.
        roundness = (middle - mean_run) / (0.2 * radii)
        roundness[(radii < SMALL_RADIUS * self.pixel) & (roundness > 0.1)] = 0.5
        lengths = mean_run - np.pi / 4 * radii * np.clip(2 * roundness - 0.5, 0, 1)
        tips = starts + along * lengths[:, None]
        return [np.vstack([line, tip]) for line, tip in zip(lines, tips, strict=True)]


def _across(along: Floats) -> Floats:
    """(n, dimensions − 1, dimensions): unit vectors at right angles to each of these."""
    return np.linalg.svd(along[:, np.newaxis])[2][:, 1:]
