"""Every file in a folder is read or named, and none takes another's mask."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile

import twigcut

BOX = "--box", "9,4,70,60"


@pytest.mark.parametrize("name", ["a.jp2", "a.svs", "a.lsm", "a.mrc", "beetle0.dng", "IM0001"])
def test_a_file_that_is_not_read_is_named(run, dataset, name):
    for each in (name, "notes.txt"):
        (dataset / "masks" / each).write_bytes(b"data")
    code, _, errors = run("measure", dataset / "masks", "-o", "t.csv")
    assert (code, name in errors, "notes.txt" in errors) == (0, True, False)


def test_a_raw_file_is_not_read_as_its_thumbnail(run):
    version = 50706, "B", 4, (1, 4, 0, 0)
    tifffile.imwrite("a.dng", np.zeros((8, 8, 3), np.uint8), extratags=[version])
    with pytest.raises(twigcut.FileError, match="raw file"):
        twigcut.read_image("a.dng")


def test_photos_beside_a_folder_named_images_are_named(run, dataset):
    for name in ("photos/top.png", "photos/day 2/b.png", "photos/images/c.png"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(dataset / "images" / "beetle0.png", name)
    errors = run("segment", "photos", *BOX, "-o", "photos/out")[2]
    assert "is read: day 2/b.png, top.png;" in errors
    assert run("segment", dataset, "-o", "out")[2] == "Wrote 4 of 4 masks to out"


@pytest.mark.parametrize(
    ("images", "masks", "lacking"),
    [
        ("bottle_label", "bottle", "bottle_label"),
        ("bottle bottle_label", "bottle", "bottle_label"),
        ("bottle bottle_label", "bottle_mask", "bottle_label"),
        ("bottle bottle_label", "bottle_label", "bottle"),
        ("bottle bottle_label", "bottle_mask bottle_label_mask", None),
    ],
)
def test_an_image_never_takes_anothers_mask(run, beetle, images, masks, lacking):
    for folder, names in (("images", images), ("masks", masks)):
        for name in names.split():
            twigcut.write_mask(f"set/{folder}/{name}.png", beetle.truth)
    if lacking:
        with pytest.raises(twigcut.FileError, match=rf"no file for {lacking}\.png"):
            twigcut.read_dataset("set")
    else:
        assert [entry.mask.stem for entry in twigcut.read_dataset("set").entries] == masks.split()


def test_a_truth_and_a_prediction_may_both_have_an_ending(run, beetle):
    for name in ("truths/a_gt.png", "found/a_seg.png"):
        twigcut.write_mask(name, beetle.truth)
    assert run("score", "truths", "found")[0] == 0
