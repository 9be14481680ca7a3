"""Montages and drawings with one object, made from a few real scenes."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.morphology import skeletonize

from twigcut._utils.arrays import Floats, Ints, Shape
from twigcut._utils.outline import coordinates, inner_boundary
from twigcut._utils.resample import fit_shape, resize
from twigcut._utils.window import Window
from twigcut.data.examples import UNKNOWN
from twigcut.training.networks.scenes import Scene, augment, recolour

from .thin_shapes import draw_thin_shape
from .volumes import draw_volume


def draw_scene(real: Sequence[Scene], rng: np.random.Generator, invented_share: float) -> Scene:
    """Draw a variant of a real scene, a montage of two, or a thin shape before one."""
    for _ in range(100):
        scene = real[int(rng.integers(len(real)))].pick_label(rng)
        is_photo = scene.truth.ndim == 2 and not scene.among_many
        if rng.random() < invented_share:
            scene = invent(real, rng)
        elif scene.is_usable and is_photo and rng.random() < 0.25:
            scene = paste(scene, real, rng)
        elif scene.is_usable:
            scene = augment(scene, rng)
        if scene.is_usable:
            return scene
    return invent(real, rng)


def paste(scene: Scene, others: Sequence[Scene], rng: np.random.Generator) -> Scene:
    """Put the object before the background of another photo."""
    scene = augment(scene, rng)
    cover = ndimage.gaussian_filter(
        np.where(scene.truth < 0, 0.4, scene.truth).astype(np.float32), 0.7
    )
    rgb = _make_backdrop(others, scene.truth.shape, rng)
    return scene._replace(rgb=_add_camera_noise(rgb + cover * (scene.rgb - rgb), rng))


def invent(others: Sequence[Scene], rng: np.random.Generator) -> Scene:
    """Draw a thin object before a photo, perhaps among other thin things; or a volume."""
    if others[0].truth.ndim == 3:
        rgb, inside, spacing = draw_volume([scene.rgb for scene in others], rng)
        return Scene(rgb, inside.astype(np.int8), np.zeros(inside.shape, np.uint8), spacing=spacing)
    shape = fit_shape((int(rng.choice([2, 3, 3, 6])), 4), rng.uniform(120_000, 280_000))
    rgb = _make_backdrop(others, shape, rng)
    for _ in range(rng.choice([0, 0, 1])):
        other = np.roll(draw_thin_shape(shape, rng), rng.integers(0, shape), (0, 1))
        rgb += ndimage.gaussian_filter(other, rng.uniform(0, 3)) * (
            _make_surface(others, shape, rng) - rgb
        )
    cover = draw_thin_shape(shape, rng)
    if rng.random() < 0.4:  # a shadow
        shadow = ndimage.gaussian_filter(cover, rng.uniform(1.5, 8))
        rgb *= 1 - rng.uniform(0.2, 0.7) * np.roll(shadow, rng.integers(-14, 15, 2), (0, 1))
    surface = _make_surface(others, shape, rng)
    relief = ndimage.gaussian_filter(cover, rng.uniform(1, 4))
    lit = relief - np.roll(relief, rng.integers(-2, 3, 2), (0, 1))
    surface = surface * (1 + rng.uniform(0, 1.2) * lit + rng.normal(0, 0.3) * (1 - relief))
    rgb += ndimage.gaussian_filter(cover, rng.uniform(0.3, 0.9)) * (surface - rgb)
    truth = (cover > 0.4).astype(np.int8)
    return Scene(_add_camera_noise(rgb, rng), truth, np.zeros(shape, np.uint8))


def plot_thin_object(rng: np.random.Generator) -> Scene:
    """Draw a thin object with hard edges and even colours, as in a scan or a drawing."""
    shape = fit_shape((3, 4), rng.uniform(120_000, 280_000))
    truth = draw_thin_shape(shape, rng) > rng.uniform(0.3, 0.7)
    if rng.random() < 0.6:  # its thin parts are hairs
        body = ndimage.grey_opening(truth, 15)
        hairs = ndimage.maximum_filter(skeletonize(truth), rng.choice([1, 1, 2, 3]))
        truth = body | hairs
    return _paint_evenly(truth.astype(np.int8), rng)


def draw_shapes(rng: np.random.Generator) -> Scene:
    """Draw discs and boxes of one even colour. The topmost is the object, the rest unknown."""
    shape = fit_shape(np.exp(rng.normal(0, 0.25, 2)), np.exp(rng.uniform(8.5, 11.5)))
    truth = np.zeros(shape, np.int8)
    for label in (*[UNKNOWN] * rng.choice([0, 0, 1, 2, 4]), 1):
        y, x = np.indices(shape) - (rng.uniform(0.15, 0.85, 2) * shape).reshape(2, 1, 1)
        points = (x + 1j * y) * np.exp(1j * rng.choice([0, rng.uniform(0, 7)]))
        radii = rng.uniform(0.06, 0.28) * min(shape) * np.exp(rng.normal(0, 0.25, (2, 1, 1)))
        size = np.linalg.norm([points.real, points.imag] / radii, rng.choice([2, np.inf]), axis=0)
        truth[size < 1] = label
    return _paint_evenly(truth, rng)


def _paint_evenly(truth: Ints, rng: np.random.Generator) -> Scene:
    colours = rng.random((2, rng.choice([1, 3, 3]), 1, 1), np.float32)
    noise = float(rng.choice([0, 0.02, 0.06, 0.15, 0.3]) * np.abs(colours[1] - colours[0]).max())
    rgb = np.where(truth, *colours) + noise * rng.standard_normal(
        (colours.shape[1], *truth.shape), np.float32
    )
    return Scene(np.broadcast_to(rgb, (3, *truth.shape)), truth, np.zeros(truth.shape, np.uint8))


def magnify(scene: Scene, rng: np.random.Generator) -> Scene:
    """Enlarge a part of the outline, as soft as a camera of many megapixels shows it."""
    shape, outline = scene.truth.shape, coordinates(inner_boundary(scene.truth > 0))
    sides = np.divide(shape, rng.uniform(1.5, 6)).astype(int) + 1
    window = Window.centred(outline[rng.integers(len(outline))].astype(float), sides, shape)
    inside = np.where(scene.truth < 0, 0.5, scene.truth)[window.slices]
    inside = resize(ndimage.gaussian_filter(inside, 0.5), shape)
    unknown = resize(scene.truth[window.slices] < 0, shape) > 0.5
    rgb = _add_camera_noise(resize(scene.rgb[:, *window.slices], shape), rng)
    truth = np.where(unknown, UNKNOWN, inside > 0.45).astype(np.int8)
    return scene._replace(rgb=rgb, truth=truth, seeds=np.zeros(shape, np.uint8))


def mottle(scene: Scene, rng: np.random.Generator) -> Scene:
    """Put highlights, shadows or bands on the thin parts, which are seldom of one colour."""
    inside, rgb = scene.truth > 0, scene.rgb
    thin = inside & ~ndimage.grey_opening(inside, 15)
    for _ in range(rng.choice([1, 2])):
        along = inside & ~np.roll(inside, rng.integers(-4, 5, 2), (0, 1))
        across = (
            resize(rng.normal(size=fit_shape(inside.shape, inside.size / 500 + 1)), inside.shape)
            > 0.4
        )
        marked = thin & (along if rng.random() < 0.6 else across)
        cover = ndimage.gaussian_filter(marked * np.float32(rng.uniform(0.5, 1)), 0.6)
        rgb = rgb + cover * (np.float32(rng.choice([0.03, 0.97, rng.random()])) - rgb)
    return scene._replace(rgb=rgb)


def _cut_patch(
    others: Sequence[Scene], shape: Shape, rng: np.random.Generator, least: float
) -> Floats:
    """Cut a part of a photo, whose sides are at least this share of it."""
    rgb = others[int(rng.integers(len(others)))].rgb
    sizes = np.maximum(np.multiply(rgb.shape[1:], rng.uniform(least, 1)).astype(int), 1)
    top, left = rng.integers(0, rgb.shape[1:] - sizes + 1)
    return recolour(resize(rgb[:, top : top + sizes[0], left : left + sizes[1]], shape), rng)


def _make_backdrop(others: Sequence[Scene], shape: Shape, rng: np.random.Generator) -> Floats:
    rgb = _cut_patch(others, shape, rng, 0.3)
    if rng.random() < 0.45:  # out of focus
        rgb = resize(
            ndimage.gaussian_filter(rgb[:, ::4, ::4], (0, *[rng.uniform(0.7, 5)] * 2)), shape
        )
    mean = rgb.mean(axis=(1, 2), keepdims=True)
    return mean + float(rng.choice([1, 1, rng.uniform(0.2, 1)])) * (rgb - mean)


def _make_surface(others: Sequence[Scene], shape: Shape, rng: np.random.Generator) -> Floats:
    rgb = _cut_patch(others, shape, rng, 0.5)
    colour = rng.choice([0.15, 0.5, 1]) * (0.6 * rng.random() + 0.4 * rng.random((3, 1, 1)))
    texture = float(rng.uniform(0.1, 0.7)) * (rgb - rgb.mean(axis=(1, 2), keepdims=True))
    return (colour + texture).astype(np.float32)


def _add_camera_noise(rgb: Floats, rng: np.random.Generator) -> Floats:
    """Add a camera's noise and compression, which also hide the seams of a montage."""
    rgb = rgb + float(rng.uniform(0, 0.02)) * rng.standard_normal(rgb.shape[1:], np.float32)
    file = io.BytesIO()
    pixels = np.moveaxis(np.clip(rgb, 0, 1) * 255, 0, -1).astype(np.uint8)
    Image.fromarray(pixels).save(file, "JPEG", quality=int(rng.integers(75, 98)))
    return np.ascontiguousarray(np.moveaxis(np.asarray(Image.open(file), np.float32), -1, 0)) / 255
