"""Peel a mask down to curves, in 2-D or 3-D, in a time that grows only with its area.

scikit-image passes over the whole image for each layer, and erases a bar of even width in 3-D.
A voxel goes if that changes no topology (Malandain and Bertrand, 1992) and it ends no curve.
"""

import itertools

import numpy as np

from .._utils.arrays import Ints, Mask
from .._utils.grid import flat_offset
from .._utils.jit import at, kernel
from .._utils.outline import coordinates

# A neighbourhood is 26 bits, in this order.
_AROUND = np.array([step for step in itertools.product((-1, 0, 1), repeat=3) if any(step)])
_BITS = 1 << np.arange(26)
_APART = np.abs(_AROUND[:, np.newaxis] - _AROUND)
_TOUCHING, _FACING = (_APART.max(axis=2) == 1) @ _BITS, (_APART.sum(axis=2) == 1) @ _BITS
_FACES, _NO_CORNERS = (int((np.abs(_AROUND).sum(axis=1) <= n) @ _BITS) for n in (1, 2))


def peeled(mask: Mask) -> Ints:
    """The coordinates of the curves' pixels, in C order."""
    volume = np.pad(mask.reshape((1,) * (3 - mask.ndim) + mask.shape), 1).view(np.uint8)
    around = np.array([flat_offset(volume.shape, tuple(step)) for step in _AROUND.tolist()])
    axes = np.array(volume.strides)[3 - mask.ndim :]
    _peel(volume.reshape(-1), around, np.column_stack([-axes, axes]).ravel())
    return coordinates(volume[1:-1, 1:-1, 1:-1].reshape(mask.shape) > 0)


@kernel
def _peel(volume: Ints, around: Ints, sides: Ints) -> None:
    """`volume` is 0 or 1, and becomes 2 where a voxel is on the list of the surface."""

    def flood(members: int, links: Ints) -> int:
        """What is linked to the first face among `members`, or else to the first of them."""
        seeds = members & _FACES or members
        reached = waiting = seeds & -seeds
        while waiting:
            bit = waiting & -waiting
            new = links[at(int(np.log2(np.float32(bit))))] & members & ~reached
            reached, waiting = reached | new, waiting ^ bit | new
        return reached

    def may_go(voxel: int) -> bool:
        held = 0
        for k in range(26):
            held |= int(volume[at(voxel + around[k])] > 0) << k
        if not held & (held - 1) or flood(held, _TOUCHING) != held:
            return False
        empty = ~held & _NO_CORNERS
        return bool(flood(empty, _FACING) & _FACES == empty & _FACES)

    surface = [0][:0]
    for voxel in range(len(volume)):
        for side in sides if volume[voxel] else sides[:0]:
            if not volume[voxel + side] and volume[voxel] == 1:
                volume[voxel] = 2
                surface.append(voxel)
    # At first only where there is more behind, or a flat strip would unravel from its end.
    for needs_backing in (True, False):
        n_gone = 1
        while n_gone:
            n_gone = 0
            for side in sides:
                exposed = [
                    v
                    for v in surface
                    if volume[v]
                    and not volume[v + side]
                    and (volume[v - side] or not needs_backing)
                ]
                for voxel in exposed:
                    if may_go(voxel):
                        volume[voxel], n_gone = 0, n_gone + 1
                        for other in sides:
                            if volume[voxel + other] == 1:
                                volume[voxel + other] = 2
                                surface.append(voxel + other)
            surface = [voxel for voxel in surface if volume[voxel]]
