"""TIFF: pictures, stacks, and the hyperstacks of ImageJ and OME."""

import math
import re
import struct
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO
from xml.etree import ElementTree

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from ..._utils.arrays import Ints
from ..._utils.tiling import split_into_strips
from ...data.images import as_channel_axis
from ...errors import InputError
from ..pixels import sampled
from ..scale import FILE_UNITS, Scale
from .pictures import open_picture
from .raster import (
    INVERTING,
    SIGNATURE,
    UPRIGHT,
    ChannelAxis,
    Header,
    Opened,
    Raster,
    as_orientation,
    full_value,
    rgb_of_inks,
)

_CHANNELS, _UNNAMED = "CSE", "IQ"  # tifffile's letters for axes
_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG, COMPRESSION.JPEG_LOSSY)
#: Pixel scale, tie points, transformation, the keys of the coordinate system, and RPCs.
_GEOTAGS = (33550, 33922, 34264, 34735, 34736, 34737, 50844)


def open_tiff(file: BinaryIO, channel_axis: ChannelAxis) -> Opened:
    tiff = tifffile.TiffFile(file)
    parts = _find_series(tiff)
    page, axes, lengths = parts[0].keyframe, parts[0].axes, parts[0].shape
    if page.is_dng:
        raise InputError("it is a camera's raw file; develop it, and save it as TIFF")
    if len(parts) > 1:
        axes, lengths = f"I{axes}", (len(parts), *lengths)
    spatial, channels = _sort_axes(axes, lengths, channel_axis)
    shape = tuple(lengths[axis] for axis in spatial)
    n_channels = math.prod(lengths[axis] for axis in channels)
    nodata = page.tags.valueof("GDAL_NODATA")
    header = Header(
        shape,
        n_channels,
        parts[0].dtype.itemsize,
        as_orientation(page.tags.valueof("Orientation")),
        _read_scale(tiff, len(shape)),
        _read_texts(tiff),
        has_loose_axes=not {*axes}.isdisjoint(_UNNAMED) or axes in ("CYX", "SYX"),
        geotags=tuple(_copy_tag(tag) for tag in page.tags if tag.code in _GEOTAGS),
        icc_profile=page.tags.valueof("InterColorProfile"),
        nodata=float(nodata.replace(",", ".")) if nodata else None,
    )

    def decode() -> Raster:
        _require_whole(tiff, parts)
        if len(shape) == 2 and _needs_pillow(page):  # which turns a TIFF as it decodes it
            upright = replace(header, shape=header.upright_shape, orientation=UPRIGHT)
            return replace(open_picture(file)[1](), header=upright)
        stored = np.stack([p.asarray() for p in parts]) if len(parts) > 1 else parts[0].asarray()
        others = [axis for axis in range(len(axes)) if axis not in (*spatial, *channels)]
        values = stored.reshape(lengths).transpose(*others, *spatial, *channels)
        masks = (s.asarray() == 0 for s in tiff.series if s.keyframe.is_mask and s.shape == shape)
        raster = Raster(
            header,
            values.reshape(*shape, n_channels),
            is_lossy=page.compression in _JPEG,
            missing=next(masks, None),
        )
        return _apply_photometry(raster, page, tiff)

    return header, decode


def write_tiff(path: Path, values: Ints, like: Header) -> None:
    """Write for ImageJ, whose way to state a voxel's size most programs read. RGB may follow."""
    ndim, scale = len(like.shape), like.scale
    *depth, down, across = scale.along(ndim).tolist()
    notes: dict[str, object] = {"axes": "ZYXS"[3 - ndim :][: values.ndim], **like.texts}
    if scale.unit not in (Scale().unit, FILE_UNITS):
        notes["unit"] = "".join(c if c.isascii() else f"\\u{ord(c):04X}" for c in scale.unit)
    if depth and scale != Scale():
        notes["spacing"] = depth[0]
    tifffile.imwrite(
        path,
        values,
        imagej=True,
        photometric="rgb" if values.ndim > ndim else "minisblack",
        resolution=(1 / across, 1 / down),
        metadata=notes,
        compression="zlib",
        extratags=like.geotags,
        iccprofile=like.icc_profile,
    )


def _copy_tag(tag: Any) -> Any:
    """Copy text as its bytes, and numbers as their values, which have no byte order."""
    is_text = isinstance(tag.value, str)
    return tag.astuple() if is_text else (tag.code, tag.dtype, tag.count, tag.value, True)


def _read_texts(tiff: Any) -> dict[str, Any]:
    """tifffile writes the names of ImageJ's fields in lower case."""
    names = {name.lower(): name for name in SIGNATURE}
    return {names.get(name, name): text for name, text in (tiff.imagej_metadata or {}).items()}


def _find_series(tiff: Any) -> list[Any]:
    """The series that make up the image. Some programs write each slice as one."""
    first, *others = (each for each in tiff.series if not each.keyframe.is_mask)
    rivals = [each for each in others if 2 * each.size > first.size]  # the rest are thumbnails
    if rivals and (
        tiff.is_ome
        or first.axes not in ("YX", "YXS")
        or any((each.shape, each.dtype) != (first.shape, first.dtype) for each in rivals)
    ):
        raise InputError(f"it holds {len(rivals) + 1} separate images; save each in its own file")
    return [first, *rivals]


def _sort_axes(
    axes: str, lengths: tuple[int, ...], channel_axis: ChannelAxis
) -> tuple[list[int], list[int]]:
    """Which axes are in space, and which are channels."""
    present = [i for i, name in enumerate(axes) if lengths[i] > 1 or name in "YX"]
    channels = [i for i in present if axes[i] in _CHANNELS]
    if channel_axis == "none":
        channels = []
    elif channel_axis is not None and len(present) > 2 and axes[-1] != "S" and "C" not in axes:
        channels = [as_channel_axis(channel_axis, len(axes))]  # tifffile only guesses other "S"
    spatial = [i for i in present if i not in channels]
    if "T" in (axes[i] for i in spatial):
        raise InputError(
            f"it holds {lengths[axes.index('T')]} time points; save one of them, or if they are "
            "slices, say so in the file's properties"
        )
    if len(spatial) > 3 + (not channels):  # a fourth may yet be found to hold channels
        raise InputError(f"it has {len(spatial)} axes besides its channels; save one volume")
    return sorted(spatial, key=lambda i: "ZYX".find(axes[i])), channels


def _require_whole(tiff: Any, parts: list[Any]) -> None:
    """Of a stack that was cut short, tifffile gives the slices that are left."""
    handle, form, kind = tiff.filehandle, tiff.tiff, parts[0].kind
    if kind == "generic" and (tiff.is_imagej or tiff.is_shaped):
        raise EOFError("it has fewer slices than it says")
    if parts[0].dataoffset is not None and len(tiff.series) == 1 and kind in ("imagej", "shaped"):
        return  # one run of bytes, whose length tifffile checks
    for page in (page for part in parts for page in part):
        if page is None:
            raise EOFError("slices are missing")
        if max(np.add(page.dataoffsets, page.databytecounts)) > page.parent.filehandle.size:
            raise EOFError("it ends early")
    handle.seek(tiff.pages[-1].offset)
    (n_tags,) = struct.unpack(form.tagnoformat, handle.read(form.tagnosize))
    handle.seek(n_tags * form.tagsize, 1)
    if any(handle.read(form.offsetsize)):  # the last page points to a next one
        raise EOFError("it ends early")


def _needs_pillow(page: Any) -> bool:
    """tifffile converts no colours, except those of a JPEG."""
    return (
        page.photometric == PHOTOMETRIC.CIELAB
        or (page.photometric == PHOTOMETRIC.YCBCR and page.compression not in _JPEG)
        or (page.photometric == PHOTOMETRIC.PALETTE and page.samplesperpixel > 1)
    )


def _apply_photometry(raster: Raster, page: Any, tiff: Any) -> Raster:
    values, kind, bits = raster.values, page.photometric, page.bitspersample
    # ImageJ's masks and NumPy's have their object at 255 or True, even where that shows as black.
    is_numbered = tiff.is_imagej or (tiff.is_shaped and values.dtype == bool)
    values = values.view(np.uint8) if values.dtype == bool else values
    if kind == PHOTOMETRIC.PALETTE and values.shape[-1] == 1 and bits <= 8:
        colours = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        palette = np.column_stack([colours, np.full(len(colours), 255)]).astype(np.uint8)
        return replace(raster, values=values, palette=palette)
    if isinstance(bits, int) and bits < 8:
        values = values * np.uint8(255 // (2**bits - 1))
    if kind == PHOTOMETRIC.MINISWHITE:
        if is_numbered and values.dtype == np.uint8 and values.shape[-1] == 1:
            return replace(raster, values=values, palette=INVERTING)
        if not is_numbered:
            values = (2 ** max(bits, 8) - 1 if values.dtype.kind == "u" else 0) - values
    elif kind == PHOTOMETRIC.SEPARATED and values.shape[-1] >= 4:
        values = rgb_of_inks(values)
    has_alpha = _has_alpha(values, page, tiff)
    if has_alpha and page.extrasamples[-1] == EXTRASAMPLE.ASSOCALPHA:
        _divide_by_alpha(values)
    return replace(raster, values=values, has_alpha=has_alpha)


def _has_alpha(values: NDArray[Any], page: Any, tiff: Any) -> bool:
    if values.shape[-1] not in (2, 4) or not any(page.extrasamples[-1:]):
        return False
    # Unless they are told otherwise, GDAL and tifffile call any fourth channel alpha.
    last, full = sampled(values[..., -1]), full_value(values)
    if page.is_geotiff or ("SampleFormat" in page.tags and not page.software):
        return bool(2 * np.count_nonzero(last == full) > np.count_nonzero(last))
    return not tiff.is_shaped or bool(last.max() == full and np.isin(last, (0, full)).mean() > 0.5)


def _divide_by_alpha(values: NDArray[Any]) -> None:
    full = full_value(values)
    for rows in split_into_strips(values.shape[:-1]):
        opacity = values[rows, ..., -1:] / np.float32(full)
        plain = values[rows, ..., :-1] / np.where(opacity > 0, opacity, 1)
        values[rows, ..., :-1] = plain if full == 1 else np.rint(plain).clip(0, full)


def _read_scale(tiff: Any, ndim: int) -> Scale:
    """From OME or ImageJ. Other files' dots per inch are about printing, and are ignored."""
    if tiff.ome_metadata:
        pixels = ElementTree.fromstring(tiff.ome_metadata).find(".//{*}Pixels")
        fields = {} if pixels is None else pixels.attrib
        sizes = [float(fields.get(f"PhysicalSize{axis}", 0)) for axis in "ZYX"]
        units = [fields.get(f"PhysicalSize{axis}Unit", "um") for axis in "ZYX"]
        return Scale.of(sizes[-ndim:], units[-ndim:])
    notes = tiff.imagej_metadata or {}
    unit = notes.get("unit", "pixel")
    if unit in ("pixel", "pixels") and (ndim == 2 or "spacing" not in notes):
        return Scale()
    across, down = tiff.pages.first.resolution
    sizes = [abs(notes.get("spacing", 1)), 1 / (down or 1), 1 / (across or 1)]
    units = [
        re.sub(r"\\u(\w{4})", lambda escape: chr(int(escape[1], 16)), str(notes.get(name, unit)))
        for name in ("zunit", "yunit", "unit")
    ]
    return Scale.of(sizes[-ndim:], units[-ndim:])
