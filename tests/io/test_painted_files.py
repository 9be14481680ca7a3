"""Seeds and masks as paint programs and compression leave them."""

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageDraw

import twigcut

WHITE, BLUE, RED = (255, 255, 255), (0, 0, 255), (237, 28, 36)


def strokes(ground, *paints, width=5, fine=4):
    """Slanted strokes, one for each paint; anti-aliased unless `fine` is 1."""
    picture = Image.new("RGB", (160 * fine, 120 * fine), ground)
    for i, paint in enumerate(paints):
        ends = np.array([10, 15 + 35 * i, 150, 30 + 35 * i]) * fine
        ImageDraw.Draw(picture).line(ends.tolist(), paint, width * fine)
    return picture.reduce(fine)


def assert_one_mark_a_stroke(seeds, n_strokes):
    bands = [seeds[8 + 35 * i : 38 + 35 * i] for i in range(n_strokes)]
    marks = [np.unique(band[band > 0]).tolist() for band in bands]
    assert marks[0] == [1]
    assert sorted(marks) == [[mark + 1] for mark in range(n_strokes)]
    assert all((band > 0).sum() > 120 for band in bands)


@pytest.mark.parametrize("quality", [50, 75, 95])
@pytest.mark.parametrize("width", [2, 9])
@pytest.mark.parametrize("paints", [(BLUE, RED), (BLUE, RED, (0, 160, 0)), ((0, 0, 0), RED)])
def test_jpeg_strokes(tmp_path, quality, width, paints):
    strokes(WHITE, *paints, width=width, fine=1).save(tmp_path / "a.jpg", quality=quality)
    assert_one_mark_a_stroke(twigcut.read_seeds(tmp_path / "a.jpg", paints[0]), len(paints))


@pytest.mark.parametrize("other", [BLUE, (255, 127, 39), (255, 174, 201), (136, 0, 21)])
@pytest.mark.parametrize(
    ("ground", "name"), [(WHITE, "a.png"), (WHITE, "a.gif"), ((240, 240, 230), "a.png")]
)
def test_anti_aliased_strokes(tmp_path, other, ground, name):
    strokes(ground, RED, other).save(tmp_path / name)
    assert_one_mark_a_stroke(twigcut.read_seeds(tmp_path / name, "red"), 2)


def test_faint_layers_count(tmp_path):
    rgb = np.array(strokes(WHITE, BLUE, RED, fine=1))
    alpha = np.where(rgb[..., 0] == 237, 90, 255) * (rgb[..., 1] < 255)
    Image.fromarray(np.dstack([rgb, alpha]).astype(np.uint8)).save(tmp_path / "a.png")
    assert_one_mark_a_stroke(twigcut.read_seeds(tmp_path / "a.png", np.array([0, 0, 255, 255])), 2)


def test_black_and_grey_on_white_is_no_trimap(tmp_path):
    strokes(WHITE, (0, 0, 0), (128,) * 3, (128,) * 3, fine=1).save(tmp_path / "a.png")
    with pytest.raises(twigcut.InputError, match="--background"):
        twigcut.read_seeds(tmp_path / "a.png")
    assert (twigcut.read_seeds(tmp_path / "a.png", "black") == 0).mean() > 0.8


@pytest.mark.parametrize("quality", [60, 95, 100])
def test_jpeg_masks(tmp_path, beetle, quality):
    Image.fromarray(beetle.truth * 255).save(tmp_path / "a.jpg", quality=quality)
    assert (twigcut.read_mask(tmp_path / "a.jpg") == beetle.truth).mean() > 0.998


def test_other_masks_that_are_binary(tmp_path, beetle):
    Image.fromarray(beetle.truth * 255).reduce(2).save(tmp_path / "halved.png")
    assert np.unique(twigcut.read_mask(tmp_path / "halved.png")).tolist() == [0, 1]
    forms = {
        "deep.png": np.dstack([beetle.truth] * 3).astype(np.uint16),
        "wide.tif": beetle.truth.astype(np.int64),
        "double.tif": beetle.truth.astype(float),
    }
    for name, pixels in forms.items():
        imagecodecs.imwrite(tmp_path / name, pixels)
        assert (twigcut.read_mask(tmp_path / name) == beetle.truth).all(), name


def test_a_stray_value_does_not_make_the_object_unknown(tmp_path, beetle):
    pixels = beetle.truth * 255
    pixels[0, 0] = 1
    Image.fromarray(pixels).save(tmp_path / "a.png")
    with pytest.raises(twigcut.InputError, match="--ignore 255"):
        twigcut.read_mask(tmp_path / "a.png")


def test_masks_in_red_on_white_are_not_guessed(dataset, beetles):
    for example in beetles[:4]:
        Image.fromarray(np.uint8([WHITE, RED])[example.truth]).save(
            dataset / "masks" / f"{example.name}.png"
        )
    with pytest.raises(twigcut.InputError, match="white with --background"):
        twigcut.read_dataset(dataset)
    assert (twigcut.read_dataset(dataset, "white")[0].truth == beetles[0].truth).all()


def test_an_empty_mask_settles_nothing_and_stays_empty(dataset, beetle):
    twigcut.write_mask(dataset / "masks" / "beetle0.png", 0 * beetle.truth)
    with pytest.raises(twigcut.InputError, match="--background"):
        twigcut.read_dataset(dataset)[0]
    for background in ("red", "blue"):
        assert not twigcut.read_dataset(dataset, background)[0].truth.any()


def test_two_files_for_one_image_are_not_chosen_between(dataset):
    mask = dataset / "masks" / "beetle0.png"
    mask.with_stem("beetle0_seeds").write_bytes(mask.read_bytes())
    mask.rename(mask.with_stem("beetle0_mask"))
    with pytest.raises(twigcut.FileError, match="both"):
        twigcut.read_dataset(dataset)
