"""The geometry of made-up lines, as rows of segments: x0, y0, x1, y1, radius, strength."""

import math

import numba
import numpy as np
from scipy.spatial import Voronoi


def log_uniform(rng, low, high):
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def draw_layout(rng, size, radius):
    """The segments of one family of lines, and whether they enclose cells."""
    layouts = (_trees, _fibres, _cracks, _streets, _mesh, _venation, _loops)
    layout = layouts[rng.choice(7, p=(0.27, 0.19, 0.13, 0.13, 0.16, 0.06, 0.06))]
    return layout(rng, size, radius).astype(np.float32), layout is _mesh


def draw_bands(rng, size, radius):
    """The segments of streets or rivers."""
    layout = _streets if rng.random() < 0.7 else _trees
    return layout(rng, size, radius).astype(np.float32)


def _walk(rng, start, heading, length, radii, bend, jag=0.0, strength=1.0):
    """A curve whose curvature drifts, and whose points jump sideways by about `jag`."""
    step = max(3.0, radii[0] * 0.8)
    count = max(int(length / step), 2)
    knots = rng.normal(0, bend * step, count // int(rng.integers(2, 9)) + 2)
    along = np.linspace(0, 1, count + 1)
    angles = heading + np.cumsum(np.interp(along, np.linspace(0, 1, len(knots)), knots))
    angles += rng.normal(0, jag, count + 1)
    steps = step * np.stack([np.cos(angles), np.sin(angles)], 1)
    points = start + np.cumsum(steps, 0) - steps[0]
    segments = np.empty((count, 6))
    segments[:, :2], segments[:, 2:4] = points[:-1], points[1:]
    segments[:, 4] = radii[0] + (radii[1] - radii[0]) * along[1:]
    segments[:, 5] = strength
    return segments


def _crossing(rng, size, heading=None):
    """A start outside or inside the picture, and a heading that leads through it."""
    heading = rng.uniform(0, 2 * np.pi) if heading is None else heading
    back = rng.uniform(0.2, 0.9) * size * np.array([np.cos(heading), np.sin(heading)])
    return rng.uniform(0.1, 0.9, 2) * size - back, heading


def _count(rng, size, radius, most):
    return max(1, round(log_uniform(rng, 1, max(1.5, min(most, size / radius / 9)))))


def _trees(rng, size, radius, jag=None):
    bend = log_uniform(rng, 0.005, 0.09) / max(radius / 2, 1) ** 0.5
    jag = rng.choice([0, 0, 0.15]) if jag is None else jag
    spread, thinning = rng.uniform(0.4, 1.4), rng.uniform(0.35, 0.9)
    branches = log_uniform(rng, 0.7, 5)
    queue = [
        (*_crossing(rng, size), size * rng.uniform(0.8, 1.6), radius * rng.uniform(0.6, 1), 0)
        for _ in range(_count(rng, size, radius, 4))
    ]
    parts = []
    while queue and len(parts) < 45:
        start, heading, length, width, depth = queue.pop(0)
        radii = width, max(width * rng.uniform(0.4, 1), 0.4)
        part = _walk(rng, start, heading, length, radii, bend * 1.2**depth, jag)
        parts.append(part)
        for _ in range(rng.poisson(branches / (1 + depth)) if depth < 3 else 0):
            x0, y0, x1, y1, parent, _ = part[rng.integers(len(part))]
            turn = rng.choice([-1, 1]) * spread * rng.uniform(0.6, 1.2)
            child = max(parent * thinning * rng.uniform(0.6, 1.1), 0.4)
            reach = max(length * rng.uniform(0.2, 0.7), 12 * child)
            heading = math.atan2(y1 - y0, x1 - x0) + turn
            queue.append((np.array([x0, y0]), heading, reach, child, depth + 1))
    return np.concatenate(parts)


def _cracks(rng, size, radius):
    segments = _trees(rng, size, min(radius, 6), jag=rng.uniform(0.25, 0.7))
    segments[:, 4] *= np.exp(rng.normal(0, 0.25, len(segments)))
    return segments[: int(log_uniform(rng, 80, 900))]


def _fibres(rng, size, radius):
    bend = log_uniform(rng, 0.001, 0.05) / max(radius / 2, 1) ** 0.5
    common, scatter = rng.uniform(0, 2 * np.pi), rng.choice([0.2, 3, 3])
    longest, unevenness = rng.choice([0.4, 1.5, 1.5]) * size, rng.uniform(0, 0.5)
    parts = []
    for _ in range(_count(rng, size, radius, 22) + 1):
        start, heading = _crossing(rng, size, rng.normal(common, scatter))
        width, strength = np.exp(-np.abs(rng.normal(0, unevenness, 2))) * (radius, 1)
        length = max(longest * rng.uniform(0.4, 1), 16 * width)
        parts.append(_walk(rng, start, heading, length, (width, width), bend, 0, strength))
    return np.concatenate(parts)


def _loops(rng, size, radius):
    bend = rng.uniform(0.06, 0.16) / max(radius / 1.5, 1)
    return np.concatenate(
        [
            _walk(rng, rng.uniform(0, size, 2), rng.uniform(0, 7), size * 1.5, (radius,) * 2, bend)
            for _ in range(_count(rng, size, radius, 5))
        ]
    )


def _streets(rng, size, radius):
    common, bend = rng.choice([0, rng.uniform(0, np.pi)]), rng.choice([1e-5, 1e-5, 0.002])
    parts = []
    for index in range(_count(rng, size, radius, 7) + 1):
        heading = common + np.pi / 2 * (index + 2 * rng.integers(2))
        start, heading = _crossing(rng, size, heading + (rng.random() < 0.15) * rng.normal())
        if parts and rng.random() < 0.4:
            start = parts[-1][rng.integers(len(parts[-1]) // 2), :2]
        width = radius * rng.choice([1, 1, 0.7, 0.45])
        parts.append(_walk(rng, start, heading, 2 * size, (width, width), bend))
    return np.concatenate(parts)


def _mesh(rng, size, radius):
    """The walls of warped Voronoi cells, as of membranes, foam or dried mud."""
    radius = min(radius, 5)
    cell = log_uniform(rng, max(16, 8 * radius), 90)
    sites = rng.uniform(-0.5, 1.5, (int(4 * (size / cell) ** 2) + 8, 2)) * size
    diagram = Voronoi(sites)
    ridges = np.array(diagram.ridge_vertices)
    walls = diagram.vertices[ridges[(ridges >= 0).all(1)]]
    walls = walls[(np.abs(walls - size / 2).max(2) < 0.8 * size).any(1)].clip(-size, 2 * size)
    walls = walls[rng.random(len(walls)) >= rng.choice([0, 0, 0.25])]
    along = np.linspace(0, 1, 9)[:, None]
    points = walls[:, :1] * (1 - along) + walls[:, 1:] * along
    for wavelength in cell * rng.uniform((2, 1, 0.6, 0.3), (5, 2, 1, 0.6)):
        waves = rng.normal(0, 4.4 / wavelength, (2, 2))
        points = points + np.sin(points @ waves + rng.uniform(0, 7, 2)) * wavelength * 0.06
    looks = np.exp(-np.abs(rng.normal(0, rng.uniform(0.05, 0.4), (len(walls), 1, 2))))
    looks = np.broadcast_to(looks * (radius, 1), (len(walls), 8, 2))
    return np.concatenate([points[:, :-1], points[:, 1:], looks], 2).reshape(-1, 6)


def _venation(rng, size, radius):
    return np.concatenate([_trees(rng, size, radius), _mesh(rng, size, max(radius / 4, 0.5))])


@numba.njit(cache=True, fastmath=True)
def rasterize(segments, size, blur, softness, fading):
    """Planes of the lines: coverage, strength, nearness to the axis, truth and centre line.

    The truth ends where the profile has half its height once it is blurred by `blur`. Lines
    thinner than the thickest are fainter by the ratio of the radii to the power of `fading`.
    """
    planes = np.zeros((5, size, size), np.float32)
    thickest = segments[:, 4].max() if len(segments) else 1.0
    for index in range(len(segments)):
        x0, y0, x1, y1, radius, strength = segments[index]
        strength *= max((radius / thickest) ** fading, 0.3)
        ramp = max(1.0, 2 * softness * radius)
        half_width = max((radius**3.3 + (1.177 * blur) ** 3.3) ** (1 / 3.3), 0.7)
        reach = max(radius + ramp / 2, half_width) + 1.5
        dx, dy = x1 - x0, y1 - y0
        inverse = 1 / (dx * dx + dy * dy + 1e-6)
        for y in range(max(int(min(y0, y1) - reach), 0), min(int(max(y0, y1) + reach) + 1, size)):
            left, right = int(min(x0, x1) - reach), int(max(x0, x1) + reach) + 1
            for x in range(max(left, 0), min(right, size)):
                t = min(max(((x - x0) * dx + (y - y0) * dy) * inverse, 0.0), 1.0)
                distance = math.sqrt((x - x0 - t * dx) ** 2 + (y - y0 - t * dy) ** 2)
                cover = min(0.5 + (radius - distance) / ramp, 1.0)
                planes[0, y, x] = max(planes[0, y, x], cover)
                planes[1, y, x] = max(planes[1, y, x], cover * strength)
                planes[2, y, x] = max(planes[2, y, x], 1 - distance / radius)
                planes[3, y, x] = max(planes[3, y, x], min(0.5 + half_width - distance, 1.0))
                planes[4, y, x] = max(planes[4, y, x], min(1.5 - distance, 1.0))
    return planes
