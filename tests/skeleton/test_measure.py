import csv
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage.measure import euler_number

import twigcut
from twigcut.skeleton.peeling import peel
from twigcut.skeleton.voxels import Voxels

WIDTHS = [1, 2, 3, 4, 6, 8, 9, 12, 15]


def line(angle, width, round_ends=False, length=300):
    y, x = np.indices((340, 340)) - np.array([170.3, 169.8])[:, None, None]
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    beyond = np.maximum(np.abs(along) - length / 2, 0)
    return (
        np.hypot(beyond, across) < width / 2
        if round_ends
        else (beyond == 0) & (np.abs(across) < width / 2)
    )


def arc(radius, width, start, sweep):
    y, x = np.indices((2 * radius + 30,) * 2) - radius - 15.2
    return (np.abs(np.hypot(y, x) - radius) < width / 2) & (
        (np.arctan2(y, x) - start) % (2 * np.pi) <= sweep
    )


def table(path="table.csv"):
    return list(csv.DictReader(Path(path).read_text("utf-8").splitlines()))


@pytest.mark.parametrize("round_ends", [False, True])
@pytest.mark.parametrize("width", WIDTHS)
def test_lines_at_every_angle(width, round_ends):
    for angle in np.radians([*range(0, 180, 7), 45, 90, 135]):
        found = twigcut.measure(line(angle, width, round_ends))
        assert found.length == pytest.approx(300, rel=0.02), angle
        is_diagonal = round(np.degrees(angle)) % 90 == 45  # there, pixels make other widths
        drawn = line(angle, width).sum() / 300 if is_diagonal else width
        assert found.mean_width == pytest.approx(drawn, abs=0.5), angle
        assert (found.tips, found.branch_points, found.pieces) == (2, 0, 1), angle


@pytest.mark.parametrize("width", WIDTHS)
def test_arcs_and_rings(width):
    for radius, start, sweep in [(80, 0.3, 4), (100, 2, 2.5), (150, 4.4, 1.7), (40, 0, 2 * np.pi)]:
        found = twigcut.measure(arc(radius, width, start, sweep))
        assert found.length == pytest.approx(radius * sweep, rel=0.02)
        assert found.mean_width == pytest.approx(width, abs=0.5)
        assert (found.tips, found.branch_points) == (2 * (sweep < 6), 0)


def test_nothing_a_pixel_and_a_disc_have_no_length():
    def figures(mask):
        found = twigcut.measure(mask)
        return found.area, found.length, found.mean_width, found.max_width, found.tips, found.pieces

    assert figures(np.zeros((5, 5))) == figures(np.zeros((2, 2, 2))) == (0,) * 6
    assert figures([[1]]) == pytest.approx((1, 0, 1, 1, 0, 1), abs=0.02)
    disc = twigcut.measure(np.hypot(*np.indices((61, 61)) - 30) < 20)
    assert (disc.length < 5, round(disc.max_width / 40, 1)) == (True, 1)


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("side", [1, 2, 4, 5])
def test_a_straight_bar_in_3d(axis, side):
    bar, spacing = (
        np.moveaxis(np.pad(np.ones((100, side, side)), 2), 0, axis),
        np.roll([2, 1, 1], axis),
    )
    found = twigcut.measure(bar, spacing)
    assert (found.area, found.tips, found.branch_points) == (200 * side**2, 2, 0)
    assert found.length == pytest.approx(200, rel=0.02)
    assert found.mean_width == pytest.approx(2 * side / np.sqrt(np.pi), abs=0.3)


def test_a_rough_edge_adds_no_branches_and_real_ones_count():
    picture = Image.new("1", (300, 200))
    for points, width in [
        ([10, 100, 290, 100], 13),
        ([80, 100, 120, 20], 3),
        ([200, 20, 200, 180], 7),
    ]:
        ImageDraw.Draw(picture).line(points, 1, width)
    clean = np.asarray(picture)
    bumps = np.random.default_rng(0).random(clean.shape) < 0.3
    rough = ndimage.binary_fill_holes(clean | (ndimage.binary_dilation(clean) & bumps))
    for mask in (clean, rough):
        found = twigcut.measure(mask)
        assert (found.tips, found.branch_points) == (5, 2)
        assert found.length_by_width([5.5, 10]) == pytest.approx([89, 160, 280], abs=20)


@pytest.mark.parametrize("shape", [(60, 70), (20, 22, 24)])
@pytest.mark.parametrize("blur", [0, 1, 2])
def test_peeling_keeps_the_topology_and_any_noise_is_measured(shape, blur):
    mask = ndimage.gaussian_filter(np.random.default_rng(blur).normal(size=shape), blur) > 0
    curves, voxels = np.zeros_like(mask), Voxels.of(mask, np.ones(len(shape)))
    curves[tuple(voxels.positions(peel(voxels)).astype(int).T[-len(shape) :] - 1)] = True
    assert euler_number(curves, len(shape)) == euler_number(mask, len(shape))
    found = twigcut.measure(mask)
    assert found.pieces == ndimage.label(curves, np.ones((3,) * len(shape)))[1]
    assert 0 < found.mean_width <= found.max_width < 30


def test_a_folder_gives_a_row_an_image_and_names_stay_text(run):
    twigcut.write_mask("masks/=1+1.png", line(1, 6))
    Image.fromarray(line(0, 3)).save("masks/camera.tif", dpi=(72, 72))
    Path("masks/broken.png").write_text("text")
    code, _, errors = run("measure", "masks", "-o", "table.csv", "--draw", "masks/looks")
    assert (code, "broken.png" in errors) == (1, True)
    first, second = table()
    assert (first["file"], first["unit"], second["unit"], float(second["area"])) == (
        "'=1+1.png",
        "px",
        "px",
        900,
    )
    assert float(first["length_5_to_10"]) == pytest.approx(300, rel=0.04)
    assert (twigcut.read_image("masks/looks/camera.png")[170, 170] != 75).any()
    for scale, size in (
        (["--dpi", "254"], 0.1),
        (["--pixel-size", "0.5 mm"], 0.5),
        (["--pixel-size", "9x2mm"], 2),
    ):
        assert run("measure", "masks/camera.tif", "-o", "table.csv", *scale)[0] == 0
        assert (table()[0]["unit"], float(table()[0]["length"])) == (
            "mm",
            pytest.approx(300 * size, rel=0.02),
        )


def test_files_that_state_their_scale(run):
    bar = np.pad(np.ones((50, 4, 4), np.uint8), 3)
    Path("masks").mkdir()
    volume = nibabel.Nifti1Image(bar.astype(np.float32), np.diag([2, 0.5, 0.5, 1]))
    volume.header.set_xyzt_units("mm")
    volume.to_filename("masks/a.nii.gz")
    tifffile.imwrite(
        "masks/b.tif",
        bar * 255,
        imagej=True,
        resolution=(2, 2),
        metadata={"axes": "ZYX", "spacing": 2, "unit": "micron"},
    )
    sizes = {
        "PhysicalSizeZ": 0.002,
        "PhysicalSizeZUnit": "mm",
        "PhysicalSizeY": 0.5,
        "PhysicalSizeX": 0.5,
    }
    tifffile.imwrite("masks/c.ome.tif", bar, metadata={"axes": "ZYX", **sizes})
    tifffile.imwrite("masks/d.tif", bar, photometric="minisblack")
    assert run("measure", "masks", "-o", "table.csv")[0] == 0
    found = [(row["unit"], float(row["area"]), round(float(row["length"]), -1)) for row in table()]
    assert found == [("mm", 400, 100), ("um", 400, 100), ("um", 400, 100), ("px", 800, 50)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--pixel-size", "0.05"], "like 0.05mm"),
        (["--pixel-size", "0,05mm"], "like 0.05mm"),
        (["--pixel-size", "1x2x3mm"], "has 2 axes"),
        (["--dpi", "0"], "above 0"),
        (["--width-classes", "5,2"], "must rise"),
        (["--draw", "."], "overwrite an input"),
    ],
)
def test_bad_options_are_refused(run, options, message):
    twigcut.write_mask("mask.png", line(1, 6))
    code, _, errors = run("measure", "mask.png", "-o", "table.csv", *options)
    assert (code, message in errors, Path("table.csv").exists()) == (1, True, False)


@pytest.mark.parametrize("shape", [(10, 10), (15, 20), (40, 60), (100, 100)])
def test_a_compact_object_has_its_width(shape):
    assert twigcut.measure(np.pad(np.ones(shape), 2)).mean_width == pytest.approx(shape[0], rel=0.1)


def test_odd_stacks_are_measured_or_named(run):
    ball = np.uint8(np.linalg.norm(np.indices((15,) * 3) - 7, axis=0) < 6)
    ball[7, 7, 7] = 0
    Path("masks").mkdir()
    tifffile.imwrite("masks/cavity.tif", ball, imagej=True, truncate=True, metadata={"axes": "ZYX"})
    tifffile.imwrite("masks/channels.tif", ball[:2], imagej=True, metadata={"axes": "CYX"})
    tifffile.imwrite("masks/inverted.tif", 1 - ball)
    with tifffile.TiffWriter("masks/thumbnail.tif") as file:
        file.write(ball[5])
        file.write(ball[5, ::2, ::2])
    errors = run("measure", "masks", "-o", "table.csv")[2]
    assert ("several channels" in errors, "--background white" in errors) == (True, True)
    assert [float(row["area"]) for row in table()] == [ball.sum(), ball[5].sum()]
