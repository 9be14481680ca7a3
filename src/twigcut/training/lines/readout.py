"""Fit a `Readout`: steer by the masks, then weigh the network's outputs by logistic regression."""

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage, optimize
from scipy.special import expit

from ..._utils.arrays import Floats, Ints, Mask
from ..._utils.tiling import for_each
from ..._utils.window import Window
from ...data.examples import Example
from ...models import Model
from ...models.lines import LinePredictor, Readout
from ...models.lines.predictor import MIN_EXTENTS, Pyramid, limit_weight
from ...models.lines.pyramid import Level
from ...models.lines.readout import default_score, weigh_levels
from ...skeleton.thinning import skeleton_of
from ..networks.automatic import mark_head_window
from ..run import TrainingRun
from .calibration import calibrate
from .windows import Part, choose_parts, is_scribbled

SAMPLES, SAMPLES_OF_ONE = 120_000, 50_000  # pixels
SKELETON_WEIGHT = 2.0  # so that thin lines count by their length
PULL = 2e-2  # towards the untrained weights, for each unit of weight on the lines
ITERATIONS = 80
HEAD_PARTS = 4


class Samples(NamedTuple):
    features: Floats
    targets: Mask
    weights: Floats


def train_readout(start: Model, run: TrainingRun) -> tuple[Model, Iterable[Example] | None]:
    """The tuner of `LinePredictor`."""
    assert isinstance(start.network, LinePredictor)
    network, parts = start.network.model_copy(update={"readout": None}), choose_parts(run)
    pyramids = [network.encode(part.image) for part in parts]
    pairs = list(zip(pyramids, parts, strict=True))
    found = list(run.track("Encoding", itertools.starmap(_sum_truth, pairs), len(parts)))
    sums = [
        limit_weight(np.sum([s for s in level if s is not None], 0))
        for level in zip(*found, strict=True)
    ]

    readout = _untrained(network, pyramids, sums)
    full = [(pyramid, part) for pyramid, part in pairs if not is_scribbled(part.truth)]
    # Scribbles show no outlines, so they can only say which lines are meant.
    if has_outlines := any((part.truth == 1).any() for _, part in full):
        count = min(SAMPLES // len(full), SAMPLES_OF_ONE)
        drawn = for_each(lambda pair: _draw_samples(network, readout, *pair, count), full)
        readout = _regress(readout, Samples(*map(np.concatenate, zip(*drawn, strict=True))))
        readout = calibrate(network, readout, full, run)
    model = Model.following(network.model_copy(update={"readout": readout}))
    if not has_outlines:
        return model.model_copy(update={"pairwise": {}}), None
    # Smoothing eats thin lines, so the SVM starts with none.
    model = model.model_copy(update={"pairwise": Model.blank(["bias", "contrast"]).pairwise})
    richest = sorted((part for _, part in full), key=lambda part: -(part.truth == 1).sum())
    chosen = richest[: min(HEAD_PARTS, run.n_examples)]
    examples = (Example(p.image.pixels, p.truth, spacing=p.image.spacing) for p in chosen)
    return model, (mark_head_window(each, len(chosen)) for each in examples)


def _sum_truth(pyramid: Pyramid, part: Part) -> list[Floats | None]:
    """A mask's background is no stroke: it holds the lines' own fringes, and would remove them."""
    strokes = np.stack([part.truth == 1, (part.truth == 0) & is_scribbled(part.truth)])
    return pyramid.sum_strokes(lambda window: strokes[:, *window.slices])


def _untrained(network: LinePredictor, pyramids: Sequence[Pyramid], sums: list[Floats]) -> Readout:
    """What the untrained model would do, with one choice of scale for all examples."""
    n_features = 0

    def moments(index: int, level: Level, tile: Window) -> Floats:
        nonlocal n_features
        outputs = network.run_head(level, tile, sums[index])
        n_features = outputs.n_features
        return default_score(index, outputs, tile)[1]

    totals = np.sum([[np.sum(each, 0) for each in pyramid.map(moments)] for pyramid in pyramids], 0)
    weights = np.outer(weigh_levels(totals), np.eye(n_features)[0]).tolist()
    steering = np.array(sums).tolist()
    return Readout(sums=steering, weights=weights, bias=0, min_extent=MIN_EXTENTS[network.ndim])


def _draw_samples(
    network: LinePredictor, readout: Readout, pyramid: Pyramid, part: Part, count: int
) -> Samples:
    """Draw mostly where the truth or the network has a line, and weigh to make up for that."""
    truth, sums = part.truth, pyramid.blend(readout)
    logits = network.score(pyramid, sums).fuse(Window.whole(truth.shape), truth.shape)
    near = ndimage.maximum_filter((truth == 1) | (logits > -2.5), 3)
    chances = np.where(near, 1, min(0.5 * (near.sum() + 100) / near.size, 1)) * (truth >= 0)
    chances = np.minimum(chances * count / chances.sum(), 1)
    marked = np.nonzero(np.random.default_rng(0).random(truth.shape) < chances)
    weights = np.ones(truth.shape, np.float32)
    weights[*skeleton_of(truth == 1).T] = SKELETON_WEIGHT
    columns = [
        _features_at(network, level, each, (np.array(marked).T + 0.5) * level.shape / truth.shape)
        for level, each in zip(pyramid.levels, sums, strict=True)
    ]
    return Samples(
        np.hstack(columns), truth[marked] == 1, part.weight * weights[marked] / chances[marked]
    )


def _features_at(network: LinePredictor, level: Level, sums: Floats, points: Floats) -> Floats:
    """`points` are ``(n, ndim)``, in the level's pixels from its corner."""
    rows, order = [], []
    for tile in level.tiles:
        outputs = network.run_head(level, tile, sums)
        order.append(np.flatnonzero(((points >= tile.start) & (points < tile.stop)).all(axis=1)))
        seen = outputs.encoding.window
        inside = points[order[-1]] - seen.start
        parts = [_interpolate(outputs.pixel_features(seen), inside)]
        parts += [_interpolate(cells, inside / 2) for cells in outputs.cell_features]
        rows.append(np.concatenate(parts).T)
    return np.concatenate(rows)[np.argsort(np.concatenate(order))]


def _interpolate(planes: Floats, points: Floats) -> Floats:
    last = np.subtract(planes.shape[1:], 1)
    centred = np.clip(points - 0.5, 0, last)
    low: Ints = centred.astype(int)
    total = np.zeros((len(planes), len(points)), np.float32)
    for corner in itertools.product((0, 1), repeat=len(last)):
        if (shares := np.where(corner, centred - low, 1 - centred + low).prod(axis=1)).any():
            total += planes[:, *np.minimum(low + corner, last).T] * shares.astype(np.float32)
    return total


def _regress(start: Readout, samples: Samples) -> Readout:
    """Minimise the cross-entropy, near to the weights of `start`. No sum goes through BLAS."""
    features, targets, weights = samples
    if not targets.any():
        return start
    weights = (weights / weights[targets].sum()).astype(np.float32)
    before = np.einsum("nc,c->n", features, np.ravel(start.weights).astype(np.float32))
    mean, spread = features.mean(axis=0), features.std(axis=0) + 0.1
    features = np.column_stack([(features - mean) / spread, np.ones(len(features), np.float32)])
    signs = np.where(targets, np.float32(-1), np.float32(1))

    def objective(change: Floats) -> tuple[float, Floats]:
        margins = signs * (before + np.einsum("nc,c->n", features, change.astype(np.float32)))
        loss = (weights * np.logaddexp(0, margins)).sum(dtype=float)
        gradient = np.einsum("nc,n->c", features, weights * signs * expit(margins))
        return loss + PULL / 2 * np.square(change).sum(), gradient + PULL * change

    origin, options = np.zeros(features.shape[1]), {"maxiter": ITERATIONS}
    change = optimize.minimize(objective, origin, jac=True, method="L-BFGS-B", options=options).x
    added = change[:-1] / spread
    total = np.add(start.weights, added.reshape(len(start.weights), -1))
    return start.with_weights(total, float(change[-1] - (added * mean).sum()))
