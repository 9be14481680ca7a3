"""The families of input planes that SAM and DINOv2 add to a cascade's networks."""

import numpy as np

from ..._utils.arrays import Floats
from ..._utils.jit import cached_on_argument
from ...features import ImageFeatures, LabelHints, locator_inputs, refiner_inputs
from . import backbones
from .proposals import Proposals


@cached_on_argument
def _embed(features: ImageFeatures) -> backbones.Embedding:
    return backbones.embed(features.image.rgb)


@cached_on_argument
def _propose(hints: LabelHints) -> Proposals:
    if hints.smaller:
        return _propose(hints.smaller)
    return Proposals(_embed(hints.features), hints.marks, (hints.inside, hints.outside), hints.box)


def _sam_overview(source: locator_inputs.LocatorInputs) -> list[Floats]:
    planes = source.grid.resample(_propose(source.hints).sam)
    return [*planes, *source.refit_colours(planes[0] / 4 + 0.5)]


def _dino_overview(source: locator_inputs.LocatorInputs) -> list[Floats]:
    return list(source.grid.resample(_propose(source.hints).dino))


def _sam_detail(source: refiner_inputs.RefinerInputs, out: Floats) -> None:
    blend = _propose(source.coarse.hints).blend
    np.multiply(source.image.spread(blend), 1 / refiner_inputs.LOGIT_UNIT, out=out[0])


LOCATOR_FAMILIES = {
    "sam": locator_inputs.Family(8, _sam_overview),
    "dino": locator_inputs.Family(5, _dino_overview),
}
REFINER_FAMILIES = {"sam": refiner_inputs.Family(1, _sam_detail)}
