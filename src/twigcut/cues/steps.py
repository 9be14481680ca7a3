"""How much an image changes from each pixel to its eight neighbours."""

import numpy as np

from ..arrays import Floats
from ..grid import all_neighbours
from ..jit import frozen, kernel

OFFSETS = all_neighbours(2)


def edge_steps(channels: Floats) -> Floats:
    """(offsets, *shape): how far `channels` change along each edge; 0 off the grid."""
    return _steps(frozen(channels, np.float32))


@kernel
def _steps(channels: Floats) -> Floats:
    _, height, width = channels.shape
    steps = np.zeros((len(OFFSETS), height, width), np.float32)
    for k, (down, across) in enumerate(OFFSETS):
        start, stop = max(-across, 0), width - max(across, 0)
        for y in range(height - down):
            out = steps[k, y, start:stop]
            for channel in channels:
                tails, heads = channel[y, start:stop], channel[y + down, start + across :]
                for x in range(len(out)):
                    out[x] += (tails[x] - heads[x]) ** 2
            for x in range(len(out)):
                out[x] = np.sqrt(out[x])
    return steps
