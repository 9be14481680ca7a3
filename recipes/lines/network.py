"""The network: a U-Net that reads the image once, and a small head that strokes steer.

Both work at half the resolution and give an output for each pixel of their cells. Strokes reach
the head only as means of the U-Net's features, so they act alike everywhere in the image.
"""

from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional as F


class Design(NamedTuple):
    """What differs between the network for images and that for volumes."""

    ndim: int
    channels: int
    #: Of each level: its width, and the dilations of its residual blocks.
    levels: tuple[tuple[int, tuple[int, ...]], ...]
    embedding: int
    #: The side of the cells in which local statistics are taken.
    cell: int

    @property
    def features(self):
        return self.levels[0][0]

    @property
    def memory_format(self):
        return torch.channels_last if self.ndim == 2 else torch.channels_last_3d

    def linear(self, inputs, outputs):
        return getattr(nn, f"Conv{self.ndim}d")(inputs, outputs, 1)

    def conv(self, inputs, outputs, size=3, stride=1, dilation=1):
        conv, norm = (getattr(nn, f"{name}{self.ndim}d") for name in ("Conv", "BatchNorm"))
        padding = dilation * ((size - 1) // 2)
        return nn.Sequential(
            conv(inputs, outputs, size, stride, padding, dilation, bias=False),
            norm(outputs),
            nn.ReLU(inplace=True),
        )

    def output(self):
        """The logits of the mask and of the centre line, for each pixel of a cell."""
        layer = self.linear(self.features, 2 * 2**self.ndim)
        nn.init.constant_(layer.bias, -2.5)
        return layer


DESIGNS = {
    2: Design(2, 3, ((32, ()), (48, (1,)), (64, (1, 1)), (96, (1, 2))), 32, 8),
    3: Design(3, 1, ((16, ()), (32, (1,)), (48, (1,))), 16, 4),
}


def _doubled(planes):
    return F.interpolate(planes, scale_factor=2.0, mode="nearest")


def _average(planes, *args, **options):
    return getattr(F, f"avg_pool{planes.ndim - 2}d")(planes, *args, **options)


def _shuffled(planes):
    if planes.ndim == 4:
        return F.pixel_shuffle(planes, 2)
    count, _, depth, height, width = planes.shape
    cells = planes.reshape(count, 2, 2, 2, 2, depth, height, width).permute(0, 1, 5, 2, 6, 3, 7, 4)
    return cells.reshape(count, 2, 2 * depth, 2 * height, 2 * width)


def normalize(image):
    """The image's detail in units of the local contrast, the image, and that contrast."""
    cell, mode = DESIGNS[image.ndim - 2].cell, "bilinear" if image.ndim == 4 else "trilinear"

    def local_mean(planes, cells):
        coarse = _average(_average(planes, cell), cells, 1, cells // 2, count_include_pad=False)
        return F.interpolate(coarse, scale_factor=float(cell), mode=mode)

    detail = image - local_mean(image, 5)
    # A mean of square roots heeds a strong edge nearby less than a standard deviation does.
    spread = local_mean(detail.abs().mean(1, keepdim=True).sqrt(), 7)
    spread = spread * spread + 0.003
    detail = torch.tanh(detail * (0.1 / spread)) * 5
    return torch.cat([detail, image * 2 - 1, spread.sqrt() * 6 - 1], 1)


class _Residual(nn.Module):
    def __init__(self, design, width, dilation=1):
        super().__init__()
        self.conv = design.conv(width, width, dilation=dilation)

    def forward(self, planes):
        return planes + self.conv(planes)


class Encoder(nn.Module):
    """Gives the logits of all lines and their centres, features, and an embedding of their kind."""

    def __init__(self, design):
        super().__init__()
        widths = [width for width, _ in design.levels]
        first, stem = widths[0], design.conv(2 * design.channels + 1, widths[0], 4, 2)
        self.down = nn.ModuleList([nn.Sequential(stem, design.conv(first, first))])
        for finer, (width, dilations) in zip(widths, design.levels[1:], strict=False):
            blocks = [_Residual(design, width, dilation) for dilation in dilations]
            self.down.append(nn.Sequential(design.conv(finer, width, 3, 2), *blocks))
        self.narrow = nn.ModuleList(map(design.linear, widths[:0:-1], widths[-2::-1]))
        self.up = nn.ModuleList(_Residual(design, width) for width in widths[-2:0:-1])
        self.up.append(design.conv(first, first))
        self.embed = design.linear(widths[1], design.embedding)
        self.out = design.output()

    def forward(self, planes):
        skips = []
        for level in self.down:
            planes = level(planes)
            skips.append(planes)
        for narrow, level, skip in zip(self.narrow, self.up, skips[-2::-1], strict=True):
            coarse, planes = planes, level(skip + _doubled(narrow(planes)))
        return _shuffled(self.out(planes)), planes, self.embed(coarse)


def pool(logits, features, embedding, strokes):
    """Sums for each image, (N, 4, channels + 1); the last channel is the total weight.

    The four rows are the strokes on and beside the lines, first as they are, and then only where
    they lie on some line: that snaps a rough stroke to the line under it.
    """
    weights = torch.cat([strokes, strokes * torch.sigmoid(logits[:, :1].detach().float())], 1)
    sums = []
    for planes, stride in (features, 2), (embedding, 4):
        shares = _average(weights, stride, divisor_override=1).flatten(2)
        sums.append(shares @ planes.flatten(2).transpose(1, 2).to(shares.dtype))
    return torch.cat([*sums, weights.flatten(2).sum(2, keepdim=True)], 2).float()


def summarize(sums):
    """The means of `pool`'s sums. They fade out where there are only a few pixels."""
    return sums / (sums[..., -1:] + 3)


class Head(nn.Module):
    """Gives the logits of the lines that the strokes mean, and features."""

    def __init__(self, design):
        super().__init__()
        self.widths = features, embedding = design.features, design.embedding
        self.steer = nn.Sequential(
            nn.Linear(4 * (features + embedding + 1), 128),
            nn.ReLU(),
            nn.Linear(128, 2 * (embedding + features)),
        )
        self.read = design.linear(3 * embedding, embedding)
        self.context = nn.Sequential(
            design.conv(embedding, embedding), _Residual(design, embedding, 2)
        )
        self.narrow = design.linear(embedding, features)
        self.mix = design.linear(features, features)
        self.hidden = design.linear(features, features)
        self.out = design.output()

    def forward(self, features, embedding, summary):
        fine, coarse = self.widths
        everywhere = ..., *[None] * (features.ndim - 2)
        steering = self.steer(summary.flatten(1))[everywhere]
        gain, shift, fine_gain, fine_shift = steering.split([coarse, coarse, fine, fine], 1)
        means = summary[:, 2:, fine:][everywhere].to(embedding.dtype)
        on, off = ((embedding - mean[:, :-1]).abs() * mean[:, -1:] for mean in means.unbind(1))
        context = self.read(torch.cat([embedding, on, off], 1))
        context = self.narrow(self.context(F.relu(context * (1 + gain) + shift))) + fine_shift
        hidden = F.relu(self.mix(features) * (1 + fine_gain) + _doubled(context))
        hidden = F.relu(self.hidden(hidden))
        return _shuffled(self.out(hidden)), hidden


class LineNetwork(nn.Module):
    def __init__(self, ndim=2):
        super().__init__()
        self.design = DESIGNS[ndim]
        self.encoder, self.head = Encoder(self.design), Head(self.design)

    def forward(self, images, strokes):
        """Logits without and with the strokes. Images 2i and 2i + 1 share theirs."""
        planes = normalize(images).contiguous(memory_format=self.design.memory_format)
        with torch.autocast("cpu", torch.bfloat16, enabled=self.training):
            logits, features, embedding = self.encoder(planes)
            sums = pool(logits, features, embedding, strokes).unflatten(0, (-1, 2)).sum(1)
            steered, _ = self.head(features, embedding, summarize(sums).repeat_interleave(2, 0))
        return logits.float(), steered.float()
