"""The model itself."""

import os
from collections.abc import Sequence
from typing import Any, Final, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, FiniteFloat, JsonValue, model_validator

from ..arrays import Floats
from ..cues import EDGE_CUES, PIXEL_CUES, Evidence, Picture
from ..energy import Energy, Neighbours
from ..errors import InputError, NotSubmodularError
from ..features import LinearEnergy, Stacked
from ..hints import BACKGROUND, OBJECT, Hints
from ..io.output import write_atomically

FORMAT_VERSION: Final = 1

#: The 51 unary and 12 pairwise features of Osokin and Kohli (2014).
PAPER_CUES = ("rgb", "luv", "bias", "colour_posteriors", "distance_ramps", "contrast")


class Model(BaseModel):
    """Weights for named cues. Its fields are those of its file."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Literal["twigcut-model"] = "twigcut-model"
    version: Literal[1] = FORMAT_VERSION
    #: What each feature of each pixel cue adds to the cost of the object.
    unary: dict[str, tuple[FiniteFloat, ...]]
    #: What each feature of each edge cue adds to the cost of a boundary.
    pairwise: dict[str, tuple[FiniteFloat, ...]]
    #: How the model was trained. For people to read; nothing depends on it.
    training: dict[str, JsonValue] = {}
    #: The fingerprints of its training images, so that an evaluation on them can say so.
    trained_on: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _check_cues(self) -> Self:
        for weights, known in ((self.unary, PIXEL_CUES), (self.pairwise, EDGE_CUES)):
            if not weights:
                raise InputError("it needs a pixel cue and an edge cue; train it again")
            for name, values in weights.items():
                if name not in known:
                    raise InputError(f"it names the unknown cue {name!r}; upgrade twigcut")
                if len(values) != known[name].n_features:
                    raise InputError(f"it has {len(values)} weights for {name!r}; train it again")
        if min(min(values) for values in self.pairwise.values()) < 0:
            raise NotSubmodularError(
                "it has a negative pairwise weight, so its energy is not submodular; "
                "make every pairwise weight 0 or more"
            )
        return self

    @classmethod
    def blank(cls, cues: Sequence[str]) -> Self:
        """A model of these cues whose weights are all 0."""
        return cls(
            unary={name: (0,) * PIXEL_CUES[name].n_features for name in cues if name in PIXEL_CUES},
            pairwise={
                name: (0,) * EDGE_CUES[name].n_features for name in cues if name in EDGE_CUES
            },
        )

    @property
    def weights(self) -> Floats:
        """All weights as one vector, the unary ones first."""
        return np.concatenate([*self.unary.values(), *self.pairwise.values()])

    def with_weights(self, weights: Floats, **notes: Any) -> Self:
        """A model of the same cues. `notes` are its `training` and `trained_on`."""
        values = iter(weights.tolist())
        unary, pairwise = (
            {name: tuple(next(values) for _ in old) for name, old in part.items()}
            for part in (self.unary, self.pairwise)
        )
        return type(self)(unary=unary, pairwise=pairwise, **notes)

    def features(self, picture: Picture, hints: Hints) -> LinearEnergy:
        """The energy of this image under these hints, with the weights left open."""
        seeds = hints.seeds
        if seeds.max() > OBJECT:
            raise InputError(
                f"the seeds hold the mark {seeds.max()}, and twigcut separates two labels; "
                "use 1 for the background and 2 for the object"
            )
        for mark, side in ((OBJECT, "object"), (BACKGROUND, "background")):
            if not (seeds == mark).any():
                raise InputError(f"nothing marks the {side}; add a stroke on it (seed {mark})")
        evidence = Evidence(picture, seeds == OBJECT, seeds == BACKGROUND)
        return LinearEnergy(
            {1: Stacked([PIXEL_CUES[name].compute(evidence) for name in self.unary])},
            Neighbours(picture.shape, picture.offsets),
            Stacked([EDGE_CUES[name].compute(picture) for name in self.pairwise]),
            seeds,
        )

    def energy(self, picture: Picture, hints: Hints) -> Energy:
        return self.features(picture, hints).energy(self.weights)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON. A failure leaves an older file as it was."""
        write_atomically(path, f"{self.model_dump_json(indent=1)}\n".encode())
