"""Made-up volumes of tubes, among blobs and walls, as scanners of any voxel shape see them."""

import math

import numba
import numpy as np
from scipy import ndimage

from .curves import log_uniform

SIDE = 32
#: Two crops, one above the other.
SHAPE = (2 * SIDE, SIDE, SIDE)


def _tree(rng, radius):
    """Rows of points along branching curves: z, y, x, radius."""
    bend, parts = log_uniform(rng, 0.003, 0.1) / max(radius / 2, 1), []
    for _ in range(int(log_uniform(rng, 1, 2 + 14 / radius))):
        heading = rng.normal(size=3) if rng.random() < 0.8 else np.eye(3)[rng.integers(3)]
        along = np.arange(-rng.uniform(20, 80), rng.uniform(20, 80), 0.6)
        start, width = rng.random(3) * SHAPE, radius * rng.uniform(0.6, 1)
        if parts and rng.random() < 0.5:
            parent = parts[rng.integers(len(parts))]
            *start, width = parent[rng.integers(len(parent))] * (1, 1, 1, rng.uniform(0.5, 1))
            along = along[along >= 0]
        turns = np.repeat(rng.normal(0, 0.6 * bend, (len(along) // 12 + 1, 3)), 12, 0)[: len(along)]
        headings = heading / np.linalg.norm(heading) + np.cumsum(turns, 0)
        points = np.cumsum(0.6 * headings / np.linalg.norm(headings, axis=1, keepdims=True), 0)
        points += start - points[np.abs(along).argmin()]
        radii = np.maximum(np.linspace(width, width * rng.uniform(0.6, 1), len(along)), 0.6)
        parts.append(np.column_stack([points, radii]))
    return np.concatenate(parts)


@numba.njit(cache=True, fastmath=True)
def _rasterize(points, blur):
    """Coverage, truth and centre line. The truth ends at half the height of the blurred tube."""
    planes = np.zeros((3, *SHAPE), np.float32)
    for index in range(len(points)):
        pz, py, px, radius = points[index]
        # In a round section, blur moves the half height inwards before it moves it outwards.
        half = max(((1.177 * blur) ** 5 + radius**5) ** 0.2 - 0.4 * blur**2 / (radius + blur), 0.9)
        reach = max(radius, half) + 1.5
        for z in range(max(int(pz - reach), 0), min(int(pz + reach) + 1, SHAPE[0])):
            for y in range(max(int(py - reach), 0), min(int(py + reach) + 1, SHAPE[1])):
                for x in range(max(int(px - reach), 0), min(int(px + reach) + 1, SHAPE[2])):
                    distance = math.sqrt((z - pz) ** 2 + (y - py) ** 2 + (x - px) ** 2)
                    for plane, edge in enumerate((radius + 0.5, half + 0.5, 1.6)):
                        planes[plane, z, y, x] = max(
                            planes[plane, z, y, x], min(edge - distance, 1)
                        )
    return planes


class Scanner:
    """Makes samples like those of `samples.draw_sample`."""

    def __init__(self, rng):
        self.rng = rng
        noise = [
            ndimage.gaussian_filter(rng.standard_normal((112,) * 3, np.float32), grain, mode="wrap")
            for grain in (0, 0.7, 1.3, 2.5, 5, 12)
        ]
        self.noises = [volume / volume.std() for volume in noise]

    def _noise(self, finest, coarsest):
        corner = self.rng.integers(112 - np.array(SHAPE))
        window = tuple(slice(a, a + n) for a, n in zip(corner, SHAPE, strict=True))
        return self.noises[self.rng.integers(finest, coarsest + 1)][window]

    def _ground(self, sign):
        rng, volume = self.rng, np.zeros(SHAPE, np.float32)
        for _ in range(rng.integers(3)):
            volume += self._noise(1, 5) * log_uniform(rng, 0.02, 0.22)
        if rng.random() < 0.3:  # the wall of an organ
            volume += np.tanh(8 * self._noise(5, 5) - rng.normal(0, 4)) * rng.normal(0, 0.7)
        if rng.random() < 0.45:
            size = log_uniform(rng, 1, 9)
            balls = rng.random((int(log_uniform(rng, 1, 90 / size)), 4)) * (*SHAPE, 0.7 * size)
            balls[:, 3] += 0.6 * size
            volume += (
                _rasterize(balls, 0.0)[0] * rng.choice([sign, sign, -sign]) * rng.uniform(0.4, 1.5)
            )
        return volume

    def _scanned(self, volume, blur, thickness):
        """Thick slices along any axis, interpolated back to cubes as the product does."""
        rng, axis = self.rng, self.rng.integers(3)
        volume = ndimage.gaussian_filter(volume, blur, truncate=3)
        positions = np.arange(SHAPE[axis])
        centres = np.arange(-rng.random() * thickness, SHAPE[axis] + thickness, thickness)
        apart = np.abs(centres[:, None] - positions)
        if thickness == 1:
            apart = np.abs(positions[:, None] - positions)
        slab = np.clip(0.5 + thickness / 2 * rng.choice([1, 1, 0.5]) - apart, 0, 1) + 1e-4 ** (
            apart / 8 + 1
        )
        slices = np.tensordot(
            (slab / slab.sum(1, keepdims=True)).astype(np.float32), volume, (1, axis)
        )
        level = log_uniform(rng, 0.02, 0.6) * (rng.random() < 0.93)
        slices += level * rng.standard_normal(slices.shape, np.float32)
        tent = np.maximum(1 - apart.T / thickness, 0).astype(np.float32)
        volume = np.moveaxis(np.tensordot(tent, slices, 1), 0, axis)
        volume = (volume - volume.min()) / (np.ptp(volume) + 1e-6)
        gain = log_uniform(rng, 0.3, 1.1)
        return np.clip(volume * gain + rng.random() * (1 - gain), 0, 1)

    def _stroke(self, guide, slip):
        found = np.argwhere(guide)
        stroke = np.zeros(SHAPE, bool)
        for _ in range(self.rng.integers(1, 4) if len(found) else 0):
            offsets = np.abs(found - found[self.rng.integers(len(found))])
            near = found[(offsets <= self.rng.integers(1, 12, 3)).all(1)]
            stroke[
                *np.clip(near + self.rng.integers(-slip, slip + 1, 3), 0, np.array(SHAPE) - 1).T
            ] = 1
        return stroke

    def draw_sample(self):
        rng = self.rng
        sign, blur = rng.choice([-1, 1, 1]), log_uniform(rng, 0.2, 1.6)
        thickness = 1 if rng.random() < 0.5 else rng.uniform(1.2, 5)
        volume, truths, widths = self._ground(sign), [], []
        for family in range(rng.choice(3, p=(0.08, 0.67, 0.25))):
            radius = log_uniform(rng, 0.7, 6)
            cover, *truth = _rasterize(_tree(rng, radius), blur)
            cover *= np.exp(self._noise(2, 5) * rng.uniform(0, 0.3))
            contrast = rng.choice([-1, 1]) * rng.uniform(0.6, 2) if family else sign
            volume += cover * contrast * max(1, (blur / radius) ** 2, thickness / radius / 3)
            truths.append(truth)
            widths.append(3 * radius**2)
        truths = np.array(truths or np.zeros((1, 2, *SHAPE)), np.float32)
        every = truths.max(0)
        chosen = every if rng.random() < 0.2 else truths[rng.integers(len(truths))]
        on = self._stroke(chosen[1] > 0.8, rng.integers(2))
        off = self._stroke((every[1] > 0.8) & (chosen[0] == 0), 1) & (rng.random() < 0.6)
        off[rng.integers(2 * SIDE), rng.integers(SIDE), : rng.integers(SIDE)] = True
        planes = np.stack([*every, *chosen, on, off & (chosen[0] == 0)], -1) * 255
        image = self._scanned(volume, blur, thickness).astype(np.float32)
        width = np.mean(widths or [3])
        return (
            image.reshape(2, SIDE, SIDE, SIDE, 1),
            planes.astype(np.uint8).reshape(2, SIDE, SIDE, SIDE, 6),
            np.array([1, width, width], np.float32),
        )
