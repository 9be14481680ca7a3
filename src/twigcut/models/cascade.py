"""From hints to the log odds of a label at each pixel, coarse to fine."""

from collections.abc import Iterator, Sequence
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, model_validator

from .._utils.arrays import Floats
from .._utils.resample import Window
from .._utils.tiling import for_each, tiles_of
from ..errors import InputError
from ..features import LabelHints, detail
from ..features.coarse_prediction import LONGEST_LOGIT, CoarsePrediction
from ..features.detail import Detail
from ..features.readings import HIDDEN, HIDDEN_STEP, Reading
from .locator import Locator
from .networks import Network
from .prior_update import amended

CONVICTION = 8  # a smaller level has settled the regions; a larger one is to move only their edges
PRIOR_WEIGHT = 0.8  # log odds; where the image leaves doubt, a prior stays as it is


class Refiner(Network):
    """Turns a blurred guess into edges and thin parts."""

    families = detail.FAMILIES

    @model_validator(mode="after")
    def _check_layout(self) -> Self:
        if self.widths[0] != HIDDEN:
            raise InputError("its refiner is damaged; train it again")
        return self

    @property
    def margin(self) -> int:
        """The pixels around a tile that matter to it."""
        return self.net.stride * (4 if self.ndim == 2 else 3)

    def run(self, planes: Floats) -> tuple[Floats, Floats]:
        """The last hidden layer and the log odds. `planes` may go on past its own cues."""
        hidden, logits = self.net.run(planes[: self.net.n_inputs])
        return hidden, logits[..., 0]


class Cascade(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Literal["cascade"] = "cascade"
    locator: Locator
    refiner: Refiner
    #: Takes the refiner's place on the larger levels of a large image. Training leaves it as it is.
    enlarger: Refiner | None = None

    @model_validator(mode="after")
    def _check_fit(self) -> Self:
        refiner, enlarger = self.refiner, self.enlarger or self.refiner
        shares_cues = refiner.cues[: len(enlarger.cues)] == enlarger.cues
        if not shares_cues or not self.locator.ndim == refiner.ndim == enlarger.ndim:
            raise InputError("its networks do not match; train it again")
        return self

    @property
    def ndim(self) -> int:
        return self.locator.ndim

    @property
    def parameters(self) -> Floats:
        return np.concatenate([self.locator.net.parameters, self.refiner.net.parameters])

    def with_parameters(self, parameters: Floats) -> Self:
        first, second = np.split(parameters, [len(self.locator.net.parameters)])
        return type(self)(
            locator=self.locator.with_parameters(first),
            refiner=self.refiner.with_parameters(second),
            enlarger=self.enlarger,
        )

    def read(self, guess: CoarsePrediction, window: Window, with_hidden: bool = False) -> Reading:
        """The guess stays as it is where it leaves no doubt."""
        whole, shape = Detail(guess, window), guess.picture.shape
        logit = whole.guess.copy()
        hidden = np.zeros((*logit.shape, HIDDEN), np.uint8) if with_hidden else None
        stages = [self.refiner]
        if guess.is_coarse and self.enlarger:
            # A head that weighs the hidden layer knows only the refiner's.
            stages = [self.enlarger, self.refiner] if with_hidden else [self.enlarger]

        def refine(tile: Window) -> None:
            seen = tile.widened(stages[-1].margin, shape, max(stages[-1].net.stride, detail.CELL))
            planes = Detail(guess, seen).planes(stages[-1].cues)
            for stage in stages:
                layer, logits = stage.run(planes)
                planes[0] = np.clip(logits, -LONGEST_LOGIT, LONGEST_LOGIT) / detail.LOGIT_UNIT
            logit[tile.within(window)] = logits[tile.within(seen)]
            if hidden is not None:
                steps = layer[tile.within(seen)] / HIDDEN_STEP
                hidden[tile.within(window)] = np.minimum(steps + 0.5, 255)

        for_each(refine, tiles_of(window, shape, guess.doubt))
        if not guess.is_coarse:
            logit = guess.lost.added_to(logit, whole.picture)
        if whole.evidence.prior is not None:
            logit += PRIOR_WEIGHT * (2 * whole.evidence.prior - 1)
        return Reading(logit, hidden)

    def guesses(self, evidences: Sequence[LabelHints]) -> list[CoarsePrediction]:
        """For the refiner. A large image is first read at a smaller size, and that is its guess."""
        smaller = [each.smaller for each in evidences if each.smaller]
        if not smaller:
            return for_each(self._located, evidences)
        window = smaller[0].picture.window
        logits = [self.read(guess, window).logit for guess in self.guesses(smaller)]
        return [
            CoarsePrediction(each, CONVICTION * logit, is_coarse=True)
            for each, logit in zip(evidences, _leads(logits), strict=True)
        ]

    def _located(self, evidence: LabelHints) -> CoarsePrediction:
        evidence = amended(evidence, self.locator.guess)
        return CoarsePrediction(evidence, self.locator.guess(evidence))


def _leads(logits: list[Floats]) -> Iterator[Floats]:
    """Each of many labels against the best of the others, so that one wins at every pixel."""
    if len(logits) == 1:
        yield from logits
        return
    best, second = np.full((2, *logits[0].shape), -np.inf, np.float32)
    for logit in logits:
        best, second = np.maximum(best, logit), np.maximum(second, np.minimum(best, logit))
    for logit in logits:
        yield (logit - np.where(logit == best, second, best)) / 2
