"""`trace`: from a mask to the graph of its centre lines."""

from collections.abc import Iterator
from typing import Any, NamedTuple, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from .._utils.arrays import Floats, Ints, Mask, as_numbers, as_spacing, require_shape
from ..data.examples import as_truth
from ..data.hints import pixels_of_box
from ..errors import InputError
from .branches import Branches, split_strands
from .curves import Curves, find_specks, prune_spurs
from .ends import find_ends
from .gaps import bridge_gaps
from .holes import fill_holes
from .junctions import resolve_junctions
from .sections import measure_sections, tag_strands
from .strands import follow_strands
from .tangles import untangle
from .tracing import Cleaned, Tracing
from .voxels import Voxels


class Options(TypedDict, total=False):
    """The keywords of `trace`."""

    image: ArrayLike | None
    roi: ArrayLike | None
    max_hole: float | None
    min_branch: float | None
    min_piece: float | None
    max_gap: float | None


class _Sizes(NamedTuple):
    max_hole: float | None = None
    min_branch: float | None = None
    min_piece: float | None = None
    max_gap: float | None = None


def trace(mask: ArrayLike, spacing: ArrayLike | None = None, **options: Unpack[Options]) -> Tracing:
    """Find the centre lines of a 2-D or 3-D mask, with their widths, as a graph.

    Parameters
    ----------
    mask : shape
        A mask or a label image. Labels are traced apart.
    spacing
        The size of a pixel along each axis. All sizes, in and out, are in its unit.
    image : shape, or (*shape, channels), optional
        With it, gaps are bridged where the line goes on in the image.
    roi : shape, or (x0, y0, x1, y1), optional
        The region of interest, as a mask or as a box in pixels.
    max_hole : optional
        Holes up to this diameter make no loop. By default, those narrower than their wall.
    min_branch : optional
        Side branches that stand out by less are spurs. By default 3 pixels, or 0.8 of the
        parent's radius.
    min_piece : optional
        Shorter pieces are specks. By default, tiny or round ones beside much longer ones.
    max_gap : optional
        The longest gap to bridge. By default 20 pixels and four widths.

    Examples
    --------
    >>> mask = np.zeros((60, 100), bool)
    >>> mask[10:16, 10:90] = mask[16:56, 49:52] = True
    >>> found = trace(mask)
    >>> sorted(found.degrees.tolist()), round(found.lengths.sum())
    ([1, 1, 1, 3], 120)
    """
    labels = as_numbers(mask, "the mask")
    labels = labels if labels.dtype == bool else as_truth(labels, "the mask")
    parts = [found for _, found in trace_labels(labels, spacing, **options)]
    return Tracing.join(parts, as_spacing(spacing, labels.ndim), labels.shape)


def trace_labels(
    labels: Ints | Mask, spacing: ArrayLike | None, **options: Unpack[Options]
) -> Iterator[tuple[int, Tracing]]:
    """Each label that has a pixel, with its own tracing."""
    if labels.ndim not in (2, 3) or not labels.size:
        raise InputError(f"the mask has shape {labels.shape}; pass a 2-D or 3-D one")
    pixel = as_spacing(spacing, labels.ndim)
    image, roi = options.pop("image", None), options.pop("roi", None)
    given: dict[str, Any] = {name: size for name, size in options.items() if size is not None}
    for name, size in given.items():
        if as_numbers(size, name).ndim or not 0 <= size < np.inf:
            raise InputError(f"{name} is {size}; give a size of 0 or more")
    sizes = _Sizes(**{name: size / pixel.min() for name, size in given.items()})
    if sizes.max_gap and image is None:
        raise InputError("gaps are bridged along the image, and there is none; give the image too")
    if roi is not None:
        region = as_numbers(roi, "roi")
        region = pixels_of_box(region, labels.shape) if region.ndim == 1 else region != 0
        require_shape(region, labels.shape, "roi", "the mask")
        labels = labels * region
    if image is not None:
        image = as_numbers(image, "the image")
        image = image[..., np.newaxis] if image.ndim == labels.ndim else image
        require_shape(image[..., 0], labels.shape, "the image", "the mask")

    for label, box in _find_boxes(labels).items():
        mask: Any = labels if labels.dtype == bool else labels[box] == label
        if len((voxels := Voxels.of(mask, pixel)).runs):
            corner = np.array([axis.start for axis in box])
            found = _trace(voxels, sizes, None if image is None else image[box])
            yield label, _place(*found, label, corner, pixel, labels.shape)


def _find_boxes(labels: Ints | Mask) -> dict[int, tuple[slice, ...]]:
    if labels.dtype == bool or (top := labels.max()) <= 1:
        return {1: tuple(slice(0, n) for n in labels.shape)}
    if top <= labels.size:
        return {k: box for k, box in enumerate(ndimage.find_objects(labels), 1) if box}
    # SciPy lists every number up to the largest, and a neuron's id may have 64 bits.
    ids = np.unique(labels[labels > 0])
    return dict(
        zip(ids.tolist(), ndimage.find_objects(ids.searchsorted(labels, "right")), strict=True)
    )


def _trace(
    voxels: Voxels, sizes: _Sizes, image: NDArray[Any] | None
) -> tuple[Branches, tuple[Floats, Floats], int, int, Cleaned]:
    """The branches, the dots with their widths, the pixels, the pieces, and what was cleaned."""
    area, spacing = voxels.area, voxels.spacing
    voxels, n_holes = fill_holes(voxels, sizes.max_hole)
    curves, n_spurs = prune_spurs(Curves.of(voxels), spacing, sizes.min_branch)
    n_pieces, n_gaps = int(curves.components.max()) + 1, 0
    if voxels.ndim == 3:
        curves, n_handles, n_buried = untangle(curves, voxels, sizes.max_hole)
        curves, n_more = prune_spurs(curves, spacing, sizes.min_branch)
        n_holes, n_spurs = n_holes + n_handles, n_spurs + n_buried + n_more
    if image is not None:
        curves, n_gaps = bridge_gaps(voxels, curves, image, sizes.max_gap)
    is_speck = find_specks(curves, sizes.min_piece)
    lines = curves.chains.select(~is_speck[curves.components[curves.chains.ends[:, 0]]])
    curves, junctions = resolve_junctions(curves._replace(chains=lines))
    is_dot, branches = ~is_speck, _NO_BRANCHES
    if len(curves.chains.vertices):
        strands = follow_strands(voxels, curves, junctions)
        ends = find_ends(voxels, strands, junctions)
        branches, vertices, n_more = split_strands(
            strands, junctions, ends, spacing, sizes.min_branch
        )
        n_spurs += n_more
        is_dot[curves.components[vertices]] = False
    cleaned = Cleaned(n_holes, int(is_speck.sum()), n_spurs, n_gaps)
    return branches, _measure_dots(voxels, curves, is_dot), area, n_pieces, cleaned


_NO_POINTS, _NO_PAIRS = np.empty((0, 3)), np.empty((0, 2), int)
_NO_BRANCHES = Branches(
    _NO_POINTS, np.empty(0), np.empty(0, bool), np.zeros(1, int), _NO_POINTS, _NO_PAIRS, _NO_PAIRS
)


def _measure_dots(voxels: Voxels, curves: Curves, is_dot: Mask) -> tuple[Floats, Floats]:
    """The deepest point of each of these components, and its least section across an axis."""
    members = np.flatnonzero(is_dot[curves.components] & (curves.indices >= 0))
    members = members[np.argsort(-curves.radii[members], kind="stable")]
    deepest = members[np.unique(curves.components[members], return_index=True)[1]]
    points, radii = curves.points[deepest], curves.radii[deepest]
    tag_strands(voxels, curves.indices, deepest[:0], deepest[:0])
    widths = [
        measure_sections(
            voxels, curves.indices[deepest], points, 0 * points + axis, radii, np.ones(len(radii))
        ).widths
        for axis in np.eye(3)[-voxels.ndim :]
        if len(deepest)
    ]
    return points, np.min(widths, axis=0) if widths else radii


def _place(
    branches: Branches,
    dots: tuple[Floats, Floats],
    area: int,
    n_pieces: int,
    cleaned: Cleaned,
    label: int,
    corner: Ints,
    pixel: Floats,
    shape: tuple[int, ...],
) -> Tracing:
    """From the framed box of one label to the whole mask, and to the user's unit."""

    def placed(points: Floats) -> Floats:
        return points[:, -len(shape) :] * pixel.min() + (corner - 1) * pixel

    points, widths, bridged, offsets, nodes, ends, onward = branches
    return Tracing(
        *(placed(points), widths * pixel.min(), bridged, offsets, placed(nodes), ends, onward),
        labels=np.full(len(ends), label),
        dots=placed(dots[0]),
        dot_widths=dots[1] * pixel.min(),
        area=area * float(pixel.prod()),
        pieces=n_pieces,
        cleaned=cleaned,
        spacing=pixel,
        shape=shape,
    )
