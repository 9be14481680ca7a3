"""How much an image changes from each pixel to its neighbours."""

import numpy as np

from .._utils.arrays import Floats, Ints
from .._utils.grid import all_neighbours
from .._utils.jit import frozen, kernel

#: Eight neighbours in an image. Six in a volume, where all 26 would take four times as long.
OFFSETS = {2: all_neighbours(2), 3: ((0, 0, 1), (0, 1, 0), (1, 0, 0))}


def edge_differences(channels: Floats) -> Floats:
    """Measure how far `channels` differ along each edge: (offsets, *shape), 0 off the grid."""
    shape = channels.shape[1:]
    offsets = np.array([(0, *offset)[-3:] for offset in OFFSETS[len(shape)]])
    stack = frozen(channels, np.float32).reshape(len(channels), -1, *shape[-2:])
    differences = np.zeros((len(offsets), *stack.shape[1:]), np.float32)
    _fill_differences(stack, offsets, differences)
    return differences.reshape(-1, *shape)


@kernel
def _fill_differences(channels: Floats, offsets: Ints, differences: Floats) -> None:
    _, depth, height, width = channels.shape
    for k, (back, down, across) in enumerate(offsets):
        start, stop = max(-across, 0), width - max(across, 0)
        for z, y in np.ndindex(depth - back, height - down):
            out = differences[k, z, y, start:stop]
            for channel in channels:
                tails, heads = (
                    channel[z, y, start:stop],
                    channel[z + back, y + down, start + across :],
                )
                for x in range(len(out)):
                    out[x] += (tails[x] - heads[x]) ** 2
            for x in range(len(out)):
                out[x] = np.sqrt(out[x])
