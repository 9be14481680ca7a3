import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage
from skimage.morphology import skeletonize

import twigcut
from tests.helpers import reference
from twigcut import losses
from twigcut.losses.truth import Truth

named = pytest.mark.parametrize("loss", losses.NAMED.values(), ids=losses.NAMED)
TRUTH = np.array([[0, 1, 1, 0], [0, 1, 1, 1], [0, 0, 0, 0]])
GUESS = np.array([[1, 1, 0, 0], [0, 1, 0, 0], [0, 0, 0, 0]])


def overshoot(loss):
    """How far a loss may pass 1 before it is clipped."""
    return 0.3 if loss == losses.Skeleton() else 1e-9


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        (losses.Hamming(), 4 / 12),
        (losses.ClassAveraged(), (3 / 5 + 1 / 7) / 2),
        (losses.Jaccard(), 1 - 2 / 6),
        (losses.Area(), 2 / 7),
        (losses.RowColumn([(0, 1)]), 2 / (2 + 3 + 4)),
        (losses.RowColumn([(1, 0)]), 4 / (3 + 2 + 2 + 2)),
        (0.3 * losses.Hamming() + losses.Area() * 0.1, 0.75 * 4 / 12 + 0.25 * 2 / 7),
    ],
)
def test_values_worked_out_by_hand(loss, expected):
    assert loss(TRUTH, GUESS) == pytest.approx(expected)


def test_weighted_hamming_follows_its_formula():
    truth = np.zeros((20, 30), bool)
    truth[5:15, 8:20] = True
    guess = np.roll(truth, 3, axis=1)
    distance = ndimage.distance_transform_edt(~truth | ndimage.binary_erosion(truth), (3, 1))
    weights = 1 + 10 * np.exp(-distance / 7)
    expected = weights[truth != guess].sum() / weights.sum()
    assert losses.WeightedHamming()(truth, guess, spacing=(1.5, 0.5)) == pytest.approx(expected)


def test_published_skeleton_follows_its_definition():
    truth = np.zeros((7, 11), bool)
    truth[1:6, 1:10] = True
    ignore = np.ones_like(truth)
    ignore[1:4, 2:6] = False
    depth = ndimage.distance_transform_edt(~truth | ndimage.binary_erosion(truth))
    rows, columns = np.indices(truth.shape)
    discs = [
        (np.hypot(rows - row, columns - column) < share * depth[row, column]) & ~ignore
        for column, row in np.argwhere(skeletonize(truth, method="lee").T)[::4]
        for share in (1.25, 0.625, 0.3125)
    ]
    discs = [disc for disc in discs if disc.any()]
    masks = np.tile(truth.ravel(), (2**12, 1))
    masks[:, ~ignore.ravel()] = reference.all_masks(12)
    term = reference.set_loss(truth, masks, discs, [1 / disc.sum() for disc in discs], ~ignore)
    mix = term / term.max() + (masks != truth.ravel()).sum(axis=1) / 12
    for i in range(0, 2**12, 311):
        value = losses.Skeleton.published()(truth, masks[i].reshape(7, 11), ignore=ignore)
        assert value == pytest.approx(mix[i] / mix.max())


def test_the_discs_share_weighs_a_lost_line_against_a_stray_blob():
    truth = np.zeros((40, 60), bool)
    truth[10, 5:55] = True
    lost, stray = truth.copy(), truth.copy()
    lost[10, 40:], stray[30:, :10] = False, True
    none, usual, alone = (losses.Skeleton(discs) for discs in (0, 0.2, 1))
    assert none(truth, lost) == pytest.approx(losses.Hamming()(truth, lost))
    assert none(truth, lost) < usual(truth, lost)
    assert alone(truth, stray) == 0 < usual(truth, stray)
    assert (repr(usual), repr(alone)) == ("Skeleton()", "Skeleton(discs=1)")
    with pytest.raises(twigcut.InputError, match="from 0 to 1"):
        losses.Skeleton(1.5)


@named
def test_the_worst_prediction_scores_one(loss):
    rng = np.random.default_rng(0)
    for _ in range(4):
        truth = Truth.of(rng.random((3, 3)) < 0.6, ignore=rng.random((3, 3)) < 0.2)
        penalty = loss.bind(truth)
        values = [penalty.value(mask.reshape(3, 3)) for mask in reference.all_masks(9)]
        assert min(values) == 0
        assert 1 - 1e-9 < max(values) < 1 + overshoot(loss)


@named
@given(st.data())
def test_any_labels_score_between_zero_and_one(loss, data):
    shape = data.draw(st.sampled_from([(1, 1), (1, 6), (5, 6), (3, 4, 3), (7,)]))
    truth = data.draw(
        arrays(np.int8, shape, elements=st.integers(-1, data.draw(st.integers(0, 3))))
    )
    guess = data.draw(arrays(np.int8, shape, elements=st.integers(0, data.draw(st.integers(0, 3)))))
    known, labels = Truth.of(truth).against(guess)
    assert -1e-9 <= loss.bind(known).value(labels) <= 1 + overshoot(loss)
    assert loss(truth, np.maximum(truth, 0)) == 0


@named
def test_ignored_and_unknown_pixels_do_not_count(loss, beetle):
    truth, ignore = beetle.truth, np.zeros(beetle.truth.shape, bool)
    ignore[20:40, 30:45] = True
    guess = np.roll(truth, 2, axis=0)
    assert loss(truth, guess, ignore=ignore) == loss(truth, guess ^ ignore, ignore=ignore) > 0
    unknown = loss(np.where(ignore, -1, truth.astype(int)), guess)
    assert unknown == loss(np.where(ignore, 128, truth * 255), guess ^ ignore)
    assert unknown == loss(np.where(ignore, 7, truth), guess, ignore=7)


@named
def test_masks_are_alike_in_any_encoding(loss, beetle):
    truth, guess = beetle.truth, np.roll(beetle.truth, 2, axis=0)
    forms = [lambda m: m, lambda m: m > 0, lambda m: m * 255, lambda m: m.astype(float)]
    assert len({loss(a(truth), b(guess)) for a in forms for b in forms}) == 1
    assert loss(truth > 0, guess * 3) == loss(truth * 3, guess > 0) == loss(truth, guess)


@pytest.mark.parametrize("loss", [losses.Skeleton(), losses.Area(), losses.Jaccard()])
def test_several_objects_score_the_mean_over_them(loss, beetle):
    truth = beetle.truth * (1 + (np.indices(beetle.truth.shape)[1] > 40))
    guess = np.roll(truth, (1, 3), axis=(0, 1)) * (np.indices(truth.shape)[0] > 20)
    apart = [loss(truth == label, guess == label) for label in (1, 2)]
    assert loss(truth, guess) == pytest.approx(np.mean(apart))


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize("width", [1, 2, 3, 4])
@pytest.mark.parametrize("lost", [slice(50, 80), slice(60, 63)], ids=["lost leg", "cut vessel"])
def test_a_thin_part_matters_more_than_a_fat_edge(ndim, width, lost):
    middle = (slice(30, 30 + width),) * (ndim - 1)
    truth = np.zeros((60,) * (ndim - 1) + (90,), bool)
    truth[(slice(10, 50),) * ndim] = truth[(*middle, slice(50, 80))] = True
    broken = truth.copy()
    broken[(*middle, lost)] = False
    n_wrong = (truth != broken).sum()
    loss = losses.Skeleton()
    for edge in (truth & ~ndimage.binary_erosion(truth), ndimage.binary_dilation(truth) & ~truth):
        edge[..., 48:] = False
        rough = truth.copy()
        rough.flat[np.flatnonzero(edge)[:n_wrong]] ^= True
        assert (rough != truth).sum() == n_wrong or edge.sum() < n_wrong
        assert loss(truth, broken) > 1.5 * loss(truth, rough)


def test_a_fattened_line_is_no_better_than_a_lost_one():
    line = np.zeros((30, 60), bool)
    line[15, 5:55] = True
    loss = losses.Skeleton()
    assert loss(line, ndimage.binary_dilation(line)) >= loss(line, np.zeros_like(line))


def test_own_sets_follow_the_general_form():
    rng = np.random.default_rng(1)
    sets, weights = list(rng.random((5, 3, 4)) < 0.5), rng.random(5)
    values = reference.set_loss(TRUTH, reference.all_masks(12), sets, weights, np.ones(12, bool))
    guess = int("".join(map(str, GUESS.ravel())), 2)
    for loss in (
        losses.SetLoss(sets, weights),
        losses.SetLoss(lambda _: map(np.flatnonzero, sets), lambda _: weights),
    ):
        assert loss(TRUTH, GUESS) == pytest.approx(values[guess] / values.max())


@pytest.mark.parametrize(
    "lines", [[(1, 0)], [(-1, 0)], [(1, -1), (3, -6.5), (-2, 0), (0.5, -4)], [(2, 0), (-1, -1)]]
)
def test_an_envelope_is_the_highest_of_its_lines(lines):
    sets = [np.arange(12) < 7, np.arange(12) % 2 == 0]
    masks = reference.all_masks(12)
    surplus = (masks.astype(int) - TRUTH.ravel()) @ np.transpose(sets)
    values = np.max([slope * surplus + cut for slope, cut in [*lines, (0, 0)]], axis=0).sum(axis=1)
    loss = losses.Envelope([np.flatnonzero(each) for each in sets], lines)
    for i in range(0, 2**12, 97):
        assert loss(TRUTH, masks[i].reshape(3, 4)) == pytest.approx(values[i] / values.max())


@named
def test_blame_adds_up_to_the_loss_on_the_wrong_pixels(loss, beetle):
    guess = np.roll(beetle.truth, 2, axis=0) * (np.indices(beetle.truth.shape)[0] > 20)
    blame = loss.bind(Truth.of(beetle.truth)).blame(guess)
    assert blame.sum() == pytest.approx(loss(beetle.truth, guess))
    assert not blame[guess == beetle.truth].any()


def test_names_and_sums_resolve():
    assert losses.resolve("Row-Column") == losses.RowColumn()
    assert losses.resolve(".7*skeleton + area") == 0.7 * losses.Skeleton() + losses.Area()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: losses.Hamming()(TRUTH, GUESS.T), "sizes differ"),
        (lambda: losses.Hamming()(TRUTH, GUESS, ignore=GUESS.T), "sizes differ"),
        (lambda: losses.Hamming()(TRUTH, GUESS * 0.7), "threshold"),
        (lambda: losses.Hamming()(TRUTH, GUESS, spacing=(1, 0)), "2 positive"),
        (lambda: losses.Hamming()([], []), "array of labels"),
        (lambda: losses.SetLoss([[0, 1]], -1)(TRUTH, GUESS), "not submodular"),
        (lambda: losses.SetLoss([[0, 12]])(TRUTH, GUESS), "flat indices"),
        (lambda: losses.SetLoss([[0]], [1, 2])(TRUTH, GUESS), "one for each"),
        (lambda: losses.RowColumn([(0, 0)])(TRUTH, GUESS), "not all 0"),
        (lambda: losses.Envelope([[0]], [(1, 1)]), "intercepts"),
        (lambda: -1 * losses.Area(), "negative"),
        (lambda: losses.resolve("dice"), "choose from"),
        (lambda: losses.resolve("0*area"), "always 0"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(twigcut.InputError, match=message):
        call()
