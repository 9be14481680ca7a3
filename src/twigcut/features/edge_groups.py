"""Sort the edges of an image into kinds of boundary, by k-means on the colour difference."""

import numpy as np
from numpy.typing import ArrayLike

from .._utils.arrays import Floats, Ints
from .._utils.grid import edge_ends
from .._utils.jit import kernel
from ..data.prepared_image import PreparedImage
from ..errors import InputError

N_GROUPS = 10
MAX_SAMPLES = 20_000
ROUNDS = 20


def edge_groups(image: ArrayLike, n_groups: int = N_GROUPS, *, signed: bool = True) -> Ints:
    """The `groups` of `cooperative_cut`, ``(2, 4, height, width)``, for an image on 8 neighbours.

    With `signed` differences, dark to light is another kind of boundary than light to dark. Edges
    with no difference get the number `n_groups`, which means ungrouped. The result repeats.
    """
    if not 0 < n_groups < 255:
        raise InputError(f"there cannot be {n_groups} groups; ask for 1 to 254")
    return group_edges(PreparedImage(image), n_groups, signed)


def group_edges(image: PreparedImage, n_groups: int, signed: bool) -> Ints:
    differences = np.zeros((3, len(image.offsets), *image.shape), np.float32)
    for k, offset in enumerate(image.offsets):
        tails, heads = edge_ends(image.shape, offset)
        for out, channel in zip(differences[:, k], image.rgb, strict=True):
            np.subtract(channel[tails], channel[heads], out=out[tails])
    flat = differences.reshape(3, -1) if signed else np.abs(differences.reshape(3, -1))
    changing = np.flatnonzero(flat.any(axis=0))
    samples = flat[:, changing[:: len(changing) // MAX_SAMPLES + 1]]
    centres = _k_means(np.hstack([samples, -samples]) if signed else samples, n_groups)
    groups = np.stack([_nearest(flat, centres), _nearest(flat, -centres if signed else centres)])
    return groups.reshape(2, *differences.shape[1:])


def _k_means(samples: Floats, k: int) -> Floats:
    """Lloyd's algorithm from a seeded k-means++ start. Centres may repeat."""
    centres = np.zeros((k, 3), np.float32)
    distances = np.ones(samples.shape[1])
    for i, draw in enumerate(np.random.default_rng(0).random(k) if samples.size else []):
        centres[i] = samples[:, np.searchsorted(np.cumsum(distances), draw * distances.sum())]
        new = np.square(samples - centres[i, :, np.newaxis]).sum(axis=0, dtype=float)
        distances = np.minimum(distances, new) if i else new
    for _ in range(ROUNDS):
        nearest = _nearest(np.ascontiguousarray(samples), centres)
        sizes = np.bincount(nearest, minlength=k)[:, np.newaxis]
        sums = np.column_stack([np.bincount(nearest, channel, k) for channel in samples])
        centres = np.where(sizes, sums / np.maximum(sizes, 1), centres).astype(np.float32)
    return centres


@kernel
def _nearest(points: Floats, centres: Floats) -> Ints:
    nearest = np.full(points.shape[1], len(centres), np.uint8)
    # Blocks keep the points in cache while the loop over them is vectorised.
    for start in range(0, len(nearest), 4096):
        red, green, blue = points[0, start : start + 4096], points[1, start:], points[2, start:]
        found, least = nearest[start:], np.full(len(red), np.inf, np.float32)
        for k in range(len(centres)):
            r, g, b = centres[k]
            for i in range(len(red)):
                distance = (red[i] - r) ** 2 + (green[i] - g) ** 2 + (blue[i] - b) ** 2
                closer = (distance < least[i]) & ((red[i] != 0) | (green[i] != 0) | (blue[i] != 0))
                least[i] = min(distance, least[i])
                found[i] = k if closer else found[i]
    return nearest
