"""TIFF stacks and NIfTI, from the files that go in to those that come out."""

import json
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile

import twigcut
from twigcut.io.images import read_spacing

SPACING = 2.0, 0.5, 0.5
#: Oblique, and with its second axis running backwards.
AFFINE = np.array([[2, 0.05, 0, -30], [0.2, -0.5, 0, 12], [0, 0, 0.5, 7], [0, 0, 0, 1]])


def ball(number=0):
    z, y, x = np.indices((10, 28, 32))
    truth = np.uint8(np.hypot(np.hypot(y - 12, x - 14 - number), 2.5 * (z - 4)) < 8)
    noise = np.random.default_rng(number).normal(0, 30, truth.shape)
    seeds = np.zeros_like(truth)
    seeds[4, 11:14, 11:19] = 2
    seeds[4, 25:27, 2:30] = seeds[9, 10:14, 4:28] = 1
    return np.uint16(500 + 900 * truth.astype(int) + noise), truth, seeds


VOLUME, TRUTH, SEEDS = ball()


def nifti(name, values, affine=AFFINE, kind=nibabel.Nifti1Image):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    image = kind(values, affine)
    image.set_qform(affine, "scanner")
    image.header.set_xyzt_units("mm")
    image.to_filename(name)
    return name


def stack(name, values, axes="ZYX"):
    notes = {"axes": axes, "spacing": 2, "unit": "micron"}
    tifffile.imwrite(name, values, imagej=True, resolution=(2, 2), metadata=notes)
    return name


def segmented(run, image, seeds, output, *more):
    code, _, errors = run(
        "segment", image, "--seeds", seeds, "--background", 1, "-o", output, *more
    )
    assert code == 0, errors
    return twigcut.read_mask(output)


@pytest.fixture(scope="module")
def expected():
    mask = twigcut.segment(VOLUME, SEEDS, spacing=SPACING).mask
    assert (mask == TRUTH).mean() > 0.98
    return mask


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
def test_a_nifti_mask_lies_where_its_image_does(run, kind):
    image = nifti("a.nii.gz", np.float32(VOLUME), kind=kind)
    found = segmented(run, image, nifti("s.nii", SEEDS), "m.nii.gz")
    assert (found == twigcut.segment(VOLUME, SEEDS, spacing=read_spacing(image)).mask).all()
    given, written = nibabel.load(image), nibabel.load("m.nii.gz")
    assert (written.get_data_dtype(), written.get_fdata().max()) == (np.uint8, 1)
    assert (written.get_sform() == given.get_sform()).all()
    for field in ("qform_code", "sform_code", "pixdim", "xyzt_units", "quatern_b"):
        assert (written.header[field] == given.header[field]).all()


def test_seeds_with_other_axes_are_laid_on_the_same_place(run):
    image = nifti("a.nii", VOLUME)
    seeds = nibabel.load(nifti("s.nii", SEEDS)).as_reoriented([[2, -1], [0, -1], [1, 1]])
    seeds.to_filename("other.nii")
    assert (twigcut.read_seeds("other.nii", 1, image=image) == SEEDS).all()
    assert (twigcut.read_seeds(nifti("bare.nii", SEEDS, np.eye(4)), 1, image=image) == SEEDS).all()
    with pytest.raises(twigcut.InputError, match="elsewhere in space"):
        twigcut.read_seeds(nifti("far.nii", SEEDS, AFFINE * [-1, 1, 1, 1]), 1, image=image)


def test_a_stack_keeps_its_voxel_size_and_gets_an_overlay(run, expected):
    found = segmented(
        run, stack("a.tif", VOLUME), stack("s.tif", SEEDS), "m.tif", "--overlay", "o.tif"
    )
    assert (found == expected).all()
    with tifffile.TiffFile("m.tif") as tiff:
        assert (tiff.imagej_metadata["spacing"], tiff.imagej_metadata["unit"]) == (2, "um")
        assert (tiff.pages.first.resolution, tiff.asarray().max()) == ((2, 2), 255)
    assert tifffile.imread("o.tif").shape == (*VOLUME.shape, 3)


def test_a_bare_stack_takes_its_voxel_size_from_the_command(run, expected):
    tifffile.imwrite("a.tif", VOLUME)
    tifffile.imwrite("s.tif", SEEDS.astype(np.int32))
    found = segmented(run, "a.tif", "s.tif", "m.nii", "--pixel-size", "2x0.5x0.5um")
    assert (expected == found.T).all()  # NIfTI has x first
    assert read_spacing("m.nii") == SPACING[::-1]


def test_hyperstacks_have_their_channels_last(run):
    both = np.stack([VOLUME, VOLUME // 2], axis=-1)
    sizes = {"PhysicalSizeZ": 2, "PhysicalSizeY": 0.5, "PhysicalSizeX": 0.5}
    first = np.moveaxis(both, -1, 0)
    tifffile.imwrite("a.ome.tif", first, metadata={"axes": "CZYX", **sizes})
    for name in (
        "a.ome.tif",
        stack("b.tif", np.moveaxis(both, -1, 1), "ZCYX"),
        nifti("c.nii", both, np.diag([*SPACING, 1])),
    ):
        assert (twigcut.read_image(name) == both).all()
        assert read_spacing(name) == SPACING
    with pytest.raises(twigcut.FileError, match="2 time points"):
        twigcut.read_image(stack("t.tif", first, "TZYX"))


def test_slices_saved_one_by_one_or_as_channels_are_a_volume(run, expected):
    with tifffile.TiffWriter("a.tif") as file:
        for plane in VOLUME:
            file.write(plane)
    assert (twigcut.read_image("a.tif") == VOLUME).all()
    tifffile.imwrite("b.tif", VOLUME, imagej=True)
    found = segmented(run, "b.tif", stack("s.tif", SEEDS), "m.tif", "--pixel-size", "2x.5x.5um")
    assert (found == expected).all()


def test_the_seeds_tell_a_narrow_volume_from_an_image_with_many_channels(run):
    volume, seeds = (np.moveaxis(each, 0, -1) for each in (VOLUME, SEEDS))
    for name, values in {"a.tif": volume, "s.tif": seeds, "flat.tif": SEEDS[4]}.items():
        tifffile.imwrite(name, values)
    assert segmented(run, "a.tif", "s.tif", "m.tif").shape == seeds.shape
    assert segmented(run, "a.tif", "flat.tif", "m.png").shape == SEEDS[4].shape
    assert run("score", "s.tif", "m.tif")[0] == 0


def test_own_seeds_name_their_convention_in_any_format(run):
    for name in ("s.tif", "s.nii.gz"):
        twigcut.write_seeds(name, SEEDS, image=nifti("a.nii", VOLUME))
        assert (twigcut.read_seeds(name, image="a.nii") == SEEDS).all()


@pytest.mark.parametrize(
    "hints",
    [
        ["--click", "14,12,4", "--background-click", "28,25,4"],
        ["--box", "5,3,0,24,21,9"],
        ["--prior", "p.tif"],
    ],
)
def test_other_ways_to_point_at_a_volume(run, hints):
    stack("p.tif", np.roll(TRUTH, 1, axis=2) * 255)
    assert run("segment", stack("a.tif", VOLUME), *hints, "-o", "m.tif")[0] == 0
    assert (twigcut.read_mask("m.tif") == TRUTH).mean() > 0.95


@pytest.fixture
def scans(run):
    for number in range(2):
        for part, values in zip(("images", "masks", "seeds"), ball(number), strict=True):
            nifti(f"scans/{part}/{number}.nii.gz", values)
    return "scans"


def test_evaluate_and_score_agree_on_a_data_set_of_volumes(run, scans):
    assert run("segment", scans, "-o", "out")[0] == 0
    assert sorted(path.name for path in Path("out").iterdir()) == ["0.nii.gz", "1.nii.gz"]
    assert "2 of them in an earlier" in run("segment", scans, "-o", "out")[2]
    evaluated = json.loads(run("evaluate", scans, "--json")[1])["mean"]
    scored = json.loads(run("score", "scans/masks", "out", "--json", "--draw", "looks")[1])["mean"]
    assert evaluated["dice"] == scored["dice"] > 0.9
    assert twigcut.read_image("looks/0.png").shape == (28, 32, 3)


def test_the_command_trains_on_volumes(run, scans):
    options = ["--model", "default", "--loss", "hamming", "--regularizer", "0.01"]
    assert run("train", scans, "-o", "model.json", *options)[0] == 0
    evaluated = json.loads(run("evaluate", scans, "--model", "model.json", "--json")[1])
    assert evaluated["mean"]["dice"] > 0.9


def test_score_gives_the_losses_the_voxel_size(run):
    found = np.roll(TRUTH, 1, axis=0)
    output = run("score", stack("t.tif", TRUTH), stack("p.tif", found), "--json")[1]
    assert json.loads(output)["mean"] == twigcut.score(TRUTH, found, spacing=SPACING)
    assert twigcut.score(TRUTH, found) != twigcut.score(TRUTH, found, spacing=SPACING)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["segment", "scans/images/0.nii.gz", "--click", "1,1,1", "-o", "m.png"], ".tif or .nii"),
        (["segment", "scans/images/0.nii.gz", "--click", "1,1", "-o", "m.nii"], "give X,Y,Z"),
        (["segment", "scans/images/0.nii.gz", "--seeds", "s.png", "-o", "m.nii"], "many slices"),
        (["edit", "scans", "--no-browser"], "the editor takes 2-D images"),
        (["export", "scans", "--format", "coco", "-o", "a.json"], "is a volume"),
        (["study", "new", "scans", "scans/masks", "scans/seeds", "-o", "s"], "takes 2-D images"),
    ],
)
def test_what_takes_no_volumes_says_so(run, scans, arguments, message):
    twigcut.write_seeds("s.png", SEEDS[4])
    code, _, errors = run(*arguments)
    assert (code, len(errors.splitlines())) == (1, 1)
    assert message in errors


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.nii.gz"])
def test_255_beside_small_labels_is_a_label_where_twigcut_counted_that_far(tmp_path, name):
    labels = np.tile(np.uint8([0, 3, 255]), (6, 7) if name == "a.png" else (5, 6, 7))
    twigcut.write_mask(tmp_path / name, labels, 300)
    assert np.array_equal(twigcut.read_mask(tmp_path / name), labels)
    tifffile.imwrite(tmp_path / "other.tif", labels, photometric="minisblack")
    assert np.unique(twigcut.read_mask(tmp_path / "other.tif", ignore=255)).tolist() == [-1, 0, 3]
