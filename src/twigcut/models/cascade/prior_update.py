"""Let strokes overrule a prior: a stroke deep in a wrong region turns that region."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..._utils.arrays import Floats
from ..._utils.outline import distance_across
from ...data.hints import reach_of
from ...features import LabelHints
from ...features.coarse_prediction import EDGE


def update_prior(hints: LabelHints, locate: Callable[[LabelHints], Floats]) -> LabelHints:
    """Replace the prior around such strokes by what `locate` finds with the rest as seeds."""
    if hints.prior is None:
        return hints
    mask = hints.prior > 0.5
    against = np.where(mask, hints.outside, hints.inside)
    if not against.any():
        return hints
    depth = distance_across(mask)
    reach = reach_of(against, depth)
    stays = (ndimage.distance_transform_edt(~against) > reach) & (depth > EDGE)
    inside, outside = hints.inside | (stays & mask), hints.outside | (stays & ~mask)
    found = locate(replace(hints, inside=inside, outside=outside, prior=None)) > 0
    changes = (found != mask) | against
    turned = ndimage.binary_propagation(against & mask, mask=changes & mask)
    turned |= ndimage.binary_propagation(against & ~mask, mask=changes & ~mask)
    return replace(hints, prior=np.where(turned, ~mask, hints.prior))
