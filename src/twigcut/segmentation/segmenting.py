"""`segment`: prepare the image, encode it, and solve under the hints."""

import os

from numpy.typing import ArrayLike

from .._utils.arrays import as_numbers
from ..data.hints import Hints
from ..data.images import ImageOptions
from ..data.prepared_image import PreparedImage
from ..models import Model, encode, load_model
from .result import Segmentation
from .solving import segment_encoded


def segment(
    image: ArrayLike,
    seeds: ArrayLike | None = None,
    *,
    model: Model | str | os.PathLike[str] = "default",
    prior: ArrayLike | None = None,
    box: ArrayLike | None = None,
    keep: ArrayLike | None = None,
    connected: bool = False,
    spacing: ArrayLike | None = None,
    channel_axis: int | None = None,
    nodata: float | None = None,
) -> Segmentation:
    """Cut objects out of an image or a volume.

    Parameters
    ----------
    image : shape, or (*shape, channels)
        With two or three axes in `shape`, any dtype and scale, and any number of channels.
        NaN is no data.
    seeds : shape
        0 unmarked, 1 background, 2 and up objects. The result always obeys them. A click is a seed
        of one pixel. A model that was trained without seeds needs none.
    model
        A `Model`, the name of a bundled one, or the path of a model file.
    prior : shape, optional
        A nearly right mask or label image from any tool, to be repaired.
    box : (x0, y0, x1, y1), optional
        A rectangle close around the object. Unmarked pixels outside it are background.
        In a volume it is (x0, y0, z0, x1, y1, z1), with x along the last axis.
    keep : shape, optional
        An accepted mask or label image. It changes only near seeds that contradict it.
    connected
        Join what the seeds of each object mark, and drop the components that they do not mark.
    spacing
        The size of a pixel along each axis of `shape`. Only the ratios count.
    channel_axis
        The axis of `image` that holds its channels, such as 0 for ``(channels, height, width)``.
    nodata
        The value of pixels that hold no data. They count like NaN, or a masked array's mask.

    Examples
    --------
    >>> image = [[9, 9, 200, 200]] * 3
    >>> segment(image, [[0, 0, 0, 0], [1, 0, 0, 2], [0, 0, 0, 0]]).labels
    array([[0, 0, 1, 1],
           [0, 0, 1, 1],
           [0, 0, 1, 1]], dtype=uint8)
    """
    model, hint = load_model(model), next((h for h in (seeds, prior, keep) if h is not None), None)
    prepared = prepare_image(image, spacing, ImageOptions(channel_axis, nodata), model, hint, box)
    hints = Hints.of(prepared.shape, seeds, prior, box, keep)
    return segment_encoded(encode(model, prepared), hints, connected)


def prepare_image(
    image: ArrayLike,
    spacing: ArrayLike | None,
    options: ImageOptions,
    model: Model,
    hint: ArrayLike | None = None,
    box: ArrayLike | None = None,
) -> PreparedImage:
    """Prepare an image. A hint, a box or else the model says whether three axes are a volume."""
    like = None
    if hint is not None:
        like = as_numbers(hint, "a hint").shape
    elif box is not None:
        like = (0,) * (as_numbers(box, "the box").size // 2)
    elif not model.needs_hints and not model.for_volumes and (ndim := model.predictor.ndim):
        like = (0,) * ndim
    return PreparedImage(*options.apply(image, spacing, like), like)
