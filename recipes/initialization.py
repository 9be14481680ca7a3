"""The weights from which a long training of a cascade's network starts."""

from dataclasses import replace

import numpy as np

from twigcut.models.unet import UNet
from twigcut.training.networks.optimizer import centre


def stabilize(net):
    """Prepare random weights for a long training: centred, and with the smaller levels silent."""
    net = replace(net, parameters=net.parameters.copy())
    for filters, _ in net.layers[1:-1]:
        filters[...] = centre(filters).reshape(filters.shape)
    for upward in net.layers[2 * len(net.widths) : -1 : 2]:
        upward.filters[...] = 0
    return net


def add_inputs(net, n_inputs):
    """Make a network of the same function, which ignores the inputs that follow its own."""
    size = UNet.size(n_inputs, net.widths, net.ndim)
    wider = UNet(n_inputs, net.widths, np.zeros(size, np.float32), net.ndim)
    for old, new in zip(net.layers, wider.layers, strict=True):
        new.filters[..., : old.filters.shape[-2], :], new.bias[:] = old
    return wider


def add_cues(network, *cues):
    """Make the same stored network, ready to learn from more cues."""
    n_inputs = network.n_inputs((*network.cues, *cues))
    return network.with_net(add_inputs(network.net, n_inputs), *cues)
