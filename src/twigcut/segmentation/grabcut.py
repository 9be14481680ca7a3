"""`cv2.grabCut`'s arguments, translated to hints and back. It needs no OpenCV."""

import os
from typing import Any, Final, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._utils.arrays import Ints, Mask, Shape, as_numbers
from .._utils.components import fill_from_nearest, label_components
from .._utils.outline import bounds
from ..data.hints import BACKGROUND, OBJECT
from ..errors import InputError
from ..models import Model
from . import segment

GC_BGD: Final = 0
GC_FGD: Final = 1
GC_PR_BGD: Final = 2
GC_PR_FGD: Final = 3

GC_INIT_WITH_RECT: Final = 0
GC_INIT_WITH_MASK: Final = 1
GC_EVAL: Final = 2
GC_EVAL_FREEZE_MODEL: Final = 3

Classes: TypeAlias = NDArray[np.uint8]
Mixture: TypeAlias = NDArray[np.float64]

_MIXTURE_SHAPE = 1, 65
_SEED_OF_CLASS = np.array([BACKGROUND, OBJECT, 0, 0], np.uint8)
_BOX_FILL = 0.85  # a box with strokes in it fills more of its bounds, and an ellipse less
_SOFT_BOX_MARGIN = 8  # pixels


def grabCut(
    img: ArrayLike,
    mask: Classes | None,
    rect: ArrayLike | None,
    bgdModel: Mixture | None,
    fgdModel: Mixture | None,
    iterCount: int,
    mode: int = GC_EVAL,
    *,
    model: Model | str | os.PathLike[str] = "default",
) -> tuple[Classes, Mixture, Mixture]:
    """A drop-in for `cv2.grabCut`. Unlike the rest of twigcut, it changes an input: `mask`.

    Parameters
    ----------
    img : (height, width, 3)
        In OpenCV's order, BGR. Any dtype will do, and so will grey or BGRA.
    mask : (height, width) of uint8
        `GC_BGD` and `GC_FGD` are obeyed. Every other pixel becomes `GC_PR_BGD` or `GC_PR_FGD`.
        `GC_INIT_WITH_RECT` overwrites it, or makes a new one if it is None or does not fit.
    rect : (x, y, width, height)
        Around the object. Only `GC_INIT_WITH_RECT` reads it.
    bgdModel, fgdModel : (1, 65) of float64, or None
        Returned as they are, or as zeros for None. All that one call tells the next is in `mask`.
    iterCount
        With 0 or less the mask is only initialised. All higher counts give the same result.
    mode
        `GC_INIT_WITH_RECT` starts from `rect`, and the other three go on from `mask`.
    model
        As in `segment`.

    Returns
    -------
    mask, bgdModel, fgdModel

    Examples
    --------
    >>> img = np.zeros((40, 60, 3), np.uint8)
    >>> img[10:30, 20:45] = 40, 90, 220
    >>> mask, _, _ = grabCut(img, None, (16, 7, 33, 26), None, None, 5, GC_INIT_WITH_RECT)
    >>> mask[20, [5, 18, 30]].tolist() == [GC_BGD, GC_PR_BGD, GC_PR_FGD]
    True
    """
    image = _rgb(img)
    shape = image.shape[:2]
    mixtures = _mixture(bgdModel, "bgdModel"), _mixture(fgdModel, "fgdModel")
    if not isinstance(iterCount, int | np.integer):
        raise InputError(f"iterCount is {iterCount!r}; give a whole number")
    if mode not in (GC_INIT_WITH_RECT, GC_INIT_WITH_MASK, GC_EVAL, GC_EVAL_FREEZE_MODEL):
        raise InputError(f"the mode {mode!r} is unknown; use GC_INIT_WITH_RECT or another of four")

    if mode == GC_INIT_WITH_RECT:
        classes = _classes_of_rect(rect, shape)
        if mask is None or not _fits(mask, shape):
            mask = np.empty(shape, np.uint8)
    elif mask is not None and _fits(mask, shape):
        classes = _classes_of_mask(mask, shape, starts=mode == GC_INIT_WITH_MASK)
    else:
        raise InputError(
            f"the mask must be a uint8 array of shape {shape}; pass one, or use GC_INIT_WITH_RECT"
        )
    if not mask.flags.writeable:
        raise InputError("the mask is read-only, and grabCut writes into it; pass a copy")

    probable = classes >= GC_PR_BGD
    if iterCount > 0 and probable.any() and _foreground(classes).any():
        found = segment(image, _SEED_OF_CLASS[classes], model=model, **_hints(classes)).mask
        classes = np.where(probable, np.where(found, GC_PR_FGD, GC_PR_BGD), classes)
    mask[...] = classes.reshape(mask.shape)
    return mask, *mixtures


def _hints(classes: Ints) -> dict[str, Any]:
    """What the probable classes say, as a box or a prior for `segment`."""
    likely, unlikely = classes == GC_PR_FGD, classes == GC_PR_BGD
    if likely.any() and unlikely.any():
        if not unlikely[bounds(likely, 0)].any():
            return {"box": _box(_foreground(classes), _SOFT_BOX_MARGIN)}
        if likely[bounds(likely | unlikely, 0)].mean() <= _BOX_FILL:
            return {"prior": _before_touch_ups(classes)}
    if GC_FGD in classes:  # the bounds of the rest may be far wider than the object, so no box
        return {}
    allowed = classes != GC_BGD
    is_box = allowed[bounds(allowed, 0)].mean() > _BOX_FILL
    return {"box": _box(allowed)} if is_box else {"prior": allowed}


def _before_touch_ups(classes: Ints) -> Mask:
    """The foreground, with what strokes have painted over put back.

    A stroke turns the region around it only if it is seen to contradict the prior.
    """
    prior, frame = _foreground(classes), bounds(classes >= GC_PR_BGD, 0)
    inner = classes[frame]
    sure = inner < GC_PR_BGD
    # Sure background in the frame's corners is the outside of a lasso, and no stroke.
    components, _ = label_components(inner == GC_BGD)
    corners = components[np.ix_([0, -1], [0, -1])]
    strokes = sure & ~np.isin(components, corners[corners > 0])
    if strokes.any():
        prior[frame][strokes] = _foreground(fill_from_nearest(inner, sure))[strokes]
    return prior


def _foreground(classes: Ints) -> Mask:
    return (classes == GC_FGD) | (classes == GC_PR_FGD)


def _box(region: Mask, margin: int = 0) -> tuple[int, int, int, int]:
    rows, columns = bounds(region, margin)
    return columns.start, rows.start, columns.stop, rows.stop


def _rgb(img: ArrayLike | None) -> NDArray[Any]:
    if img is None:
        raise InputError("img is None, as from a cv2.imread that failed; check the file's path")
    pixels = as_numbers(img, "img")
    if pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (3,), (4,)) or not pixels.size:
        raise InputError(f"img has shape {pixels.shape}; pass (height, width, 3) in BGR order")
    return pixels if pixels.ndim == 2 else pixels[..., :3][..., ::-1]


def _mixture(given: Mixture | None, name: str) -> Mixture:
    if given is None or not np.size(given):
        return np.zeros(_MIXTURE_SHAPE)
    if np.shape(given) not in (_MIXTURE_SHAPE, _MIXTURE_SHAPE[1:]):
        raise InputError(f"{name} has shape {np.shape(given)}; pass np.zeros((1, 65)) or None")
    return given


def _fits(mask: object, shape: Shape) -> bool:
    if not isinstance(mask, np.ndarray):
        raise InputError("grabCut writes into the mask; pass it as a NumPy array")
    return mask.dtype == np.uint8 and mask.shape in (shape, (*shape, 1))


def _classes_of_rect(rect: ArrayLike | None, shape: Shape) -> Ints:
    numbers = as_numbers(() if rect is None else rect, "rect")
    if numbers.shape != (4,) or numbers.dtype.kind not in "iu":
        raise InputError("GC_INIT_WITH_RECT needs a rect of four integers: x, y, width, height")
    x, y, width, height = numbers.tolist()
    # As in OpenCV, a rectangle that starts off the image is moved onto it and keeps its size.
    left, top = max(x, 0), max(y, 0)
    classes = np.full(shape, GC_BGD, np.uint8)
    classes[top : top + max(height, 0), left : left + max(width, 0)] = GC_PR_FGD
    if not classes.any():
        raise InputError(
            f"the rect holds no pixel of the {shape[1]}×{shape[0]} image; give x, y, width, height"
        )
    return classes


def _classes_of_mask(mask: Classes, shape: Shape, starts: bool) -> Ints:
    if mask.max() > GC_PR_FGD:
        raise InputError(
            f"the mask holds {mask.max()}; use GC_BGD, GC_FGD, GC_PR_BGD and GC_PR_FGD (0 to 3)"
        )
    if starts and not _foreground(mask).any():
        raise InputError("the mask has no foreground; mark some as GC_FGD or GC_PR_FGD")
    return mask.reshape(shape)
