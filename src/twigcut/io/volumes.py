"""Read masks that may be 3-D: TIFF stacks and NIfTI."""

import zlib
from pathlib import Path

import numpy as np

from ..arrays import Ints
from ..errors import FileError, InputError, naming
from ..examples import as_truth
from .marks import MarkName
from .masks import read_mask

NIFTI, TIFF = (".nii", ".nii.gz"), (".tif", ".tiff")
MAX_VOXELS = 2_000_000_000


def read_labels(path: Path, background: MarkName | None = None) -> Ints:
    """Like `read_mask`, in the file's own order of axes."""
    if (volume := _volume(path)) is None:
        return read_mask(path, background)
    if volume.ndim > 3:
        raise FileError(f"{path} has the shape {volume.shape}; save one channel at one time")
    with naming(path):
        if background is None:
            return as_truth(volume, "it")
        number = {"black": 0, "white": volume.max()}.get(str(background), background)
        if not str(number).replace(".0", "").isdecimal():
            raise InputError("a volume holds numbers; give one as its background")
        return as_truth(volume != float(str(number)))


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
                if len(tiff.pages) > 1:
                    _require_small(path, (len(tiff.pages), *tiff.pages.first.shape))
                    return np.squeeze(
                        tiff.asarray() if len(tiff.series) == 1 else tiff.asarray(key=slice(None))
                    )
    except (OSError, ValueError, EOFError, zlib.error) as error:
        raise FileError(
            f"cannot read {path}: {getattr(error, 'strerror', None) or error}"
        ) from None
    return None


def _require_small(path: Path, shape: tuple[int, ...]) -> None:
    if np.prod(shape, dtype=float) > MAX_VOXELS:
        raise FileError(f"{path} has more than {MAX_VOXELS:,} voxels; crop it")
