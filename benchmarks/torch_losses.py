"""What a loss adds to a whole training step with Dice, beside MONAI's soft clDice."""

import itertools
import time

import numpy as np
import torch
from monai.losses import DiceLoss, SoftclDiceLoss
from scipy import ndimage

from experiments import unet
from experiments.tables import table
from twigcut.torch import SkeletonLoss

N_STEPS = 15


def tubes(seed, side=48):
    """Batches of two volumes with winding tubes, where two smooth fields are both near 0."""
    rng = np.random.default_rng(seed)
    while True:
        fields = ndimage.gaussian_filter(rng.normal(size=(2, 2, 1, *[side] * 3)), 5, axes=(3, 4, 5))
        masks = torch.from_numpy(np.hypot(*fields) < 0.3 * fields.std()).float()
        yield masks + torch.randn_like(masks), masks


def volume_net(width=8):
    widths = itertools.pairwise([1, width, width, 1])
    layers = [(torch.nn.Conv3d(*each, 3, padding=1), torch.nn.ReLU()) for each in widths]
    return torch.nn.Sequential(*itertools.chain(*layers))[:-1]


def step_times(net, batches, extras):
    """(steps, extras) of processor seconds. The losses take turns on each new batch."""
    dice, optimizer = DiceLoss(sigmoid=True), torch.optim.AdamW(net.parameters())

    def step(extra, images, masks):
        start = time.process_time()
        logits = net(images)
        loss = dice(logits, masks) + extra(logits, masks)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return time.process_time() - start

    times = [[step(extra, *batch) for extra in extras] for batch in batches]
    return 1000 * np.array(times[1:])  # the first step warms up


def row(title, net, batches, radius):
    extras = [
        lambda logits, masks: 0,
        SkeletonLoss(sigmoid=True),
        SoftclDiceLoss(radius, sigmoid=True),
        SoftclDiceLoss(sigmoid=True),
    ]
    times = step_times(net, batches, extras)
    ours, needed, default = np.median(times[:, 1:] - times[:, :1], axis=0)
    return [
        title,
        f"{np.median(times[:, 0]):.0f} ms",
        f"{ours:.0f} ms",
        f"{needed:.0f} ms (`iter_={radius}`)",
        f"**{ours / needed:.2f}**",
        f"{default:.0f} ms",
        f"{ours / default:.2f}",
    ]


def run(data):
    torch.set_num_threads(1)
    torch.manual_seed(0)
    rows = []
    for name, (size, side) in itertools.product(unet.SHRINK, [(8, 64), (2, 256)]):
        pairs = unet.load(data, name, "training")
        batches = itertools.islice(unet.batches(pairs, 0, size, side), N_STEPS + 1)
        rows.append(
            row(f"`{name}`, {size} × {side}²", unet.UNet(), batches, unet.thickest_radius(pairs))
        )
    volumes = list(itertools.islice(tubes(0), N_STEPS // 3 + 1))
    radius = unet.thickest_radius((None, mask[0].numpy()) for _, masks in volumes for mask in masks)
    rows.append(row("made-up tubes, 2 × 48³", volume_net(), volumes, radius))
    header = [
        "batch",
        "step with Dice",
        "ours adds",
        "clDice adds",
        "ratio",
        "with `iter_=3`",
        "ratio",
    ]
    yield "torch-steps", table(header, rows)
