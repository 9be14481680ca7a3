"""The torch losses against the NumPy ones, and their gradients."""

import doctest
import importlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from twigcut import InputError, losses
from twigcut.graphcut import sets

torch = pytest.importorskip("torch", reason="needs the torch extra")

import twigcut.torch as tt  # noqa: E402


def halves(truth):
    top = np.indices(truth.shape)[0] < len(truth) // 2
    return [top, ~top]


LOSSES = losses.NAMED | {
    "mix": 0.5 * losses.Skeleton() + 0.2 * losses.Jaccard() + 0.3 * losses.WeightedHamming(),
    "own_sets": losses.SetLoss(halves, [1, 3]),
    "envelope": losses.Envelope(halves, [(1, -1.5), (-2, 0)]),
}
every_loss = pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES)


def blobs(shape, seed, n_labels=2):
    """Labels (*shape) with thick and thin parts. Each label takes an equal share."""
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 1.5)
    return np.digitize(field, np.quantile(field, np.arange(1, n_labels) / n_labels))


def batch_of(shape, seeds, n_labels=2):
    return torch.tensor(np.array([[blobs(shape, seed, n_labels)] for seed in seeds]))


def one_hot(labels, n_classes):
    return torch.nn.functional.one_hot(labels[:, 0], n_classes).movedim(-1, 1).float()


def noise(*shape, dtype=torch.float32):
    return torch.randn(*shape, dtype=dtype, generator=torch.Generator().manual_seed(0))


@every_loss
@pytest.mark.parametrize("shape", [(23,), (21, 26), (7, 12, 9)], ids=["1d", "2d", "3d"])
@pytest.mark.parametrize("spaced", [False, True], ids=["plain", "spaced_and_ignored"])
def test_masks_score_as_in_numpy(loss, shape, spaced):
    blob, empty = blobs(shape, 0), np.zeros(shape, int)
    pairs = [(blob, found) for found in (blobs(shape, 1), blob, 1 - blob, empty, 1 - empty)]
    pairs += [(empty, empty), (empty, blob), (1 - empty, blob)]
    truths, found = (np.array(side) for side in zip(*pairs, strict=True))
    spacing = (2.5, 1, 1.5)[: len(shape)] if spaced else None
    if spaced:
        truths[:, blobs(shape, 2, 5) == 0] = 7
    expected = [loss(*pair, ignore=7, spacing=spacing) for pair in zip(truths, found, strict=True)]
    for squared in (False, True):
        criterion = tt.LayoutLoss(
            loss, squared=squared, reduction="none", ignore_index=7, spacing=spacing
        )
        values = criterion(torch.tensor(found[:, None]), torch.tensor(truths[:, None]))
        assert values[:, 0].tolist() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("module", "loss"),
    [
        (tt.HammingLoss(), losses.Hamming()),
        (tt.WeightedHammingLoss(), losses.WeightedHamming()),
        (tt.WeightedHammingLoss(3, reach=2), losses.WeightedHamming(3, 2)),
        (tt.ClassAveragedLoss(), losses.ClassAveraged()),
        (tt.JaccardLoss(), losses.Jaccard()),
        (tt.AreaLoss(), losses.Area()),
        (tt.RowColumnLoss(), losses.RowColumn()),
        (tt.RowColumnLoss([(1, 1), (1, -1), (0, 2)]), losses.RowColumn([(1, 1), (1, -1), (0, 2)])),
        (tt.SkeletonLoss(), losses.Skeleton()),
        (tt.SkeletonLoss(published=True), losses.Skeleton.published()),
        (tt.LayoutLoss("3*skeleton+area"), 3 * losses.Skeleton() + losses.Area()),
    ],
    ids=repr,
)
def test_each_module_is_its_namesake(module, loss):
    truth, found = batch_of((30, 27), [0], 3) == 0, batch_of((30, 27), [1], 4) == 0
    assert module(found, truth).item() == pytest.approx(loss(truth[0, 0], found[0, 0]), abs=1e-6)


@every_loss
def test_each_class_is_scored_against_the_rest(loss):
    truth, found = batch_of((14, 17), [0, 1], 3), batch_of((14, 17), [2, 3], 4)
    values = tt.LayoutLoss(loss, to_onehot_y=True, reduction="none")(one_hot(found, 4), truth)
    expected = [[loss(truth[b, 0] == c, found[b, 0] == c) for c in range(4)] for b in range(2)]
    np.testing.assert_allclose(values, expected, atol=1e-6)


@pytest.mark.parametrize(
    "name", ["skeleton", "skeleton_published", "area", "row_column", "jaccard"]
)
def test_the_mean_over_the_objects_is_the_numpy_loss_of_the_labels(name):
    truth, found = batch_of((24, 25), [0], 4), batch_of((24, 25), [1], 4)
    value = tt.LayoutLoss(name, to_onehot_y=True, include_background=False)(
        one_hot(found, 4), truth
    )
    assert value.item() == pytest.approx(losses.NAMED[name](truth[0, 0], found[0, 0]), abs=1e-6)


def test_counts_of_probabilities_are_their_sums():
    truth, found = batch_of((9, 11), [0]), noise(1, 1, 9, 11, dtype=torch.float64).sigmoid()
    both, error = (found * truth).sum(), found - truth
    assert tt.JaccardLoss()(found, truth) == pytest.approx(
        1 - both / ((found + truth).sum() - both)
    )
    assert tt.HammingLoss()(found, truth) == pytest.approx(error.abs().mean())
    assert tt.HammingLoss(squared=True)(found, truth) == pytest.approx(error.square().mean())
    assert tt.AreaLoss()(found, truth) == pytest.approx(error.sum().abs() / 50)


@every_loss
@pytest.mark.parametrize("shape", [(5, 6), (3, 3, 3)], ids=["2d", "3d"])
@pytest.mark.parametrize("squared", [False, True], ids=["linear", "squared"])
def test_gradients_pass_gradcheck(loss, shape, squared):
    criterion = tt.LayoutLoss(
        loss, squared=squared, softmax=True, to_onehot_y=True, reduction="none"
    )
    truth = batch_of(shape, [0, 1], 3)
    truth[0, 0, 0], truth[1] = -1, truth[1] % 2  # ignored pixels, and an absent class
    target = tt.PreparedTarget.cat([criterion.prepare(each, num_classes=3) for each in truth])
    logits = noise(2, 3, *shape, dtype=torch.float64).requires_grad_()
    assert torch.autograd.gradcheck(lambda x: criterion(x, target), logits)
    assert torch.autograd.gradgradcheck(lambda x: criterion(x, target), logits, fast_mode=True)


@every_loss
@pytest.mark.parametrize("fill", [0, 1, -1], ids=["empty", "full", "ignored"])
def test_a_blank_truth_gives_a_finite_loss_and_gradient(loss, fill):
    logits = torch.tensor([-1e4, -95, -8, 0, 1e4]).reshape(5, 1, 1, 1).repeat(1, 1, 8, 8)
    criterion = tt.LayoutLoss(loss, sigmoid=True, reduction="none")
    values = criterion(logits.requires_grad_(), torch.full((5, 1, 8, 8), fill))
    values.sum().backward()
    assert ((values > -1e-6) & (values <= 1)).all()
    assert logits.grad.isfinite().all()
    assert values.any() == (fill != -1)


def test_a_loss_that_is_cut_off_at_one_still_has_a_gradient():
    truth = torch.zeros(1, 1, 40, 40)
    truth[..., :, :20] = truth[..., 20, 24:] = 1
    worst = 1 - truth
    worst[..., 20, 24:] = 1
    penalty = losses.Skeleton().bind(losses.truth.Truth.of(truth[0, 0]))
    assert penalty.value(worst[0, 0].numpy().astype(int)) > 1
    value = tt.SkeletonLoss()(worst.requires_grad_(), truth)
    value.backward()
    assert value == 1
    assert tt.SkeletonLoss()(worst - 100 * worst.grad, truth) < 1


def test_squared_errors_spare_the_background_beside_a_missed_line():
    truth = torch.zeros(1, 1, 21, 40)
    truth[..., 10, :] = 1

    def pulls(criterion):
        found = torch.full_like(truth, 0.02, requires_grad=True)
        criterion(found, truth).backward()
        return -found.grad[0, 0, 10, 20], -found.grad[0, 0, 11, 20]

    on_line, beside = pulls(tt.SkeletonLoss(squared=False))
    assert on_line > beside > on_line / 2
    on_line, beside = pulls(tt.SkeletonLoss())
    assert abs(beside) < on_line / 40


def test_a_lost_leg_pulls_harder_than_a_rough_edge():
    truth = torch.zeros(1, 1, 80, 120)
    truth[..., 10:70, 10:70] = truth[..., 40, 70:110] = 1
    found = truth.clone()
    found[..., 40, 70:110] = found[..., 10, 20:60] = 0
    tt.SkeletonLoss()(found.requires_grad_(), truth).backward()
    assert found.grad[0, 0, 40, 90] < 10 * found.grad[0, 0, 10, 40] < 0


@every_loss
def test_ignored_pixels_have_no_say_even_if_nan(loss):
    truth, found = batch_of((12, 12), [0]), noise(1, 1, 12, 12).sigmoid()
    truth[..., 3:5, :] = 255
    criterion = tt.LayoutLoss(loss, ignore_index=255)
    spoilt = found.masked_fill(truth == 255, torch.nan).requires_grad_()
    criterion(spoilt, truth).backward()
    assert criterion(spoilt, truth) == criterion(found, truth)
    assert not spoilt.grad[truth == 255].any()


def test_all_forms_of_input_and_target_agree():
    truth, logits = batch_of((15, 16), [0, 1], 3), noise(2, 3, 15, 16)
    masks, skeleton = one_hot(truth, 3), tt.SkeletonLoss
    expected = skeleton()(logits.softmax(1), masks)
    for target in (truth, truth[:, 0], truth.float(), truth.byte(), truth.bfloat16()):
        assert skeleton(softmax=True, to_onehot_y=True)(logits, target) == expected
    assert skeleton(other_act=lambda x: x.softmax(1))(logits, masks.bool()) == expected
    assert skeleton(sigmoid=True)(logits, masks) == skeleton()(logits.sigmoid(), masks)
    strided = logits.contiguous(memory_format=torch.channels_last)
    assert skeleton(softmax=True)(strided, masks) == pytest.approx(expected)


def test_reductions_weights_and_the_background():
    masks, found = one_hot(batch_of((15, 16), [0, 1], 3), 3), noise(2, 3, 15, 16).softmax(1)
    each = tt.SkeletonLoss(reduction="none")(found, masks)
    assert tt.SkeletonLoss()(found, masks) == each.mean()
    assert tt.SkeletonLoss(reduction="sum")(found, masks) == each.sum()
    weighted = tt.SkeletonLoss(reduction="none", include_background=False, weight=[2, 0.5])
    torch.testing.assert_close(weighted(found, masks), each[:, 1:] * torch.tensor([2, 0.5]))
    assert not weighted.state_dict()
    alone = tt.SkeletonLoss(include_background=False, to_onehot_y=True)(found[:, :1], masks[:, :1])
    assert alone == pytest.approx(each[:, 0].mean())


def test_a_class_is_ignored_alike_in_labels_and_in_one_hot_masks():
    truth, found = batch_of((15, 16), [0, 1], 3), noise(2, 3, 15, 16).softmax(1)
    expected = tt.SkeletonLoss(to_onehot_y=True)(found, truth.masked_fill(truth == 1, -1))
    assert tt.SkeletonLoss(to_onehot_y=True, ignore_index=1)(found, truth) == expected
    assert tt.SkeletonLoss(ignore_index=1)(found, one_hot(truth, 3)) == expected
    unlabelled = one_hot(truth, 3) * (truth != 1)
    value = tt.SkeletonLoss(ignore_index=255, softmax=True)(found.log(), unlabelled)
    assert value == pytest.approx(expected)
    overlapping = tt.SkeletonLoss(ignore_index=255)(found, unlabelled)
    assert overlapping == tt.SkeletonLoss()(found, unlabelled)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_counts_in_float32(dtype):
    truth, criterion = batch_of((40, 3000), [0]), tt.LayoutLoss("skeleton+area", sigmoid=True)
    logits = (noise(1, 1, 40, 3000) + 1).to(dtype).requires_grad_()
    with torch.autocast("cpu", dtype):
        value = criterion(logits, truth)
    (value * 2**16).backward()  # as a gradient scaler does
    exact = logits.detach().double().requires_grad_()
    (criterion(exact, truth) * 2**16).backward()
    assert (value.dtype, logits.grad.dtype) == (torch.float32, dtype)
    assert value.item() == pytest.approx(criterion(exact, truth).item(), rel=1e-5)
    torch.testing.assert_close(logits.grad.double(), exact.grad, rtol=1e-2, atol=1e-4)


def test_float32_resolves_a_thin_line_at_the_end_of_a_large_image():
    truth = torch.zeros(1, 1, 1000, 1000)
    truth[..., -5, 100:900] = 1
    found = torch.full_like(truth, 0.9)
    found[..., -10:, :] = 0.99 * truth[..., -10:, :]
    criterion = tt.SkeletonLoss()
    target = criterion.prepare(truth[0])
    exact = criterion(found.double(), target).item()
    assert criterion(found, target).item() == pytest.approx(exact, abs=1e-6)


@every_loss
def test_another_device_needs_no_value_read_back(loss):
    logits = torch.empty(2, 3, 9, 9, device="meta", requires_grad=True)
    criterion = tt.LayoutLoss(loss, softmax=True, to_onehot_y=True, weight=[1, 2, 3])
    value = criterion(logits, batch_of((9, 9), [0, 1], 3))
    value.backward()
    assert (value.device.type, logits.grad.device.type) == ("meta", "meta")


def test_the_step_is_one_graph_for_the_compiler():
    criterion, logits = tt.SkeletonLoss(sigmoid=True), noise(1, 1, 12, 12)
    target = criterion.prepare(batch_of((12, 12), [0])[0])
    compiled = torch.compile(criterion, backend="eager", fullgraph=True)
    assert compiled(logits, target) == criterion(logits, target)


def test_a_compiled_step_takes_plain_targets():
    criterion, logits = tt.SkeletonLoss(sigmoid=True), noise(1, 1, 12, 12).requires_grad_()
    compiled = torch.compile(criterion, backend="eager")
    for number in (0, 1):
        target = batch_of((12, 12), [number])
        values = compiled(logits, target), criterion(logits, target)
        torch.testing.assert_close(*values)
        torch.testing.assert_close(*(torch.autograd.grad(value, logits) for value in values))


def test_the_arguments_are_not_modified():
    truth, found = batch_of((12, 12), [0]), noise(1, 1, 12, 12).sigmoid()
    truth[..., 0] = 9
    before = truth.clone(), found.clone()
    tt.SkeletonLoss(ignore_index=9)(found, truth)
    torch.testing.assert_close((truth, found), before, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("options", "input", "target", "message"),
    [
        ({"sigmoid": True, "softmax": True}, (1, 1, 4), [[[0] * 4]], "several activations"),
        ({"reduction": "max"}, (1, 1, 4), [[[0] * 4]], "no reduction"),
        ({"weight": [-1]}, (1, 1, 4), [[[0] * 4]], "negative"),
        ({"weight": [1, 2]}, (1, 1, 4), [[[0] * 4]], "each of the 1 scored"),
        ({"softmax": True}, (1, 1, 4), [[[0] * 4]], "sigmoid=True"),
        ({"spacing": (1, 1)}, (1, 1, 4), [[[0] * 4]], "spacing must be 1"),
        ({}, (1, 4), [[0] * 4], r"\(batch, channels"),
        ({}, (1, 1, 4), [[[0] * 5]], "sizes differ"),
        ({}, (1, 2, 4), [[[0] * 4]], "to_onehot_y=True"),
        ({}, (1, 1, 4), [[[0, 0, 255, 255]]], "holds 255"),
        ({}, (1, 1, 4), [[[0, 0, 0.5, 1]]], "holds 0.5"),
        ({}, (1, 1, 4), [[[0, 0, torch.nan, 1]]], "holds nan"),
        ({"to_onehot_y": True}, (1, 2, 4), [[[0, 1, 2, 0]]], "classes 0 to 1"),
        ({"to_onehot_y": True}, (1, 2, 4), [[[0] * 4] * 2], "has 2 channels"),
    ],
)
def test_mistakes_are_named(options, input, target, message):
    with pytest.raises(InputError, match=message):
        tt.SkeletonLoss(**options)(torch.zeros(input), torch.tensor(target))


@given(st.integers(1, 7), st.integers(1, 7), st.integers(0, 999))
def test_runs_cut_to_rows_hold_the_same_pixels(height, width, seed):
    shape, rng = (height, width), np.random.default_rng(seed)
    for whole in (
        sets.from_pixels(rng.random((3, *shape)) < 0.8, shape),
        sets.lines(shape, (int(rng.integers(1, 3)), int(rng.integers(-2, 3)))),
        sets.balls(shape, rng.integers(shape, size=(3, 2)), rng.uniform(-1, 4, 3), np.ones(2)),
    ):
        cut, everything = (
            whole.within_rows(width),
            (np.ones(whole.n_sets, bool), np.ones(shape, bool)),
        )
        assert np.array_equal(cut.members(*everything), whole.members(*everything))
        assert np.array_equal(cut.start // width, (cut.stop - 1) // width)


@pytest.mark.parametrize("module", ["twigcut.torch", "twigcut.torch.criterion"])
def test_the_docstrings_examples_hold(module):
    failed, attempted = doctest.testmod(importlib.import_module(module))
    assert attempted
    assert not failed
