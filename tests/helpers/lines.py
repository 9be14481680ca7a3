"""Drawn lines and tubes with a known truth. They share no code with what the model learned from."""

import numpy as np
from scipy import ndimage

SHAPE = 160, 200


def wave(row, width, shape=SHAPE, phase=0.0):
    """A sinuous line from left to right, `width` pixels across."""
    y, x = np.indices(shape)
    slope = 9 / 25 * np.cos(x / 25 + phase)
    return np.abs(y - row - 9 * np.sin(x / 25 + phase)) <= width / 2 * np.hypot(1, slope)


def photograph(contrasts, blur=0.8, noise=0.03, seed=0):
    """Grey, from 0 to 1, with `contrasts` added."""
    blurred = ndimage.gaussian_filter(np.asarray(contrasts, float), blur)
    return 0.5 + blurred + np.random.default_rng(seed).normal(0, noise, blurred.shape)


def stroke(line, mark=2, columns=slice(20, 70)):
    """Seeds on a part of a line that are wider than it, and a little off."""
    seeds = np.zeros(line.shape, np.uint8)
    seeds[:, columns] = np.roll(ndimage.binary_dilation(line), 1, axis=0)[:, columns] * mark
    return seeds


def helix(shape, spacing, radius=3.0):
    """A tube that winds along the first axis."""
    z, y, x = (np.indices(shape).T * spacing).T
    centre = np.multiply(shape, spacing)[1:] / 2
    distance = np.hypot(y - centre[0] - 8 * np.sin(z / 14), x - centre[1] - 8 * np.cos(z / 14))
    return distance <= radius


def iou(a, b):
    return (a & b).sum() / (a | b).sum()
