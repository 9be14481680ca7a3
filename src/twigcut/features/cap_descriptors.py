"""What a learned cap may know of its group. The groups have no identity from image to image."""

import numpy as np
from scipy.special import expit

from .._utils.arrays import Floats, Ints
from .._utils.grid import edge_ends
from .edge_groups import N_GROUPS
from .label_hints import LabelHints

N_DESCRIPTORS = 8
SCALE = 0.01  # caps are about this share of their group, and so get weights like the edges'


def describe_groups(hints: LabelHints, groups: Ints) -> Floats:
    """Compute ``(groups, descriptors)``, each a length of boundary.

    Four count the group's edges by the sides that the colours of their two ends suggest. So a kind
    of boundary that also runs through the background can stay dear, and one that runs from the
    object to the background can be cheap. One counts smooth edges most, as edge weights do.
    The others depend on the group's size alone.
    """
    image, inside = hints.image, expit(hints.rgb_odds)
    counts = np.zeros((N_GROUPS + 1, 5))
    for k, offset in enumerate(image.offsets):
        ends = edge_ends(image.shape, offset)
        squares = np.square(image.rgb_differences[k][ends[0]]).ravel()
        smooth = np.exp(-squares / (2 * image.mean_square_difference or 1))
        for way, (here, there) in enumerate([ends, ends[::-1]]):
            p, q, group = (
                inside[here].ravel(),
                inside[there].ravel(),
                groups[way, k][ends[0]].ravel(),
            )
            for column, share in enumerate(
                [p * (1 - q), p * q, (1 - p) * (1 - q), (1 - p) * q, smooth]
            ):
                counts[:, column] += np.bincount(group, share, N_GROUPS + 1)
    sizes = counts[:-1, :4].sum(axis=1)
    side = np.full(N_GROUPS, inside.size ** (1 - 1 / inside.ndim))
    return np.column_stack(
        [SCALE * counts[:-1], np.sqrt(sizes), side, SCALE * sizes**2 / inside.size]
    )
