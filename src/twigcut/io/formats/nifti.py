"""NIfTI 1 and 2. The axes keep the file's order, and a fourth one holds channels."""

import gzip
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import nibabel
import numpy as np
from nibabel import orientations
from numpy.lib.recfunctions import structured_to_unstructured

from ..._utils.arrays import Ints
from ...errors import InputError
from ..scale import FILE_UNITS, Scale
from .raster import Header, Opened, Raster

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
    shape, sizes = [*lengths, 1][:3], [*map(float, stated.get_zooms()), 1.0][:3]
    if len(shape) == 3 and 1 in shape:  # one slice is an image
        flat = 2 - shape[::-1].index(1)
        del shape[flat], sizes[flat]
    unit = stated.get_xyzt_units()[0].replace("unknown", FILE_UNITS)
    notes = stated["descrip"].item().decode("latin-1").split(";")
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


def write_nifti(
    path: Path, values: Ints, like: Any, scale: Scale, texts: Mapping[str, str], is_zipped: bool
) -> None:
    """In the place of the image whose NiBabel header is `like`, or else at `scale`."""
    if like is None:
        image = nibabel.Nifti1Image(values, np.diag([*scale.along(values.ndim), 1, 1][:4]))
        image.header.set_xyzt_units(_UNITS.get(scale.unit))
    else:
        is_second = isinstance(like, nibabel.Nifti2Header)
        kind = nibabel.Nifti2Image if is_second else nibabel.Nifti1Image
        image = kind(values.reshape(like.get_data_shape()[:3]), None, like, dtype=values.dtype)
        image.header.extensions.clear()
        image.header["cal_min"] = image.header["cal_max"] = 0  # the image's window of greys
    image.header.set_intent("label")
    image.header["descrip"] = ";".join(f"{name}={text}" for name, text in texts.items())
    content = image.to_bytes()
    path.write_bytes(gzip.compress(content, 6, mtime=0) if is_zipped else content)


def reoriented(marks: Ints, own: Any, image: Any) -> Ints:
    """A volume of marks in the image's order of axes. `own` and `image` are NiBabel's headers."""
    placed, wanted = own.get_best_affine(), image.get_best_affine()
    if not all(_is_placed(each) for each in (own, image)):
        return marks
    turn = orientations.ornt_transform(*map(orientations.io_orientation, (placed, wanted)))
    if (turn == [[0, 1], [1, 1], [2, 1]]).all():
        return marks
    moved = placed @ orientations.inv_ornt_aff(turn, marks.shape)
    if np.allclose(np.linalg.solve(wanted, moved), np.eye(4), atol=_SAME_PLACE):
        return orientations.apply_orientation(marks, turn)
    if np.array_equal(placed, np.diag(np.abs(placed.diagonal()))):  # a script's stand-in
        return marks
    axes = ("".join(orientations.aff2axcodes(each)) for each in (placed, wanted))
    raise InputError(
        "its axes run {} and the image's {}, and it lies elsewhere in space; ".format(*axes)
        + "save it with the image's geometry"
    )


def _is_placed(header: Any) -> bool:
    affine = header.get_best_affine()
    has_code = header["sform_code"] or header["qform_code"]
    return bool(has_code and np.isfinite(affine).all() and np.linalg.det(affine))
