"""Check the works of version 1, which have no fingerprint, against the images of their names.

A mask must have its image's size, and its outline tends to lie on that image's edges.
"""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._utils.arrays import Ints, Shape
from ..errors import FileError
from .edits import Work
from .formats import read_raster
from .images import ImageFile

_N_SAMPLES = 500  # of an outline, along each axis
#: An outline with this contrast, in units of the image's mean, is not compared with others.
_CLEAR = 4.0
#: A mask moves to another image only if it fits by this factor better than both present pairs.
_MARGIN = 2.0


class _Outline(NamedTuple):
    shape: Shape
    #: The flat indices of pixels on one side of it, and of their neighbours on the other.
    pairs: Ints


def correct_names(namesakes: Mapping[Work, Path | None]) -> dict[Work, Path | None]:
    """Return each work's image: its namesake, unless that is clearly another's."""
    found = dict(namesakes)
    suspects = {w: path for w, path in found.items() if path and _has_changed_since(path, w)}
    if not suspects:
        return found
    outlines, own, rivals = {}, {}, []
    for work in (work for work, path in found.items() if work in suspects or path is None):
        with suppress(FileError):  # whatever needs the file will say what is wrong
            outlines[work] = _read_outline(work)
    for work in (work for work in suspects if work in outlines):
        with suppress(FileError):
            scores = _measure_contrasts(suspects[work], work, outlines)
            own[work] = scores.get(work, 0.0)
            found[work] = found[work] if work in scores else None
            rivals += [(score, other, work) for other, score in scores.items() if score > _MARGIN]
    moved: dict[Work, Path] = {}
    for score, other, work in sorted(rivals, key=lambda each: -each[0]):
        is_free = other not in moved and suspects[work] not in moved.values()
        if is_free and score > _MARGIN * max(own[work], own.get(other, 0)):
            moved[other], found[work] = suspects[work], None
    return found | moved


def _has_changed_since(image: Path, work: Work) -> bool:
    """Whether the file was renamed, replaced or copied after the work's mask was written."""
    mask = work.find("masks")
    return mask is not None and image.stat().st_ctime_ns >= mask.stat().st_mtime_ns


def _read_outline(work: Work) -> _Outline:
    labels = read_raster(work.find("masks") or work.slot.path("masks")).values[..., 0]
    flat, pairs = labels.ravel(), []
    for step in (1, labels.shape[1]):
        first = np.flatnonzero(flat[:-step] != flat[step:])
        first = first[:: len(first) // _N_SAMPLES + 1]
        pairs.append([first, first + step])
    return _Outline(labels.shape, np.hstack(pairs))


def _measure_contrasts(
    path: Path, work: Work, outlines: Mapping[Work, _Outline]
) -> dict[Work, float]:
    """Measure the contrast across the work's outline, and if it is low across all of that size."""
    image = ImageFile(path)
    image.fit(outlines[work].shape)
    pixels = np.ma.filled(image.pixels, 0).reshape(np.prod(image.shape), -1)

    def contrast(pairs: Ints) -> float:
        sides = np.nan_to_num(pixels[pairs].astype(np.float32), posinf=0, neginf=0)
        return float(np.abs(sides[0] - sides[1]).mean()) if pairs.size else 0.0

    anywhere = np.random.default_rng(0).integers(len(pixels), size=10_000)
    mean = contrast(np.stack([anywhere - 1, anywhere])) or 1

    def score(each: Work) -> float:
        return contrast(outlines[each].pairs) / mean

    alike = [each for each in outlines if outlines[each].shape == image.shape]
    if work in alike and (score(work) >= _CLEAR or not outlines[work].pairs.size):
        return {work: max(score(work), _CLEAR)}
    return {each: score(each) for each in alike}
