"""Line seeds and masks up with their image, whichever way the program that made them showed it."""

import functools
import logging
from pathlib import Path

from .._utils.arrays import Ints
from .formats.raster import UPRIGHT, Header, is_as_given, is_own, turned
from .images import ImageFile


def aligned(marks: Ints, own: Header, path: Path, image: ImageFile) -> Ints:
    """Return `marks`, which are as their file stores them, in the order of the image's pixels."""
    theirs = image.header
    if own.nifti is not None and theirs.nifti is not None:
        from .formats.nifti import reorient  # slow to import

        return reorient(marks, own.nifti, theirs.nifti)
    # Some programs ignore a photo's turn. Others apply it, and copy the tag all the same.
    turns = [own.orientation]
    if own.orientation in (UPRIGHT, theirs.orientation):
        turns += [theirs.orientation, UPRIGHT]
    views = [turned(marks, turn, marks.ndim - 2) for turn in turns]
    if own.nifti is not None or theirs.nifti is not None:
        # NIfTI's first axis is x, and any other format's last. Scripts may not have heeded that.
        views = [views[0], views[0].T] if is_as_given(own) else [views[0].T, views[0]]
    fitting = [view for view in views if view.shape == theirs.upright_shape]
    if len(fitting) == 3 and own.orientation != theirs.orientation and not is_own(own):
        _say_which_way(path, image.path)
    return fitting[0] if fitting else next((v for v in views if image.fit(v.shape)), views[0])


@functools.lru_cache(maxsize=4096)
def _say_which_way(marks: Path, image: Path) -> None:
    logging.getLogger("twigcut").warning(
        f"Note: {image} is stored turned, and {marks} is laid on it as a photo viewer shows it. "
        "If it was painted in a program that shows the photo otherwise, turn it likewise."
    )
