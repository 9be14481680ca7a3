"""New examples with one object, made from a few real ones."""

import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.morphology import skeletonize

from ..._utils.arrays import Floats, Ints, Shape
from ..._utils.outline import bounds, coordinates, inner_boundary
from ..._utils.resample import Window, fitted, resize_any, resized
from ...data.examples import UNKNOWN
from .shapes import thin_shape
from .solids import solid_scene

LEAST_SIDE = 40  # pixels of the object, and of the background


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
        return all(np.count_nonzero(self.truth == label) >= LEAST_SIDE for label in (0, 1))

    def at_size(self, shape: Shape) -> "Scene":
        truth, seeds = labels_at_size(self.truth, self.seeds, shape)
        return self._replace(rgb=resized(self.rgb, shape), truth=truth, seeds=seeds)

    def one_label(self, rng: np.random.Generator) -> "Scene":
        """One label as the object, against all others."""
        n_labels = int(self.truth.max()) + 1
        if n_labels <= 2 and rng.random() < 0.95:
            return self
        label = rng.integers(n_labels)
        truth = np.where(self.truth < 0, UNKNOWN, self.truth == label).astype(np.int8)
        seeds = (self.seeds > 0).astype(np.uint8) + (self.seeds == label + 1)
        return self._replace(truth=truth, seeds=seeds, among_many=True)


def labels_at_size(truth: Ints, seeds: Ints, shape: Shape) -> tuple[Ints, Ints]:
    """Pixels that are mostly no one label become unknown, and lose their seeds."""
    if shape == truth.shape:
        return truth, seeds
    new_truth, new_seeds = np.full(shape, UNKNOWN, truth.dtype), np.zeros(shape, seeds.dtype)
    for label in np.unique(truth[truth >= 0]).tolist():
        inside = resized(truth == label, shape) >= 0.5
        new_truth[inside] = label
        if (marked := seeds == label + 1).any():
            new_seeds[inside & resize_any(marked, shape)] = label + 1
    return new_truth, new_seeds


def made_up(
    real: Sequence[Scene], rng: np.random.Generator, invented_share: float = 0, varies: bool = True
) -> Scene:
    """A variant of a real scene, a montage of two, or a thin shape before one."""
    for _ in range(100):
        scene = real[int(rng.integers(len(real)))].one_label(rng)
        is_photo = scene.truth.ndim == 2 and not scene.among_many
        if rng.random() < invented_share:
            scene = invented(real, rng)
        elif scene.is_usable and invented_share and is_photo and rng.random() < 0.25:
            scene = pasted(scene, real, rng)
        elif scene.is_usable and varies:
            scene = varied(scene, rng)
        if scene.is_usable:
            return scene
    return invented(real, rng)


def varied(scene: Scene, rng: np.random.Generator) -> Scene:
    """Cropped, scaled and in other colours."""
    held = bounds((scene.truth > 0) | (scene.seeds > 0), 0)
    box = tuple(
        slice(
            int(rng.uniform(0, 1) ** 2 * part.start),
            n - int(rng.uniform(0, 1) ** 2 * (n - part.stop)),
        )
        for part, n in zip(held, scene.truth.shape, strict=True)
    )
    truth = scene.truth[box]
    scale = rng.choice([1, 1, rng.uniform(0.7, 1.25), rng.uniform(0.3, 0.8)])
    scale = scale if truth.ndim == 2 else max(scale, 0.8)
    shape = tuple(max(round(n * scale * rng.uniform(0.92, 1.08)), 1) for n in truth.shape)
    shape = truth.shape if scale == 1 else shape
    scene = scene._replace(rgb=scene.rgb[:, *box], truth=truth, seeds=scene.seeds[box]).at_size(
        shape
    )
    return scene._replace(rgb=_recoloured(scene.rgb, rng))


def pasted(scene: Scene, others: Sequence[Scene], rng: np.random.Generator) -> Scene:
    """The object before the background of another photo."""
    scene = varied(scene, rng)
    cover = ndimage.gaussian_filter(
        np.where(scene.truth < 0, 0.4, scene.truth).astype(np.float32), 0.7
    )
    rgb = _backdrop(others, scene.truth.shape, rng)
    return scene._replace(rgb=_photographed(rgb + cover * (scene.rgb - rgb), rng))


def invented(others: Sequence[Scene], rng: np.random.Generator) -> Scene:
    """A thin object before a photo, perhaps among thin things of other colours; or a volume."""
    if others[0].truth.ndim == 3:
        rgb, inside, spacing = solid_scene([scene.rgb for scene in others], rng)
        return Scene(rgb, inside.astype(np.int8), np.zeros(inside.shape, np.uint8), spacing=spacing)
    shape = fitted((int(rng.choice([2, 3, 3, 6])), 4), rng.uniform(120_000, 280_000))
    rgb = _backdrop(others, shape, rng)
    for _ in range(rng.choice([0, 0, 1])):
        other = np.roll(thin_shape(shape, rng), rng.integers(0, shape), (0, 1))
        rgb += ndimage.gaussian_filter(other, rng.uniform(0, 3)) * (
            _surface(others, shape, rng) - rgb
        )
    cover = thin_shape(shape, rng)
    if rng.random() < 0.4:  # a shadow
        shadow = ndimage.gaussian_filter(cover, rng.uniform(1.5, 8))
        rgb *= 1 - rng.uniform(0.2, 0.7) * np.roll(shadow, rng.integers(-14, 15, 2), (0, 1))
    surface = _surface(others, shape, rng)
    relief = ndimage.gaussian_filter(cover, rng.uniform(1, 4))
    lit = relief - np.roll(relief, rng.integers(-2, 3, 2), (0, 1))
    surface = surface * (1 + rng.uniform(0, 1.2) * lit + rng.normal(0, 0.3) * (1 - relief))
    rgb += ndimage.gaussian_filter(cover, rng.uniform(0.3, 0.9)) * (surface - rgb)
    truth = (cover > 0.4).astype(np.int8)
    return Scene(_photographed(rgb, rng), truth, np.zeros(shape, np.uint8))


def plotted(rng: np.random.Generator) -> Scene:
    """A thin object with hard edges and even colours, as in a scan or a drawing."""
    shape = fitted((3, 4), rng.uniform(120_000, 280_000))
    truth = thin_shape(shape, rng) > rng.uniform(0.3, 0.7)
    if rng.random() < 0.6:  # its thin parts are hairs
        body = ndimage.grey_opening(truth, 15)
        hairs = ndimage.maximum_filter(skeletonize(truth), rng.choice([1, 1, 2, 3]))
        truth = body | hairs
    return _in_even_colours(truth.astype(np.int8), rng)


def drawn(rng: np.random.Generator) -> Scene:
    """Discs and boxes of one even colour. The topmost is the object, and the rest are unknown."""
    shape = fitted(np.exp(rng.normal(0, 0.25, 2)), np.exp(rng.uniform(8.5, 11.5)))
    truth = np.zeros(shape, np.int8)
    for label in (*[UNKNOWN] * rng.choice([0, 0, 1, 2, 4]), 1):
        y, x = np.indices(shape) - (rng.uniform(0.15, 0.85, 2) * shape).reshape(2, 1, 1)
        places = (x + 1j * y) * np.exp(1j * rng.choice([0, rng.uniform(0, 7)]))
        radii = rng.uniform(0.06, 0.28) * min(shape) * np.exp(rng.normal(0, 0.25, (2, 1, 1)))
        size = np.linalg.norm([places.real, places.imag] / radii, rng.choice([2, np.inf]), axis=0)
        truth[size < 1] = label
    return _in_even_colours(truth, rng)


def _in_even_colours(truth: Ints, rng: np.random.Generator) -> Scene:
    colours = rng.random((2, rng.choice([1, 3, 3]), 1, 1), np.float32)
    noise = float(rng.choice([0, 0.02, 0.06, 0.15, 0.3]) * np.abs(colours[1] - colours[0]).max())
    rgb = np.where(truth, *colours) + noise * rng.standard_normal(
        (colours.shape[1], *truth.shape), np.float32
    )
    return Scene(np.broadcast_to(rgb, (3, *truth.shape)), truth, np.zeros(truth.shape, np.uint8))


def magnified(scene: Scene, rng: np.random.Generator) -> Scene:
    """A part of the outline, as soft as a camera of many megapixels shows it."""
    shape, outline = scene.truth.shape, coordinates(inner_boundary(scene.truth > 0))
    sides = np.divide(shape, rng.uniform(1.5, 6)).astype(int) + 1
    window = Window.centred(outline[rng.integers(len(outline))].astype(float), sides, shape)
    inside = np.where(scene.truth < 0, 0.5, scene.truth)[window.slices]
    inside = resized(ndimage.gaussian_filter(inside, 0.5), shape)
    unknown = resized(scene.truth[window.slices] < 0, shape) > 0.5
    rgb = _photographed(resized(scene.rgb[:, *window.slices], shape), rng)
    truth = np.where(unknown, UNKNOWN, inside > 0.45).astype(np.int8)
    return scene._replace(rgb=rgb, truth=truth, seeds=np.zeros(shape, np.uint8))


def mottled(scene: Scene, rng: np.random.Generator) -> Scene:
    """With highlights, shadows or bands on the thin parts, which are seldom of one colour."""
    inside, rgb = scene.truth > 0, scene.rgb
    thin = inside & ~ndimage.grey_opening(inside, 15)
    for _ in range(rng.choice([1, 2])):
        along = inside & ~np.roll(inside, rng.integers(-4, 5, 2), (0, 1))
        across = (
            resized(rng.normal(size=fitted(inside.shape, inside.size / 500 + 1)), inside.shape)
            > 0.4
        )
        marked = thin & (along if rng.random() < 0.6 else across)
        cover = ndimage.gaussian_filter(marked * np.float32(rng.uniform(0.5, 1)), 0.6)
        rgb = rgb + cover * (np.float32(rng.choice([0.03, 0.97, rng.random()])) - rgb)
    return scene._replace(rgb=rgb)


def _recoloured(rgb: Floats, rng: np.random.Generator) -> Floats:
    if rng.random() < 0.35:
        rgb = rgb[rng.permutation(3)]
    grey = rgb.mean(axis=0)
    rgb = grey + float(0 if rng.random() < 0.1 else rng.uniform(0.6, 1.3)) * (rgb - grey)
    rgb = np.clip(rgb, 0, 1) ** float(np.exp(rng.normal(0, 0.25)))
    return 1 - rgb if rng.random() < 0.08 else rgb


def _patch(others: Sequence[Scene], shape: Shape, rng: np.random.Generator, least: float) -> Floats:
    """A part of a photo, whose sides are at least this share of it."""
    rgb = others[int(rng.integers(len(others)))].rgb
    sizes = np.maximum(np.multiply(rgb.shape[1:], rng.uniform(least, 1)).astype(int), 1)
    top, left = rng.integers(0, rgb.shape[1:] - sizes + 1)
    return _recoloured(resized(rgb[:, top : top + sizes[0], left : left + sizes[1]], shape), rng)


def _backdrop(others: Sequence[Scene], shape: Shape, rng: np.random.Generator) -> Floats:
    rgb = _patch(others, shape, rng, 0.3)
    if rng.random() < 0.45:  # out of focus
        rgb = resized(
            ndimage.gaussian_filter(rgb[:, ::4, ::4], (0, *[rng.uniform(0.7, 5)] * 2)), shape
        )
    mean = rgb.mean(axis=(1, 2), keepdims=True)
    return mean + float(rng.choice([1, 1, rng.uniform(0.2, 1)])) * (rgb - mean)


def _surface(others: Sequence[Scene], shape: Shape, rng: np.random.Generator) -> Floats:
    rgb = _patch(others, shape, rng, 0.5)
    colour = rng.choice([0.15, 0.5, 1]) * (0.6 * rng.random() + 0.4 * rng.random((3, 1, 1)))
    texture = float(rng.uniform(0.1, 0.7)) * (rgb - rgb.mean(axis=(1, 2), keepdims=True))
    return (colour + texture).astype(np.float32)


def _photographed(rgb: Floats, rng: np.random.Generator) -> Floats:
    """With a camera's noise and compression, which also hide the seams of a montage."""
    rgb = rgb + float(rng.uniform(0, 0.02)) * rng.standard_normal(rgb.shape[1:], np.float32)
    file = io.BytesIO()
    pixels = np.moveaxis(np.clip(rgb, 0, 1) * 255, 0, -1).astype(np.uint8)
    Image.fromarray(pixels).save(file, "JPEG", quality=int(rng.integers(75, 98)))
    return np.ascontiguousarray(np.moveaxis(np.asarray(Image.open(file), np.float32), -1, 0)) / 255
