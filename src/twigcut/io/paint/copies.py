"""Paint on a copy of the photo: the strokes are where the two differ."""

import io
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from ..._utils.arrays import Floats, Mask
from ..blocks import Bytes, blocks, gap_between, sampled, tiles
from ..formats.pictures import open_picture
from ..runs import TRANSPARENT, Indexed, packed, unpacked
from .sorting import (
    MOST_PAINTS,
    SAME_LOSSY_PAINT,
    Patch,
    length_of,
    snapped,
    sorted_into_paints,
    standing_out,
)

_ALIKE = 20  # in one channel, between a photo and its compressed copy
_LEAST_PAINT = 12, 40  # in a lossless and in a lossy copy
_TONES, _FAR_TONE = 33, 60
_VARIED = 200  # colours


def as_copied(photo: NDArray[Any], copy: Bytes) -> Bytes | None:
    """The photo as the copy would be without paint; None if it is no copy of this photo."""
    photo = np.atleast_3d(photo)
    if photo.shape[:2] != copy.shape[:2] or photo.shape[2] not in (1, copy.shape[2]):
        return None
    photo, seen = np.broadcast_to(photo, copy.shape), sampled(copy)
    if photo.dtype == np.uint8 and _resembles(sampled(photo), seen, _ALIKE // 4):
        return photo
    # A viewer maps deep or dim values to its 8 bits. Flat marks would fit some curve too.
    if len(np.unique(packed(seen))) > _TONES:
        curves = [_tone_curve(sampled(photo)[..., c], seen[..., c]) for c in range(seen.shape[2])]
        toned = _toned(sampled(photo), curves)
        is_plain = photo.dtype == np.uint8 and np.median(gap_between(toned, sampled(photo))) <= 3
        if _resembles(sampled(photo) if is_plain else toned, seen, _ALIKE):
            return photo if is_plain else _toned(photo, curves)
    return None


def strokes_on(
    photo: Bytes, copy: Bytes, is_lossy: bool, jpeg_options: Mapping[str, Any] | None
) -> Indexed | None:
    """The paints, as on a transparent layer. None if they cannot be told apart."""
    gap = gap_between(copy, photo)
    expected = photo
    if jpeg_options:  # compressed alike, the two agree wherever there is no paint
        expected = _compressed(photo, jpeg_options)
        np.minimum(gap, gap_between(copy, expected), out=gap)
    gaps = sampled(gap)
    noise, most = np.quantile(gaps[gaps <= max(_ALIKE, gaps.min())], [0.6, 0.95]).tolist()
    least = max(_LEAST_PAINT[is_lossy or most > 0], 6 * noise)
    if not is_lossy and (exact := _exact_paints(photo, copy, gap, gap > least)):
        return exact
    patches = []
    for tile in tiles(gap > least):
        under = _as_rgb(expected[tile.around])
        offset = _as_rgb(copy[tile.around]) - under
        strength = length_of(offset) * (gap[tile.around] > least)
        if is_lossy:  # a JPEG has its hues at half the resolution
            offset, under = (ndimage.uniform_filter(each, (3, 3, 1)) for each in (offset, under))
        paint = _at_full_strength(under, offset)
        hue = paint - 128 - 0.6 * (paint.mean(axis=-1, keepdims=True) - 128)
        painted = standing_out(strength, least, is_lossy)
        patches.append(Patch.of(tile, painted, hue, strength, paint.astype(np.uint8)))
    found = sorted_into_paints(patches, gap.shape, SAME_LOSSY_PAINT, is_lossy=True)
    return found and Indexed(found.places, np.append(TRANSPARENT, packed(snapped(found.values))))


def _as_rgb(colours: Bytes) -> Floats:
    return np.broadcast_to(colours, (*colours.shape[:2], 3)).astype(np.float32)


def _resembles(photo: Bytes, copy: Bytes, tolerance: int) -> bool:
    """A white layer also agrees with most of a scan on white, but it lacks what the scan shows."""
    usual = np.median(photo, axis=(0, 1)).astype(np.uint8)
    contrast, gap = gap_between(photo, usual), gap_between(photo, copy)
    shown = contrast > max(np.quantile(contrast, 0.999) / 2, 8)
    alike = gap <= tolerance
    # Where most of a copy is filled with paint, what is left must be too varied to agree by chance.
    is_varied = alike.mean() > 0.05 and len(np.unique(packed(copy[gap <= _ALIKE // 4]))) > _VARIED
    if not shown.any() or not (alike.mean() > 0.5 or is_varied):
        return False
    kept = gap[shown] < contrast[shown] / 2
    erased = gap_between(copy, usual)[shown] < contrast[shown] / 2
    return bool(kept.mean() > 0.1 and erased.mean() < 0.25)


def _tone_curve(values: NDArray[Any], tones: Bytes) -> Floats:
    """Two rows: the middle of each range of values, and its usual tone."""
    known = np.isfinite(values)
    order = np.argsort(values[known], kind="stable")
    values, tones = values[known][order], tones[known][order]
    if not len(values):
        return np.zeros((2, 1))
    # A narrow range of values may lie wholly under a stroke, so wide ones first find the paint.
    rough = _medians(values, tones, np.linspace(0, len(values), _TONES))
    is_plain = np.abs(np.interp(values, *rough) - tones) < _FAR_TONE
    if not is_plain.any():
        return rough
    values, tones = values[is_plain], tones[is_plain]
    even = np.searchsorted(values, np.linspace(float(values[0]), float(values[-1]), _TONES))
    return _medians(values, tones, np.append(even, np.linspace(0, len(values), _TONES)))


def _medians(values: NDArray[Any], tones: Bytes, bounds: Floats) -> Floats:
    spans = pairwise(np.unique(bounds.astype(int)))
    return np.transpose([(np.median(values[a:b]), np.median(tones[a:b])) for a, b in spans])


def _toned(photo: NDArray[Any], curves: list[Floats]) -> Bytes:
    toned = np.empty(photo.shape, np.uint8)
    for rows in blocks(photo.shape[:2]):
        for channel, curve in enumerate(curves):
            tones = np.interp(photo[rows, :, channel], *curve)
            toned[rows, :, channel] = np.rint(np.nan_to_num(tones))
    return toned


def _compressed(photo: Bytes, options: Mapping[str, Any]) -> Bytes:
    file = io.BytesIO()
    Image.fromarray(photo[..., 0] if photo.shape[2] == 1 else photo).save(file, "JPEG", **options)
    _, decode = open_picture(file)
    return decode().values


def _exact_paints(photo: Bytes, copy: Bytes, gap: Bytes, changed: Mask) -> Indexed | None:
    """Those of a hard, opaque brush, which leaves no colour but its own."""
    codes, under = packed(copy[changed]), photo[changed].astype(np.float32)
    paints, counts = np.unique(codes, return_counts=True)
    if len(paints) > MOST_PAINTS:
        return None
    colours = unpacked(paints).astype(np.float32)
    for code, colour, count in zip(paints, colours, counts, strict=True):
        below = under[codes == code][:: -(-count // 500)]
        if any(_is_blend(colour, other, below) for other in colours[paints != code]):
            return None
    places = np.zeros(gap.shape, np.uint8)
    for rows in blocks(gap.shape) if len(paints) else ():
        differs = gap[rows] > 0
        found = packed(copy[rows][differs])
        nearest = np.searchsorted(paints, found).clip(max=len(paints) - 1)
        places[rows][differs] = (nearest + 1) * (paints[nearest] == found)
    return Indexed(places, np.append(TRANSPARENT, paints))


def _is_blend(colour: Floats, paint: Floats, under: Floats) -> bool:
    """Whether `colour` is mostly `paint` laid thinly over the pixels `under` it."""
    seen, full = colour - under, paint - under
    share = length_of(seen) / length_of(full).clip(1)
    return bool(np.mean((share < 1) & (length_of(seen - share[:, np.newaxis] * full) < 4)) > 0.5)


def _at_full_strength(under: Floats, offset: Floats) -> Floats:
    """Where the way from the photo through the copy leaves the cube of colours.

    That is near the paint, however thinly it was laid on.
    """
    size = np.abs(offset)
    room = np.where(offset > 0, 255 - under, under)
    leads = size > size.max(axis=-1, keepdims=True) / 2
    gain = np.where(leads, room / size.clip(1e-3), 255).min(axis=-1, keepdims=True)
    return (under + gain * offset).clip(0, 255)
