"""Tracings of roots and neurons, as RSML and SWC, in the frame of their image."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ..._utils.arrays import Floats, Ints, Shape
from ...errors import FileError
from ...skeleton.rasterizing import Ridges, rasterize
from ...skeleton.roots import Forest
from .. import folders
from ..images import ImageFile, size_of
from ..scale import FILE_UNITS, Scale
from .rsml import format_rsml, read_rsml
from .swc import format_swc, read_swc

_LEAST_CONTRAST = 0.15  # in standard deviations of the background
_LEAST_INSIDE = 0.9  # of the points


def is_tracing(path: Path) -> bool:
    return path.suffix.lower() in (".rsml", ".swc")


def list_tracings(folder: Path) -> dict[str, Path]:
    """List the tracings in and below `folder`, by their path within it less the extension."""
    found: dict[str, Path] = {}
    for path in filter(is_tracing, folders.files_in(folder, ())):
        other = found.setdefault(path.relative_to(folder).with_suffix("").as_posix(), path)
        if other != path:
            raise FileError(f"{other} and {path.name} have the same name; move one away")
    return found


def find_images(tracings: Sequence[Path]) -> dict[Path, Path]:
    """Find the image of each tracing, if they lie in a data set's ``tracings/``."""
    above = (each for each in tracings[0].absolute().parents if each.name == folders.TRACINGS)
    if (folder := next(above, None)) is None or not folder.with_name("images").is_dir():
        return {}
    files = {
        path.absolute().relative_to(folder).with_suffix("").as_posix(): path for path in tracings
    }
    images = folders.list_images(folder.with_name("images"))
    return {path: images[name] for name, path in folders.match_files(images, files).items()}


def read_tracing(path: Path) -> tuple[Forest, Scale | None]:
    """Read the roots as x, y and z, with the size of one step of those if the file states it."""
    return read_swc(path) if path.suffix.lower() == ".swc" else read_rsml(path)


def order_axes(ndim: int, is_nifti: bool) -> Floats:
    """Return the matrix that turns an array's coordinates into x, y and perhaps z, and back."""
    return np.eye(ndim) if is_nifti else np.eye(ndim)[::-1]


def format_tracing(forest: Forest, kind: str, scale: Scale, is_nifti: bool, image: str) -> str:
    """Write roots that are in the unit of `scale` as ``"rsml"`` or ``"swc"``."""
    axes = order_axes(forest.roots[0].points.shape[1] if forest.roots else 2, is_nifti)
    if kind == "swc":
        return format_swc(forest.transform(axes), scale.unit)
    # RSML is in pixels, but has one resolution for all axes.
    resolution = 1 / scale.sizes[0] if len(set(scale.sizes)) == 1 else 1
    forest = forest.transform(axes * resolution, resolution)
    return format_rsml(forest, scale.unit, resolution, image)


def read_truth(path: Path, image: ImageFile, prediction: Ints | None = None) -> Ints:
    """Draw a tracing as the truth of an image.

    With a `prediction`, `image` is only that mask's file. The lines then may move onto the mask as
    they would onto the image, but take no width from it.
    """
    forest, step = read_tracing(path)
    pixels = np.asarray(image.pixels) if prediction is None else (prediction > 0).view(np.uint8)
    spacing = np.array(image.spacing)
    fits = [
        (each, Ridges.learn(each, pixels, spacing))
        for each in _interpret(forest, step, image)
        if _is_inside(each, image.shape, spacing)
    ]
    if not fits:
        raise FileError(
            f"{path} reaches beyond {image.path}, which is {size_of(image.shape)}; give the image "
            "that was traced, with its pixel size if the tracing is not in pixels"
        )
    forest, ridges = max(fits, key=lambda fit: fit[1].contrast)
    if ridges.contrast >= _LEAST_CONTRAST:
        return rasterize(forest, image.shape, spacing, ridges, trust_outline=prediction is None)
    if prediction is not None:
        return rasterize(fits[0][0], image.shape, spacing)
    raise FileError(
        f"{image.path} shows nothing along the lines of {path}; give the image that was traced, "
        "with its pixel size if the tracing is not in pixels"
    )


def _interpret(forest: Forest, step: Scale | None, image: ImageFile) -> Iterator[Forest]:
    """Yield what the file may mean, in the image's axes and unit."""
    scale, spacing = image.header.upright_scale, np.array(image.spacing)
    axes = np.eye(3, len(spacing)) @ order_axes(len(spacing), image.header.nifti is not None)
    if step != Scale() and scale != Scale():
        # SWC prescribes micrometres, but most programs write the image's unit, or its pixels.
        steps = [step] if step else map(Scale.of_unit, (scale.unit, "um"))
        stated = (each.converted(scale.unit) for each in steps)
        for (size,) in dict.fromkeys(s.sizes for s in stated if s.unit in (scale.unit, FILE_UNITS)):
            yield forest.transform(axes * size, size)
    if step in (None, Scale()) or scale == Scale():
        yield forest.transform(axes * spacing, spacing.min())


def _is_inside(forest: Forest, shape: Shape, spacing: Floats) -> bool:
    if not forest.roots:
        return True
    shares = (np.concatenate([root.points for root in forest.roots]) / spacing + 0.5) / shape
    beyond = np.abs(shares - 0.5).max(axis=1)
    widest = np.nanmax(np.concatenate([[0], *(root.widths for root in forest.roots)]))
    is_sane = beyond.max() < 1.5 and widest <= (spacing * shape).max()
    return bool(is_sane and (beyond <= 0.52).mean() >= _LEAST_INSIDE)
