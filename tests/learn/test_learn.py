import numpy as np
import pytest

import twigcut
from tests.helpers import reference
from twigcut import losses
from twigcut.learn import Constraint, StructuredSVM

SHAPE, OFFSETS = (2, 3), [(0, 1), (1, 0)]
LOWER = np.array([-np.inf] * 3 + [0, 0])


def tiny_problems(rng, n):
    truths = rng.random((n, *SHAPE)) < 0.5
    unary = rng.normal(size=(n, *SHAPE, 3)) - truths[..., None] * [1.5, 0.5, 0]
    return unary, rng.random((n, 2, *SHAPE, 2)), truths


def all_constraints(unary, pairwise, truth, loss):
    masks = np.vstack([truth.ravel(), reference.all_masks(6)])
    nothing = np.zeros(6)
    columns = [reference.cut_energies(masks, plane, []) for plane in np.moveaxis(unary, -1, 0)]
    for planes in np.moveaxis(pairwise, -1, 0):
        arcs = reference.grid_arcs(SHAPE, OFFSETS, planes)
        columns.append(reference.cut_energies(masks, nothing, arcs))
    features = np.transpose(columns) / 6
    return features - features[0], np.array([loss(truth, m.reshape(SHAPE)) for m in masks])


@pytest.mark.parametrize("loss", [losses.Hamming(), losses.RowColumn(), losses.Skeleton()])
@pytest.mark.parametrize("regularizer", [0.1, 0.001])
def test_training_reaches_the_optimum_of_the_full_program(loss, regularizer):
    cases = list(zip(*tiny_problems(np.random.default_rng(0), 4), strict=True))
    directions, values = zip(*(all_constraints(*case, loss) for case in cases), strict=True)
    weights, objective = reference.svm_optimum(directions, values, regularizer, LOWER)

    problems = [twigcut.Problem(unary, pairwise, offsets=OFFSETS) for unary, pairwise, _ in cases]
    options = {"regularizer": regularizer, "tolerance": 1e-6, "tighten": 0}
    fit = twigcut.learn_weights(problems, [truth for *_, truth in cases], loss, **options)
    slacks = [(v - d @ fit.weights).max() for d, v in zip(directions, values, strict=True)]
    reached = regularizer / 2 * fit.weights @ fit.weights + np.mean(slacks)
    assert reached == pytest.approx(objective, rel=1e-5)
    assert fit.weights == pytest.approx(weights, abs=0.03)
    assert (fit.weights[3:] >= 0).all()


@pytest.fixture(scope="module")
def listed():
    """An SVM whose oracle picks from lists, and the lists."""
    rng = np.random.default_rng(1)
    directions = [
        np.vstack([np.zeros(5), rng.normal([1, -1, 0, 1, -1], 1, (40, 5))]) for _ in range(6)
    ]
    values = [np.append(0, rng.random(40)) for _ in range(6)]

    def oracle(weights, examples):
        worst = ((n, np.argmax(values[n] - directions[n] @ weights)) for n in examples)
        return [Constraint(directions[n][j], values[n][j]) for n, j in worst]

    return oracle, directions, values


def test_every_step_brackets_the_optimum(listed):
    oracle, directions, values = listed
    weights, optimum = reference.svm_optimum(directions, values, 0.01, LOWER)
    steps = list(StructuredSVM(oracle, 6, LOWER).fit(0.01, 1e-6))
    assert all(step.bound - 1e-9 <= optimum <= step.objective + 1e-9 for step in steps)
    assert (np.diff([step.gap for step in steps]) <= 0).all()
    assert steps[-1].gap <= 1e-6
    assert weights[4] == pytest.approx(0, abs=1e-6)  # a bound that binds


def test_a_fit_on_some_examples_ignores_what_it_knows_of_the_others(listed):
    oracle, directions, values = listed
    svm = StructuredSVM(oracle, 6, LOWER)
    *_, whole = svm.fit(0.1, 1e-6)
    *_, part = svm.fit(0.01, 1e-6, [4, 1], whole.weights)
    _, optimum = reference.svm_optimum(directions[1::3], values[1::3], 0.01, LOWER)
    assert part.objective == pytest.approx(optimum, rel=1e-5)
    assert len(list(svm.fit(0.1, 1e-5, start=whole.weights))) < whole.passes / 4


def test_moved_truths_shift_every_constraint(listed):
    oracle, directions, values = listed
    svm = StructuredSVM(oracle, 6, LOWER)
    list(svm.fit(0.01, 1e-3))
    svm.move_truths(np.array([rows[3] for rows in directions]))
    *_, step = svm.fit(0.01, 1e-6)
    _, optimum = reference.svm_optimum([rows - rows[3] for rows in directions], values, 0.01, LOWER)
    assert step.objective == pytest.approx(optimum, rel=1e-5)


def test_own_features_on_a_graph_learn_to_smooth():
    rng = np.random.default_rng(2)
    edges = np.column_stack([np.arange(199), np.arange(1, 200)])
    truths = [np.repeat(rng.random(10) < 0.5, 20) for _ in range(8)]
    noisy = [2.0 * truth - 1 + rng.normal(0, 1, 200) for truth in truths]
    problems = [twigcut.Problem(x[:, None], np.ones((199, 1)), edges=edges) for x in noisy]
    fit = twigcut.learn_weights(problems[:5], truths[:5])
    errors = [
        (p.predict(fit.weights) != t).mean() for p, t in zip(problems[5:], truths[5:], strict=True)
    ]
    assert np.mean(errors) < 0.05  # each node alone: 0.16


ONES = np.ones((3, 1))
CHAIN = {"edges": [(0, 1), (1, 2), (0, 2)]}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: twigcut.Problem(ONES, -ONES, **CHAIN), "submodular"),
        (lambda: twigcut.Problem(ONES * np.nan, ONES, **CHAIN), "NaN"),
        (lambda: twigcut.Problem(ONES, ONES[:2], **CHAIN), "sizes differ"),
        (lambda: twigcut.Problem(ONES, ONES, **CHAIN).predict([1, -1]), "submodular"),
        (lambda: twigcut.learn_weights([], []), "no examples"),
        (lambda: twigcut.learn_weights([twigcut.Problem(ONES, ONES, **CHAIN)], [[0, 1]]), "sizes"),
        (lambda: twigcut.learn_weights([twigcut.Problem(ONES, ONES, **CHAIN)], [[0, 1, 2]]), "two"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(twigcut.InputError, match=message):
        call()


def test_the_regulariser_can_pull_towards_a_guess(listed):
    oracle, directions, values = listed
    centre = np.array([1, -1, 0.5, 0.2, 0.3])
    shifted = [loss - rows @ centre for rows, loss in zip(directions, values, strict=True)]
    weights, optimum = reference.svm_optimum(directions, shifted, 0.5, LOWER - centre)
    *_, step = StructuredSVM(oracle, 6, LOWER).fit(0.5, 1e-7, centre=centre)
    assert step.objective == pytest.approx(optimum, rel=1e-5)
    assert step.weights == pytest.approx(weights + centre, abs=1e-2)
