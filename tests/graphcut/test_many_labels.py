from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import twigcut
from tests.helpers import reference
from twigcut import losses
from twigcut.graphcut.energy import Energy, Neighbours
from twigcut.losses.truth import Truth


def two_species(first, second):
    """A brown beetle beside a blue one."""
    blue = np.where(second.truth[..., None], second.image[..., ::-1], second.image)
    seeds = np.hstack([first.seeds, second.seeds + (second.seeds == 2)])
    truth = np.hstack([first.truth, 2 * second.truth])
    return twigcut.Example(np.hstack([first.image, blue]), truth, seeds, first.name)


@pytest.fixture(scope="module")
def pairs(beetles):
    return [two_species(*beetles[i : i + 2]) for i in range(0, 8, 2)]


def test_each_object_gets_its_seeds_number_less_one(pairs):
    image, truth, seeds = pairs[0].image, pairs[0].truth, pairs[0].seeds
    result = twigcut.segment(image, seeds)
    assert twigcut.score(truth, result.labels)["iou"] > 0.9
    assert not result.exact
    sparse = twigcut.segment(image, np.array([0, 1, 7, 300])[seeds])
    assert (sparse.labels == np.array([0, 6, 299])[result.labels]).all()


@pytest.mark.parametrize("loss", losses.NAMED)
def test_every_loss_trains_on_any_mix_of_labels(pairs, beetles, loss):
    model = twigcut.train(
        [*pairs[:2], beetles[0]], loss, model="paper", regularizer=1e-3, tighten=0, tolerance=0.1
    )
    assert twigcut.evaluate(pairs[2:], model).mean["iou"] > 0.85


@pytest.mark.parametrize(
    "loss", ["hamming", "area", "row_column", "skeleton", "skeleton_published"]
)
def test_no_expansion_improves_loss_augmented_inference(loss):
    rng = np.random.default_rng(0)
    for _ in range(5):
        penalty = losses.NAMED[loss].bind(
            Truth.of(rng.permutation([0, 0, 0, 1, 1, 2, 2, 2]).reshape(2, 4))
        )
        neighbours = Neighbours((2, 4), ((0, 1), (1, 0)))
        energy = Energy(
            rng.normal(0, 0.1, (3, 2, 4)), neighbours, rng.random(16) / 20, np.zeros((2, 4), int)
        )
        found = penalty.most_violating(energy)
        moves = [
            np.where(m.reshape(2, 4), k, found) for m in reference.all_masks(8) for k in range(3)
        ]
        values = [energy.value(labels) - penalty.value(labels) for labels in [found, *moves]]
        assert values[0] == pytest.approx(min(values))


def test_a_colour_keeps_its_label_through_a_folder(run, tmp_path, pairs):
    paints = np.uint8([[255, 255, 255], [0, 0, 255], [0, 255, 0], [255, 0, 0]])
    only_red = replace(pairs[1], seeds=np.where(pairs[1].seeds == 2, 1, pairs[1].seeds))
    for name, example in (("both", pairs[0]), ("red", only_red)):
        for folder, pixels in (("images", example.image), ("seeds", paints[example.seeds])):
            (tmp_path / "set" / folder).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(tmp_path / "set" / folder / f"{name}.png")
    assert run("segment", "set", "--background", "blue", "-o", "out", "--overlay", "look")[0] == 0
    for name, labels in (("both", [0, 1, 2]), ("red", [0, 2])):
        with Image.open(f"out/{name}.png") as picture:
            assert (picture.mode, np.unique(picture).tolist()) == ("P", labels)
    (tmp_path / "out").rename(tmp_path / "set" / "masks")
    for example in twigcut.read_dataset("set"):  # what `segment` writes is valid truth
        assert (twigcut.segment(example.image, example.seeds).labels == example.truth).all()


@pytest.mark.parametrize("n_labels", [3, 129, 255, 256, 600])
def test_labels_survive_their_file(tmp_path, n_labels):
    labels = np.arange(1200).reshape(30, 40) % n_labels
    twigcut.write_mask(tmp_path / "labels.png", labels)
    assert (twigcut.read_mask(tmp_path / "labels.png") == labels).all()


def test_seeds_survive_their_file_with_gaps_in_their_numbers(tmp_path):
    seeds = np.array([[0, 0, 1, 2, 5, 40]] * 3)
    twigcut.write_seeds(tmp_path / "seeds.png", seeds)
    assert (twigcut.read_seeds(tmp_path / "seeds.png") == seeds).all()


def test_too_many_marks_are_refused_at_once():
    with pytest.raises(twigcut.InputError, match="too many"):
        twigcut.segment(np.zeros((200, 200)), np.arange(40_000).reshape(200, 200))


def test_a_mask_is_the_truth_of_the_one_object_whatever_its_seed(beetle):
    renumbered = replace(beetle, seeds=np.array([0, 1, 255])[beetle.seeds])
    assert twigcut.evaluate([renumbered]).mean == pytest.approx(twigcut.evaluate([beetle]).mean)
    models = [twigcut.train([each], tighten=0) for each in (beetle, renumbered)]
    assert models[0] == models[1]


@pytest.mark.parametrize("loss", losses.NAMED.values(), ids=losses.NAMED)
def test_a_label_under_an_ignored_pixel_changes_nothing(beetle, loss):
    guess, ignore = np.roll(beetle.truth, 2, axis=0), beetle.seeds == 1
    assert loss(beetle.truth, guess + 2 * ignore, ignore=ignore) == loss(
        beetle.truth, guess, ignore=ignore
    )
