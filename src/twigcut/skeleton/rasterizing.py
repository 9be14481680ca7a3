"""Turn a tracing into a truth: object, background and unknown.

People click a few points on each root, so the lines cut corners, and most give no width. The lines
are therefore moved onto the ridge that the image shows, and widened to its edges.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from .._utils.arrays import Floats, Ints, Mask, Shape
from .._utils.jit import kernel
from ..data.examples import UNKNOWN
from .roots import Forest, Root

# Lengths are in pixels along the finest axis.
_SURVEY_REACH, _SURVEY_POINTS = 64, 2000
_RIM = 0.35  # to each side of the estimated outline, within which it is unknown
_FAINT = 0.2  # of a root's usual contrast: below it, the line has left the root
_BLIND_WIDTH = 5.0  # of lines of which neither the file nor an image tells the width


class _Tube(NamedTuple):
    points: Floats
    widths: Floats
    #: Where the image shows the root.
    is_seen: Mask


@dataclass(frozen=True)
class Ridges:
    """How the traced structures stand out in an image."""

    #: With channels last.
    image: NDArray[Any]
    #: The size of a pixel along each axis, the smallest being 1.
    spacing: Floats
    #: The weights of the channels in a mix in which the structures are bright.
    mix: Floats
    #: The usual width.
    width: float
    #: The mean contrast of the lines as they were traced, in standard deviations of the background.
    contrast: float

    @classmethod
    def learn(cls, forest: Forest, image: NDArray[Any], spacing: Floats) -> Self:
        """Learn them from the mean cross-section of a tracing in the unit of `spacing`."""
        unit = spacing.min()
        image, spacing = image.reshape(*image.shape[: len(spacing)], -1), spacing / unit
        roots = forest.transform(np.eye(len(spacing)) / unit).roots
        lines = [_resample(root)[0] for root in roots if root.length]
        if not lines:
            return cls(image, spacing, np.zeros(image.shape[-1]), _BLIND_WIDTH, np.inf)
        points = np.concatenate(lines)
        normals = np.concatenate([_find_normals(line, 3)[0] for line in lines])
        some = slice(None, None, len(points) // _SURVEY_POINTS + 1)
        offsets = np.arange(-_SURVEY_REACH, _SURVEY_REACH + 1)
        profiles = np.stack(
            list(_sample(image, spacing, points[some], normals[some], offsets)), axis=-1
        )
        profiles -= np.median(profiles, axis=1, keepdims=True)
        mean = profiles[:, np.abs(offsets) <= 1].mean(axis=(0, 1))
        ground = profiles[:, np.abs(offsets) > _SURVEY_REACH / 4].reshape(-1, len(mean))
        mean -= ground.mean(axis=0)
        noise = np.atleast_2d(np.cov(ground.T))
        # Fisher's discriminant. The ridge term keeps it from blurred, quiet chroma.
        ridge = 0.3 * np.trace(noise) / len(mean) + 1e-6 * (mean @ mean) + np.finfo(float).tiny
        mix = np.linalg.solve(noise + ridge * np.eye(len(mean)), mean)
        left, right, _ = _find_edges((profiles @ mix).mean(axis=0, keepdims=True), _SURVEY_REACH)
        width = float(np.clip(left[0] + right[0], 2, _SURVEY_REACH))
        return cls(image, spacing, mix, width, float(np.sqrt(max(mean @ mix, 0))))

    def follow(self, points: Floats) -> _Tube:
        """Move a line with steps of a pixel onto its ridge, and measure the width."""
        reach = int(3 * self.width + 6)
        offsets = np.arange(-2 * reach, 2 * reach + 1)
        for axis in range(points.shape[1] - 1):
            normals = _find_normals(points, self.width)[axis]
            profiles = self._profile(points, normals, offsets)
            *sides, _ = _find_edges(np.median(profiles, axis=0, keepdims=True), self.width)
            width = float(np.clip(np.sum(sides), max(self.width / 2, 2), 2 * self.width))
            fine, coarse = (
                ndimage.gaussian_filter1d(profiles, width * k, mode="nearest") for k in (0.25, 1)
            )
            ridge = (fine - coarse)[:, reach:-reach]
            # Clipped, so that a brighter neighbour is no better than the root itself. A root that
            # drowns in the noise stays where it was traced.
            distances = np.abs(offsets[reach:-reach])
            usual = np.median(ridge[:, distances <= width].max(axis=1))
            usual = max(usual, 2 * np.median(np.abs(ridge)))
            gain = np.tanh(ridge / usual) if usual > 0 else np.zeros_like(ridge)
            costs = 0.8 * distances / (distances + width) - gain
            path = _find_cheapest_path(costs, width / 16)
            points = points + normals * _smooth(path - float(reach), 2)[:, np.newaxis]
        window = 2 * int(2 * self.width + 4) + 1
        widths, peaks = [], []
        for axis in range(points.shape[1] - 1):
            normals = _find_normals(points, self.width)[axis]
            *edges, peak = _find_edges(self._profile(points, normals, offsets), self.width)
            # Side roots widen the cross-section over short stretches.
            left, right = (
                _smooth(np.minimum(_median(edge, window), 1.5 * _median(edge, 5 * window)), 2)
                for edge in edges
            )
            points = points + normals * ((right - left) / 2)[:, np.newaxis]
            widths.append(left + right)
            peaks.append(peak)
        peak = np.min(peaks, axis=0)
        # Where a root crosses another or leaves it, it has no edges either.
        is_seen = _median(peak, 2 * window + 1) > _FAINT * np.quantile(peak, 0.75)
        return _Tube(points, np.prod(widths, axis=0) ** (1 / len(widths)), is_seen)

    def _profile(self, points: Floats, normals: Floats, offsets: Ints) -> Floats:
        channels = _sample(self.image, self.spacing, points, normals, offsets)
        mixed = sum(weight * each for weight, each in zip(self.mix, channels, strict=True))
        return _smooth(np.asarray(mixed), 1.5)


def rasterize(
    forest: Forest,
    shape: Shape,
    spacing: Floats,
    ridges: Ridges | None = None,
    *,
    trust_outline: bool = True,
) -> Ints:
    """Draw a tracing as 1 on 0, with `UNKNOWN` along its outline and around its ends.

    Parameters
    ----------
    forest
        The tracing, in the unit of `spacing`.
    ridges
        With these the lines follow the image, which also gives the widths that the tracing lacks.
    trust_outline
        If false, only the centre line of a root without widths is object, and the rest of its
        width in the image is unknown.
    """
    unit = spacing.min()
    roots = forest.transform(np.eye(len(shape)) / unit, 1 / unit).roots
    # Many programs write one radius throughout where they have none.
    given = np.concatenate([[], *(root.widths for root in roots if root.length)])
    is_dummy = ridges is not None and len(np.unique(given)) == 1
    truth = np.zeros(shape, np.int8)
    usual = ridges.width if ridges else _BLIND_WIDTH
    drawn: list[tuple[Floats, Floats]] = []
    for root in roots:
        points, widths = _resample(root)
        tube = _Tube(points, np.full(len(points), usual), np.ones(len(points), bool))
        if ridges and len(points) > 2:
            tube = ridges.follow(points)
        is_given = (widths > 0) & (not is_dummy or not root.length)
        radii = np.where(is_given, widths, tube.widths) / 2
        is_sure = is_given | (ridges is not None and trust_outline)
        inner, outer = np.where(is_sure, radii - _RIM, 0), radii + np.where(is_sure, _RIM, 1.5)
        if trust_outline:
            inner[~tube.is_seen] = -1
            outer[~tube.is_seen] += usual
        outer[[0, -1] if root.parent < 0 else -1] += max(
            usual / 2, 2
        )  # people stop a little early or late
        points = tube.points
        drawn.append((points, radii))
        if root.parent >= 0:  # it may start beside its parent, or the two may have moved apart
            line, girths = drawn[root.parent]
            gaps = np.linalg.norm(line - points[0], axis=1) - girths
            if gaps.min() < 2 * usual:
                points = np.vstack([line[gaps.argmin()], points])
                inner, outer = np.append(inner[0], inner), np.append(outer[0], outer)
        flat = [(0, 0), (3 - len(shape), 0)]
        _paint(
            truth.reshape((1, *shape)[-3:]),
            np.pad(points, flat),
            np.pad(spacing / unit, flat[1], constant_values=1),
            inner,
            outer,
        )
    return truth


def _resample(root: Root) -> tuple[Floats, Floats]:
    along = np.linspace(0, root.length, int(np.ceil(root.length)) + 1)
    return root.locate(along), np.interp(along, root.distances, root.widths)


def _smooth(values: Floats, sigma: float) -> Floats:
    return ndimage.gaussian_filter1d(values, sigma, axis=0, mode="nearest")


def _median(values: Floats, size: int) -> Floats:
    return ndimage.median_filter(values, min(size, len(values)), mode="reflect")


def _find_normals(points: Floats, sigma: float) -> list[Floats]:
    """Return unit vectors across a line: one for each point in 2-D, and two in 3-D."""
    tangents = _normalize(_smooth(np.gradient(points, axis=0), sigma))
    if points.shape[1] == 2:
        return [tangents[:, ::-1] * [1, -1]]
    # The axis that the line follows least gives normals that turn smoothly.
    first = _normalize(np.cross(tangents, np.eye(3)[np.abs(tangents).max(axis=0).argmin()]))
    return [first, np.cross(tangents, first)]


def _normalize(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)


def _sample(
    image: NDArray[Any], spacing: Floats, points: Floats, normals: Floats, offsets: Ints
) -> Iterator[Floats]:
    """Yield each channel's cross-sections, as (points, offsets)."""
    where = (points.T[..., np.newaxis] + normals.T[..., np.newaxis] * offsets).T / spacing
    for channel in np.moveaxis(image, -1, 0):
        channel = channel.astype(np.float32) if channel.dtype == np.float16 else channel
        found = ndimage.map_coordinates(channel, where.T, float, order=1, mode="mirror")
        yield np.nan_to_num(found, posinf=0, neginf=0)


def _find_edges(profiles: Floats, width: float) -> tuple[Floats, Floats, Floats]:
    """Return how far to each side of its middle a profile first falls steeply, and how steeply.

    Half of its height would take in haze, root hairs and close neighbours.
    """
    middle, rows = profiles.shape[1] // 2, np.arange(len(profiles))
    edges, gradients = [], []
    for side in (profiles[:, middle::-1], profiles[:, middle:]):
        fall = np.pad(-np.diff(side, axis=1), [(0, 0), (1, 1)], mode="edge")
        near = fall[:, 1:-1] / (1 + np.arange(middle) / width)
        is_edge = (near >= near.max(axis=1, keepdims=True) / 2) & (fall[:, 1:-1] >= fall[:, 2:])
        k = is_edge.argmax(axis=1)
        before, top, after = (fall[rows, k + step] for step in range(3))
        vertex = (after - before) / 2 / np.maximum(2 * top - before - after, 1e-12)
        edges.append(k + 0.5 + np.clip(vertex, 0.5 * (k == 0) - 0.5, 0.5))
        gradients.append(top)
    return edges[0], edges[1], np.maximum(*gradients)


@kernel
def _find_cheapest_path(costs: Floats, step_cost: float) -> Ints:
    """Choose a column in each row, at most one from that of the row before (Viterbi)."""
    n_rows, n_columns = costs.shape
    totals, steps = costs.copy(), np.zeros(costs.shape, np.int8)
    for row in range(1, n_rows):
        for column in range(n_columns):
            best = totals[row - 1, column]
            for step in (-1, 1):
                if 0 <= column + step < n_columns:
                    total = totals[row - 1, column + step] + step_cost
                    if total < best:
                        best, steps[row, column] = total, step
            totals[row, column] += best
    path = np.full(n_rows, totals[-1].argmin())
    for row in range(n_rows - 1, 0, -1):
        path[row - 1] = path[row] + steps[row, path[row]]
    return path


@kernel
def _paint(truth: Ints, points: Floats, spacing: Floats, inner: Floats, outer: Floats) -> None:
    """Paint balls along a line: object within `inner` unless that is -1, unknown outside."""

    def span(centre: float, radius: float, axis: int) -> range:
        low, high = (centre - radius) / spacing[axis], (centre + radius) / spacing[axis]
        return range(max(int(np.floor(low)), 0), min(int(np.ceil(high)) + 1, truth.shape[axis]))

    for k in range(len(points)):
        after = min(k + 1, len(points) - 1)
        n_steps = 1 + int(2 * np.abs(points[after] - points[k]).max())
        for step in range(n_steps):
            z, y, x = points[k] + (points[after] - points[k]) * (step / n_steps)
            for i in span(z, outer[k], 0):
                for j in span(y, outer[k], 1):
                    for m in span(x, outer[k], 2):
                        dz, dy, dx = i * spacing[0] - z, j * spacing[1] - y, m * spacing[2] - x
                        distance = np.sqrt(dz * dz + dy * dy + dx * dx)
                        # The pixel under the line counts, so that a thin line has no gaps.
                        off = max(abs(dz) / spacing[0], abs(dy) / spacing[1], abs(dx) / spacing[2])
                        if inner[k] != -1 and (distance <= inner[k] or off <= 0.5):
                            truth[i, j, m] = 1
                        elif distance <= outer[k] and truth[i, j, m] == 0:
                            truth[i, j, m] = UNKNOWN
