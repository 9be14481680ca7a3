"""Sort painted pixels into a few paints by their hue."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..._utils.arrays import Floats, Ints, Mask, Shape
from ..._utils.components import pieces_of
from ..blocks import Bytes, Tile, gap_between, tiles
from ..runs import Indexed

MOST_PAINTS = 63
FAINT = 60  # a colour this near the ground is noise
SAME_PAINT = 0.99  # the cosine between two hues
SAME_LOSSY_PAINT = 0.9
_HUE_STEPS = 40
_LEAST_TINGE, _SAME_TINGE, _SAME_SPECK_TINGE = 0.25, 0.93, 0.8
_SPECK = 0.25  # of the paint that it is taken for
_SMEAR = 0.02  # of all paint
_OTHER_SHADE, _SHORTEST_STROKE = 90, 30  # a distance between colours; pixels


class Patch(NamedTuple):
    """The paint in one tile. The last three arrays have a row for each painted pixel."""

    tile: Tile
    painted: Mask
    hues: Floats
    strengths: Floats
    colours: Bytes

    @classmethod
    def of(cls, tile: Tile, painted: Mask, hue: Floats, strength: Floats, rgb: Bytes) -> "Patch":
        hues = hue[painted]
        hues /= length_of(hues)[:, np.newaxis].clip(1e-6)
        return cls(tile, painted, hues.astype(np.float16), strength[painted], rgb[painted])

    @property
    def is_own(self) -> Mask:
        """For each painted pixel. In the margin, ringing may lack its stroke and pass for paint."""
        own = np.zeros_like(self.painted)
        own[self.tile.own] = True
        return own[self.painted]


def length_of(vectors: Floats) -> Floats:
    return np.sqrt(np.einsum("...c,...c", vectors, vectors))


def standing_out(strength: Floats, least: float, is_lossy: bool) -> Mask:
    """Paint counts where it is half as strong as the middle of its stroke."""
    painted = (strength > least) & (strength > ndimage.maximum_filter(strength, 7) / 2)
    if is_lossy:  # ringing spreads over a whole block of 16 pixels
        painted &= strength > ndimage.maximum_filter(strength, 33) / 2.5
    return painted


def sorted_into_paints(
    patches: Sequence[Patch], shape: Shape, same: float, is_lossy: bool
) -> Indexed | None:
    """Each pixel's paint from 1 up, and the paints' colours. None where there is no telling."""
    patches = [patch for patch in patches if len(patch.hues)]
    places = np.zeros(shape, np.uint8)
    if not patches:
        return Indexed(places, np.empty((0, 3)))
    if (hues := _usual_hues(patches, same)) is None:
        return None
    paints = [_paint_of_each(patch, hues) for patch in patches]
    owned = [paint[patch.is_own] for patch, paint in zip(patches, paints, strict=True)]
    sizes = np.sum([np.bincount(each, minlength=len(hues)) for each in owned], axis=0)
    if is_lossy:
        original = _undulled(hues, sizes)
        paints, sizes = [original[each] for each in paints], np.bincount(original, sizes, len(hues))
    used = np.flatnonzero(sizes)
    if is_lossy and len(used) > 2 and sizes[used].min() < _SMEAR * sizes.sum():
        return None  # a small third paint, or a smear between two
    numbers = np.cumsum(sizes > 0).astype(np.uint8)
    for patch, paint in zip(patches, paints, strict=True):
        found = np.zeros(patch.painted.shape, np.uint8)
        found[patch.painted] = numbers[paint]
        places[patch.tile.around][patch.tile.own] = found[patch.tile.own]
    return Indexed(places, np.array([_colour_of(each, patches, paints) for each in used.tolist()]))


def _usual_hues(patches: Sequence[Patch], same: float) -> Floats | None:
    """One for each kind of hue, the strongest first. Some are only fringes between two paints."""
    hues, weights, strengths = map(np.concatenate, zip(*map(_distinct_hues, patches), strict=True))
    found: list[Floats] = []
    left = np.ones(len(hues), bool)
    while left.any() and len(found) < MOST_PAINTS:
        first = np.argmax(np.where(left, strengths, -1))
        hue = hues[first]
        for _ in range(3):  # move to the middle of its kind
            alike = left & (_cosines(hues, hue) > same)
            hue = np.einsum("n,nc", weights[alike], hues[alike]) + hue
            hue /= max(float(length_of(hue)), 1e-6)
        found.append(hue)
        left &= _cosines(hues, hue) <= same
        left[first] = False
    return None if weights[left].sum() > _SMEAR * weights.sum() else np.array(found)


def _distinct_hues(patch: Patch) -> tuple[Floats, Ints, Floats]:
    """Each with its count and its greatest strength."""
    order = np.argsort(-patch.strengths, kind="stable")
    hues = patch.hues[order].astype(np.float32)
    steps = np.rint((hues + 1) * _HUE_STEPS).astype(np.intp)
    codes = np.ravel_multi_index(tuple(steps.T), (2 * _HUE_STEPS + 1,) * hues.shape[1])
    _, firsts, counts = np.unique(codes, return_index=True, return_counts=True)
    return hues[firsts], counts, patch.strengths[order[firsts]]


def _cosines(hues: Floats, others: Floats) -> Floats:
    return np.einsum("nc,...c->n...", hues.astype(np.float32, copy=False), others)


def _paint_of_each(patch: Patch, hues: Floats) -> Ints:
    """A paint leads its stroke, or has a core in it. A fringe between two paints does neither."""
    cosines, painted = _cosines(patch.hues, hues), patch.painted
    nearest = cosines.argmax(axis=1).astype(np.int8)
    if nearest.min() == nearest.max():
        return nearest
    stroke = pieces_of(painted)[0][painted]
    votes = np.zeros((stroke.max() + 1, len(hues)), int)
    np.add.at(votes, (stroke, nearest), 1)
    image = np.full(painted.shape, -1, np.int8)
    image[painted] = nearest
    core = (ndimage.minimum_filter(image, 3) == ndimage.maximum_filter(image, 3))[painted]
    cores = np.zeros_like(votes)
    np.add.at(cores, (stroke[core], nearest[core]), 1)
    real = (votes == votes.max(axis=1, keepdims=True)) | (cores > 0.25 * votes + 5)
    return np.argmax(cosines + 2 * real[stroke], axis=1).astype(np.int8)


def _undulled(hues: Floats, sizes: Ints) -> Ints:
    """The paint that each one really is. Compression leaves a click only a tinge of its colour."""
    tinges = hues - hues.mean(axis=1, keepdims=True)
    tinges /= length_of(tinges)[:, np.newaxis].clip(_LEAST_TINGE)
    original = np.arange(len(hues), dtype=np.int8)
    for paint in np.argsort(-sizes).tolist():
        likeness = _cosines(tinges, tinges[paint]) * (sizes > sizes[paint])
        best = likeness.argmax()
        is_speck = _SPECK * sizes[best] > sizes[paint]
        if likeness[best] > (_SAME_SPECK_TINGE if is_speck else _SAME_TINGE):
            original[paint] = original[best]
    return original


def _colour_of(paint: int, patches: Sequence[Patch], paints: Sequence[Ints]) -> Floats:
    """That of its stronger half."""
    pairs = [(patch, each == paint) for patch, each in zip(patches, paints, strict=True)]
    strengths = np.concatenate([patch.strengths[own] for patch, own in pairs])
    colours = np.concatenate([patch.colours[own] for patch, own in pairs])
    return np.median(colours[strengths >= np.median(strengths)], axis=0)


def has_two_shades(painted: Mask, colours: Bytes, ground: Bytes, is_lossy: bool) -> bool:
    """Whether strokes differ where each is strongest. `ground` is a colour or a picture."""
    ground, peaks = np.broadcast_to(ground[..., : colours.shape[-1]], colours.shape), []
    for tile in tiles(painted):
        seen, under = colours[tile.around], ground[tile.around]
        # A click or a stroke's end may not reach its full colour, nor a thin stroke in a JPEG.
        strokes, _ = pieces_of(ndimage.minimum_filter(painted[tile.around], 4 if is_lossy else 1))
        long = np.flatnonzero(np.bincount(strokes[tile.own].ravel())[1:] >= _SHORTEST_STROKE) + 1
        places = ndimage.maximum_position(gap_between(seen, under), strokes, long.tolist())
        peaks += [np.broadcast_to([seen[at], under[at]], (2, 3)) for at in places]
    if not peaks:
        return False
    shades, grounds = np.swapaxes(peaks, 0, 1)
    # Under a half-transparent brush, a share of the photo shows through.
    spreads = [np.ptp(shades - share * grounds, axis=0) for share in (0.0, 0.25, 0.5, 0.75)]
    return bool(length_of(np.array(spreads)).min() > _OTHER_SHADE)


def snapped(colours: Floats) -> Bytes:
    """Compression moves pure colours a little."""
    return np.select([colours < 5, colours > 250], [0, 255], np.rint(colours)).astype(np.uint8)
