"""Tell whether examples are of lines."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from ..._utils.arrays import Floats, Ints, Mask
from ..._utils.components import label_components
from ..._utils.window import Window
from ...data.examples import Example, checked, require_example
from ...data.hints import Hints
from ...data.prepared_image import PreparedImage
from ...errors import naming
from ...models import encode, load_model
from .windows import is_scribbled

#: A line is at least so many times as long as it is wide where it is widest, and at most so wide.
LEAST_ELONGATION, MOST_WIDTH = 5, 64
LEAST_SHARE = 0.6  # of the marked area
MOST_JUDGED = 4  # examples
LARGEST_SIDE = {2: 1500, 3: 160}  # of the part of a truth that is looked at


def shows_lines(examples: Sequence[Example]) -> bool:
    """Whether truths of one class mark mostly long, thin components, or scribbles follow lines."""
    shares: list[float] = []
    for given in examples:
        require_example(given)
        with naming(given.name):
            example = checked(given)
            truth = np.asarray(example.truth)
            if truth.max() > 1:
                return False
            if truth.max() < 1 or len(shares) == MOST_JUDGED:
                continue
            image = PreparedImage(example.image, example.spacing)
        # Mixtures of many channels differ between images, so no fixed readout would fit them.
        if image.tone.is_mixed:
            return False
        shares.append(
            _follows(image, truth) if is_scribbled(truth) else _thin_share(truth, image.spacing)
        )
        if len(shares) == MOST_JUDGED and np.mean(shares) < LEAST_SHARE:
            return False
    return bool(shares) and float(np.mean(shares)) >= LEAST_SHARE


def _follows(image: PreparedImage, truth: Ints) -> float:
    lines = encode(load_model("lines"), image)
    return float(lines.model.predictor.claims(lines.encoding, Hints.of(truth.shape, truth + 1)))


def _thin_share(truth: Ints, spacing: Floats) -> float:
    marked = np.flatnonzero(truth == 1)
    centre = np.array(np.unravel_index(marked[len(marked) // 2], truth.shape), float)
    mask: Mask = truth[Window.centred(centre, LARGEST_SIDE[truth.ndim], truth.shape).slices] == 1
    if mask.all():
        return 0
    numbers, count = label_components(mask)
    widths = np.zeros(count + 1)
    np.maximum.at(widths, numbers[mask], 2 * ndimage.distance_transform_edt(mask, spacing)[mask])
    sizes = np.bincount(numbers[mask]) * spacing.prod()
    is_line = (sizes >= LEAST_ELONGATION * widths**mask.ndim) & (widths <= MOST_WIDTH)
    return float(sizes[is_line].sum() / sizes.sum())
