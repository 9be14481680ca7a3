"""Drawn root systems whose every figure is known."""

import numpy as np

SHAPE = 320, 300
#: The points, as row and column, and the width of a main root, three side roots and one of theirs.
PLANT = [
    ([(20, 150), (300, 150)], 9),
    ([(70, 150), (70, 40)], 5),
    ([(120, 150), (200, 270)], 5),
    ([(220, 150), (280, 90)], 5),
    ([(70, 80), (130, 80)], 3),
]


def draw_tubes(tubes, shape=SHAPE, spacing=1.0):
    """Round tubes about polylines, in the unit of the spacing."""
    grid, mask = np.moveaxis(np.indices(shape), 0, -1) * spacing, np.zeros(shape, bool)
    for points, width in tubes:
        for start, stop in zip(np.array(points[:-1]), np.array(points[1:]), strict=True):
            step = stop - start
            along = ((grid - start) @ step / (step @ step)).clip(0, 1)[..., np.newaxis]
            mask |= np.linalg.norm(grid - start - along * step, axis=-1) <= width / 2
    return mask


def photograph(mask, seed=0, colours=((40, 60, 190), (190, 190, 220))):
    """Pale roots on noisy blue."""
    noise = np.random.default_rng(seed).normal(0, 6, (*mask.shape, 3))
    return (np.array(colours)[mask.astype(int)] + noise).clip(0, 255).astype(np.uint8)


def as_rsml(tubes, shift=(0, 0)):
    """As RootNav writes it: with no widths, and all later roots within the first."""
    roots = [
        "<root><geometry><polyline>"
        + "".join(f'<point x="{x}" y="{y}"/>' for y, x in np.add(points, shift))
        + "</polyline></geometry>"
        for points, _ in tubes
    ]
    return (
        "<rsml><metadata><unit>pixel</unit><resolution>1</resolution></metadata><scene><plant>"
        f"{roots[0]}{''.join(f'{each}</root>' for each in roots[1:])}</root></plant></scene></rsml>"
    )
