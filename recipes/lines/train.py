"""Train the network, on made-up lines alone or mixed with real ones. A run can be resumed."""

import argparse
import itertools
import time
from collections import deque
from pathlib import Path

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


def train(options):
    network = LineNetwork(options.ndim)
    network.to(memory_format=network.design.memory_format)
    optimizers, first = make_optimizers(network), 0
    if options.output.exists():
        saved = torch.load(options.output)
        network.load_state_dict(saved["network"])
        for optimizer, state in zip(optimizers, saved["optimizers"], strict=True):
            optimizer.load_state_dict(state)
        first = saved["step"]
    elif options.start:
        network.load_state_dict(torch.load(options.start)["network"])
    rng = np.random.default_rng([options.seed, first])
    samples = image_samples(options.data, options.kinds, options.real_share, rng)
    samples = volume_samples(rng) if options.ndim == 3 else samples
    history, began = [], time.monotonic()
    for step in range(first + 1, options.steps + 1):
        images, planes, numbers = next_batch(samples, PAIRS[options.ndim])
        trust, width, chosen_width = numbers.T
        plain, steered = network(images, planes[:, 4:])
        losses = (
            line_loss(plain, planes[:, :2], width, trust, options.layout).mean(),
            line_loss(steered, planes[:, 2:4], chosen_width, trust**0, options.layout).mean(),
        )
        network.zero_grad()
        sum(losses).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0, error_if_nonfinite=True)
        left = 1 - (step - 1) / options.steps
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = options.rate * min(step / 60, left / options.decay, 1)
            optimizer.step()
        history.append([loss.item() for loss in losses])
        if step % 250 == 0 or step == options.steps:
            print(
                step, np.mean(history, 0).round(4), f"{time.monotonic() - began:.0f} s", flush=True
            )
            history.clear()
            states = [optimizer.state_dict() for optimizer in optimizers]
            partial = options.output.with_suffix(".partial")
            torch.save(
                {"network": network.state_dict(), "optimizers": states, "step": step}, partial
            )
            partial.replace(options.output)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("output", type=Path, help="the checkpoint to write, or to resume")
    parser.add_argument("--ndim", type=int, choices=(2, 3), default=2)
    parser.add_argument("--start", type=Path, help="a checkpoint to start from")
    parser.add_argument("--kinds", nargs="*", default=[], help="the kinds of real lines to use")
    parser.add_argument("--real-share", type=float, default=0.5)
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--rate", type=float, default=0.004)
    parser.add_argument(
        "--decay", type=float, default=0.6, help="the share of steps that slow down"
    )
    parser.add_argument("--layout", type=float, default=1.0, help="the weight of the layout term")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    torch.manual_seed(options.seed)
    train(options)


if __name__ == "__main__":
    main()
