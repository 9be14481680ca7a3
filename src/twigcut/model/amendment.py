"""Let strokes overrule a prior: a stroke deep in a wrong region turns that region."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..arrays import Floats
from ..cues import Evidence
from ..hints import reach_of
from ..resample import resized

EDGE = 3  # pixels along the prior's boundary that are never relied on


def amended(evidence: Evidence, guess: Callable[[Evidence], Floats]) -> Evidence:
    """Around such strokes, the prior becomes what `guess` finds with the rest of it as seeds."""
    if evidence.prior is None:
        return evidence
    held = evidence.prior > 0.5
    against = np.where(held, evidence.outside, evidence.inside)
    if not against.any():
        return evidence
    depth = ndimage.distance_transform_edt(held) + ndimage.distance_transform_edt(~held)
    reach = reach_of(against, depth)
    stays = (ndimage.distance_transform_edt(~against) > reach) & (depth > EDGE)
    inside, outside = evidence.inside | (stays & held), evidence.outside | (stays & ~held)
    found = guess(replace(evidence, inside=inside, outside=outside, prior=None)) > 0
    changes = (found != held) | against
    turned = ndimage.binary_propagation(against & held, mask=changes & held)
    turned |= ndimage.binary_propagation(against & ~held, mask=changes & ~held)
    return replace(evidence, prior=np.where(turned, ~held, evidence.prior))


def settled(evidence: Evidence, guess: Floats) -> Evidence:
    """Where a smaller level has turned more than the prior's edge, the prior follows it."""
    if evidence.prior is None:
        return evidence
    found = resized(guess, evidence.picture.shape) > 0
    turned = ndimage.grey_opening(found != (evidence.prior > 0.5), 2 * EDGE + 1)
    return replace(evidence, prior=np.where(turned, found, evidence.prior))
