"""Let strokes overrule a prior: a stroke deep in a wrong region turns that region."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import ndimage

from .._utils.arrays import Floats
from .._utils.outline import distance_across
from ..data.hints import reach_of
from ..features import LabelHints
from ..features.coarse_prediction import EDGE


def amended(evidence: LabelHints, guess: Callable[[LabelHints], Floats]) -> LabelHints:
    """Around such strokes, the prior becomes what `guess` finds with the rest of it as seeds."""
    if evidence.prior is None:
        return evidence
    held = evidence.prior > 0.5
    against = np.where(held, evidence.outside, evidence.inside)
    if not against.any():
        return evidence
    depth = distance_across(held)
    reach = reach_of(against, depth)
    stays = (ndimage.distance_transform_edt(~against) > reach) & (depth > EDGE)
    inside, outside = evidence.inside | (stays & held), evidence.outside | (stays & ~held)
    found = guess(replace(evidence, inside=inside, outside=outside, prior=None)) > 0
    changes = (found != held) | against
    turned = ndimage.binary_propagation(against & held, mask=changes & held)
    turned |= ndimage.binary_propagation(against & ~held, mask=changes & ~held)
    return replace(evidence, prior=np.where(turned, ~held, evidence.prior))
