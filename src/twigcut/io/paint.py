"""Recover flat paints from what soft brushes and compression leave, where that is certain.

Each pixel is taken to be its ground, which is plain, transparent or the photo, with some paint laid
over it. Paints are told apart by hue, since a thin coat only looks like a lighter shade.
"""

from itertools import combinations, product
from typing import Any

import numpy as np
from numpy.linalg import vector_norm
from numpy.typing import NDArray
from scipy import ndimage

from .._utils.arrays import Floats, Ints, Mask
from .._utils.components import label_components
from .._utils.tiling import split_into_strips
from ..errors import InputError
from .pixels import Bytes, filter_at, gap_between, sampled
from .runs import TRANSPARENT, Indexed, count_values, is_trimap, pack, unpack

MAX_PAINTS = 64
_FAINT = 34  # in one channel: a colour this near its ground is noise
_NOISE = 40  # the same, on a photo that was compressed again
_TRACE = 4  # and what is left of a click, where the rest is clean
_SAME_HUE, _SAME_ROUGH_HUE = 0.99, 0.9  # cosines; a JPEG or a photo makes hues rough
_OTHER_SHADE, _OTHER_LUMA = 70, 45
_PALER = 0.68  # of the strongest coat; a grey stroke has half of a black one's
_STROKE = 12  # pixels; fewer are a click, whose colour cannot be trusted
_SMEARED = (
    "it looks like a photo, or its marks are too smeared to tell apart; give a mask or strokes in "
    "strong colours as PNG, strokes perhaps on a copy of the image (image= in Python)"
)


def find_ground(colours: Bytes) -> Bytes:
    """Return the usual colour of whichever is more common, near black or near white."""
    seen = sampled(colours).reshape(-1, colours.shape[-1])
    plain = max(seen.max(axis=1) < _FAINT, seen.min(axis=1) > 255 - _FAINT, key=np.count_nonzero)
    return _snap(np.median(seen[plain] if plain.mean() > 0.05 else seen, axis=0))


def recover_plain(colours: Bytes, is_lossy: bool) -> Indexed:
    """Recover the paints on a plain ground."""
    ground = find_ground(colours)
    gap = gap_between(colours, ground)
    painted = _find_painted(gap, _FAINT, is_lossy)
    if is_lossy:  # a click fades, and is too far from any stroke to be its ringing
        is_faint = gap > int(12 + 4 * np.median(sampled(gap)))
        peaks = filter_at(ndimage.maximum_filter, gap, 35, is_faint)
        painted[is_faint] |= (gap[is_faint] > peaks // 1.5) & (peaks <= _FAINT)
    if np.median(sampled(gap)[~sampled(painted)]) > 6 or (gap.any() and not painted.any()):
        raise InputError(_SMEARED)
    under = np.broadcast_to(ground, colours.shape)
    found = _sort(colours, under, painted, gap, is_lossy, pack(ground[np.newaxis])[0])
    if is_lossy:
        require_no_traces(found, colours, ground)
    return found


def recover_layer(colours: Bytes, alpha: Bytes, painted: Mask, is_lossy: bool) -> Indexed:
    """Recover the paints of a transparent layer, whose soft edges programs blend in their ways."""
    hidden = colours[np.unravel_index(alpha.argmin(), alpha.shape)].astype(np.float32)
    offset, opacity = colours[painted] - hidden, alpha[painted][:, np.newaxis]
    if (np.abs(offset) <= opacity + 2.0).all():
        colours = colours.copy()
        colours[painted] = (hidden + offset * 255 / opacity).clip(0, 255)
    return _sort(colours, None, painted, alpha, is_lossy, TRANSPARENT)


def find_opaque(alpha: Bytes) -> Mask:
    """Return where a layer's strokes are, however faint each is."""
    return _find_painted(alpha, int(alpha.max()) // 8, is_lossy=False)


def recover_copy(photo: Bytes, copy: Bytes, is_lossy: bool) -> Indexed:
    """Recover the strokes on a copy of the photo, as on a transparent layer."""
    gap = gap_between(copy, photo)
    gaps = sampled(gap)
    noise, most = np.quantile(gaps[gaps <= max(20, gaps.min())], [0.6, 0.95]).tolist()
    least = max(_NOISE if is_lossy or most else 12, 6 * noise)
    paints = np.unique(pack(copy[gap > least]))
    # A hard, opaque brush leaves no colour but its own, while blends vary with the photo.
    if not is_lossy and len(paints) < MAX_PAINTS and not _has_blends(photo, copy, gap > least):
        index, codes = np.zeros(gap.shape, np.uint8), pack(copy[gap > 0])
        index[gap > 0] = (np.searchsorted(paints, codes) + 1) * np.isin(codes, paints)
        return Indexed(index, np.append(TRANSPARENT, paints))
    painted = _find_painted(gap, least, is_lossy)
    if is_lossy:  # the photo's own sharp edges ring too, and leave specks
        strokes = label_components(painted)[0][painted]
        rivals = filter_at(ndimage.morphological_gradient, photo, 7, painted).max(axis=-1)
        rivals = np.maximum(rivals, filter_at(ndimage.maximum_filter, gap, 13, painted))
        is_stroke = np.bincount(strokes)[strokes] >= _STROKE
        painted[painted] = is_stroke | (gap[painted] > rivals // 3 * 2)
    found = _sort(copy, photo, painted, gap, is_lossy, TRANSPARENT)
    for k in range(1, len(found.values) * is_lossy):
        _complete_paint(found.index, k, photo, copy, gap > least)
    return found


def _complete_paint(index: Ints, k: int, photo: Bytes, copy: Bytes, changed: Mask) -> None:
    """Add where its strokes run on over ground that is more like them, or stop if it hides them."""
    own = index == k
    inner, seen = filter_at(ndimage.minimum_filter, own, 3, own), copy[own]  # edges are dull
    paint = np.median(seen[inner] if inner.any() else seen, axis=0)
    is_like = changed & (index == 0)
    apart, contrast = (np.abs(each[is_like] - paint).max(axis=1) for each in (copy, photo))
    is_like[is_like] = apart < contrast // 2
    components = label_components(either := own | is_like)[0][either]
    own[either] = np.isin(components, components[own[either]])
    index[own] = k
    is_hidden = (index == 0) & (gap_between(photo, paint.astype(np.uint8)) <= _NOISE)
    if filter_at(ndimage.maximum_filter, own, 3, is_hidden).sum() > _STROKE / 2:
        raise InputError(
            "some strokes cross a part of the photo that has their colour, where compression hides "
            "them; save them as PNG, or paint in a colour that the photo lacks"
        )


def require_no_traces(found: Indexed, copy: Bytes, unpainted: Bytes) -> None:
    """Stop if a lossy file differs from its ground away from the strokes, as a faded click does."""
    gap = gap_between(copy, unpainted)
    # Ringing spreads over a block and more.
    gap[gap > 0] *= ~filter_at(ndimage.maximum_filter, found.index > 0, 41, gap > 0)
    noise = np.quantile(sampled(gap), 0.99)
    if gap.max() > _TRACE + 6 * noise:
        y, x = np.unravel_index(gap.argmax(), gap.shape)
        raise InputError(
            f"it has a mark at {x},{y} that is too faint to tell from compression; "
            "save the strokes as PNG, or paint with a larger brush"
        )


def _has_blends(photo: Bytes, copy: Bytes, changed: Mask) -> bool:
    """Whether some colour is mostly another one, laid thinly over the photo."""
    step = np.count_nonzero(changed) // 20_000 + 1
    seen, under = copy[changed][::step], photo[changed][::step].astype(np.float32)
    paints, index = np.unique(pack(seen), return_inverse=True)
    for k, paint in enumerate(unpack(paints)):
        offset, full = seen - under, paint - under
        share = (vector_norm(offset, axis=1) / vector_norm(full, axis=1).clip(1))[:, np.newaxis]
        is_blend = (
            (index != k) & (share[:, 0] < 1) & (vector_norm(offset - share * full, axis=1) < 4)
        )
        if (2 * np.bincount(index, is_blend) > np.bincount(index)).any():
            return True
    return False


def match_photo(photo: NDArray[Any], copy: Bytes) -> Bytes | None:
    """Return the photo as the copy would be without paint; None if it is no copy of it."""
    photo = np.atleast_3d(photo)
    if photo.shape[:2] != copy.shape[:2] or photo.shape[2] not in (1, copy.shape[2]):
        return None
    photo = np.broadcast_to(photo, copy.shape)
    if photo.dtype == np.uint8 and _resembles(sampled(photo), sampled(copy), 5):
        return photo
    if len(np.unique(pack(sampled(copy)))) < 33:  # flat marks would fit some curve too
        return None
    # A viewer maps deep or dim values to its 8 bits.
    seen, few = sampled(copy), sampled(photo)
    curves = [_fit_tones(few[..., c], seen[..., c]) for c in range(seen.shape[2])]
    toned = _apply_tones(few, curves)
    is_plain = photo.dtype == np.uint8 and np.median(gap_between(toned, few)) <= 3
    if not _resembles(few if is_plain else toned, seen, 20):
        return None
    return photo if is_plain else _apply_tones(photo, curves)


def _apply_tones(photo: NDArray[Any], curves: list[Floats]) -> Bytes:
    toned = np.empty(photo.shape, np.uint8)
    for rows, c in product(split_into_strips(photo.shape[:2]), range(len(curves))):
        toned[rows, :, c] = np.rint(np.nan_to_num(np.interp(photo[rows, :, c], *curves[c])))
    return toned


def _fit_tones(plane: NDArray[Any], copy: Bytes) -> Floats:
    """Return two rows: the middle of each range of values, and its usual tone in the copy."""
    values, tones = np.nan_to_num(plane).ravel().astype(float), copy.ravel()
    # A narrow range of values may lie wholly under a stroke, so wide ones first find the paint.
    for n_even in (0, 33):
        edges = [*np.quantile(values, np.linspace(0, 1, 33)), *np.linspace(0, values.max(), n_even)]
        bins = np.searchsorted(np.unique(edges), values)
        curve = [ndimage.median(each, bins, np.unique(bins)) for each in (values, tones * 1.0)]
        is_plain = np.abs(np.interp(values, *curve) - tones) < 60
        values, tones = (values[is_plain], tones[is_plain]) if is_plain.any() else (values, tones)
    return np.array(curve)


def _resembles(photo: Bytes, copy: Bytes, tolerance: int) -> bool:
    """A white layer also agrees with most of a scan on white, but it lacks what the scan shows."""
    usual = np.median(photo, axis=(0, 1)).astype(np.uint8)
    contrast, gap = gap_between(photo, usual), gap_between(photo, copy)
    shown, alike = contrast > max(np.quantile(contrast, 0.999) / 2, 8), np.mean(gap <= tolerance)
    # Where most of a copy is filled with paint, what is left must be too varied to agree by chance.
    is_varied = alike > 0.05 and len(np.unique(pack(copy[gap <= 5]))) > 200
    if not shown.any() or not (alike > 0.5 or is_varied):
        return False
    kept, erased = (each[shown] < contrast[shown] / 2 for each in (gap, gap_between(copy, usual)))
    return bool(kept.mean() > 0.1 and erased.mean() < 0.25)


def find_levels(greys: Bytes, is_lossy: bool, are_strokes: bool) -> Indexed | None:
    """Return black, grey and white, if a soft picture has a flat grey as a trimap does."""
    counts, top = count_values(greys, 256), int(greys.max())
    # A mask's thin lines, once resized, are flat over two pixels too.
    is_between = (greys > 0) & (greys < 255)
    steps = filter_at(
        ndimage.morphological_gradient, greys, 2 if is_lossy or are_strokes else 3, is_between
    )
    flat = np.bincount(greys[is_between][steps <= 3], minlength=256)
    near, wide = (np.convolve(flat, np.ones(n, int), "same") for n in (5, 41))
    is_level = (near > 0.8 * wide) & (near > _STROKE + (greys.size - counts.max()) / 200)
    peaks = np.flatnonzero(is_level & (flat == ndimage.maximum_filter(flat, 9))).tolist()
    levels = [grey for grey in peaks if 0.2 * top < grey < 0.8 * top]
    if is_lossy and counts[108:149].sum() > 3 * (counts[54:75].sum() + counts[182:203].sum()) + 8:
        levels = [128] * (top > 235)  # a narrow band is nowhere flat
    is_odd = len(levels) > 1 or top < 236 or greys.min() > 20
    if not levels or (is_odd and are_strokes):
        return None
    if is_odd:
        raise InputError(_SMEARED)
    grey = 128 if abs(levels[0] - 128) <= 2 else int(levels[0])
    index = (greys > grey // 2).view(np.uint8) + (greys > (grey + 255) // 2)
    # A soft edge between black and white passes through grey, but does not stay there.
    plateau = ndimage.minimum_filter(np.abs(greys - np.int16(grey)) < (24 if is_lossy else 8), 2)
    is_edge = (index == 1) & ~ndimage.maximum_filter(plateau, 9)
    index[is_edge] = 2 * (greys[is_edge] > 127)
    is_flat = np.minimum.reduce([abs(np.arange(256) - level) for level in (0, grey, 255)]) < 12
    if counts[is_flat].sum() < 0.6 * greys.size or (are_strokes and not is_trimap(index)):
        return None
    return Indexed(index, np.array([0, grey, 255]) * 0x010101)


def _find_painted(gap: Bytes, least: float, is_lossy: bool) -> Mask:
    """Paint counts where it is half as strong as the middle of its stroke."""
    painted = gap > least
    most = filter_at(ndimage.maximum_filter, gap, 7, painted) // 2
    if is_lossy:  # ringing spreads over a whole block of 16 pixels
        most = np.maximum(most, filter_at(ndimage.maximum_filter, gap, 33, painted) // 5 * 2)
    painted[painted] = gap[painted] > most
    return painted


def _sort(
    colours: Bytes, ground: Bytes | None, painted: Mask, gap: Bytes, is_lossy: bool, blank: int
) -> Indexed:
    """Sort the painted pixels into paints. Below, each array has a row for each such pixel."""
    index = np.zeros(painted.shape, np.uint8)
    if not painted.any():
        return Indexed(index, np.array([blank]))
    on_photo = ground is not None and blank == TRANSPARENT
    seen = _pick(colours, painted)
    under, full = np.zeros_like(seen), seen
    if ground is not None:
        size = 5 if is_lossy else 1  # a JPEG has its hues at half the resolution
        under = _pick(ground, painted)
        full = _extend(
            _pick(ground, painted, size) if on_photo else under, _pick(colours, painted, size)
        )
    if is_lossy:  # compression dulls a thin stroke
        span = np.ptp(full, axis=1, keepdims=True)
        full = np.where(span > 2 * _FAINT, (full - full.min(1)[:, None]) * 255 / span.clip(1), full)
    hues = np.column_stack(
        [full - 0.6 * full.mean(axis=1, keepdims=True) - 51, 0 * full[:, 0] + 30]
    )
    hues /= vector_norm(hues, axis=1, keepdims=True)
    strokes = label_components(painted)[0][painted]
    is_core = gap[painted] >= filter_at(ndimage.maximum_filter, gap, 5, painted) // 10 * 9
    same = _SAME_ROUGH_HUE if is_lossy or on_photo else _SAME_HUE
    paint = _assign_paints(hues, strokes, is_core, painted, same)
    index[painted] = paint + 1

    # A thin soft stroke never reaches its colour, so only thicker ones can show a second shade.
    is_thick = filter_at(ndimage.grey_opening, painted, 2, painted)
    is_sure = is_core & (is_lossy or ground is None or is_thick)
    # Yet all its paint is there, spread over a few pixels: a full coat, unless it is paler.
    strength = np.abs(full - under).max(axis=1).clip(1)
    gathered = np.minimum(filter_at(ndimage.uniform_filter, gap, 5, painted) * 5.0, strength)
    coats = (np.where(is_sure, gap[painted], gathered) / strength)[:, np.newaxis]
    cells = np.column_stack([strokes, np.argwhere(painted) // 48])
    rows, found, shades = np.hstack([seen, under]), [], []
    for own in (paint == k for k in range(paint.max() + 1)):
        sure = own & is_sure
        shades.append(np.median(rows[sure if sure.any() else own], axis=0))
        is_paler = False
        if (thin := own & is_core & ~is_sure).any():
            least = _find_stretches(coats[thin], cells[thin]).min(initial=np.inf)
            most = _find_stretches(coats[own & is_core], cells[own & is_core]).max(initial=0)
            is_paler = least < _PALER * most
        if is_paler or _spread(_find_stretches(rows[sure], cells[sure]), is_lossy, on_photo) > 1:
            raise InputError(
                "it has soft or smeared marks in two shades of one hue, which may be one paint or "
                "two; paint in different hues, or with a hard brush and save it as PNG"
            )
        is_seen = not on_photo and not is_lossy and sure.sum() >= _STROKE
        found.append(np.median(seen[sure] if is_seen else full[own], axis=0))
    # Over a varied photo, a dull paint takes on several hues.
    if on_photo and any(_spread(np.array(two), False, True) < 1 for two in combinations(shades, 2)):
        raise InputError(_SMEARED)
    return Indexed(index, np.append(blank, pack(_snap(np.array(found)))))


def _pick(colours: Bytes, painted: Mask, size: int = 1) -> Floats:
    """Return the RGB of the painted pixels, each averaged over a square."""
    found = (
        colours[painted] if size == 1 else filter_at(ndimage.uniform_filter, colours, size, painted)
    )
    return np.broadcast_to(found, (len(found), 3)).astype(np.float32)


def _extend(under: Floats, seen: Floats) -> Floats:
    """Return where the way from the ground through the pixel leaves the cube of colours.

    That is near the paint, however thinly it was laid on.
    """
    size, room = np.abs(seen - under), np.where(seen > under, 255 - under, under)
    leads = size > size.max(axis=1, keepdims=True) / 2
    gain = np.where(leads, room / size.clip(1e-3), 255).min(axis=1, keepdims=True)
    return (under + gain * (seen - under)).clip(0, 255)


def _assign_paints(hues: Floats, strokes: Ints, is_core: Mask, painted: Mask, same: float) -> Ints:
    """A paint leads a stroke, or has an area in it. A fringe between two paints does neither."""
    kinds, left = np.empty((0, 4), np.float32), hues[is_core] if is_core.any() else hues
    while len(left) and len(kinds) < MAX_PAINTS:
        sample = left[:: len(left) // 500 + 1]
        is_near = sample @ sample.T > same
        hue = sample[is_near[is_near.sum(axis=1).argmax()]].sum(axis=0)
        kinds = np.vstack([kinds, hue / vector_norm(hue)])
        left = left[left @ kinds[-1] <= same]
    cosines = hues @ kinds.T
    nearest, image = cosines.argmax(axis=1), np.full(painted.shape, -1, np.int8)
    image[painted] = nearest
    is_inner = filter_at(ndimage.morphological_gradient, image, 3, painted) == 0
    votes, inner = np.zeros((2, strokes.max() + 1, len(kinds)), int)
    np.add.at(votes, (strokes, nearest), 1)
    np.add.at(inner, (strokes, nearest), is_inner)
    is_real = (votes > votes.max(axis=1, keepdims=True) / 2) | (inner > votes / 4 + 5)
    is_paint = (is_real & (votes >= (_STROKE if same < _SAME_HUE else 1))).any(axis=0)
    if not is_paint.any():
        is_paint = (is_real & (votes > 0)).any(axis=0)
    bonus = 3 * (1 - same) * (is_real & (votes > 0))[strokes]
    chosen = np.where(is_paint, cosines + bonus, -2).argmax(axis=1)
    fit = cosines[np.arange(len(chosen)), chosen]
    has_stranger = (np.bincount(strokes, fit < 0.3) > votes.sum(axis=1) / 2).any()
    likeness, alike = np.triu(kinds[is_paint] @ kinds[is_paint].T, 1), 2 * same - 1
    if len(left) or has_stranger or np.mean(fit < alike) > 0.15 or (likeness > alike).any():
        raise InputError(_SMEARED)
    return np.unique(chosen, return_inverse=True)[1]


def _find_stretches(rows: Floats, cells: Ints) -> Floats:
    """Return the median row of each stretch of a stroke."""
    _, stretch, sizes = np.unique(cells, axis=0, return_inverse=True, return_counts=True)
    if not len(long := np.flatnonzero(sizes >= _STROKE)):
        return rows[:0]
    return np.transpose([ndimage.median(column, stretch.ravel(), long) for column in rows.T])


def _spread(rows: Floats, is_lossy: bool, on_photo: bool) -> float:
    """Measure how paints differ, above 1 for two shades. A row has the RGB seen, and its ground."""
    if not len(rows):
        return 0
    # Under a half-transparent brush, a share of the photo shows through.
    share = np.linspace(0, 0.8 * on_photo, 9).reshape(-1, 1, 1)
    shades = (rows[:, :3] - share * rows[:, 3:]) / (1 - share)
    if is_lossy:  # a thin stroke keeps only its brightness
        return float(np.ptp(shades @ (0.299, 0.587, 0.114), axis=1).min() / _OTHER_LUMA)
    return float(vector_norm(np.ptp(shades, axis=1), axis=1).min() / _OTHER_SHADE)


def _snap(colours: Floats) -> Bytes:
    """Compression moves pure colours a little."""
    return np.select([colours < 5, colours > 250], [0, 255], np.rint(colours)).astype(np.uint8)
