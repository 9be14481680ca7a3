"""What a training takes, what it reports on the way, and what it gives."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypedDict

from .._utils.arrays import Floats
from ..errors import InputError


class Progress(NamedTuple):
    stage: str
    #: How much of the stage is done, from 0 to 1.
    done: float
    #: The duality gap as a share of the objective, in the stages that have one.
    gap: float | None = None


@dataclass(frozen=True, eq=False)
class Fit:
    """Learned weights, the unary ones first."""

    weights: Floats
    regularizer: float
    #: The duality gap of the last convex problem, as a share of its objective.
    gap: float
    #: Whether Ctrl-C cut the training short. The weights are then the best so far.
    interrupted: bool = False


class Options(TypedDict, total=False):
    """What every kind of training takes. `twigcut.train` describes them."""

    regularizer: float | None
    tolerance: float
    tighten: int
    workers: int | None
    cluster: str | None
    checkpoint: str | os.PathLike[str] | None
    progress: Callable[[Progress], None] | None


def require_valid(n_examples: int, options: Options) -> None:
    if not n_examples:
        raise InputError("there are no examples; pass at least one")
    if options.get("tighten", 0) < 0:
        raise InputError("tighten is negative; give 0 rounds or more")
    for name, value in (
        ("regularizer", options.get("regularizer")),
        ("tolerance", options.get("tolerance")),
    ):
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"the {name} is {value}; give a number above 0")
