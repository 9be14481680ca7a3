"""Targets that are prepared ahead of the step."""

import pickle

import numpy as np
import pytest

from twigcut import InputError

torch = pytest.importorskip("torch", reason="needs the torch extra")

from torch.utils.data import DataLoader, Dataset, default_collate  # noqa: E402

import twigcut.torch as tt  # noqa: E402
from tests.torch.test_torch import batch_of, every_loss, noise  # noqa: E402


class Crops(Dataset):
    def __init__(self, criterion, masks):
        self.criterion, self.masks = criterion, masks

    def __len__(self):
        return len(self.masks)

    def __getitem__(self, index):
        return {"mask": self.masks[index], "sets": self.criterion.prepare(self.masks[index])}


@every_loss
def test_prepared_samples_collate_to_the_same_loss(loss):
    truth, logits = batch_of((13, 10), range(4), 3), noise(4, 3, 13, 10)
    truth[1], truth[2, 0, :4] = 0, 255
    options = {"softmax": True, "to_onehot_y": True, "include_background": False}
    criterion = tt.LayoutLoss(loss, **options, ignore_index=255, reduction="none")
    samples = [criterion.prepare(each.numpy(), num_classes=3) for each in truth]
    pairs = [default_collate(samples[:2]), default_collate(samples[2:])]
    target = pickle.loads(pickle.dumps(tt.PreparedTarget.cat(pairs)))
    assert len(target) == 4
    assert torch.equal(criterion(logits, target), criterion(logits, truth))


def test_a_spawned_worker_prepares_the_sets():
    criterion, logits = tt.SkeletonLoss(sigmoid=True), noise(2, 1, 20, 20)
    crops = Crops(criterion, batch_of((20, 20), range(4)))
    batches = list(DataLoader(crops, 2, num_workers=1, multiprocessing_context="spawn"))
    values = [[criterion(logits, batch[form]) for batch in batches] for form in ("sets", "mask")]
    assert len(batches) == 2
    assert values[0] == values[1]


def test_each_sample_may_have_its_own_spacing():
    truth, found = batch_of((20, 20), [0, 0]), noise(1, 1, 20, 20).sigmoid()
    criterion, spacings = tt.SkeletonLoss(reduction="none"), [(1, 1), (3, 1)]
    target = default_collate([criterion.prepare(truth[0], spacing=each) for each in spacings])
    expected = [tt.SkeletonLoss(spacing=each)(found, truth[:1]).item() for each in spacings]
    assert expected[0] != expected[1]
    assert criterion(found.repeat(2, 1, 1, 1), target)[:, 0].tolist() == expected


def test_a_prepared_target_moves_as_a_whole_and_holds_no_float64():
    target = tt.LayoutLoss("skeleton+weighted_hamming").prepare(batch_of((9, 9), [0])[0]).to("meta")
    tensors = [value for value in vars(target).values() if torch.is_tensor(value)]
    assert {tensor.device.type for tensor in tensors} == {"meta"}
    assert {tensor.dtype for tensor in tensors} == {torch.bool, torch.int64, torch.float32}


def test_mistakes_in_preparing_are_named():
    criterion, mask = tt.SkeletonLoss(), np.eye(6)
    with pytest.raises(InputError, match="num_classes"):
        tt.SkeletonLoss(to_onehot_y=True).prepare(mask[None])
    with pytest.raises(InputError, match=r"\(channels, \*shape\)"):
        criterion(torch.zeros(1, 1, 6, 6), criterion.prepare(mask))
    with pytest.raises(InputError, match="prepared for Area"):
        criterion(torch.zeros(1, 1, 6, 6), tt.AreaLoss().prepare(mask[None]))
    with pytest.raises(InputError, match="differ in shape"):
        default_collate([criterion.prepare(mask[None]), criterion.prepare(mask[None, 1:])])
