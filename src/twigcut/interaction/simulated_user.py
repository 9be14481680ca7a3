"""The many ways in which people point at an object."""

from functools import cached_property

import numpy as np
from scipy import ndimage

from .._utils.arrays import Floats, Ints, Mask, Shape
from .._utils.outline import coordinates
from .._utils.resample import fit_shape, resize
from .._utils.window import Window
from ..data.hints import BACKGROUND, OBJECT
from . import strokes
from .slices import slices_marked


def strokes_for(truth: Ints, rng: np.random.Generator) -> Ints:
    """Draw a few lines on each label of a truth that has at least two."""
    seeds = np.zeros(truth.shape, np.min_scalar_type(int(truth.max()) + 1))
    for label in np.unique(truth[truth > 0]).tolist():
        drawn = SimulatedUser(np.where(truth < 0, truth, truth == label), rng).scribbles()
        seeds[drawn > 0] = truth[drawn > 0].astype(seeds.dtype) + 1
    return seeds


class SimulatedUser:
    """Draws random hints for a truth in which both of two labels occur. No seed is wrong."""

    def __init__(self, truth: Ints, rng: np.random.Generator) -> None:
        self._truth, self._rng = truth, rng
        self._side = float(truth.size ** (1 / truth.ndim))
        self._depths = {mark: strokes.depth_of(truth == mark - 1) for mark in (BACKGROUND, OBJECT)}

    @cached_property
    def _reach(self) -> float:
        """About the object's radius."""
        return float((np.count_nonzero(self._truth > 0) / np.pi) ** (1 / self._truth.ndim)) + 5

    def blank(self) -> Ints:
        return np.zeros(self._truth.shape, np.uint8)

    def scribbles(self) -> Ints:
        """A few thin lines on the object and around it."""
        rng, seeds = self._rng, self.blank()
        if seeds.ndim == 3:
            return slices_marked(self._truth, rng)
        width = rng.choice([1, 3, 5, 7, 11])
        for _ in range(rng.choice([1, 1, 1, 2, 3, 5])):
            self._stroke(
                seeds, OBJECT, self._deep_pixel(), rng.uniform(0.8, 4) * self._reach, width
            )
        for _ in range(rng.choice([1, 2, 3, 3, 4, 6])):
            self._stroke(
                seeds, BACKGROUND, self._pixel_around(), rng.uniform(0.2, 0.9) * self._side, width
            )
        return seeds

    def frame(self) -> Ints:
        """A straight line along the object, and a few more that fence it in."""
        rng, seeds = self._rng, self.blank()
        points = coordinates(self._truth[::3, ::3] != 0) * 3.0
        if len(points) < 3:
            return self.scribbles()
        centre, width = points.mean(axis=0), rng.choice([3, 5, 5, 7])
        spreads, axes = np.linalg.eigh(np.cov(points.T))
        near = np.flatnonzero(self._sparse(OBJECT))
        offsets = np.column_stack(np.unravel_index(3 * near, seeds.shape)) - centre
        weights = self._sparse(OBJECT) ** 2
        weights[near] *= np.exp(-np.square(offsets).sum(axis=1) / (0.4 * self._reach) ** 2) + 1e-9
        length, heading = rng.uniform(1, 2.6) * np.sqrt(spreads[1]), np.arctan2(*axes[:, 1])
        self._stroke(
            seeds,
            OBJECT,
            self._pick(weights, OBJECT),
            length,
            width,
            4,
            heading + rng.normal(0, 0.3),
        )
        n = rng.choice([2, 3, 3, 3, 4])
        for angle in rng.uniform(0, 7) + np.arange(n) * 2 * np.pi / n:
            for turn in rng.normal(0, np.linspace(0.2, 2, 8)):  # until there is room
                way = np.array([np.sin(angle + turn), np.cos(angle + turn)])
                reach = np.quantile((points - centre) @ way, rng.choice([0.9, 1]))
                index = (
                    centre + way * (reach + rng.uniform(0.1, 0.8) * min(self._reach, 90) + 6)
                ).astype(int)
                if (
                    (index >= 0).all()
                    and (index < seeds.shape).all()
                    and self._depths[BACKGROUND][*index] > 5
                ):
                    start, length = (
                        index @ [seeds.shape[1], 1],
                        rng.uniform(0.7, 2) * min(self._reach + 15, 110),
                    )
                    heading = angle + turn + np.pi / 2 + rng.normal(0, 0.25)
                    self._stroke(seeds, BACKGROUND, int(start), length, width, 5, heading)
                    break
        return seeds

    def daubs(self) -> Ints:
        """Short dabs on the object's thickest parts, and a wide brush far around it."""
        rng, seeds = self._rng, self.blank()
        width = rng.uniform(0.025, 0.09) * self._side
        for _ in range(rng.choice([1, 1, 2, 3, 5])):
            start = self._deep_pixel(6)
            size = min(width, 1.5 * float(self._depths[OBJECT].flat[start]))
            self._stroke(seeds, OBJECT, start, rng.uniform(0, 1.5) * self._reach, size)
        for _ in range(rng.choice([1, 2, 2, 3, 5, 12])):
            start = self._pick(np.minimum(self._sparse(BACKGROUND), width) ** 3)
            self._stroke(seeds, BACKGROUND, start, rng.uniform(0.1, 2.5) * self._side, width)
        return seeds

    def clicks(self) -> Ints:
        rng, seeds = self._rng, self.blank()
        width = rng.choice([1, 5, 9])
        for _ in range(rng.choice([1, 1, 2, 3, 5])):
            self._stroke(seeds, OBJECT, self._deep_pixel(), 0, width)
        for _ in range(rng.choice([0, 0, 1, 2, 4])):
            self._stroke(seeds, BACKGROUND, self._pixel_around(), 0, width)
        return seeds

    def trimap(self) -> Ints:
        """All but a band along the boundary."""
        seeds, band = self.blank(), self._rng.uniform(8, 30)
        for mark, depth in self._depths.items():
            seeds[depth > min(band, 0.7 * depth.max())] = mark
        # The image's edge is no boundary.
        seeds[ndimage.distance_transform_cdt(self._truth == 0) > band] = BACKGROUND
        return seeds

    def box(self) -> Window:
        close, shape = Window.holding(self._truth != 0), self._truth.shape
        slack = (
            self._rng.uniform(0, self._rng.choice([0.03, 0.12]), (2, len(shape))) * 2 * self._reach
        )
        return Window.of(*np.clip(close + slack * [[-1], [1]], 0, shape).astype(int))

    def prior(self) -> Mask:
        """The truth as another tool might give it: blurred, wavy, without thin parts; or right."""
        rng, shape = self._rng, self._truth.shape
        signed = self._depths[OBJECT] - self._depths[BACKGROUND]
        if rng.random() < 0.25:
            return np.asarray(signed > 0 if rng.random() < 0.7 else signed >= 0)
        small = resize(
            np.clip(signed, -1, 1), fit_shape(shape, signed.size / rng.uniform(2, 9) ** 2)
        )
        small = ndimage.gaussian_filter(small, rng.uniform(0.3, 1.2)) + rng.normal(0, 0.2)
        for cells, size in ((60, 0.3), (1000, 0.2)):
            small += resize(
                rng.normal(0, rng.uniform(0, size), fit_shape(shape, cells)), small.shape
            )
        near = np.abs(signed) < 25
        prior = np.where(near, resize(small, shape) > 0, signed > 0)
        if rng.random() < 0.3:  # a part is lost
            index = self._pick((self._sparse(OBJECT) > 0) / (self._sparse(OBJECT) + 1))
            part = _near(index, int(rng.uniform(0.2, 0.8) * self._reach), shape)
            prior[part] = ndimage.binary_opening(prior[part], iterations=int(rng.integers(2, 6)))
        return prior if prior.any() and not prior.all() else signed > 0

    def spoilt(self, mask: Mask) -> Mask:
        """Remove or add a large region, as where a tool took the wrong part."""
        rng, shape = self._rng, mask.shape
        noise = resize(rng.normal(size=fit_shape(shape, mask.size / self._reach**2 * 2 + 4)), shape)
        near = self._depths[BACKGROUND] < self._reach
        spoilt = mask & (noise < 0.6) if rng.random() < 0.6 else mask | (near & (noise > 0.8))
        return spoilt if spoilt.any() and not spoilt.all() else mask

    def corrections(self, seeds: Ints, predicted: Mask, n: int) -> Ints:
        """Add to `seeds` up to `n` short strokes where `predicted`, of any size, is wrong."""
        seeds, rng = seeds.copy(), self._rng
        truth = self._truth[(slice(None, None, 2),) * seeds.ndim]
        wrong = ((resize(predicted, truth.shape) > 0.5) != (truth > 0)) & (truth >= 0)
        depth = ndimage.distance_transform_cdt(np.pad(wrong, 1)).astype(np.float32)
        depth = depth[(slice(1, -1),) * seeds.ndim]
        for _ in range(n):
            if not depth.any():
                break
            index = self._draw(depth**3)
            depth[_near(index, int(3 * depth.flat[index]) + 8, depth.shape)] = 0
            mark = int(truth.flat[index]) + 1
            doubled = np.multiply(np.unravel_index(index, depth.shape), 2)
            start = int(np.ravel_multi_index(tuple(doubled), seeds.shape))
            self._stroke(
                seeds, mark, start, rng.choice([0, 15, 30, 30, 60]), rng.choice([3, 3, 5]), 2
            )
        return seeds

    def touch_ups(self, seeds: Ints, n: int) -> Ints:
        """Add to `seeds` up to `n` short strokes that hug the boundary or follow a thin part."""
        seeds, rng = seeds.copy(), self._rng
        shape = fit_shape(seeds.shape, seeds.size / 30**2 + 1)
        reach = rng.uniform(2, 5) * resize(rng.random(shape), seeds.shape) + 0.7
        # The image's edge is no boundary.
        reach *= ndimage.maximum_filter(self._truth != 0, 13)
        slivers = {mark: depth * (depth < reach) for mark, depth in self._depths.items()}
        for mark in rng.choice([BACKGROUND, OBJECT, OBJECT], n).tolist():
            indices = np.flatnonzero(slivers[mark])
            if len(indices):
                start = int(rng.choice(indices))
                seeds[strokes.along_the_middle(slivers[mark], start, rng.uniform(5, 35), 3)] = mark
        return seeds

    def _stroke(
        self,
        seeds: Ints,
        mark: int,
        start: int,
        length: float,
        width: float,
        margin: float = 0,
        heading: float | None = None,
    ) -> None:
        depth = self._depths[mark]
        margin = margin or width / 2 + min(
            self._rng.uniform(0.2, 0.7) * float(depth.flat[start]), 30.0
        )
        if seeds.ndim == 3:
            seeds, depth, start = strokes.slice_through(
                start, int(self._rng.integers(3)), seeds, depth
            )
        seeds[strokes.freehand(depth, start, length, width, margin, heading, self._rng)] = mark

    def _deep_pixel(self, power: float = 3) -> int:
        return self._pick(self._sparse(OBJECT) ** power, OBJECT)

    def _pixel_around(self) -> int:
        depth = self._sparse(BACKGROUND) / min(self._reach, self._side / 8)
        return self._pick(depth**2 * np.exp(-depth * self._rng.uniform(1, 4)))

    def _sparse(self, mark: int) -> Floats:
        """Every third pixel, which is quicker to draw from."""
        return self._depths[mark].ravel()[::3].astype(float)

    def _pick(self, weights: Floats, mark: int = BACKGROUND) -> int:
        return 3 * self._draw(weights) if weights.any() else int(self._depths[mark].argmax())

    def _draw(self, weights: Floats) -> int:
        sums = np.cumsum(weights, dtype=float)
        return int(np.searchsorted(sums, self._rng.random() * sums[-1], side="right"))


def _near(index: int, reach: int, shape: Shape) -> tuple[slice, ...]:
    """The box around a flat index."""
    return tuple(slice(max(i - reach, 0), i + reach) for i in np.unravel_index(index, shape))
