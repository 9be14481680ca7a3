import numpy as np
import pytest
from scipy import ndimage

from twigcut._utils.parallel import executor
from twigcut.models.unet import UNet
from twigcut.training.networks import layers
from twigcut.training.networks.backprop import compute_gradient, forward
from twigcut.training.networks.optimizer import fit
from twigcut.training.networks.sample import Sample


def framed(array):
    return np.pad(array, [(1, 1)] * (array.ndim - 1) + [(0, 0)]).astype(np.float32)


def logits_of(net, planes, n_outputs=1):
    inner = (slice(1, n + 1) for n in planes.shape[1:])
    return np.moveaxis(forward(net, planes)[-1].output[*inner, :n_outputs], -1, 0)


def noisy_net(n_inputs, widths, ndim=2):
    rng = np.random.default_rng(0)
    net = UNet.random(n_inputs, widths, rng, ndim)
    net.parameters[:] += rng.normal(0, 0.02, len(net.parameters))
    net.layers[-1].filters[...] = rng.normal(0, 0.3, net.layers[-1].filters.shape)
    return net


@pytest.mark.parametrize("size", [1, 3])
@pytest.mark.parametrize("shape", [(3, 3), (5, 14), (13, 4), (2, 2, 2), (3, 5, 4)])
def test_a_convolution_is_scipys(size, shape):
    rng = np.random.default_rng(0)
    source, bias = rng.normal(size=(*shape, 8)), rng.normal(size=32).astype(np.float32)
    filters = rng.normal(size=(*[size] * len(shape), 8, 32)).astype(np.float32)
    expected = [
        sum(
            ndimage.correlate(source[..., i], filters[..., i, k], mode="constant") for i in range(8)
        )
        for k in range(32)
    ]
    expected = np.maximum(np.stack(expected, -1) + bias, 0)
    assert layers.convolve(framed(source), filters, bias, 0.0) == pytest.approx(
        framed(expected), abs=1e-4
    )


@pytest.mark.parametrize("shape", [(4, 5), (3, 4, 5)])
def test_upsampling_is_linear_and_downsampling_is_its_adjoint(shape):
    rng = np.random.default_rng(0)
    small, large = (framed(rng.normal(size=(*np.multiply(shape, k), 16))) for k in (1, 2))
    grown = layers.upsample(small, np.zeros_like(large))
    zoomed = ndimage.zoom(
        small[(slice(1, -1),) * len(shape)],
        (*[2] * len(shape), 1),
        order=1,
        mode="grid-constant",
        grid_mode=True,
    )
    assert grown == pytest.approx(framed(zoomed), abs=1e-5)
    assert (grown * large).sum() == pytest.approx(
        (small * layers.downsample(large, 2 ** len(shape))).sum(), rel=1e-4
    )


@pytest.mark.parametrize(("overlap", "shape"), [(0, (19, 26)), (1, (19, 26)), (1, (7, 9, 10))])
def test_the_gradient_of_every_layer_matches_finite_differences(overlap, shape):
    rng, net = np.random.default_rng(1), noisy_net(5, (16, 32, 16), len(shape))
    planes, weight = rng.normal(size=(5, *shape)), rng.random(shape)
    sample = Sample(planes, (rng.random((2, *shape)) > 0.5) * 1.0, weight, overlap)

    def loss(parameters):
        logits = logits_of(UNet(5, net.widths, parameters, net.ndim), planes, 2).astype(float)
        probability, target = 1 / (1 + np.exp(-logits)), sample.target
        entropy = (weight * (np.logaddexp(0, logits) - target * logits)).sum() / weight.size
        missed, union = (
            (weight * x).reshape(2, -1).sum(1)
            for x in (abs(probability - target), np.maximum(probability, target))
        )
        return entropy + overlap * (missed / (union + 1)).sum()

    gradient = compute_gradient(net, planes, 2, sample.loss_gradient)
    for part in (each for layer in net.split(np.arange(len(gradient))) for each in layer):
        step = np.zeros_like(gradient)
        step[part] = 2e-3 * gradient[part] / np.linalg.norm(gradient[part])
        change = (loss(net.parameters + step) - loss(net.parameters - step)) / 2
        assert change == pytest.approx(step @ gradient, rel=0.05)


def test_a_network_learns_a_shift_and_threads_change_nothing():
    def draw(rng):
        planes = rng.normal(size=(1, 16, 16))
        return Sample(planes, (np.roll(planes, 1, axis=2) > 0) * 1.0, np.ones((16, 16)))

    nets = []
    for workers in (1, 3):
        with executor(workers) as pool:
            nets.append(
                list(fit(UNet.random(1, (16,), np.random.default_rng(0)), draw, pool, 150))[-1]
            )
    assert (nets[0].parameters == nets[1].parameters).all()
    new = draw(np.random.default_rng(999))
    assert ((logits_of(nets[0], new.planes) > 0) == new.target)[..., 1:].mean() > 0.95
