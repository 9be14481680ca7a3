import numpy as np
import pytest
from scipy import ndimage

from tests.helpers import reference
from twigcut import losses
from twigcut.graphcut import binary
from twigcut.graphcut.energy import Energy, Neighbours
from twigcut.losses.truth import Truth

EIGHT = ((0, 1), (1, -1), (1, 0), (1, 1))
EXACT = {name: loss for name, loss in losses.NAMED.items() if name != "jaccard"} | {
    "diagonals": losses.RowColumn([(1, 1), (1, -1)]),
    "envelope": losses.Envelope([range(8), range(4, 12)], [(1, -1), (3, -6), (-2, 0)]),
    "mix": losses.Area() + 2 * losses.Skeleton() + losses.ClassAveraged(),
}


def small_case(rng, loss, free=10):
    """A 5 × 6 problem, and the energy less the loss of every labeling that obeys its seeds."""
    shape = (5, 6)
    truth = np.where(rng.random(shape) < 0.1, -1, ndimage.uniform_filter(rng.random(shape)) < 0.53)
    seeds = np.maximum(truth, 0) + 1
    seeds.flat[rng.permutation(30)[:free]] = 0
    size = rng.choice([0.01, 0.03, 0.1])
    unary = size * (rng.normal(size=shape) + 1 - 2 * (truth == 1))
    weights = rng.uniform(0, size / 3, (4, *shape))
    energy = Energy(np.stack([0 * unary, unary]), Neighbours(shape, EIGHT), weights.ravel(), seeds)
    penalty = loss.bind(Truth.of(truth, ignore=seeds > 0))
    masks = np.tile(seeds.ravel() == 2, (2**free, 1))
    masks[:, seeds.ravel() == 0] = reference.all_masks(free)
    values = reference.cut_energies(masks, unary, reference.grid_arcs(shape, EIGHT, weights))
    values -= [penalty.value(mask.reshape(shape)) for mask in masks]
    found = penalty.most_violating(energy)
    (place,) = np.flatnonzero((masks == found.ravel()).all(axis=1))
    assert energy.value(found) - penalty.value(found) == pytest.approx(values[place])
    return values[place] - values.min()


@pytest.mark.parametrize("loss", EXACT.values(), ids=EXACT)
@pytest.mark.parametrize("edges_per_pixel", [0, 1e9], ids=["bounds first", "one cut"])
@pytest.mark.parametrize("most_free", [0, 2], ids=["on the grid", "around the free pixels"])
def test_loss_augmented_inference_equals_brute_force(loss, edges_per_pixel, most_free, monkeypatch):
    monkeypatch.setattr(binary, "MOST_FREE", most_free)
    monkeypatch.setattr(binary, "EDGES_PER_PIXEL", edges_per_pixel)
    rng = np.random.default_rng(0)
    assert max(small_case(rng, loss, free=9) for _ in range(8)) < 1e-8


def test_jaccard_inference_is_nearly_always_the_best():
    rng = np.random.default_rng(1)
    regrets = np.array([small_case(rng, losses.Jaccard()) for _ in range(100)])
    assert (regrets < 1e-8).mean() >= 0.95
    assert regrets.max() < 0.05


def test_settling_switches_first_changes_nothing_on_an_image(beetle, monkeypatch):
    rng = np.random.default_rng(2)
    shape = beetle.truth.shape
    unary = (rng.normal(size=shape) + 1 - 2.0 * beetle.truth) * 3e-4
    weights = rng.uniform(0, 1e-4, 4 * unary.size)
    energy = Energy(np.stack([0 * unary, unary]), Neighbours(shape, EIGHT), weights, beetle.seeds)
    penalty = (losses.Skeleton.published() + losses.RowColumn()).bind(Truth.of(beetle.truth))
    values = []
    for limit in (0, 1e9):
        monkeypatch.setattr(binary, "EDGES_PER_PIXEL", limit)
        found = penalty.most_violating(energy)
        values.append(energy.value(found) - penalty.value(found))
    assert values[0] == pytest.approx(values[1], abs=1e-9)
