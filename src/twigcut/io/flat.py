"""Reduce a file's pixels to the few values that were painted."""

import os
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import Ints, Mask
from .._utils.limits import MAX_COLOURS, MAX_OBJECTS
from ..errors import FileError
from .blocks import Bytes, blocks, sampled
from .formats.raster import UPRIGHT, Header, Raster, full_value, is_own, unturned
from .images import ImageFile, shown
from .runs import TRANSPARENT, Indexed, indexed, packed, unpacked

_MOST_PLAIN_COLOURS = 3  # with more, edges may be soft
_FEWEST_BLENDS, _MOST_BLENDS = 12, 1 << 16
_FEWEST_PHOTO_COLOURS = 32
_WHOLE = 0.02  # NIfTI may store labels with a slope, which leaves them this far from whole


class Flat(NamedTuple):
    header: Header
    #: For each pixel as it is stored, its place in `marks`.
    places: Ints
    #: The number and the colour of each.
    marks: list[tuple[int | None, tuple[int, int, int] | None]]
    is_photo: bool = False
    #: Whether it was painted on a copy of the image, which `header` then turns it to match.
    is_copy: bool = False


def flat_of(
    path: str | os.PathLike[str],
    raster: Raster,
    image: ImageFile | None = None,
    are_strokes: bool = False,
) -> Flat:
    """`image` is one on whose copy the strokes may have been painted."""
    header, values = raster.header, raster.values
    n_colours = values.shape[-1] - raster.has_alpha
    if n_colours not in (1, 3):
        raise FileError(f"{path} has several channels; save the one with the marks, or as slices")
    if raster.is_numbered and raster.palette is not None:
        return _of_palette(raster)
    is_grey = n_colours == 1 or (values.dtype != np.uint8 and _are_equal(values[..., :3]))
    is_label_volume = is_grey and len(header.shape) == 3 and raster.palette is None
    if is_label_volume or (is_grey and values.dtype != np.uint8 and not raster.has_alpha):
        return _of_numbers(path, header, values[..., 0])
    if values.dtype != np.uint8:
        raster = replace(raster, values=_as_bytes(values))
    return _of_colours(path, raster, image, are_strokes)


def _are_equal(channels: NDArray[Any]) -> bool:
    return all((channels[rows] == channels[rows, ..., :1]).all() for rows in blocks(channels.shape))


def _as_bytes(values: NDArray[Any]) -> Bytes:
    is_small = values.dtype.kind != "f" and values.max() <= 255
    gain = np.float32(1 if is_small or values.max() > 1 == full_value(values) else 255)
    gain /= 1 if is_small else full_value(values)
    found = np.empty(values.shape, np.uint8)
    for rows in blocks(values.shape):
        found[rows] = np.rint(np.nan_to_num(values[rows] * gain).clip(0, 255))
    return found


def _of_numbers(path: str | os.PathLike[str], header: Header, values: NDArray[Any]) -> Flat:
    def whole(rows: slice) -> NDArray[Any]:
        block = values[rows]
        if block.dtype.kind == "f":
            if not (np.isfinite(block).all() and (np.abs(block - np.rint(block)) < _WHOLE).all()):
                raise _no_labels(path)
            return np.rint(block)
        return block

    found = indexed(values.shape, whole, MAX_OBJECTS + 1)
    if found is None:
        raise FileError(f"{path} has more than {MAX_OBJECTS:,} labels; split it into parts")
    if found.values[0] < -1 or int(found.values[-1]) >= 2**63:
        raise _no_labels(path)
    numbers = [int(number) for number in found.values]
    greys = {0: 0, 65535: 255}
    if values.dtype == np.uint8 or {*numbers} <= {0, 127, 128, 255}:
        greys = {number: number for number in numbers}
    marks = [(n, (greys[n], greys[n], greys[n]) if n in greys else None) for n in numbers]
    return Flat(header, found.places, list(marks), _is_photo(found, header))


def _no_labels(path: str | os.PathLike[str]) -> FileError:
    return FileError(f"{path} holds values that are no labels; save whole numbers from 0 up")


def _of_palette(raster: Raster) -> Flat:
    found = indexed(raster.header.shape, lambda rows: raster.values[rows, ..., 0], 256)
    assert found is not None
    assert raster.palette is not None
    shades = zip(found.values.tolist(), raster.palette[found.values].tolist(), strict=True)
    marks = [(n, (r, g, b)) if alpha else (None, None) for n, (r, g, b, alpha) in shades]
    return Flat(raster.header, found.places, list(marks))


def _looks_labelled(flat: Flat) -> bool:
    """Programs that save space renumber a palette, so only then do its numbers count."""
    colours = [colour for _, colour in flat.marks]
    is_blank = [
        colour in (None, (0, 0, 0)) and not (place == 0 and number in (0, None))
        for place, (number, colour) in enumerate(flat.marks)
    ]
    return any(colour and len({*colour}) > 1 for colour in colours) and not any(is_blank)


def _of_colours(
    path: str | os.PathLike[str], raster: Raster, image: ImageFile | None, are_strokes: bool
) -> Flat:
    header, values, palette = raster.header, raster.values, raster.palette
    labelled = None
    if palette is not None:
        labelled = _of_palette(raster)
        is_first_blank = labelled.marks[0][1] is not None or (values == 0).any()
        labelled = labelled if is_first_blank and _looks_labelled(labelled) else None
        if labelled and (is_own(header) or len(labelled.marks) <= _MOST_PLAIN_COLOURS):
            return labelled
        values = palette[values[..., 0]]
    values = values.reshape(-1, *values.shape[-2:])  # a stack is one tall picture
    has_alpha = raster.has_alpha or palette is not None
    colours = values[..., :-1] if has_alpha else values
    alpha = values[..., -1] if has_alpha and values[..., -1].min() < 255 else None
    opaque, is_soft = _opaque(alpha)

    def codes(rows: slice) -> Ints:
        found = packed(colours[rows])
        return found if opaque is None else np.where(opaque[rows], found, np.int32(TRANSPARENT))

    found = None if raster.is_lossy else indexed(colours.shape[:2], codes, _MOST_BLENDS)
    if found is None or (len(found.values) > _MOST_PLAIN_COLOURS - is_soft and not is_own(header)):
        from .paint import layers  # brings SciPy, which most files do not need

        if image and not is_soft and (copy := _on_copy(path, raster, image)):
            return copy
        flattened, is_blurred = None, False
        if alpha is not None and opaque is not None:
            if (is_soft or raster.is_lossy) and not (found and _is_photo(found, header)):
                flattened = layers.flattened_layer(colours, alpha, opaque)
        elif is_blurred := found is None or layers.has_soft_edges(found):
            flattened = layers.flattened(colours, raster.is_lossy)
            if flattened and are_strokes:
                ground = unpacked(flattened.values[0])
                _require_one_shade(path, flattened, colours, ground, raster.is_lossy)
        if flattened:
            return _flat(header, _in_order(flattened))
        if labelled and found and not _is_photo(found, header):
            return labelled
        if raster.is_lossy or (is_blurred and found and len(found.values) > _FEWEST_BLENDS):
            raise FileError(
                f"{path} looks like a photo, or its marks are too smeared to tell apart; give a "
                "mask or strokes in strong colours as PNG, strokes perhaps on a copy of the image "
                "(image= in Python)"
            )
    if found is None or len(found.values) > MAX_COLOURS + 1 or _is_photo(found, header):
        return _photo(header, opaque)
    return _flat(header, found)


def _opaque(alpha: Bytes | None) -> tuple[Mask | None, bool]:
    """The pixels that are painted, if some are not; and whether any is half transparent."""
    if alpha is None:
        return None, False
    alpha = np.ascontiguousarray(alpha)
    if np.count_nonzero(alpha) == np.count_nonzero(alpha == 255):
        return alpha > 0, False
    from .paint.layers import hard_alpha

    return hard_alpha(alpha), True


def _on_copy(path: str | os.PathLike[str], raster: Raster, image: ImageFile) -> Flat | None:
    from .paint import copies

    header = raster.header
    if len(header.shape) > 2 or not (image.fit(header.shape) or image.fit(header.shape[::-1])):
        return None
    copy = shown(raster)
    for turn in dict.fromkeys([header.orientation, image.header.orientation, UPRIGHT]):
        if (photo := copies.as_copied(unturned(image.on_white, turn), copy)) is not None:
            found = copies.strokes_on(photo, copy, raster.is_lossy, raster.jpeg_options)
            if found is None:
                raise FileError(
                    f"the paints on the photo in {path} cannot be told apart; paint in a few "
                    "strong colours, and save it as PNG"
                )
            _require_one_shade(path, found, copy, photo, raster.is_lossy)
            flat = _flat(replace(header, orientation=turn), _in_order(found))
            return flat._replace(is_copy=True)
    return None


def _require_one_shade(
    path: str | os.PathLike[str], found: Indexed, colours: Bytes, ground: Bytes, is_lossy: bool
) -> None:
    """Paints are told apart by hue. If that leaves only one, it may be the object and the rest."""
    from .paint.sorting import has_two_shades

    if len(found.values) == 2 and has_two_shades(found.places > 0, colours, ground, is_lossy):
        raise FileError(
            f"{path} has soft or smeared strokes in two shades of one hue, which may be one paint "
            "or two; paint in different hues, or with a hard brush and save it as PNG"
        )


def _in_order(found: Indexed) -> Indexed:
    """Each colour once and in rising order, without those that no pixel has."""
    codes = found.values.astype(np.int32)
    ordered = indexed(found.places.shape, found.places.__getitem__, len(codes))
    assert ordered is not None
    values, places = np.unique(codes[ordered.values], return_inverse=True)
    return Indexed(places.astype(np.uint8)[ordered.places], values)


def _flat(header: Header, found: Indexed) -> Flat:
    colours = unpacked(found.values).tolist()
    is_painted = (found.values != TRANSPARENT).tolist()
    is_grey = all(r == g == b for (r, g, b), p in zip(colours, is_painted, strict=True) if p)
    marks = [
        (r if is_grey else None, (r, g, b)) if painted else (None, None)
        for (r, g, b), painted in zip(colours, is_painted, strict=True)
    ]
    return Flat(header, found.places.reshape(header.shape), list(marks))


def _photo(header: Header, opaque: Mask | None) -> Flat:
    if opaque is None or opaque.all():
        return Flat(header, np.zeros(header.shape, np.uint8), [(None, (255, 255, 255))], True)
    index = opaque.view(np.uint8).reshape(header.shape)
    return Flat(header, index, [(None, None), (None, (255, 255, 255))], True)


def _is_photo(found: Indexed, header: Header) -> bool:
    """Whether many values change from pixel to pixel. Labels fill areas."""
    if len(found.values) < _FEWEST_PHOTO_COLOURS or is_own(header):
        return False
    places = found.places.reshape(-1, found.places.shape[-1])
    left, right = sampled(places[:, :-1]), sampled(places[:, 1:])
    ground = np.bincount(sampled(places).ravel()).argmax()
    painted = (left != ground) & (right != ground)
    return bool(painted.sum() > 400 and (left != right)[painted].mean() > 0.6)
