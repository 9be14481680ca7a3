"""Synthetic volumes: organs, vessels, cells, layers and pores, as scanners show them."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import ndimage

from twigcut._utils.arrays import Floats, Mask, Shape
from twigcut._utils.resample import fit_shape, resize

Generator = np.random.Generator


def _noise(shape: Shape, size: float, rng: Generator) -> Floats:
    """Smooth, with a spread of 1 and features of about this size."""
    cells = tuple(int(n / size) + 2 for n in shape)
    field = resize(rng.standard_normal(cells, np.float32), shape)
    return field / field.std()


def _frame(shape: Shape, rng: Generator, spread: float) -> Floats:
    """Compute ``(3, *shape)`` coordinates along random axes, from a point near the middle."""
    centre = (0.5 + rng.uniform(-spread, spread, 3)) * shape
    axes = np.linalg.qr(rng.normal(size=(3, 3)))[0] if rng.random() < 0.8 else np.eye(3)
    points = np.indices(shape, np.float32) - centre.astype(np.float32).reshape(3, 1, 1, 1)
    return np.einsum("ij,j...->i...", axes.astype(np.float32), points)


def _lump(shape: Shape, rng: Generator, spread: float) -> Mask:
    """A ball, box or sausage: perhaps bent, bumpy or hollow."""
    radius = rng.uniform(0.1, 0.36) * min(shape)
    points = _frame(shape, rng, spread) / np.float32(radius)
    points[1] += np.float32(rng.choice([0, rng.normal(0, 0.4)])) * np.square(points[0])
    points /= np.exp(rng.normal(0, rng.choice([0, 0.2, 0.45]), (3, 1, 1, 1))).astype(np.float32)
    size = (
        np.abs(points).max(axis=0)
        if rng.random() < 0.12
        else np.sqrt(np.square(points).sum(axis=0))
    )
    size += rng.choice([0, 0.08, 0.2]) * _noise(shape, radius * rng.uniform(0.4, 1.2), rng)
    return (size < 1) & (size > (rng.uniform(0.5, 0.85) if rng.random() < 0.07 else -np.inf))


def _tubes(shape: Shape, rng: Generator, spread: float, start: Floats | None = None) -> Mask:
    """A tree of vessels, or a single one."""
    radii = np.zeros(shape, np.float32)

    def branch(position: Floats, heading: Floats, radius: float, left: int) -> None:
        turns = rng.normal(
            0, rng.choice([0.005, 0.04, 0.08]), (int(rng.uniform(0.5, 2) * min(shape)), 3)
        )
        headings = heading + np.cumsum(turns, axis=0)
        headings /= np.linalg.norm(headings, axis=1, keepdims=True)
        path = position + np.cumsum(headings, axis=0) / 2
        within = ((path >= 0) & (path < shape)).all(axis=1)
        radii[*path[within].astype(int).T] = radius
        for fork in rng.integers(len(path), size=rng.integers(1, 4) if left else 0):
            thinner = max(radius * rng.uniform(0.5, 0.9), 0.8)
            branch(path[fork], headings[fork] + rng.normal(0, 0.7, 3), thinner, left - 1)

    position = (0.5 + rng.uniform(-spread, spread, 3)) * shape if start is None else start
    heading = rng.normal(size=3) if rng.random() < 0.75 else rng.permutation([1.0, 0, 0])
    radius, forks = np.exp(rng.uniform(0, 1.6 if start is None else 1)), rng.choice([0, 0, 1, 2, 3])
    for way in (1, -1):
        branch(position, way * heading / np.linalg.norm(heading), radius, int(forks))
    distance, nearest = ndimage.distance_transform_edt(radii == 0, return_indices=True)
    return np.asarray(distance < radii[*nearest])


def _lump_with_tubes(shape: Shape, rng: Generator, spread: float) -> Mask:
    lump = _lump(shape, rng, spread)
    return lump | _tubes(shape, rng, spread, np.argwhere(lump).mean(axis=0) if lump.any() else None)


def _pores(shape: Shape, rng: Generator, spread: float) -> Mask:
    """Many components or a network, all through the volume."""
    return ndimage.gaussian_filter(_noise(shape, rng.uniform(4, 14), rng), 1.5) > rng.uniform(
        0, 1.4
    )


def _layer(shape: Shape, rng: Generator, spread: float) -> Mask:
    """All on one side of a plane, or between two; perhaps wavy. Not every object is compact."""
    height = _frame(shape, rng, spread)[rng.integers(3)]
    height += rng.choice([0, 2, 5]) * _noise(shape, rng.uniform(10, 40), rng)
    thickness = np.inf if rng.random() < 0.65 else rng.uniform(3, 0.5 * min(shape))
    return (height > 0) & (height < thickness)


_OBJECTS: list[Callable[[Shape, Generator, float], Mask]] = [
    *[_lump] * 5,
    *[_tubes, _lump_with_tubes] * 2,
    *[_layer] * 3,
    _pores,
]


def draw_volume(scans: Sequence[Floats], rng: Generator) -> tuple[Floats, Mask, Floats]:
    """Colours, truth and spacing. Parts of the real `scans` serve as some of the backgrounds."""
    shape = fit_shape(np.exp(rng.normal(0, 0.15, 3)), rng.uniform(50_000, 260_000))
    n_channels = rng.choice([1, 1, 1, 1, 1, 3])

    def material() -> Floats:
        tone = rng.random((n_channels, 1, 1, 1), np.float32)
        return tone + np.float32(rng.choice([0, 0, 0.03, 0.1])) * _noise(
            shape, rng.uniform(1, 8), rng
        )

    values, own = material(), material()
    own += np.float32(0.2) * np.sign(own.mean() - values.mean())
    if rng.random() < 0.15:
        tissue, truth = _cells(shape, rng)
        values = values + tissue
    else:
        if scans and rng.random() < 0.25:
            values = values / 2 + resize(scans[int(rng.integers(len(scans)))][0], shape) / 2
        for _ in range(rng.choice([0, 0, 1, 2, 4])):
            other = own if rng.random() < 0.25 else material()
            values = np.where(_OBJECTS[rng.integers(len(_OBJECTS))](shape, rng, 0.5), other, values)
        truth = _OBJECTS[rng.integers(len(_OBJECTS))](shape, rng, 0.15)
        if rng.random() < 0.2:  # a wall or a gap around it
            values = np.where(ndimage.binary_dilation(truth, iterations=2), material(), values)
        if rng.random() < 0.15:
            own = np.where(_noise(shape, 10, rng) > 0.8, material(), own)
        values = np.where(truth, own, values)
    return _scan(values, truth, rng)


def _cells(shape: Shape, rng: Generator) -> tuple[Floats, Mask]:
    """Packed cells with membranes between them, and the one in the middle."""
    n_cells, centres = rng.integers(6, 60), np.zeros(shape, np.uint8)
    centres[*rng.integers(0, shape, (n_cells, 3)).T] = np.arange(n_cells) + 1
    nearest = ndimage.distance_transform_edt(
        centres == 0, return_distances=False, return_indices=True
    )
    points = np.indices(shape) + [2 * _noise(shape, 12, rng) for _ in shape]
    cells = ndimage.map_coordinates(centres[*nearest], points, order=0, mode="nearest")
    walls = ndimage.morphological_gradient(cells, 2) > 0
    tones = rng.normal(0, rng.choice([0.01, 0.1, 0.3]), n_cells + 1)[cells]
    tissue = tones + rng.choice([-0.6, 0.6]) * walls * (1 + 0.3 * _noise(shape, 6, rng))
    return tissue.astype(np.float32), cells == cells[*np.floor_divide(shape, 2)]


def _scan(values: Floats, truth: Mask, rng: Generator) -> tuple[Floats, Mask, Floats]:
    """Add blur, uneven light, thick slices and noise."""
    values = ndimage.gaussian_filter(values, rng.choice([0, 0, 0.5, 0.8, 1.3]), axes=(1, 2, 3))
    values += np.float32(rng.choice([0, 0.03, 0.08])) * _noise(truth.shape, 40, rng)
    thickness = rng.choice([1, 1, 1, 1, 2, 3, 5])
    shape = (max(truth.shape[0] // thickness, 1), *truth.shape[1:])
    values, spacing = resize(values, shape), np.divide(truth.shape, shape)
    truth = resize(truth, shape) >= (0.5 if thickness < 3 else 0.35)
    level = rng.choice([0, 0.01, 0.03, 0.06, 0.12, 0.2, 0.3])
    values = values + np.float32(level) * rng.standard_normal(values.shape, np.float32)
    values = (values - values.min()) / (np.ptp(values) + np.float32(1e-6))
    return np.broadcast_to(values, (3, *shape)), truth, spacing
