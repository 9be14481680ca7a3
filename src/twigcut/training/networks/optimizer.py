"""Fit a network by stochastic gradients. The result does not depend on the number of threads."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import reduce

import numpy as np

from ..._utils.arrays import Floats
from ..._utils.parallel import Executor
from ...models.unet import UNet
from .backprop import compute_gradient
from .sample import Sample

MOMENTUM, SQUARES_MOMENTUM = 0.9, 0.99
DECAY = 0.1
WARM_UP = 0.03  # of the steps
MAX_FILTER_NORM = 1.2


def fit(
    start: UNet,
    draw: Callable[[np.random.Generator], Sample],
    pool: Executor,
    steps: int,
    batch: int = 8,
    rate: float = 0.01,
    steady: bool = False,
) -> Iterator[UNet]:
    """Train, and yield the network after each step. It is one object, changed in place.

    Inner filters move along their orthogonalised momentum (Muon: Jordan et al., 2024), the rest
    as in Adam (Kingma and Ba, 2015).

    A filter moves as fast where it matters little. Over thousands of steps the smallest levels then
    grow until the network shuts them off for good. With `steady`, the steps are centred and each
    filter's length is held, which prevents that but slows a short training.
    """
    net = replace(start, parameters=start.parameters.copy())
    momentum, squares = np.zeros((2, len(net.parameters)), np.float32)
    inner = [filters.reshape(-1, len(bias)) for filters, bias in net.layers[1:-1] if steady]
    limits = [np.maximum(np.linalg.norm(matrix, axis=0), MAX_FILTER_NORM) for matrix in inner]

    def differentiate(seed: tuple[int, int]) -> Floats:
        sample = draw(np.random.default_rng(seed))
        return compute_gradient(net, sample.planes, len(sample.target), sample.loss_gradient)

    for step in range(steps):
        gradient = reduce(np.add, pool.map(differentiate, [(step, i) for i in range(batch)]))
        gradient /= np.sqrt(np.square(gradient).sum()) + 1e-12  # so that no odd batch dominates
        momentum += (1 - MOMENTUM) * (gradient - momentum)
        squares += (1 - SQUARES_MOMENTUM) * (np.square(gradient) - squares)
        change = momentum / (np.sqrt(squares / (1 - SQUARES_MOMENTUM ** (step + 1))) + 1e-8)
        ahead = MOMENTUM * momentum + (1 - MOMENTUM) * gradient
        for (into, _), (filters, _) in zip(
            net.split(change)[1:-1], net.split(ahead)[1:-1], strict=True
        ):
            matrix = centre(filters) if steady else filters.reshape(-1, filters.shape[-1])
            into[...] = _orthogonalize(matrix).reshape(into.shape)
        now = rate * min((step + 1) / (WARM_UP * steps), 1.5 * (1 - step / steps), 1)
        net.parameters[:] -= now * (change + DECAY * net.parameters)
        for columns, limit in zip(inner, limits, strict=True):
            columns /= np.maximum(np.linalg.norm(columns, axis=0) / limit, 1)
        yield net


def centre(filters: Floats) -> Floats:
    """Centre the filters, as a matrix with a column for each output (Yong et al., 2020).

    Rectified inputs are never negative. Without this, a filter's sum drifts until its output is
    always on or always off, and whole levels of a network die.
    """
    matrix = filters.reshape(-1, filters.shape[-1])
    return np.asarray(matrix - matrix.mean(axis=0))


def _orthogonalize(matrix: Floats) -> Floats:
    """Make the singular values nearly equal, and the entries of about the size of Adam's."""
    spreads, axes = np.linalg.eigh(np.einsum("ni,nj->ij", matrix, matrix).astype(float))
    gains = 0.2 * math.sqrt(len(matrix)) / np.sqrt(spreads + 1e-5 * spreads.sum() + 1e-30)
    return matrix @ ((axes * gains) @ axes.T).astype(np.float32)
