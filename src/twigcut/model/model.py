"""The model itself."""

import os
from collections.abc import Sequence
from typing import Annotated, Any, Final, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, JsonValue, model_validator

from ..arrays import Floats
from ..cues import EDGE_CUES, PIXEL_CUES, Evidence, Picture
from ..cues.caps import N_DESCRIPTORS, describe_groups
from ..cues.groups import N_GROUPS, group_edges
from ..energy import Energy, Neighbours
from ..errors import InputError, NotSubmodularError
from ..features import Stacked
from ..hints import BACKGROUND, OBJECT, Hints
from ..io.output import write_atomically
from ..linear import LinearCaps, LinearEnergy

FORMAT_VERSION: Final = 1
MAX_LABELS_TIMES_PIXELS = 200_000_000  # each takes about 50 bytes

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
    """Weights for named cues. Its fields are those of its file."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Literal["twigcut-model"] = "twigcut-model"
    version: Literal[1] = FORMAT_VERSION
    #: What each feature of each pixel cue adds to the cost of the object.
    unary: dict[str, tuple[FiniteFloat, ...]]
    #: What each feature of each edge cue adds to the cost of a boundary.
    pairwise: dict[str, tuple[FiniteFloat, ...]]
    caps: Caps | None = None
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
        caps = self.caps.weights if self.caps else ()
        return np.concatenate([*self.unary.values(), *self.pairwise.values(), caps])

    def with_weights(self, weights: Floats, **notes: Any) -> Self:
        """A model of the same cues. `notes` are its `training` and `trained_on`."""
        values = iter(weights.tolist())
        unary, pairwise = (
            {name: tuple(next(values) for _ in old) for name, old in part.items()}
            for part in (self.unary, self.pairwise)
        )
        caps = self.caps and Caps(slope=self.caps.slope, weights=tuple(values))
        return type(self)(unary=unary, pairwise=pairwise, caps=caps, **notes)

    def cooperative(self) -> Self:
        """A model of these cues, with the settings of Kohli, Osokin and Jegelka (2013).

        Their unary is the colour evidence over 1.5; their edge weight is 2.5 plus 47.5 times a
        contrast term; their cap is 0.005 of a group's weight.
        """
        blank = self.blank([*self.unary, *self.pairwise])
        return type(self)(
            unary=blank.unary | {"colour_evidence": (0, 0, 0, -10 / 1.5)},
            pairwise=blank.pairwise | {"contrast": (2.5, 0, 47.5, 0, 0, 0) * 2},
            caps=Caps(weights=(*[0.5 * 2.5] * 4, 0.5 * 47.5, 0, 0, 0)),
        )

    def features(self, picture: Picture, hints: Hints) -> LinearEnergy:
        """The energy of this image under these hints, with the weights left open.

        Its labels are the places of the hints' labels. With more than two, each is weighed against
        all the others by the same weights.
        """
        labels, seeds = hints.labels, hints.seeds
        if not labels.any():
            raise InputError(f"nothing marks the object; add a stroke on it (seed {OBJECT})")
        if len(labels) == 1:
            raise InputError(
                f"nothing marks the background; add a stroke on it (seed {BACKGROUND})"
            )
        if len(labels) > 2 and len(labels) * seeds.size > MAX_LABELS_TIMES_PIXELS:
            raise InputError(
                f"the seeds have {len(labels)} marks, too many for an image of this size; "
                "use one colour for each class, or a smaller image"
            )

        groups = group_edges(picture, N_GROUPS, signed=True) if self.caps else np.empty(0, np.uint8)
        unary, descriptors = {}, np.zeros((len(labels), N_GROUPS, N_DESCRIPTORS))
        for k, label in list(enumerate(labels.tolist()))[len(labels) == 2 :]:
            evidence = Evidence(picture, seeds == label + 1, (seeds > 0) & (seeds != label + 1))
            unary[k] = Stacked([PIXEL_CUES[name].compute(evidence) for name in self.unary])
            if self.caps:
                descriptors[k] = describe_groups(evidence, groups)
        return LinearEnergy(
            unary,
            Neighbours(picture.shape, picture.offsets),
            Stacked([EDGE_CUES[name].compute(picture) for name in self.pairwise]),
            Hints.of(seeds.shape, hints.renumbered(seeds.astype(np.int64) - 1) + 1).seeds,
            LinearCaps(groups.reshape(2, -1), descriptors, self.caps.slope) if self.caps else None,
        )

    def energy(self, picture: Picture, hints: Hints) -> Energy:
        return self.features(picture, hints).energy(self.weights)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON. A failure leaves an older file as it was."""
        write_atomically(path, f"{self.model_dump_json(indent=1)}\n".encode())
