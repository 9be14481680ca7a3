"""Networks as a model file holds them."""

import base64
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from .._utils.arrays import Floats
from ..errors import InputError
from .unet import UNet


class Network(BaseModel):
    """A U-Net on named families of cues."""

    model_config = ConfigDict(frozen=True, extra="forbid")
    families: ClassVar[Mapping[str, Any]]

    #: 2 for images, 3 for volumes.
    ndim: Literal[2, 3] = 2
    cues: tuple[str, ...] = Field(min_length=1)
    widths: tuple[Annotated[int, Field(gt=0, le=512, multiple_of=16)], ...] = Field(
        min_length=1, max_length=6
    )
    #: Base 64 of little-endian float16.
    weights: str = Field(repr=False)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if unknown := set(self.cues) - set(self.families):
            raise InputError(f"it names the unknown cue {min(unknown)!r}; upgrade twigcut")
        net = self.net
        if (
            len(net.parameters) != net.size(net.n_inputs, net.widths, net.ndim)
            or not np.isfinite(net.parameters).all()
        ):
            raise InputError("the weights of its network are damaged; train it again")
        return self

    def n_inputs(self, cues: tuple[str, ...]) -> int:
        return sum(self.families[name].n_planes for name in cues)

    @classmethod
    def untrained(cls, cues: tuple[str, ...], widths: tuple[int, ...], **fields: Any) -> Self:
        blank = cls.model_construct(cues=cues, widths=widths, weights="", **fields)
        rng = np.random.default_rng(0)
        return blank.with_net(UNet.random(blank.n_inputs(cues), widths, rng, blank.ndim))

    def with_net(self, net: UNet, *more_cues: str) -> Self:
        weights = base64.b64encode(net.parameters.astype("<f2").tobytes()).decode()
        changes = {"cues": (*self.cues, *more_cues), "widths": net.widths, "weights": weights}
        return self.model_validate(self.model_dump() | changes)

    def with_parameters(self, parameters: Floats) -> Self:
        return self.with_net(replace(self.net, parameters=parameters))

    def with_cues(self, *more: str) -> Self:
        """The same network, ready to learn from more cues."""
        return self.with_net(self.net.with_more_inputs(self.n_inputs((*self.cues, *more))), *more)

    @cached_property
    def net(self) -> UNet:
        weights = np.frombuffer(base64.b64decode(self.weights, validate=True), "<f2")
        return UNet(self.n_inputs(self.cues), self.widths, weights.astype(np.float32), self.ndim)
