"""What an image file leaves open: its channel axis, its no-data value and its backdrop."""

import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageFile

import twigcut
from tests.helpers import STORED

BOX = "--box", "9,4,70,60"


def iou(first, second):
    return np.logical_and(first, second).sum() / np.logical_or(first, second).sum()


def bands_of(example):
    return np.dstack([example.image, example.image // 2, example.image[..., :1] // 3])


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_a_tiffs_channel_axis_is_named_or_settled_by_the_hints(run, beetle, axis):
    bands = bands_of(beetle)
    tifffile.imwrite("a.tif", np.moveaxis(bands, -1, axis))
    assert len(twigcut.read_spacing("a.tif")) == 3
    assert twigcut.read_spacing("a.tif", channel_axis=axis) == (1, 1)
    assert np.array_equal(twigcut.read_image("a.tif", channel_axis=axis), bands)
    expected = twigcut.segment(bands, box=(9, 4, 70, 60)).mask
    for named in ([], ["--channel-axis", axis]):
        assert run("segment", "a.tif", *BOX, *named, "-o", "m.png")[0] == 0
        assert np.array_equal(twigcut.read_mask("m.png"), expected)
    assert "--channel-axis" in run("edit", "a.tif", "--no-browser")[2]
    with pytest.raises(twigcut.FileError, match="cannot be 3"):
        twigcut.read_image("a.tif", channel_axis=3)


def test_a_model_for_images_makes_channels_of_a_last_axis_but_not_of_pages(run, beetle):
    model, twice = STORED / "model-v2-recogniser.json", np.dstack([beetle.image] * 2)
    Path("photos").mkdir()
    tifffile.imwrite("photos/a.tif", twice)
    tifffile.imwrite("photos/b.tif", np.moveaxis(twice, -1, 0))
    first, second = run("segment", "photos", "--model", model, "-o", "out")[2].splitlines()
    assert "a.tif: the model knows images of grey or RGB, and this one has 6 channels" in first
    assert "b.tif: the model knows images, and this is a volume" in second


def test_a_files_own_channels_stand_beside_the_option(run, beetle):
    planes = np.moveaxis(beetle.image, -1, 0)
    tifffile.imwrite("a.tif", beetle.image)
    tifffile.imwrite("b.tif", planes, imagej=True, metadata={"axes": "CYX"})
    Image.fromarray(beetle.image).save("c.png")
    for name in ("a.tif", "b.tif", "c.png"):
        assert np.array_equal(twigcut.read_image(name, channel_axis=1), beetle.image)


def test_four_unnamed_axes_need_the_option_or_a_mask(run):
    values = np.random.default_rng(0).integers(0, 255, (2, 5, 12, 14), np.uint8)
    Path("set/images").mkdir(parents=True)
    tifffile.imwrite("set/images/a.tif", values)
    with pytest.raises(twigcut.FileError, match="--channel-axis"):
        twigcut.read_image("set/images/a.tif")
    for axis in (0, 1):
        last = np.moveaxis(values, axis, -1)
        assert np.array_equal(twigcut.read_image("set/images/a.tif", channel_axis=axis), last)
        twigcut.write_mask("set/masks/a.tif", np.zeros(last.shape[:-1], bool))
        assert np.array_equal(twigcut.read_dataset("set")[0].image, last)


def test_slices_that_tifffile_calls_channels_keep_their_spacing(run):
    volume, notes = np.zeros((5, 12, 14), np.uint8), {"spacing": 3, "unit": "um"}
    Path("set/images").mkdir(parents=True)
    tifffile.imwrite("set/images/a.tif", volume, imagej=True, resolution=(2, 2), metadata=notes)
    twigcut.write_mask("set/masks/a.tif", volume)
    assert twigcut.read_dataset("set")[0].spacing == (3, 0.5, 0.5)


def test_the_commands_take_a_no_data_value(run, beetle):
    image = beetle.image.astype(np.uint16)
    image[:, :8] = 60000
    Path("set/images").mkdir(parents=True)
    tifffile.imwrite("set/images/a.tif", image)
    twigcut.write_mask("set/masks/a.png", beetle.truth)
    twigcut.write_seeds("set/seeds/a.png", beetle.seeds)
    gaps = np.where(image == 60000, np.float32(np.nan), image)
    assert np.array_equal(twigcut.read_dataset("set", nodata=60000)[0].image.mask, np.isnan(gaps))
    expected = twigcut.segment(gaps, beetle.seeds).mask
    assert run("segment", "set", "-o", "out")[0] == 0
    assert not np.array_equal(twigcut.read_mask("out/a.png"), expected)
    assert run("segment", "set", "--nodata", 60000, "-o", "out")[0] == 0
    assert np.array_equal(twigcut.read_mask("out/a.png"), expected)
    report = json.loads(run("evaluate", "set", "--nodata", 60000, "--json")[1])
    assert report["mean"]["iou"] == pytest.approx(iou(expected, beetle.truth))


@pytest.mark.parametrize(
    ("body", "legs", "backdrop"), [(255, 255, 0), (0, 0, 255), (255, 0, 128), (90, 250, 0)]
)
@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_any_object_on_transparency_is_found(run, beetle, body, legs, backdrop, mode):
    grey = np.full(beetle.truth.shape, body, np.uint8)
    grey[:, :34] = legs
    picture = Image.fromarray(np.dstack([grey, beetle.truth * 255])).convert("RGBA")
    (picture.quantize() if mode == "P" else picture.convert(mode)).save("a.png")
    assert np.all(twigcut.read_image("a.png")[0, 0] == backdrop)
    seeds = beetle.seeds.copy()
    seeds[30:34, 31:33] = 2 * beetle.truth[30:34, 31:33]
    twigcut.write_seeds("s.png", seeds)
    assert run("segment", "a.png", "--seeds", "s.png", "-o", "m.png")[0] == 0
    assert iou(twigcut.read_mask("m.png"), beetle.truth) > 0.9


@pytest.mark.parametrize("name", ["m.tif", "m.png"])
def test_imagejs_inverting_table_does_not_invert_a_mask(run, beetle, name):
    greys = np.arange(256)[::-1]
    tifffile.imwrite("m.tif", beetle.truth * 255, imagej=True, colormap=[greys << 8] * 3)
    picture = Image.fromarray(beetle.truth * 255)
    picture.putpalette(np.uint8(greys).repeat(3).tobytes())
    picture.save("m.png")
    assert np.array_equal(twigcut.read_mask(name), beetle.truth)


def test_a_cameras_jpeg_with_a_preview_is_its_first_picture(run, beetle):
    picture = Image.fromarray(beetle.image)
    picture.save("a.jpg", "MPO", save_all=True, append_images=[picture.reduce(2)])
    assert twigcut.read_image("a.jpg").shape == beetle.image.shape


def test_a_program_that_lets_pillow_load_cut_files_does_not_let_us(run, beetle, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    Image.fromarray(beetle.image).save("a.jpg")
    Path("a.jpg").write_bytes(Path("a.jpg").read_bytes()[:-300])
    with pytest.raises(twigcut.FileError, match="damaged"):
        twigcut.read_image("a.jpg")
