import numpy as np
import pytest
from scipy import ndimage

from twigcut.network import Lesson, UNet, fit, layers, unet
from twigcut.parallel import executor


def framed(array):
    return np.pad(array, ((1, 1), (1, 1), (0, 0))).astype(np.float32)


def noisy_net(n_inputs, widths):
    rng = np.random.default_rng(0)
    net = UNet.random(n_inputs, widths, rng)
    net.parameters[:] += rng.normal(0, 0.02, len(net.parameters))
    net.layers[-1].filters[...] = rng.normal(0, 0.3, net.layers[-1].filters.shape)
    return net


@pytest.mark.parametrize("size", [1, 3])
@pytest.mark.parametrize("shape", [(3, 3), (5, 14), (13, 4)])
def test_a_convolution_is_scipys(size, shape):
    rng = np.random.default_rng(0)
    source, bias = rng.normal(size=(*shape, 8)), rng.normal(size=32).astype(np.float32)
    filters = rng.normal(size=(size, size, 8, 32)).astype(np.float32)
    expected = [
        sum(
            ndimage.correlate(source[..., i], filters[..., i, k], mode="constant") for i in range(8)
        )
        for k in range(32)
    ]
    expected = np.maximum(np.dstack(expected) + bias, 0)
    assert layers.convolve(framed(source), filters, bias, 0.0) == pytest.approx(
        framed(expected), abs=1e-4
    )


def test_growing_is_bilinear_and_shrinking_is_its_adjoint():
    rng = np.random.default_rng(0)
    small, large = framed(rng.normal(size=(4, 5, 16))), framed(rng.normal(size=(8, 10, 16)))
    grown = layers.grow(small, 1.0, np.zeros_like(large))
    zoomed = ndimage.zoom(
        small[1:-1, 1:-1], (2, 2, 1), order=1, mode="grid-constant", grid_mode=True
    )
    assert grown == pytest.approx(framed(zoomed), abs=1e-5)
    assert (grown * large).sum() == pytest.approx(
        (small * layers.shrink(large, 4.0)).sum(), rel=1e-4
    )


@pytest.mark.parametrize("overlap", [0, 1])
def test_the_gradient_of_every_layer_matches_finite_differences(overlap):
    rng, net = np.random.default_rng(1), noisy_net(5, (16, 32, 16))
    planes, weight = rng.normal(size=(5, 19, 26)), rng.random((19, 26))
    lesson = Lesson(planes, (rng.random((2, 19, 26)) > 0.5) * 1.0, weight, overlap)

    def loss(parameters):
        logits = UNet(5, net.widths, parameters).logits(planes, 2).astype(float)
        chance, target = 1 / (1 + np.exp(-logits)), lesson.target
        entropy = (weight * (np.logaddexp(0, logits) - target * logits)).sum() / weight.size
        missed, union = (
            (weight * x).sum((1, 2)) for x in (abs(chance - target), np.maximum(chance, target))
        )
        return entropy + overlap * (missed / (union + 1)).sum()

    gradient = net.gradient(planes, 2, lesson.slope)
    for part in (each for layer in net.split(np.arange(len(gradient))) for each in layer):
        step = np.zeros_like(gradient)
        step[part] = 2e-3 * gradient[part] / np.linalg.norm(gradient[part])
        change = (loss(net.parameters + step) - loss(net.parameters - step)) / 2
        assert change == pytest.approx(step @ gradient, rel=0.05)


@pytest.mark.parametrize("widths", [(16,), (16, 16, 32, 32)])
def test_tiles_leave_no_seams(widths, monkeypatch):
    net, planes = noisy_net(3, widths), np.random.default_rng(0).normal(size=(3, 331, 350))
    whole = net.logits(planes)
    monkeypatch.setattr(unet, "TILE", 64)
    assert len(list(net.tiles(planes))) == 36
    assert (net.logits(planes) == whole).all()


def test_more_inputs_change_nothing_at_first():
    net, planes = noisy_net(5, (16, 16)), np.random.default_rng(0).normal(size=(12, 9, 9))
    net.layers[0].filters[:, :, 5:] = 0
    assert (net.with_more_inputs(12).logits(planes) == net.logits(planes[:5])).all()


def test_a_network_learns_a_shift_and_threads_change_nothing():
    def draw(rng):
        planes = rng.normal(size=(1, 16, 16))
        return Lesson(planes, (np.roll(planes, 1, axis=2) > 0) * 1.0, np.ones((16, 16)))

    nets = []
    for workers in (1, 3):
        with executor(workers) as pool:
            nets.append(
                list(fit(UNet.random(1, (16,), np.random.default_rng(0)), draw, pool, 150))[-1]
            )
    assert (nets[0].parameters == nets[1].parameters).all()
    new = draw(np.random.default_rng(999))
    assert ((nets[0].logits(new.planes) > 0) == new.target)[..., 1:].mean() > 0.95
