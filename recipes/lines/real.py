"""The data sets of real lines: their kinds, their splits, and scenes made from them."""

from typing import NamedTuple
from xml.etree import ElementTree

import cv2
import numpy as np
from skimage.morphology import skeletonize

from .scenes import Family, Scene

TRACED_WIDTH = 5


class LineSet(NamedTuple):
    kind: str
    #: Of the images in the order of their names.
    train: slice
    test: slice
    #: The sizes at which the network learns from it.
    scales: tuple[float, ...]
    #: How often it is drawn in training.
    weight: float


SETS = {
    "vessels": LineSet("retinas", slice(10), slice(10, None), (0.55, 0.75, 1, 1, 1.3), 1.5),
    "drive": LineSet("retinas", slice(20, None), slice(20), (0.85, 1, 1, 1.4, 2), 1.5),
    "wide": LineSet("retinas", slice(20), slice(20, None), (0.85, 1, 1, 1.4), 1),
    "cracks": LineSet("cracks", slice(10), slice(10, None), (0.7, 0.85, 1, 1, 1.4, 2), 1.5),
    # The first twelve are whole tubes.
    "roots": LineSet("roots", slice(12), slice(12, None), (0.75, 1, 1), 3),
    "seedlings": LineSet("roots", slice(6), slice(6, None), (0.5, 1), 0.7),
    # Neighbouring slices are alike, so five are left out between the two parts.
    "membranes": LineSet("membranes", slice(15), slice(20, None), (0.5, 0.7, 1, 1, 1.3), 1.2),
    "roads": LineSet("roads", slice(40), slice(40, None), (0.35, 0.5, 0.7, 1), 1.6),
}
KINDS = tuple(dict.fromkeys(entry.kind for entry in SETS.values()))


def image_paths(data, name, part):
    return sorted((data / name / "images").iterdir())[getattr(SETS[name], part)]


def read_pair(path):
    """An RGB image and its truth. Tracings are drawn at the roots' usual width."""
    image, folder = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB), path.parents[1]
    if (folder / "masks").exists():
        truth = cv2.imread(str(folder / "masks" / f"{path.stem}.png"), cv2.IMREAD_GRAYSCALE) > 127
        truth[-1] &= truth[-2]  # some have stray dots on the last row
        return image, truth
    axes = np.ones(image.shape[:2], np.uint8)
    for line in ElementTree.parse(folder / "tracings" / f"{path.stem}.rsml").iter("polyline"):
        points = np.array([[float(point.get(axis)) for axis in "xy"] for point in line])
        cv2.polylines(axes, [np.rint(points).astype(np.int32)], False, 0)
    return image, cv2.distanceTransform(axes, cv2.DIST_L2, 5) < TRACED_WIDTH / 2


def _scene(image, truth, scale):
    how = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    image, mask = (
        cv2.resize(array, None, fx=scale, fy=scale, interpolation=how)
        for array in (image, truth.astype(np.float32))
    )
    axis = skeletonize(mask > 0.35).astype(np.float32)
    centre = np.maximum(axis, np.minimum(cv2.GaussianBlur(axis, (3, 3), 0) * 1.8, 0.8))
    return Scene(image, [Family.of(np.maximum(mask.clip(0, 1), 0.8 * axis), centre)])


class RealScenes:
    """Draws from the training images of some kinds."""

    def __init__(self, data, kinds, rng):
        self.rng, self.sets, weights = rng, [], []
        for name, entry in SETS.items():
            if entry.kind in kinds:
                scenes = []
                for path in image_paths(data, name, "train"):
                    pair = read_pair(path)
                    scaled = {scale: _scene(*pair, scale) for scale in set(entry.scales)}
                    scenes += [scaled[scale] for scale in entry.scales]
                self.sets.append([scene for scene in scenes if len(scene.families[0].points)])
                weights.append(entry.weight)
        self.chances = np.array(weights) / sum(weights)

    def draw(self):
        scenes = self.sets[self.rng.choice(len(self.sets), p=self.chances)]
        return scenes[self.rng.integers(len(scenes))]
