"""The network that turns a blurred prediction into edges and thin parts."""

from collections.abc import Sequence
from typing import ClassVar, Self

from pydantic import model_validator

from ..._utils.arrays import Floats
from ...errors import InputError
from ...features import refiner_inputs
from ..sam import cues as sam_cues
from ..unet import StoredUNet

N_HIDDEN = 16


class Refiner(StoredUNet):
    families = refiner_inputs.FAMILIES | sam_cues.REFINER_FAMILIES
    sees_whole_objects: ClassVar[bool] = False

    @model_validator(mode="after")
    def _check_layout(self) -> Self:
        if self.widths[0] != N_HIDDEN:
            raise InputError("its refiner is damaged; train it again")
        return self

    @property
    def margin(self) -> int:
        """The pixels around a tile that matter to it."""
        return self.net.stride * (4 if self.ndim == 2 else 3)

    @classmethod
    def compute_inputs(cls, source: refiner_inputs.RefinerInputs, cues: Sequence[str]) -> Floats:
        return source.planes([cls.families[name] for name in cues])
