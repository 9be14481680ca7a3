"""A model, as its file holds it: a predictor, and the weights of a linear head."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Final, Literal, Self

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    FiniteFloat,
    JsonValue,
    SerializeAsAny,
    field_validator,
    model_validator,
)

from .._utils.arrays import Floats
from .._utils.files import write_atomically
from ..data.hints import Hints
from ..data.prepared_image import PreparedImage
from ..errors import FileError, InputError, NotSubmodularError
from ..features import EDGE_CUES
from ..features.cap_descriptors import N_DESCRIPTORS
from ..graphcut.linear_energy import LinearEnergy
from .encoded_image import EncodedImage
from .head_cues import pixel_cues
from .no_network import NO_NETWORK
from .predictor import Predictor, find_architecture

FORMAT_VERSION: Final = 4

#: The 51 unary and 12 pairwise features of Osokin and Kohli (2014).
PAPER_CUES = ("rgb", "luv", "bias", "colour_posteriors", "distance_ramps", "contrast")


class Caps(BaseModel):
    """The cooperative part of a model."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    #: The share of a boundary that is still paid beyond its cap.
    slope: float = Field(default=0.0, ge=0, le=1)
    #: What each descriptor of a group adds to its cap.
    weights: tuple[Annotated[FiniteFloat, Field(ge=0)], ...] = Field(
        default=(0.0,) * N_DESCRIPTORS, min_length=N_DESCRIPTORS, max_length=N_DESCRIPTORS
    )


class Model(BaseModel):
    """Weights for named cues, and perhaps a network. Its fields are those of its file."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Literal["twigcut-model"] = "twigcut-model"
    version: Literal[4] = FORMAT_VERSION
    #: What each feature of each pixel cue adds to the cost of the object.
    unary: dict[str, tuple[FiniteFloat, ...]]
    #: What each feature of each edge cue adds to the cost of a boundary. With none, each pixel
    #: is decided alone.
    pairwise: dict[str, tuple[FiniteFloat, ...]]
    caps: Caps | None = None
    #: Of any registered architecture. The head weighs what it gives.
    network: SerializeAsAny[Predictor] | None = None
    #: The bundled model that stands in for this one on volumes.
    for_volumes: Literal["volume", "tubes"] | None = None
    #: The bundled model that stands in for this one when strokes are drawn on lines.
    for_lines: Literal["lines"] | None = None
    #: How the model was trained. For people to read, but for ``interrupted``.
    training: dict[str, JsonValue] = {}
    #: The fingerprints of its training images, so that an evaluation on them can say so.
    trained_on: tuple[str, ...] = ()

    @field_validator("network", mode="before")
    @classmethod
    def _read_network(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        return find_architecture(str(fields.get("kind"))).model_validate(fields)

    @model_validator(mode="after")
    def _check_cues(self) -> Self:
        if not (self.unary and (self.pairwise or not self.needs_hints)):
            raise InputError("it needs a pixel cue and an edge cue; train it again")
        for weights, known in ((self.unary, pixel_cues(self.network)), (self.pairwise, EDGE_CUES)):
            for name, values in weights.items():
                if name not in known:
                    raise InputError(f"it names the unknown cue {name!r}; upgrade twigcut")
                if len(values) != known[name].n_features:
                    raise InputError(f"it has {len(values)} weights for {name!r}; train it again")
        if any(min(values) < 0 for values in self.pairwise.values()):
            raise NotSubmodularError(
                "it has a negative pairwise weight, so its energy is not submodular; "
                "make every pairwise weight 0 or more"
            )
        return self

    @classmethod
    def blank(cls, cues: Sequence[str], network: Predictor | None = None) -> Self:
        """Make a model of these cues whose weights are all 0."""
        unary, pairwise = (
            {name: (0.0,) * known[name].n_features for name in cues if name in known}
            for known in (pixel_cues(network), EDGE_CUES)
        )
        return cls(unary=unary, pairwise=pairwise, network=network)

    @classmethod
    def following(cls, network: Predictor) -> Self:
        """Make a model whose head does as the network says, with a little smoothing."""
        unary = {"logit": (0, 0, -2.0), "bias": (0.0,)}
        return cls(unary=unary, pairwise={"contrast": (0, 0, 0, 2, 0, 0) * 2}, network=network)

    def with_cues(self, *cues: str) -> Self:
        """Add pixel cues, with weights of 0."""
        blank = self.blank([*self.unary, *cues, *self.pairwise], self.network)
        return self.model_copy(update={"unary": blank.unary | self.unary})

    @property
    def predictor(self) -> Predictor:
        return self.network or NO_NETWORK

    @property
    def needs_hints(self) -> bool:
        return self.predictor.needs_hints

    @property
    def is_pretrained(self) -> bool:
        """Whether training builds on its weights. Without a network, only its cues are used."""
        return self.network is not None

    @property
    def temperature(self) -> float:
        """What a unit of log odds costs, by which costs are divided to give probabilities."""
        gain = -sum(self.unary.get("logit", ()))
        return gain if gain > 0 else 1.0

    @property
    def is_local(self) -> bool:
        """Whether it can cut an image in tiles."""
        cues = pixel_cues(self.network)
        return (
            self.predictor.is_local
            and not self.caps
            and all(cues[name].is_local for name in self.unary)
        )

    @property
    def weights(self) -> Floats:
        """All weights as one vector, the unary ones first."""
        caps = self.caps.weights if self.caps else ()
        return np.concatenate([*self.unary.values(), *self.pairwise.values(), caps])

    def with_weights(self, weights: Floats, **notes: Any) -> Self:
        """Replace the head's weights. `notes` are other fields, such as `training`."""
        values = iter(weights.tolist())
        unary, pairwise = (
            {name: tuple(next(values) for _ in old) for name, old in part.items()}
            for part in (self.unary, self.pairwise)
        )
        caps = self.caps and Caps(slope=self.caps.slope, weights=tuple(values))
        return type(self)(unary=unary, pairwise=pairwise, caps=caps, network=self.network, **notes)

    def cooperative(self) -> Self:
        """Add caps, with the settings of Kohli, Osokin and Jegelka (2013).

        Their unary is the colour evidence over 1.5; their edge weight is 2.5 plus 47.5 times a
        contrast term; their cap is 0.005 of a group's weight. A model with a network keeps its own
        weights, and its caps start at the same share.
        """
        if not self.pairwise:
            raise InputError("the model has no edge cue whose cost a cap could limit; use another")
        if self.network is not None:
            edges = float(np.mean([sum(part) / 2 for part in self.pairwise.values()]))
            caps = self.caps or Caps(weights=(0, 0, 0, 0, 0.5 * edges, 0, 0, 0))
            return self.model_copy(update={"caps": caps})
        blank = self.blank([*self.unary, *self.pairwise])
        return type(self)(
            unary=blank.unary | {"colour_evidence": (0, 0, 0, -10 / 1.5)},
            pairwise=blank.pairwise | {"contrast": (2.5, 0, 47.5, 0, 0, 0) * 2},
            caps=Caps(weights=(*[0.5 * 2.5] * 4, 0.5 * 47.5, 0, 0, 0)),
        )

    def linear_energy(self, image: PreparedImage, hints: Hints) -> LinearEnergy:
        """Build the energy of an image under hints, with the weights left open.

        Its labels are indices into the accepted hints' labels.
        """
        return EncodedImage(self, image).linear_energy(self.predictor.accept(hints))

    @property
    def is_interrupted(self) -> bool:
        """Whether its training was stopped before the end."""
        return bool(self.training.get("interrupted"))

    def may_replace(self, path: str | os.PathLike[str]) -> bool:
        """Whether it may be saved there. A half-trained model replaces only another such."""
        if not self.is_interrupted or not os.path.lexists(path):
            return True
        try:
            return json.loads(Path(path).read_bytes())["training"]["interrupted"] is True
        except (OSError, ValueError, LookupError, TypeError):
            return False

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON. A failure leaves an older file as it was."""
        if not self.may_replace(path):
            raise FileError(f"this model is half trained, and {path} exists; choose another name")
        write_atomically(path, f"{self.model_dump_json(indent=1)}\n".encode())
