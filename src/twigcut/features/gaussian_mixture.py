"""Gaussian mixtures of colours. They are fitted without randomness, so results repeat."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from .._utils.arrays import Floats
from .._utils.jit import frozen, kernel

COMPONENTS = 5
MAX_SAMPLES = 4000
ROUNDS = 15
MIN_VARIANCE = 1e-4  # about (2.5 grey levels)²: flat colours still get a finite density
NEGLIGIBLE = -15.0  # the log of a density that the floor in `likelihood` drowns


class Mixture(NamedTuple):
    log_scale: Floats  # (components,): the log of weight over normalising constant
    mean: Floats  # (components, 3)
    whiten: Floats  # (components, 3, 3): the inverse of the covariance's Cholesky factor


def fit(colours: Floats) -> Mixture:
    """Expectation-maximisation on ``(3, n)`` colours."""
    samples = colours[:, :: -(-colours.shape[1] // MAX_SAMPLES)].astype(float)
    mixture = _maximise(samples, _split_widest(samples))
    for _ in range(ROUNDS):
        logs = _component_logs(mixture, samples)
        shares = np.exp(logs - logs.max(axis=0))
        mixture = _maximise(samples, shares / shares.sum(axis=0))
    return mixture


def likelihood(mixture: Mixture, colours: Floats) -> Floats:
    """``0.95 × density + 0.05``: a colour that no seed has is unlikely, never impossible."""
    density = _density(mixture, frozen(colours, np.float32).reshape(3, -1))
    return (0.95 * density + 0.05).reshape(colours.shape[1:])


def log_density(mixture: Mixture, colours: Floats) -> Floats:
    """Compute the log density with no floor, so that a colour can rule a side out."""
    flat = colours.reshape(3, -1)
    blocks = (flat[:, start : start + 65536] for start in range(0, flat.shape[1], 65536))
    logs = [logsumexp(_component_logs(mixture, block), axis=0) for block in blocks]
    return np.concatenate(logs).reshape(colours.shape[1:])


def _component_logs(mixture: Mixture, samples: Floats) -> Floats:
    white = mixture.whiten @ (samples - mixture.mean[..., np.newaxis])
    return mixture.log_scale[:, np.newaxis] - np.square(white).sum(axis=1) / 2


def _split_widest(samples: Floats) -> Floats:
    """Split the most scattered cluster across its main axis, again and again."""
    shares = np.ones((1, samples.shape[1]))
    while len(shares) < COMPONENTS:
        sizes, means, covariances = _moments(samples, shares)
        spreads, axes = np.linalg.eigh(covariances)
        widest = np.argmax(spreads[:, -1] * sizes)
        if spreads[widest, -1] < 1e-12:
            break
        beyond = np.einsum("c,cn->n", axes[widest, :, -1], samples - means[widest, :, None]) > 0
        shares = np.vstack([shares, shares[widest] * beyond])
        shares[widest] *= ~beyond
    return shares


def _moments(samples: Floats, shares: Floats) -> tuple[Floats, Floats, Floats]:
    sizes = shares.sum(axis=1) + 1e-300
    means = np.einsum("kn,cn->kc", shares, samples) / sizes[:, np.newaxis]
    centred = samples - means[..., np.newaxis]
    scatter = np.einsum("kcn,kdn->kcd", centred * shares[:, np.newaxis], centred)
    return sizes, means, scatter / sizes.reshape(-1, 1, 1)


def _maximise(samples: Floats, shares: Floats) -> Mixture:
    sizes, means, covariances = _moments(samples, shares)
    whiten = np.linalg.inv(np.linalg.cholesky(covariances + MIN_VARIANCE * np.eye(3)))
    log_scale = np.log(sizes / sizes.sum() * np.linalg.det(whiten)) - 1.5 * np.log(2 * np.pi)
    return Mixture(log_scale, means, np.ascontiguousarray(whiten))


@kernel
def _density(mixture: Mixture, colours: Floats) -> Floats:
    log_scale, mean, whiten = mixture
    density = np.zeros(colours.shape[1], np.float32)
    for k in range(len(log_scale)):
        w = whiten[k]
        for i in range(len(density)):
            a = colours[0, i] - mean[k, 0]
            b = colours[1, i] - mean[k, 1]
            c = colours[2, i] - mean[k, 2]
            x, y, z = (
                w[0, 0] * a,
                w[1, 0] * a + w[1, 1] * b,
                w[2, 0] * a + w[2, 1] * b + w[2, 2] * c,
            )
            log = log_scale[k] - (x * x + y * y + z * z) / 2
            if log > NEGLIGIBLE:
                density[i] += np.exp(np.float32(log))
    return density
