"""Choose the algorithm that an energy needs."""

import math
from dataclasses import replace
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from .._utils.arrays import Ints
from ..errors import InputError
from . import binary
from .cooperative import Search
from .energy import Energy
from .expansion import Expansion
from .maxflow import Graph

Method: TypeAlias = Literal["exact", "greedy", "one_pass", "iterative_bound"]


class Solution(NamedTuple):
    labels: Ints
    #: Whether no labeling has a lower energy.
    exact: bool
    #: If not exact: no labeling has a lower energy than this.
    bound: float = -math.inf


def minimize(energy: Energy, method: Method = "exact", graph: Graph | None = None) -> Solution:
    """The best labels that can be found. `method` says how cooperative terms are searched.

    A plain cut starts from the flow in `graph`.
    """
    if method not in get_args(Method):
        raise InputError(
            f"there is no method {method!r}; choose from {', '.join(get_args(Method))}"
        )
    if energy.cooperation is not None:
        search = Search(energy, energy.cooperation)
        getattr(search, method)()
        return Solution(search.labels, search.bound >= search.least, search.float_bound)
    if len(energy.unary) != 2:
        return Solution(Expansion(energy).run(), exact=len(energy.unary) == 1)
    if energy.metric is not None:
        directed = np.outer([energy.metric[1, 0], energy.metric[0, 1]], energy.weights)
        energy = replace(energy, weights=directed, metric=None)
    return Solution(binary.cut(energy, graph), exact=True)
