"""The forward and backward pass of a U-Net, with which `train` needs no torch."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Floats
from ...models.unet import UNet
from . import layers


class Activation(NamedTuple):
    """What the backward pass needs of one layer. See `layers` for the layout."""

    source: Floats
    output: Floats
    has_relu: bool


def forward(net: UNet, planes: Floats) -> list[Activation]:
    """Run the network on ``(inputs, *shape)``, and keep the activations of every layer."""
    waiting, tape = iter(net.layers), []

    def apply(source: Floats, has_relu: bool = True) -> Floats:
        output = layers.convolve(source, *next(waiting), 0.0 if has_relu else -np.inf)
        tape.append(Activation(source, output, has_relu))
        return output

    shape, n_channels = net.padded_shape(planes.shape[1:]), net.layers[0].filters.shape[-2]
    value, skips = apply(apply(layers.interleave(planes, shape, n_channels))), []
    for _ in net.widths[1:]:
        skips.append(value)
        value = apply(apply(layers.downsample(value)))
    while skips:
        value = apply(layers.upsample(apply(value, has_relu=False), skips.pop()))
    apply(value, has_relu=False)
    return tape


def compute_gradient(
    net: UNet, planes: Floats, n_outputs: int, loss_gradient: Callable[[Floats], Floats]
) -> Floats:
    """Differentiate a loss by the parameters, given a function for its gradient by the logits."""
    tape = forward(net, planes)
    logits, inner = (
        tape[-1].output,
        (*(slice(1, n + 1) for n in planes.shape[1:]), slice(n_outputs)),
    )
    by_logits = loss_gradient(np.ascontiguousarray(np.moveaxis(logits[inner], -1, 0)))
    delta = np.zeros_like(logits)
    delta[inner] = np.moveaxis(by_logits, 0, -1)
    gradient = np.zeros_like(net.parameters)
    remaining = list(zip(tape, net.layers, net.split(gradient), strict=True))

    def backward(delta: Floats) -> Floats:
        (source, output, has_relu), (filters, _), into = remaining.pop()
        if has_relu:
            layers.relu_backward(delta, output)
        layers.add_filter_gradient(source, delta, *into)
        if not remaining:
            return delta
        flipped = np.ascontiguousarray(np.flip(filters, tuple(range(net.ndim))).swapaxes(-1, -2))
        return layers.convolve(delta, flipped, np.zeros(flipped.shape[-1], np.float32), -np.inf)

    delta, skips = backward(delta), []
    for _ in net.widths[1:]:
        skips.append(backward(delta))
        delta = backward(layers.downsample(skips[-1], 2**net.ndim))
    for skip in reversed(skips):
        delta = layers.upsample(backward(backward(delta)), skip, 0.5**net.ndim)
    backward(backward(delta))
    return gradient
