"""Models that need no hints."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import twigcut
from tests.graphcut.test_many_labels import two_species
from twigcut.io.classes import ClassList, LabelClass, read_classes, write_classes
from twigcut.io.dataset import by_class


def without_seeds(examples):
    return [replace(example, seeds=None) for example in examples]


def meadow(number):
    noise = np.random.default_rng(number).normal(0, 10, (64, 80, 3))
    return twigcut.Example((noise + [110, 160, 90]).astype(np.uint8), np.zeros((64, 80), int))  # noqa: RUF005


@pytest.fixture(scope="module")
def model(beetles):
    return twigcut.train([*without_seeds(beetles[:3]), meadow(0)])


def test_it_finds_new_beetles_and_leaves_a_meadow_empty(beetles, model):
    report = twigcut.evaluate([*without_seeds(beetles[4:]), meadow(1)], model)
    assert min(scores["cldice"] for _, scores in report.rows) > 0.9
    assert report.n_seen == 0


def test_an_empty_image_stays_empty_without_any_to_train_on(beetles):
    model = twigcut.train(beetles[:3], unattended=True)
    for image in (meadow(1).image, np.full((30, 30, 3), [110, 160, 90])):
        assert not twigcut.segment(image, model=model).mask.any()


def test_the_files_scale_and_the_workers_change_nothing(beetles, model, tmp_path):
    assert twigcut.train([*without_seeds(beetles[:3]), meadow(0)], workers=1) == model
    model.save(tmp_path / "model.json")
    image = beetles[5].image
    deep = twigcut.segment(image * np.uint16(16), model=tmp_path / "model.json")
    assert (deep.mask == twigcut.segment(image, model=model).mask).all()


def test_seeds_and_boxes_are_still_obeyed(beetle, model):
    seeds = np.zeros_like(beetle.seeds)
    seeds[2, 2], seeds[32, 38] = 2, 1
    mask = twigcut.segment(beetle.image, seeds, model=model, box=(0, 0, 40, 64)).mask
    assert (mask[2, 2], mask[32, 38], mask[30, 38], mask[:, 40:].any()) == (1, 0, 1, 0)
    with pytest.raises(twigcut.InputError, match="knows only 0, 1"):
        twigcut.segment(beetle.image, seeds * 2, model=model)


def test_training_goes_on_from_a_model(beetles, model):
    more = twigcut.train(without_seeds(beetles[3:5]), model=model)
    assert twigcut.evaluate(without_seeds(beetles[2:]), more).n_seen == 3
    assert twigcut.evaluate(without_seeds(beetles[5:]), more).mean["iou"] > 0.9


def test_ctrl_c_keeps_the_network_and_a_checkpoint_skips_it(beetles, tmp_path):
    examples, stages = without_seeds(beetles[:2]), []

    def stop(state):
        if state.stage == "Training the network" and state.done > 0.8:
            raise KeyboardInterrupt

    with pytest.warns(UserWarning, match="interrupted"):
        stopped = twigcut.train(examples, progress=stop)
    assert twigcut.evaluate(without_seeds(beetles[5:]), stopped).mean["iou"] > 0.8
    first = twigcut.train(examples, checkpoint=tmp_path / "kept")
    assert twigcut.train(examples, checkpoint=tmp_path / "kept", progress=stages.append) == first
    assert "Training the network" not in {state.stage for state in stages}


@pytest.mark.parametrize(
    ("truths", "options", "message"),
    [
        (np.zeros((64, 80)), {}, "no example shows an object"),
        (np.ones((64, 80)), {}, "no example shows any background"),
        (np.arange(64 * 80).reshape(64, 80) // 99, {}, "beetle0: .* at most 15 classes"),
        (np.eye(64, 80), {"cooperative": True}, "need seeds"),
        (np.eye(64, 80), {"model": "default", "unattended": True}, "needs strokes"),
    ],
)
def test_what_cannot_be_learned_is_refused(beetle, truths, options, message):
    with pytest.raises(twigcut.InputError, match=message):
        twigcut.train([replace(beetle, truth=truths, seeds=None)], **options)


def test_masks_alone_train_a_model_for_a_whole_folder(run, dataset, beetles):
    shutil.rmtree(dataset / "seeds")
    assert run("train", dataset, "-o", "model.json")[0] == 0
    Image.fromarray(meadow(1).image).save(dataset / "images" / "meadow.png")
    assert run("segment", dataset / "images", "--model", "model.json", "-o", "out")[0] == 0
    assert twigcut.score(beetles[2].truth, twigcut.read_mask("out/beetle2.png"))["iou"] > 0.9
    assert not twigcut.read_image("out/meadow.png").any()


def test_scribbles_alone_are_a_partial_truth(run, dataset, beetles):
    shutil.rmtree(dataset / "masks")
    (dataset / "seeds" / "beetle3.png").unlink()
    assert "--background" in run("train", dataset, "-o", "model.json")[2]
    code, _, errors = run("train", dataset, "--background", "blue", "-o", "model.json")
    assert code == 0
    assert "no strokes: beetle3.png" in errors
    example = twigcut.read_dataset(dataset, "blue")[0]
    assert example.seeds is None
    assert (example.truth == beetles[0].seeds.astype(int) - 1).all()
    assert (
        run("segment", dataset, "--background", "blue", "--model", "model.json", "-o", "out")[0]
        == 0
    )
    assert twigcut.score(beetles[3].truth, twigcut.read_mask("out/beetle3.png"))["iou"] > 0.6


def test_a_colour_is_one_class_in_every_mask(run, tmp_path, beetles):
    pairs = [two_species(*beetles[i : i + 2]) for i in (0, 2, 4)]
    paints = np.uint8([[0, 0, 0], [0, 0, 255], [255, 0, 0]])
    for number, pair in enumerate(pairs):
        part = np.s_[:, 80 * (number == 1) :]  # one image lacks the first class
        for folder, pixels in (("images", pair.image), ("masks", paints[pair.truth])):
            (tmp_path / "set" / folder).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels[part]).save(tmp_path / "set" / folder / f"{number}.png")
    assert [np.unique(e.truth).tolist() for e in twigcut.read_dataset("set")] == [
        [0, 1, 2],
        [0, 2],
        [0, 1, 2],
    ]
    model, new = twigcut.train(twigcut.read_dataset("set")), two_species(*beetles[6:])
    assert twigcut.score(new.truth, twigcut.segment(new.image, model=model).labels)["iou"] > 0.85


def test_a_model_keeps_its_classes_numbers_and_names(run, tmp_path, beetles):
    pairs = [two_species(*beetles[i : i + 2]) for i in (0, 2, 4, 6)]
    for number, pair in enumerate(pairs):
        part, root = np.s_[:, 80 * (number == 1) :], tmp_path / ("new" if number == 3 else "set")
        twigcut.write_mask(
            root / "masks" / f"{number}.png", np.array([0, 20, 255])[pair.truth][part], 256
        )
        (root / "images").mkdir(exist_ok=True)
        Image.fromarray(pair.image[part]).save(root / "images" / f"{number}.png")
    classes = [LabelClass(number=20, name="stag"), LabelClass(number=255, name="rove")]
    write_classes(tmp_path / "set", ClassList(classes=classes))
    assert run("train", "set", "-o", "model.json")[0] == 0
    assert run("segment", "new/images", "--model", "model.json", "-o", "out")[0] == 0
    truth, found = (twigcut.read_mask(f"{folder}/3.png") for folder in ("new/masks", "out"))
    assert np.unique(found).tolist() == [0, 20, 255]
    assert twigcut.score(truth, found)["iou"] > 0.85
    assert read_classes(tmp_path / "out").classes == tuple(classes)


def test_unattended_training_takes_classes_from_the_masks_and_not_the_strokes(dataset, beetles):
    for number, beetle in enumerate(beetles[:4]):
        twigcut.write_mask(
            dataset / "masks" / f"{beetle.name}.png", beetle.truth * (1 + number % 2), 3
        )
    entries = by_class(twigcut.read_dataset(dataset, "blue").entries)
    assert [(each.truth.max(), each.seeds) for each in twigcut.Dataset(entries)] == [
        (1, None),
        (2, None),
    ] * 2
