"""A small U-Net on thin structures: Dice alone, with MONAI's soft clDice, and with our losses."""

import functools
import itertools
import math

import numpy as np
import torch
from monai.losses import DiceLoss, SoftclDiceLoss
from scipy import ndimage
from skimage.transform import downscale_local_mean
from torch import nn

import twigcut
from recipes.stages import kept
from twigcut.evaluation.measures import shape_scores
from twigcut.torch import SkeletonLoss

from .tables import table

SHRINK = {"vessels": 2, "cracks": 1}
PARTS = {"training": slice(10), "validation": slice(10, 16), "test": slice(16, None)}
MEASURES = ("iou", "cldice")
WIDTHS = (8, 16, 32, 32)
SEEDS = (0, 1, 2)
#: The weights beside Dice that are tried. Ours is a smaller number, so it needs larger ones.
WEIGHTS = {"Dice": (0,), "clDice": (0.25, 0.5, 1), "skeleton": (1, 2, 4), "published": (0.5, 1, 2)}
STEPS, BATCH, SIDE, RATE = 500, 8, 64, 1e-2


class UNet(nn.Module):
    def __init__(self, widths=WIDTHS):
        super().__init__()
        self.down = nn.ModuleList(map(self.block, (3, *widths), widths))
        self.up = nn.ModuleList(self.block(a + b, a) for a, b in itertools.pairwise(widths))
        self.head = nn.Conv2d(widths[0], 1, 1)
        nn.init.constant_(self.head.bias, -2)  # the object is rare
        self.to(memory_format=torch.channels_last)

    @staticmethod
    def block(n_in, n_out):
        layers = []
        for width in (n_in, n_out):
            layers += [nn.Conv2d(width, n_out, 3, padding=1, bias=False), nn.BatchNorm2d(n_out)]
            layers += [nn.ReLU(inplace=True)]
        return nn.Sequential(*layers)

    def forward(self, x):
        skips = []
        for block in self.down:
            skips.append(x := block(nn.functional.max_pool2d(x, 2) if skips else x))
        for block, skip in zip(self.up[::-1], skips[-2::-1], strict=True):
            x = block(torch.cat([skip, nn.functional.interpolate(x, skip.shape[2:])], 1))
        return self.head(x)


@functools.cache
def load(data, name, part):
    """(image, mask) pairs. An image is its local contrast, with the extremes compressed."""
    pairs = []
    for example in twigcut.read_dataset(data / name)[PARTS[part]]:
        cell = SHRINK[name]
        image = downscale_local_mean(np.float32(example.image), (cell, cell, 1))
        image -= ndimage.uniform_filter(image, (31, 31, 1))
        spread = np.quantile(np.abs(image), 0.8, axis=(0, 1)).astype(np.float32)
        mask = downscale_local_mean(example.truth == 1, cell) >= 0.5
        pairs.append((np.arcsinh(image / spread), mask))
    return pairs


def batches(pairs, seed, size=BATCH, side=SIDE):
    """Random crops, turned and flipped. Every other one holds a random pixel of the object."""
    rng = np.random.default_rng(seed)
    objects = [np.argwhere(mask) for _, mask in pairs]
    while True:
        crops = []
        for index in rng.integers(len(pairs), size=size):
            shape = pairs[index][1].shape
            point = rng.choice(objects[index]) if rng.random() < 0.5 else rng.integers(shape)
            y, x = np.clip(point - rng.integers(side, size=2), 0, np.subtract(shape, side))
            crop = np.dstack([each[y : y + side, x : x + side] for each in pairs[index]])
            crops.append(np.rot90(crop, rng.integers(4))[:: rng.choice([1, -1])])
        batch = torch.from_numpy(np.stack(crops)).permute(0, 3, 1, 2)
        yield batch[:, :3].contiguous(memory_format=torch.channels_last), batch[:, 3:].contiguous()


def thickest_radius(pairs):
    return math.ceil(max(ndimage.distance_transform_edt(mask).max() for _, mask in pairs))


def cldice_of_batch(iterations):
    """One clDice for the whole batch, as its authors' code has it: the crops become channels."""
    loss = SoftclDiceLoss(iterations, sigmoid=True)
    return lambda *tensors: loss(
        *(each.transpose(0, 1).contiguous(memory_format=torch.channels_last) for each in tensors)
    )


def train(pairs, extra, weight, seed):
    """With Dice plus `weight` times `extra`. A seed fixes the first weights and all the crops."""
    torch.manual_seed(seed)
    net, dice = UNet(), DiceLoss(sigmoid=True, batch=True)
    optimizer = torch.optim.AdamW(net.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, RATE, STEPS, pct_start=0.1)
    for images, masks in itertools.islice(batches(pairs, seed), STEPS):
        with torch.autocast("cpu", torch.bfloat16):
            logits = net(images).float()
        loss = dice(logits, masks) + (weight * extra(logits, masks) if weight else 0)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    return net.eval()


@torch.inference_mode()
def logits_of(net, image):
    with torch.autocast("cpu", torch.bfloat16):
        return net(torch.from_numpy(image).permute(2, 0, 1)[None])[0, 0].float().numpy()


def scores(net, pairs):
    """The mean IoU and clDice on whole images, where the probability is above a half."""
    each = [shape_scores(mask, logits_of(net, image) > 0, MEASURES) for image, mask in pairs]
    return np.mean([list(found.values()) for found in each], axis=0)


@kept
def unet(data, name, arm, weight, seed):
    """The weights of a trained network."""
    pairs = load(data, name, "training")
    ours = SkeletonLoss(sigmoid=True, published=arm == "published")
    extra = cldice_of_batch(thickest_radius(pairs)) if arm == "clDice" else ours
    return train(pairs, extra, weight, seed).state_dict()


@kept
def unet_scores(data, part, name, arm, weight, seed):
    net = UNet().eval()
    net.load_state_dict(unet(data, name, arm, weight, seed))
    return scores(net, load(data, name, part))


def spread(values, sign=""):
    return f"{np.mean(values):{sign}.3f} ± {np.std(values, ddof=1):.3f}"


def run(data):
    torch.set_num_threads(1)
    trials, rows = [], []
    for name in SHRINK:
        found = {}
        for arm, weights in WEIGHTS.items():
            tried = {w: unet_scores(data, "validation", name, arm, w, SEEDS[0]) for w in weights}
            best = max(tried, key=lambda weight: tried[weight].sum())
            cells = [f"{w:g}: {iou:.3f} / {cldice:.3f}" for w, (iou, cldice) in tried.items()]
            trials.append([f"`{name}`", arm, ", ".join(cells)])
            found[arm] = np.array([unet_scores(data, "test", name, arm, best, s) for s in SEEDS])
            gains = [spread(gain, "+") if best else "" for gain in (found[arm] - found["Dice"]).T]
            title = f"Dice + {best:g} × {arm}" if best else arm
            rows.append([f"`{name}`", title, *map(spread, found[arm].T), *gains])
    yield "unet", table(["", "loss", "IoU", "clDice", "gain in IoU", "gain in clDice"], rows)
    yield "unet-weights", table(["", "loss", "weight: validation IoU / clDice"], trials)
