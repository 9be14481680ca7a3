"""A U-Net as a model file holds it."""

import base64
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from ..._utils.arrays import Floats
from ...errors import InputError
from ..onnx_runtime import MAX_SESSIONS
from .graph import export_unet, run_unet
from .weights import UNet


class StoredUNet(BaseModel):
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

    def logits(self, planes: Floats, n_outputs: int = 1) -> Floats:
        """Run the network from ``(inputs, *shape)`` to ``(outputs, *shape)``."""
        return run_unet(self.net, self._export(n_outputs, False), planes)["logits"]

    def logits_and_hidden(self, planes: Floats) -> tuple[Floats, Floats]:
        """Run the network for its first output and its last hidden layer, channels first."""
        outputs = run_unet(self.net, self._export(1, True), planes)
        return outputs["logits"], outputs["hidden"]

    def _export(self, n_outputs: int, with_hidden: bool) -> bytes:
        net = self.net
        return _export(self.weights, net.n_inputs, net.widths, net.ndim, n_outputs, with_hidden)

    @cached_property
    def net(self) -> UNet:
        return _decode(self.weights, self.n_inputs(self.cues), self.widths, self.ndim)


def _decode(weights: str, n_inputs: int, widths: tuple[int, ...], ndim: int) -> UNet:
    values = np.frombuffer(base64.b64decode(weights, validate=True), "<f2")
    return UNet(n_inputs, widths, values.astype(np.float32), ndim)


@lru_cache(MAX_SESSIONS)
def _export(
    weights: str, n_inputs: int, widths: tuple[int, ...], ndim: int, n_outputs: int, hidden: bool
) -> bytes:
    """Export once for equal weights, however often their model is loaded or unpickled."""
    return export_unet(_decode(weights, n_inputs, widths, ndim), n_outputs, hidden)
