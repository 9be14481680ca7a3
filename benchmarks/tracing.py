"""`trace` beside scikit-image's `skeletonize` with skan."""

import numpy as np
import skan
from skimage.morphology import skeletonize

import twigcut
from experiments.tables import table
from tests.helpers.tubes import random_volume

from .timing import extra_memory, fastest, in_new_process


def retinas(data, rows, columns):
    masks = [twigcut.read_mask(path) > 0 for path in sorted(data.glob("vessels/masks/*"))]
    return np.block([[masks[row * columns + k] for k in range(columns)] for row in range(rows)])


def trees(_, side):
    """One for every 750,000 voxels, each at a random place."""
    rng, mask = np.random.default_rng(0), np.zeros((side,) * 3, bool)
    for number in range(side**3 // 750_000):
        tree = random_volume(3 * number + 2).mask[:side, :side, :side]
        corner = rng.integers(0, side + 1 - np.array(tree.shape))
        mask[tuple(map(slice, corner, corner + tree.shape))] |= tree
    return mask


INPUTS = {
    "2 megapixels": (retinas, 1, 2),
    "24 megapixels": (retinas, 5, 5),
    "238³": (trees, 238),
    "512³": (trees, 512),
}


def ours(mask):
    return twigcut.trace(mask).lengths


def theirs(mask):
    return skan.Skeleton(skeletonize(mask)).path_lengths()


def memory_of(method, mask):
    method(random_volume(2).mask if mask.ndim == 3 else mask[:900, :900].copy())
    return extra_memory(method, mask)


def run(data):
    rows = []
    for name, (make, *sizes) in INPUTS.items():
        mask = make(data, *sizes)
        seconds = fastest(*(lambda f=f, mask=mask: f(mask) for f in (ours, theirs)), repeats=3)
        memory = [in_new_process(memory_of, method, mask) / 1e6 for method in (ours, theirs)]
        times = [f"{each:.3f} s" for each in seconds]
        rows.append(
            [name, *times, f"{seconds[1] / seconds[0]:.1f}×", *(f"{m:.0f} MB" for m in memory)]
        )
    header = ["", "twigcut", "scikit-image with skan", "As fast", "twigcut's memory", "Theirs"]
    yield "tracing", table(header, rows)
