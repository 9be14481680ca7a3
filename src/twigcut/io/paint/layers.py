"""Paint on a plain or a transparent ground: undo soft edges and lossy compression.

A soft edge is a blend of paint and ground, so it lies on the line between their colours.
"""

import numpy as np
from scipy import ndimage

from ..._utils.arrays import Floats, Ints, Mask
from ..blocks import MARGIN, Bytes, blocks, gap_between, sampled, tiles
from ..runs import TRANSPARENT, Indexed, packed, sizes_of, unpacked
from .sorting import (
    FAINT,
    SAME_LOSSY_PAINT,
    SAME_PAINT,
    Patch,
    length_of,
    snapped,
    sorted_into_paints,
    standing_out,
)

_FAINT_GAP = 34  # in one channel: below it, no colour is `FAINT` away
_FADED = 16
_MID_GREY = 128
_MOST_FILLED = 0.01  # of a picture: in a photo, colours that are no paint fill areas
_MOST_FOREIGN = 0.25  # of the paint: colours that are no blend of it with the ground
_LEVEL, _FEWEST_LEVEL = 0.19, 20  # a flat stroke's spread as a share of its strength; its pixels
_TESTED_TILES = 40


def has_soft_edges(colours: Indexed) -> bool:
    """Whether most colours lie on slopes, where a label would lie on a plateau or a peak."""
    places, palette = colours.places, unpacked(colours.values)
    ground = _ground(palette[sampled(places)])
    strengths = length_of(palette.astype(np.float32) - ground)
    if strengths.max() < 2 * FAINT:
        return False
    found = list(tiles(places != strengths.argmin()))
    sloping, seen = np.zeros((2, len(palette)))
    for tile in found[:: -(-len(found) // _TESTED_TILES)]:
        part = places[tile.around]
        strength = strengths[part]
        above, below = ndimage.maximum_filter(strength, 3), ndimage.minimum_filter(strength, 3)
        sloping += np.bincount(part[(below < strength) & (strength < above)], minlength=len(seen))
        seen += np.bincount(part.ravel(), minlength=len(seen))
    return bool((sloping > seen / 2)[seen > 0].mean() > 0.5)


def flattened(colours: Bytes, is_lossy: bool) -> Indexed | None:
    """A few paints on a plain ground, with their packed colours; None if it is no such thing."""
    if _is_grey(colours, 8 * is_lossy):
        return _flat_greys(colours[..., colours.shape[-1] // 2], is_lossy)
    ground = _ground(sampled(colours))
    gap = gap_between(colours, ground)
    if (sampled(gap) <= 6).mean() < 0.05:
        return None
    patches = []
    # A JPEG fades a click, but leaves a plain ground as it is.
    least = min(FAINT, _FADED + 4 * float(np.median(sampled(gap)))) if is_lossy else FAINT
    for tile in tiles(gap > int(least / 3**0.5)):
        rgb = colours[tile.around]
        offset = rgb.astype(np.float32) - ground
        strength = length_of(offset)
        if is_lossy:  # compression moves brightness about, and keeps the hue on average
            offset -= np.einsum("...c->...", offset)[..., np.newaxis] * np.float32(0.8 / 3)
            offset = ndimage.uniform_filter(offset, (3, 3, 1))
        painted = standing_out(strength, FAINT, is_lossy)
        if is_lossy:  # faint, and too far from any stroke to be its ringing
            peak = ndimage.maximum_filter(strength, 2 * MARGIN + 1)
            painted |= (strength > least) & (strength > peak / 1.5) & (peak <= FAINT)
        patches.append(Patch.of(tile, painted, offset, strength, rgb))
    same = SAME_LOSSY_PAINT if is_lossy else SAME_PAINT
    found = sorted_into_paints(patches, gap.shape, same, is_lossy)
    if found is None or (is_lossy and not len(found.values) and gap.max() > 6):
        return None
    paints = snapped(np.vstack([ground, found.values]))
    if not _explains(found.places, paints, colours, patches, is_airy=not is_lossy):
        return None
    if is_lossy:
        paints[1:] = np.reshape([_pure(paint) for paint in paints[1:].astype(float)], (-1, 3))
    return Indexed(found.places, packed(paints))


def hard_alpha(alpha: Bytes) -> Mask:
    """Paint counts where it is half as opaque as the middle of its stroke, however faint."""
    opaque = alpha > alpha.max() // 8
    for tile in tiles(opaque & (alpha < 128)):
        part = alpha[tile.around]
        opaque[tile.around][tile.own] &= (part > ndimage.maximum_filter(part, 7) // 2)[tile.own]
    return opaque


def flattened_layer(colours: Bytes, alpha: Bytes, opaque: Mask) -> Indexed | None:
    """The paints of a transparent layer, whose soft edges programs round or blend in their ways."""
    hidden = colours[np.unravel_index(alpha.argmin(), alpha.shape)].astype(np.float32)
    found_tiles, patches = list(tiles(opaque)), []
    is_blended = all(
        (np.abs(colours[tile.around] - hidden) <= alpha[tile.around][..., np.newaxis] + 2.0).all()
        for tile in found_tiles
    )
    for tile in found_tiles:
        opacity = alpha[tile.around].astype(np.float32)
        rgb = np.broadcast_to(colours[tile.around], (*opacity.shape, 3))
        if is_blended:
            gain = 255 / opacity.clip(1)[..., np.newaxis]
            rgb = (hidden + (rgb - hidden) * gain).clip(0, 255).astype(np.uint8)
        # The fourth number gives grey a direction too.
        hue = np.dstack([rgb - np.float32(_MID_GREY), np.full_like(opacity, _MID_GREY)])
        patches.append(Patch.of(tile, opaque[tile.around], hue, opacity, rgb))
    found = sorted_into_paints(patches, alpha.shape, SAME_PAINT, is_lossy=False)
    return found and Indexed(found.places, np.append(TRANSPARENT, packed(snapped(found.values))))


def _is_grey(colours: Bytes, tolerance: int) -> bool:
    return colours.shape[-1] == 1 or all(
        gap_between(colours[rows, :, :2], colours[rows, :, 1:]).max() <= tolerance
        for rows in blocks(colours.shape[:2])
    )


def _ground(colours: Bytes) -> Bytes:
    """The usual colour of whichever is more common, near black or near white."""
    dark, light = colours.max(axis=-1) < FAINT / 2, colours.min(axis=-1) > 255 - FAINT / 2
    plain = max(dark, light, key=np.count_nonzero)
    usual = colours[plain] if plain.mean() > 0.05 else colours.reshape(-1, colours.shape[-1])
    return snapped(np.median(usual, axis=0))


def _flat_greys(greys: Bytes, is_lossy: bool) -> Indexed | None:
    """Greys have no hue, so they are one paint on a ground, or the three levels of a trimap."""
    counts = sizes_of(greys, 256)
    middle, valleys = counts[108:149].sum(), counts[54:75].sum() + counts[182:203].sum()
    if middle > 3 * valleys + 8 and counts[:20].any() and counts[236:].any():
        levels = np.array([0, _MID_GREY, 255], np.uint8)
        places = _three_levels(greys, is_soft=valleys > middle / 10)
    else:
        ground = _ground(sampled(greys)[..., np.newaxis])
        gap = gap_between(greys[..., np.newaxis], ground)
        apart = np.abs(np.arange(256) - int(ground[0]))
        strong = np.where(apart > max(_FAINT_GAP, 0.75 * gap.max()), counts, 0)
        if not strong.any():  # blank, or small numbers that compression has mixed up
            return None if gap.any() else Indexed(gap, packed(ground[np.newaxis]))
        if (np.flatnonzero(counts * (apart > 2 * _FAINT_GAP)) > ground[0]).std() > 0:
            return None  # paints on both sides of the ground
        if _has_plateau(gap, _FAINT_GAP, int(0.75 * apart[strong.argmax()])):
            return None  # a second grey, which a thin stroke of the first looks just like
        paint = _pure(np.full(3, strong.argmax()))[0] if is_lossy else strong.argmax()
        levels = np.array([ground[0], paint], np.uint8)
        places = _two_levels(gap, int(apart[strong.argmax()]), is_lossy).view(np.uint8)
    unexplained = sampled(gap_between(greys[..., np.newaxis], levels[places][..., np.newaxis]))
    if np.median(unexplained) > 6 or _filled(unexplained > FAINT / 2).mean() > _MOST_FILLED:
        return None
    return Indexed(places, packed(levels[:, np.newaxis]))


def _has_plateau(gap: Bytes, low: int, high: int) -> bool:
    """Whether values between these fill more than the ridge of a thin stroke."""
    between, n_level = (gap > low) & (gap < high), 0
    for tile in tiles(between):
        part = gap[tile.around]
        spread = ndimage.maximum_filter(part, 3) - ndimage.minimum_filter(part, 3)
        is_peak = ndimage.maximum_filter(part, 9) < high
        n_level += int(
            np.count_nonzero(((spread < _LEVEL * part) & is_peak & between[tile.around])[tile.own])
        )
    return n_level > _FEWEST_LEVEL


def _two_levels(gap: Bytes, full: int, is_lossy: bool) -> Mask:
    """Half of the paint's strength, or less in a thin stroke that never reaches it."""
    painted = gap > full // 2
    for tile in tiles((gap > _FAINT_GAP) & ~painted):
        part = gap[tile.around]
        peaks = ndimage.maximum_filter(part, 33 if is_lossy else 15)
        painted[tile.around][tile.own] |= ((part > peaks // 2) & (part > _FAINT_GAP))[tile.own]
    return painted


def _three_levels(greys: Bytes, is_soft: bool) -> Ints:
    places = (greys > 64).view(np.uint8) + (greys > 191)
    # A soft edge between black and white passes through grey, but does not stay there.
    for tile in tiles(places == 1) if is_soft else ():
        part, own = greys[tile.around], places[tile.around][tile.own]
        plateau = ndimage.minimum_filter((part > 116) & (part < 140), 3)
        is_edge = (own == 1) & ~ndimage.maximum_filter(plateau, 9)[tile.own]
        own[is_edge] = 2 * (part[tile.own][is_edge] >= _MID_GREY)
    return places


def _explains(
    places: Ints, paints: Bytes, colours: Bytes, patches: list[Patch], is_airy: bool
) -> bool:
    """Whether all but the edges were paint or ground. An airbrush has edges of any width."""
    n_filled = n_foreign = 0
    ground = paints[0].astype(np.float32)
    for tile, *_ in patches:
        flat, seen = paints[places[tile.around]], colours[tile.around]
        is_off = gap_between(flat, seen) > FAINT / 2
        if is_airy:
            paint, offset = flat[is_off] - ground, seen[is_off] - ground
            share = length_of(offset) / length_of(paint).clip(1)
            is_off[is_off] = length_of(offset - share[:, np.newaxis] * paint) > FAINT / 6
            n_foreign += int(np.count_nonzero((is_off & (places[tile.around] > 0))[tile.own]))
        n_filled += int(np.count_nonzero(_filled(is_off)[tile.own]))
    if n_foreign > _MOST_FOREIGN * np.count_nonzero(places):
        return False
    changes = gap_between(paints[sampled(places)], sampled(colours))
    return bool(n_filled <= _MOST_FILLED * places.size and np.median(changes) <= 6)


def _filled(mask: Mask) -> Mask:
    return ndimage.minimum_filter(mask, 9) if mask.any() else mask


def _pure(colour: Floats | Ints) -> Floats:
    """Compression dulls a thin stroke, so only its hue can be trusted."""
    spread, grey = np.ptp(colour), colour.mean()
    if spread < FAINT / 2:
        return np.full(3, 255 if grey > 200 else 0 if grey < 55 else grey)
    return (colour - colour.min()) / spread * 255
