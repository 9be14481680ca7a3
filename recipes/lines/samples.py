"""Cut scenes into training samples: two crops, and rough strokes on one family of lines."""

import cv2
import numpy as np

CROP = 112


def draw_sample(scene, rng, invert=0.5):
    """Arrays for two crops, which share their strokes as the parts of a large image do.

    Returns the images (2, H, W, 3), the planes (2, H, W, 6), and the scene's trust, the width of
    all lines and that of the chosen ones. The planes are the mask and centre of all lines, the
    same of the chosen ones, and the strokes on and beside them.
    """
    families = [scene.families[i] for i in rng.permutation(len(scene.families))]
    chosen = families if rng.random() < 0.15 else families[:1]
    images = np.empty((2, CROP, CROP, 3), np.uint8)
    planes = np.zeros((2, CROP, CROP, 6), np.uint8)
    turn = rng.integers(8)
    for index in range(2):
        wanted = families and (index == 0 or rng.random() < 0.4)
        window = _window(scene, families[0] if wanted else None, rng)
        images[index] = _turned(scene.image[window], turn)
        for number, family in enumerate(families):
            truth = _turned(family.planes[window], turn)
            planes[index, ..., :2] = np.maximum(planes[index, ..., :2], truth)
            if number < len(chosen):
                planes[index, ..., 2:4] = np.maximum(planes[index, ..., 2:4], truth)
    _add_strokes(planes, rng)
    widths = [np.mean([family.width for family in some] or [3]) for some in (families, chosen)]
    return _recolour(images, rng, invert), planes, np.array([scene.trust, *widths], np.float32)


def _window(scene, family, rng):
    room = np.array(scene.image.shape[:2]) - CROP
    corner = rng.integers(room + 1)
    if family is not None:
        point = family.points[rng.integers(len(family.points))]
        corner = np.clip(point - rng.integers(12, CROP - 12, 2), 0, room)
    return tuple(slice(start, start + CROP) for start in corner)


def _turned(array, turn):
    array = array[:: 1 - 2 * (turn & 1), :: 1 - (turn & 2)]
    return array.swapaxes(0, 1) if turn & 4 else array


def _recolour(images, rng, invert):
    mix = np.eye(3)[rng.permutation(3) if rng.random() < 2 * invert else [0, 1, 2]]
    if rng.random() < 0.25:
        mix = np.tile(rng.dirichlet((4, 4, 4)), (3, 1))
    gains = np.exp(
        rng.normal(-0.05, 0.08, (3, 1)) * (np.ptp(mix, axis=0).any()) + rng.normal(0, 0.15)
    )
    curve = np.linspace(0, 1, 256, dtype=np.float32) ** np.exp(rng.normal(0, 0.2))
    flat = cv2.LUT(images.reshape(-1, CROP, 3), curve.astype(np.float32))
    flat = np.minimum(cv2.transform(flat, mix * gains), 1)
    return (1 - flat if rng.random() < invert else flat).reshape(images.shape)


def _add_strokes(planes, rng):
    brush, slip = int(rng.choice([1, 1, 3, 3, 5, 7, 9])), rng.choice([0, 1, 2.5])
    for index in range(2):
        crop = planes[index]
        on, off = np.zeros((2, CROP, CROP), np.uint8)
        near = cv2.dilate(crop[..., 2], np.ones((brush + 4, brush + 4), np.uint8)) > 127
        for _ in range(rng.integers(1, 4) if index == 0 else rng.integers(2)):
            on |= _along(crop[..., 3] > 210, slip, rng)
        if rng.random() < 0.55:
            off |= _along((crop[..., 1] > 210) & ~near, slip, rng)
        for _ in range(rng.integers(3)):
            start, angle = rng.integers(CROP, size=2), rng.uniform(0, 7)
            end = start + rng.uniform(10, 60) * np.array([np.cos(angle), np.sin(angle)])
            cv2.line(off, start.tolist(), end.astype(int).tolist(), 255)
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (brush, brush))
        crop[..., 4], crop[..., 5] = cv2.dilate(on, disc), cv2.dilate(off * ~near, disc)


def _along(centres, slip, rng):
    """A stroke along the centre line near a random point of it, shifted by about `slip`."""
    stroke = np.zeros(centres.shape, np.uint8)
    found = np.flatnonzero(centres)
    if len(found):
        y, x = divmod(int(rng.choice(found)), CROP)
        reach = int(rng.integers(6, 28))
        window = np.s_[max(y - reach, 0) : y + reach, max(x - reach, 0) : x + reach]
        stroke[window] = centres[window]
        _, parts = cv2.connectedComponents(stroke)
        shift = np.rint(rng.uniform(-slip, slip, 2)).astype(int)
        stroke = np.roll((parts == parts[y, x]) * np.uint8(255), shift, (0, 1))
    return stroke
