import numpy as np

from recipes.initialization import add_inputs, stabilize
from tests.training.test_backprop import logits_of, noisy_net
from twigcut._utils.parallel import executor
from twigcut.models.unet import UNet
from twigcut.training.networks.backprop import forward
from twigcut.training.networks.optimizer import fit
from twigcut.training.networks.sample import Sample


def test_more_inputs_change_nothing_at_first():
    net, planes = noisy_net(5, (16, 16)), np.random.default_rng(0).normal(size=(12, 9, 9))
    net.layers[0].filters[:, :, 5:] = 0
    assert (logits_of(add_inputs(net, 12), planes) == logits_of(net, planes[:5])).all()


def test_no_layer_dies_or_explodes_where_the_small_levels_have_nothing_to_say():
    def draw(rng):
        planes = rng.normal(size=(1, 16, 16))
        return Sample(planes, (planes + rng.normal(size=planes.shape) > 0) * 1.0, np.ones((16, 16)))

    start = UNet.random(1, (16, 32, 32), np.random.default_rng(0))
    with executor(1) as pool:
        *_, net = fit(stabilize(start), draw, pool, 250, batch=1, rate=0.03, steady=True)
    tape = forward(net, np.random.default_rng(1).normal(size=(1, 64, 64)))
    assert all(0 < np.abs(each.output).max() < 100 for each in tape)
