"""Examples at the size that a cascade works at, and their augmentation."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Floats, Ints, Shape
from ..._utils.outline import bounds
from ..._utils.resample import resize, resize_any
from ..._utils.window import Window
from ...data.examples import UNKNOWN, Example, checked, shape_of
from ...data.hints import BACKGROUND
from ...data.prepared_image import LARGE, PreparedImage

MIN_PIXELS = 40  # of the object, and of the background
CROP_MARGIN = 0.5  # around the objects in a large image, as a share of their size


class Scene(NamedTuple):
    #: (3, *shape) in [0, 1]
    rgb: Floats
    truth: Ints
    #: Strokes that a person drew, or none.
    seeds: Ints
    #: Whether the object is one label of many, and so perhaps no thing but sky or road.
    among_many: bool = False
    spacing: Floats | None = None

    @property
    def is_usable(self) -> bool:
        return all(np.count_nonzero(self.truth == label) >= MIN_PIXELS for label in (0, 1))

    def prepare(self) -> PreparedImage:
        return PreparedImage(np.moveaxis(self.rgb, 0, -1), self.spacing)

    def resize_to(self, shape: Shape) -> "Scene":
        truth, seeds = resize_labels(self.truth, self.seeds, shape)
        return self._replace(rgb=resize(self.rgb, shape), truth=truth, seeds=seeds)

    def pick_label(self, rng: np.random.Generator) -> "Scene":
        """Make one label the object, against all others."""
        n_labels = int(self.truth.max()) + 1
        if n_labels <= 2 and rng.random() < 0.95:
            return self
        label = rng.integers(n_labels)
        truth = np.where(self.truth < 0, UNKNOWN, self.truth == label).astype(np.int8)
        seeds = (self.seeds > 0).astype(np.uint8) + (self.seeds == label + 1)
        return self._replace(truth=truth, seeds=seeds, among_many=True)


def resize_labels(truth: Ints, seeds: Ints, shape: Shape) -> tuple[Ints, Ints]:
    """Resize a truth and its seeds. A pixel with no majority becomes unknown, and unmarked."""
    if shape == truth.shape:
        return truth, seeds
    new_truth, new_seeds = np.full(shape, UNKNOWN, truth.dtype), np.zeros(shape, seeds.dtype)
    for label in np.unique(truth[truth >= 0]).tolist():
        inside = resize(truth == label, shape) >= 0.5
        new_truth[inside] = label
        if (marked := seeds == label + 1).any():
            new_seeds[inside & resize_any(marked, shape)] = label + 1
    return new_truth, new_seeds


def make_scene(example: Example) -> Scene:
    """Bring an example to the size that the networks work at."""
    example = checked(example)
    truth, seeds = np.asarray(example.truth), np.asarray(example.seeds)
    image = PreparedImage(example.image, example.spacing).choose_colours(seeds)
    if image.is_large and (marked := (truth > 0) | (seeds > BACKGROUND)).any():
        window = Window.around(marked, CROP_MARGIN)
        image, truth, seeds = image.crop(window), truth[window.slices], seeds[window.slices]
    small = image.smallest
    return Scene(small.rgb, *resize_labels(truth, seeds, small.shape), spacing=small.spacing)


def shrink_if_large(example: Example) -> Example:
    """Bring a large example to the size that the networks work at, and leave any other."""
    if math.prod(shape_of(example)) <= LARGE:
        return example
    scene = make_scene(example)
    seeds = None if example.seeds is None else scene.seeds
    return Example(np.moveaxis(scene.rgb, 0, -1), scene.truth, seeds, example.name, scene.spacing)


def draw_scene(real: Sequence[Scene], rng: np.random.Generator, augments: bool) -> Scene | None:
    """Draw one label of a real scene at random. `None` means that all objects are too small."""
    for _ in range(100):
        scene = real[int(rng.integers(len(real)))].pick_label(rng)
        if scene.is_usable and augments:
            scene = augment(scene, rng)
        if scene.is_usable:
            return scene
    return None


def augment(scene: Scene, rng: np.random.Generator) -> Scene:
    """Crop, scale and recolour a scene at random."""
    marked = bounds((scene.truth > 0) | (scene.seeds > 0), 0)
    box = tuple(
        slice(
            int(rng.uniform(0, 1) ** 2 * part.start),
            n - int(rng.uniform(0, 1) ** 2 * (n - part.stop)),
        )
        for part, n in zip(marked, scene.truth.shape, strict=True)
    )
    truth = scene.truth[box]
    scale = rng.choice([1, 1, rng.uniform(0.7, 1.25), rng.uniform(0.3, 0.8)])
    scale = scale if truth.ndim == 2 else max(scale, 0.8)
    shape = tuple(max(round(n * scale * rng.uniform(0.92, 1.08)), 1) for n in truth.shape)
    shape = truth.shape if scale == 1 else shape
    scene = scene._replace(rgb=scene.rgb[:, *box], truth=truth, seeds=scene.seeds[box]).resize_to(
        shape
    )
    return scene._replace(rgb=recolour(scene.rgb, rng))


def recolour(rgb: Floats, rng: np.random.Generator) -> Floats:
    if rng.random() < 0.35:
        rgb = rgb[rng.permutation(3)]
    grey = rgb.mean(axis=0)
    rgb = grey + float(0 if rng.random() < 0.1 else rng.uniform(0.6, 1.3)) * (rgb - grey)
    rgb = np.clip(rgb, 0, 1) ** float(np.exp(rng.normal(0, 0.25)))
    return 1 - rgb if rng.random() < 0.08 else rgb
