"""Clicks, boxes, priors and connectivity; and images of other sizes."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import twigcut
from tests.conftest import draw_beetle
from tests.graphcut.test_many_labels import two_species
from twigcut._utils.window import Window

IMAGE = "beetles/images/beetle0.png"


def iou(example, result):
    return twigcut.score(example.truth, getattr(result, "labels", result))["iou"]


def legless(example):
    return ndimage.binary_opening(example.truth, iterations=2)


def n_components(mask):
    return ndimage.label(mask, np.ones((3, 3)))[1]


def test_one_click_is_enough(beetle):
    click = np.zeros_like(beetle.seeds)
    click[32, 40] = 2
    assert iou(beetle, twigcut.segment(beetle.image, click)) > 0.9


def test_a_box_picks_one_of_two_alike(beetles):
    image, truth = (
        np.hstack([getattr(b, part) for b in beetles[:2]]) for part in ("image", "truth")
    )
    truth[:, 80:] = 0
    box = Window.around(truth > 0, 0).corners
    mask = twigcut.segment(image, box=box).mask
    assert twigcut.score(truth, mask)["iou"] > 0.9
    assert (twigcut.segment(image, box=box[2:] + box[:2]).mask == mask).all()
    seeds = np.zeros_like(truth)
    seeds[32, 120] = 2
    assert twigcut.segment(image, seeds, box=box).mask[32, 120]


def test_a_prior_gets_its_legs_back_and_a_right_one_stays(beetle):
    assert twigcut.score(beetle.truth, legless(beetle))["cldice"] < 0.7
    repaired = twigcut.segment(beetle.image, prior=legless(beetle))
    assert twigcut.score(beetle.truth, repaired.labels)["cldice"] > 0.95
    assert iou(beetle, twigcut.segment(beetle.image, prior=beetle.truth * 255)) > 0.97


def test_strokes_overrule_a_prior(beetles):
    pair = two_species(*beetles[:2])
    seeds = np.where(pair.seeds == 3, 1, 0)
    assert (
        twigcut.score(
            pair.truth == 1, twigcut.segment(pair.image, seeds, prior=pair.truth > 0).mask
        )["iou"]
        > 0.85
    )


def test_a_prior_keeps_its_labels_or_takes_those_of_the_strokes(beetles):
    pair = two_species(*beetles[:2])
    assert iou(pair, twigcut.segment(pair.image, prior=pair.truth * 7).labels // 7) > 0.9
    assert iou(pair, twigcut.segment(pair.image, pair.seeds, prior=pair.truth > 0)) > 0.9


def test_an_empty_prior_stays_empty_until_a_stroke_says_otherwise(beetle):
    empty = np.zeros_like(beetle.truth)
    assert not twigcut.segment(beetle.image, prior=empty).mask.any()
    assert iou(beetle, twigcut.segment(beetle.image, beetle.seeds, prior=empty)) > 0.9


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (3, 2), (700, 2)])
def test_any_hint_works_on_a_tiny_image(shape):
    image, full = np.random.default_rng(0).random(shape), np.ones(shape, int)
    for hints in ({"box": (0, 0, 1, 1)}, {"prior": full}, {"seeds": 2 * full, "connected": True}):
        result = twigcut.segment(image, **hints)
        assert result.labels.shape == shape
        assert np.isfinite(result.energy)


@pytest.mark.parametrize(
    ("hints", "message"),
    [
        ({"box": (1, 2, 3)}, "four numbers"),
        ({"box": (90, 0, 99, 9)}, "no pixel of the 80×64"),
        ({"box": (0, 0, np.nan, 9)}, "four numbers"),
        ({"prior": np.ones((3, 3))}, "sizes differ: the prior"),
        ({"prior": np.full((64, 80), 2.3)}, "threshold"),
        ({"prior": np.eye(64, 80), "model": "paper"}, "cannot repair"),
        ({"box": (9, 9, 30, 30), "model": "paper"}, "nothing marks the object"),
    ],
)
def test_bad_hints_name_their_cause(beetle, hints, message):
    with pytest.raises(twigcut.InputError, match=message):
        twigcut.segment(beetle.image, **hints)


@pytest.mark.parametrize("model", ["default", "paper"])
def test_connected_follows_a_faint_bend_and_drops_islands(model):
    image = np.random.default_rng(0).normal(200, 3, (90, 120))
    image[30:50, 10:30] = image[30:50, 90:110] = image[70:80, 55:65] = 40
    image[12:30, 20] = image[12, 20:101] = image[12:30, 100] = 150
    image[12, 50:56] = 200  # a gap
    seeds = np.zeros(image.shape, int)
    seeds[40, 15:25] = seeds[40, 95:105] = 2
    seeds[2, :] = seeds[86, :] = seeds[58, 5:40] = 1
    free, joined = (twigcut.segment(image, seeds, model=model, connected=c) for c in (False, True))
    assert n_components(free.mask) > 1 == n_components(joined.mask)
    assert joined.mask[11:14, 20:100].any(axis=0).mean() > 0.9
    assert not joined.mask[20:, 40:80].any()
    assert (joined.labels[seeds > 0] == seeds[seeds > 0] - 1).all()
    assert not joined.exact
    assert joined.energy >= free.energy == joined.bound


def test_connected_never_crosses_a_stroke(beetle):
    seeds = beetle.seeds.copy()
    seeds[:, 40] = 1
    mask = twigcut.segment(beetle.image, seeds, connected=True).mask
    assert n_components(mask) == 2
    assert not mask[:, 40].any()


def test_connected_leaves_a_connected_result_exact(beetle):
    assert twigcut.segment(beetle.image, beetle.seeds, connected=True).exact


def test_a_grey_image_is_like_its_three_equal_channels(beetle):
    grey = beetle.image[..., 1]
    result = twigcut.segment(grey, beetle.seeds)
    assert iou(beetle, result) > 0.9
    assert (result.mask == twigcut.segment(np.dstack([grey] * 3), beetle.seeds).mask).all()


def test_a_large_image_keeps_legs_and_strokes_of_one_pixel():
    small = draw_beetle(0, (120, 160))
    image, truth = (
        np.kron(part.T, np.ones((7, 7), np.uint8)).T for part in (small.image, small.truth)
    )
    image[:, :, :] = ndimage.uniform_filter(image, (3, 3, 1))
    seeds = np.zeros_like(truth)
    seeds[::7, ::7] = small.seeds
    assert twigcut.score(truth, twigcut.segment(image, seeds).labels)["iou"] > 0.9


@pytest.mark.parametrize(
    "hints",
    [
        ["--click", "40,32", "--background-click", "3,3"],
        ["--box", "8,4,72,60", "--connected"],
        ["--prior", "prior.png"],
        ["--prior", "inverted.png", "--background", "white"],
        ["--prior", "prior.png", "--seeds", "beetles/seeds/beetle0.png", "--background", "blue"],
        ["--seeds", "red.png", "--background", "blue"],
        ["--seeds", "own.png"],
    ],
)
def test_the_command_takes_each_way_to_point(run, dataset, beetle, hints):
    twigcut.write_mask("prior.png", legless(beetle))
    twigcut.write_mask("inverted.png", ~legless(beetle))
    twigcut.write_seeds("own.png", beetle.seeds & 2)
    Image.fromarray(np.uint8([[255] * 3, [255] * 3, [255, 0, 0]])[beetle.seeds]).save("red.png")
    assert run("segment", IMAGE, *hints, "-o", "mask.png") == (0, "", "")
    assert iou(beetle, twigcut.read_mask("mask.png")) > 0.9


def test_a_folder_of_priors_is_repaired_and_its_files_agree(run, dataset, beetles):
    for number, beetle in enumerate(beetles[:4]):
        twigcut.write_mask(f"rough/{beetle.name}_mask.png", legless(beetle) * (1 + (number == 3)))
    assert run("segment", "beetles/images", "--prior", "rough", "-o", "out")[0] == 0
    files = [np.asarray(Image.open(f"out/beetle{number}.png")) for number in range(4)]
    assert [each.max() for each in files] == [1, 1, 1, 2]
    assert iou(beetles[1], files[1]) > 0.9
    Path("rough/beetle0_mask.png").write_text("not a picture")
    assert "Wrote 3 of 4" in run("segment", "beetles/images", "--prior", "rough", "-o", "out")[2]


def test_a_data_set_may_mark_only_its_objects(dataset, beetles):
    for beetle in beetles[:4]:
        twigcut.write_seeds(dataset / "seeds" / f"{beetle.name}.png", beetle.seeds & 2)
    examples = twigcut.read_dataset(dataset)
    assert (examples[1].truth == beetles[1].truth).all()
    assert twigcut.evaluate(examples).mean["iou"] > 0.9
