"""Read masks that may be 3-D: TIFF stacks and NIfTI."""

import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..arrays import Ints
from ..errors import FileError, InputError, naming
from ..examples import as_truth
from .classes import in_classes
from .marks import Mark, MarkName, read_painting
from .masks import label_table

NIFTI, TIFF = (".nii", ".nii.gz"), (".tif", ".tiff")
MAX_VOXELS = 2_000_000_000


def read_labels(
    path: Path, background: MarkName | None = None, colours: Sequence[Mark] = ()
) -> Ints:
    """Like `read_mask`, in the file's own order of axes. `colours` are the classes of a folder."""
    if (volume := _volume(path)) is None:
        mask = read_painting(path)
        return in_classes(mask, label_table(mask, background), colours)
    if volume.ndim > 3:
        raise _not_one_volume(path)
    with naming(path):
        if background is None:
            faces = [volume.take(end, axis) != 0 for axis in range(volume.ndim) for end in (0, -1)]
            if np.concatenate(faces, axis=None).mean() > 0.5 and not volume.all():
                raise InputError(
                    "the object would hold most of the border; name the background with "
                    "--background white, or --background black"
                )
            return as_truth(volume, "it")
        ground = {"black": 0, "white": volume.max()}.get(str(background))
        if ground is None and not str(background).isdecimal():
            raise InputError("a volume holds numbers; give one as its background")
        ground = int(str(background)) if ground is None else ground
        return as_truth(volume != ground if ground else volume, "it")


def _not_one_volume(path: Path) -> FileError:
    return FileError(f"{path} has several channels or times; save one of them")


def _volume(path: Path) -> np.ndarray | None:
    name = path.name.lower()
    try:
        if name.endswith(NIFTI):
            import nibabel  # slow to import

            try:
                stored = nibabel.load(path).dataobj
            except nibabel.filebasedimages.ImageFileError as error:
                raise ValueError(error) from None
            _require_small(path, stored.shape)
            return np.ascontiguousarray(np.squeeze(stored))
        if name.endswith(TIFF):
            import tifffile  # slow to import

            with tifffile.TiffFile(path) as tiff:
                series = tiff.series[0]
                if {"C", "T"} & set(series.axes):
                    raise _not_one_volume(path)
                if len(tiff.pages) > 1 or series.ndim - ("S" in series.axes) > 2:
                    _require_small(path, (len(tiff.series), *series.shape))
                    # Some programs write each slice as a series. Other pages are thumbnails.
                    if series.ndim == 2 and all(each.shape == series.shape for each in tiff.series):
                        return np.squeeze([each.asarray() for each in tiff.series])
                    return np.squeeze(series.asarray())
    except (OSError, ValueError, EOFError, RuntimeError, LookupError, zlib.error) as error:
        raise FileError(
            f"cannot read {path}: {getattr(error, 'strerror', None) or error}"
        ) from None
    return None


def _require_small(path: Path, shape: tuple[int, ...]) -> None:
    if np.prod(shape, dtype=float) > MAX_VOXELS:
        raise FileError(f"{path} has more than {MAX_VOXELS:,} voxels; crop it")
