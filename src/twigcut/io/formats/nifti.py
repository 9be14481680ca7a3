"""NIfTI 1 and 2. The axes keep the file's order, and a fourth one holds channels."""

import gzip
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import nibabel
import numpy as np
from nibabel import orientations
from numpy.lib.recfunctions import structured_to_unstructured

from ..._utils.arrays import Ints
from ...errors import InputError
from ..scale import FILE_UNITS, Scale
from .raster import ORDER, ORDER_TAG, Header, Opened, Raster

_UNITS = {"m": "meter", "mm": "mm", "um": "micron"}
_SAME_PLACE = 0.5  # voxels


def open_nifti(file: BinaryIO, is_zipped: bool) -> Opened:
    stream = gzip.GzipFile(fileobj=file) if is_zipped else file
    start = stream.read(nibabel.Nifti2Header.sizeof_hdr)
    kinds = (nibabel.Nifti1Image, nibabel.Nifti2Image)
    kind = next((each for each in kinds if each.header_class.may_contain_header(start)), None)
    if kind is None:
        raise ValueError("it has no NIfTI header")
    stream.seek(0)
    image = kind.from_file_map(kind.make_file_map({"image": stream}), mmap=False)
    stated, lengths, dtype = image.header, image.shape, image.get_data_dtype()
    if sum(n > 1 for n in lengths[3:]) > 1:
        raise InputError("it has both time points and channels; save one time point")
    extent, zooms = [*lengths, 1][:3], [*map(float, stated.get_zooms()), 1.0][:3]
    shape, sizes = _drop_flat_axis(extent, extent), _drop_flat_axis(zooms, extent)
    unit = stated.get_xyzt_units()[0].replace("unknown", FILE_UNITS)
    notes = stated["descrip"].item().decode("latin-1").split(";")
    # ITK keeps the description and drops the intent, but a place in space tells as much.
    if stated["intent_name"].item() == ORDER.encode() or not _is_stand_in(image.affine):
        notes.append(f"{ORDER_TAG}={ORDER}")
    header = Header(
        tuple(shape),
        math.prod(lengths[3:]) * (len(dtype) or 1),
        dtype.itemsize if image.dataobj.slope == 1 else 8,
        scale=Scale.of(sizes, [unit] * len(sizes)),
        texts=dict(note.partition("=")[::2] for note in notes),
        nifti=stated,
    )

    def decode() -> Raster:
        values = np.asarray(image.dataobj)
        stream.read(1)  # gzip checks its sum at the end
        values = structured_to_unstructured(values) if dtype.names else values
        native = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
        return Raster(header, native.reshape(*shape, -1), has_alpha=len(dtype) == 4)

    return header, decode


def _drop_flat_axis(values: Sequence[Any], shape: Sequence[int]) -> list[Any]:
    """One slice is an image, so its values for the axis across it are dropped."""
    flat = max((axis for axis, length in enumerate(shape) if length == 1), default=None)
    return [value for axis, value in enumerate(values) if axis != flat]


def write_nifti(path: Path, values: Ints, header: Header, is_zipped: bool) -> None:
    """Write in the place of the header's NIfTI image, or else at its scale."""
    like, texts = header.nifti, dict(header.texts)
    order = texts.pop(ORDER_TAG, "")  # the description has no room for it
    if like is None:
        scale = header.scale if header.scale.unit in _UNITS else header.scale.converted("mm")
        sizes = np.array([*scale.along(values.ndim), 1, 1][:4])
        sizes[:2] *= -1 if order else 1  # where ITK puts a TIFF or a PNG
        image = nibabel.Nifti1Image(values, np.diag(sizes))
        image.header.set_xyzt_units(_UNITS.get(scale.unit))
    else:
        is_second = isinstance(like, nibabel.Nifti2Header)
        kind = nibabel.Nifti2Image if is_second else nibabel.Nifti1Image
        image = kind(values.reshape(like.get_data_shape()[:3]), None, like, dtype=values.dtype)
        image.header.extensions.clear()
        image.header["cal_min"] = image.header["cal_max"] = 0  # the image's window of greys
    image.header.set_intent("label", name=order)
    image.header["descrip"] = ";".join(f"{name}={text}" for name, text in texts.items())
    content = image.to_bytes()
    path.write_bytes(gzip.compress(content, 6, mtime=0) if is_zipped else content)


def reorient(marks: Ints, own: Any, image: Any) -> Ints:
    """Return the marks in the image's order of axes. `own` and `image` are NiBabel's headers."""
    placed, wanted = own.get_best_affine(), image.get_best_affine()
    if not all(_is_placed(each) for each in (own, image)):
        return marks
    turn = orientations.ornt_transform(*map(orientations.io_orientation, (placed, wanted)))
    if (turn == [[0, 1], [1, 1], [2, 1]]).all():
        return marks
    volume = marks.reshape([*own.get_data_shape(), 1][:3])
    found = orientations.apply_orientation(volume, turn)
    moved = placed @ orientations.inv_ornt_aff(turn, volume.shape)
    # A single slice may be saved with another thickness, or at another height.
    long = np.flatnonzero(np.array(found.shape) > 1)
    error = (np.linalg.solve(wanted, moved) - np.eye(4))[long][:, np.append(long, 3)]
    if np.allclose(error, 0, atol=_SAME_PLACE):
        return found.reshape(_drop_flat_axis(found.shape, found.shape))
    if _is_stand_in(placed):
        return marks
    axes = ("".join(orientations.aff2axcodes(each)) for each in (placed, wanted))
    raise InputError(
        "its axes run {} and the image's {}, and it lies elsewhere in space; ".format(*axes)
        + "save it with the image's geometry"
    )


def _is_stand_in(affine: Any) -> bool:
    """Tell whether it holds only voxel sizes, as when a script knows no more."""
    return np.array_equal(affine, np.diag(np.abs(affine.diagonal())))


def _is_placed(header: Any) -> bool:
    affine = header.get_best_affine()
    has_code = header["sform_code"] or header["qform_code"]
    return bool(has_code and np.isfinite(affine).all() and np.linalg.det(affine))
