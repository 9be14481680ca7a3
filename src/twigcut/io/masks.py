"""Read masks and label images, from any tool."""

import os
from pathlib import Path

import numpy as np

from .._utils.arrays import Ints
from ..data.examples import UNKNOWN, skip_255
from .convention import Convention
from .images import ImageFile
from .marks import MarkName, read_painting


def read_mask(
    path: str | os.PathLike[str],
    background: MarkName | None = None,
    *,
    ignore: MarkName | None = None,
    image: str | os.PathLike[str] | None = None,
) -> Ints:
    """Read a mask or label image, in 2-D or 3-D: 0 background, 1 and up objects, -1 unknown.

    Numbers are kept, but for a plain mask's 255, which is 1. Colours count up from 1. A soft mask
    or a cut-out is cut at a half. To number many files alike, use `read_dataset`.

    Black, 0 and transparency are the background, unless `background` names another colour or
    number. `ignore` names the one that is unknown, or is ``"none"``; a trimap's grey and PASCAL
    VOC's void need no naming, and nor does no data. Given the path of its `image`, a mask that
    was drawn without the photo's turn is turned with it.
    """
    painting = read_painting(path, None if image is None else ImageFile(image))
    return Convention(background, ignore).apply(painting)


def read_mask_pair(
    paths: tuple[Path, Path], conventions: tuple[Convention, Convention]
) -> tuple[Ints, Ints]:
    """Read a truth and a prediction. Beside a plain mask, every object counts as one."""
    truth = conventions[0].apply(read_painting(paths[0]))
    labels = conventions[1].apply(read_painting(paths[1], ImageFile(paths[0])))
    if labels.min() == UNKNOWN:  # only a truth can be unknown
        labels = np.where(labels == UNKNOWN, np.int32(max(truth.max(), labels.max())) + 1, labels)
    if any(each.is_plain for each in conventions):
        return np.minimum(truth, 1), np.minimum(labels, 1)
    return skip_255(truth), skip_255(labels)
