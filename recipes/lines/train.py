"""Train the network, on made-up lines alone or mixed with real ones. A run can be resumed."""

import itertools
import time
from collections import deque
from typing import NamedTuple

import cv2
import numpy as np
import torch

from .loss import line_loss
from .network import LineNetwork
from .optimizer import make_optimizers
from .real import RealScenes
from .samples import draw_sample
from .synthetic import Painter
from .tubes import Scanner

PAIRS = {2: 6, 3: 3}


class Config(NamedTuple):
    steps: int
    rate: float
    #: The share of the steps, at the end, in which the rate falls to zero.
    decay: float
    #: The name of the checkpoint to start from.
    start: str | None = None
    #: The kinds of real lines, and their share of the samples.
    kinds: tuple[str, ...] = ()
    real_share: float = 0.4
    #: The weight of the loss's layout term.
    layout: float = 1.0
    ndim: int = 2


def image_samples(data, kinds, real_share, rng):
    """Each made-up scene serves about twice, since painting costs as much as learning."""
    photos = sorted((data / "bsds/images").iterdir()) + sorted((data / "duts/images").iterdir())
    painter = Painter([photos[i] for i in rng.choice(len(photos), 700, replace=False)], rng)
    scenes = deque((painter.paint() for _ in range(100)), 1000)
    real = RealScenes(data, kinds, rng) if kinds else None
    while True:
        if real and rng.random() < real_share:
            yield draw_sample(real.draw(), rng, invert=0.25)
            continue
        if rng.random() < 0.5:
            scenes.append(painter.paint())
        yield draw_sample(scenes[rng.integers(len(scenes))], rng)


def volume_samples(rng):
    scanner = Scanner(rng)
    while True:
        yield scanner.draw_sample()


def next_batch(samples, count):
    drawn = zip(*itertools.islice(samples, count), strict=True)
    images, planes, numbers = (torch.from_numpy(np.stack(arrays)) for arrays in drawn)
    images, planes = (each.flatten(0, 1).movedim(-1, 1).contiguous() for each in (images, planes))
    return images, planes / 255, numbers


def train(data, output, config):
    """Train up to the last step, from the checkpoint at `output` if there is one."""
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    torch.manual_seed(0)
    network = LineNetwork(config.ndim)
    network.to(memory_format=network.design.memory_format)
    optimizers, first = make_optimizers(network), 0
    if output.exists():
        saved = torch.load(output)
        network.load_state_dict(saved["network"])
        for optimizer, state in zip(optimizers, saved["optimizers"], strict=True):
            optimizer.load_state_dict(state)
        first = saved["step"]
    elif config.start:
        network.load_state_dict(torch.load(output.with_stem(config.start))["network"])
    rng = np.random.default_rng([config.steps, first])
    samples = image_samples(data, config.kinds, config.real_share, rng)
    samples = volume_samples(rng) if config.ndim == 3 else samples
    history, began = [], time.monotonic()
    for step in range(first + 1, config.steps + 1):
        images, planes, numbers = next_batch(samples, PAIRS[config.ndim])
        trust, width, chosen_width = numbers.T
        plain, steered = network(images, planes[:, 4:])
        losses = (
            line_loss(plain, planes[:, :2], width, trust, config.layout).mean(),
            line_loss(steered, planes[:, 2:4], chosen_width, trust**0, config.layout).mean(),
        )
        network.zero_grad()
        sum(losses).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0, error_if_nonfinite=True)
        left = 1 - (step - 1) / config.steps
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = config.rate * min(step / 60, left / config.decay, 1)
            optimizer.step()
        history.append([loss.item() for loss in losses])
        if step % 250 == 0 or step == config.steps:
            print(
                step, np.mean(history, 0).round(4), f"{time.monotonic() - began:.0f} s", flush=True
            )
            history.clear()
            states = [optimizer.state_dict() for optimizer in optimizers]
            partial = output.with_suffix(".partial")
            torch.save(
                {"network": network.state_dict(), "optimizers": states, "step": step}, partial
            )
            partial.replace(output)
