import csv
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
from PIL import Image

import twigcut
from tests.helpers.plants import PLANT, draw_tubes, photograph

#: From the parent's surface.
LENGTHS = np.array([280, 105.5, 138.8, 78.5, 57.5])
WIDTHS = np.array([width for _, width in PLANT])


@pytest.fixture
def measure(run):
    Path("masks").mkdir()
    twigcut.write_mask("masks/a.png", draw_tubes(PLANT))

    def measure(*options, source="masks"):
        code, _, errors = run("measure", source, "-o", "t.csv", *options)
        assert code == 0, errors
        with Path("t.csv").open() as file:
            return list(csv.DictReader(file))

    return measure


def column(rows, name):
    return [float(row[name] or "nan") for row in rows]


def test_a_row_for_each_root(measure):
    rows = measure("--per-root", "--pixel-size", "0.5mm")
    assert [(row["root"], row["parent"], row["order"], row["side_roots"]) for row in rows] == [
        *[("1", "", "1", "3"), ("2", "1", "2", "1"), ("3", "1", "2", "0")],
        *[("4", "1", "2", "0"), ("5", "2", "3", "0")],
    ]
    assert column(rows, "length") == pytest.approx(LENGTHS / 2, rel=0.03)
    assert column(rows, "mean_width") == pytest.approx(WIDTHS / 2, abs=0.2)
    assert column(rows, "tortuosity") == pytest.approx([1] * 5, abs=0.005)
    assert column(rows, "angle")[1:] == pytest.approx([90, 56.3, 45, 90], abs=2)
    assert column(rows, "direction") == pytest.approx([0, 90, 56.3, 45, 0], abs=1)
    assert column(rows, "end_x") == pytest.approx([75, 20, 135, 45, 40], abs=1)
    assert column(rows, "y")[:2] == pytest.approx([10, 35], abs=1)


def test_a_row_for_each_branch(measure):
    (whole,), rows = measure(), measure("--per-branch")
    assert [row["root"] for row in rows] == [*"111122345"]
    assert [row["end"] for row in rows].count("tip") == 5
    assert sum(column(rows, "length")) == pytest.approx(float(whole["length"]))
    assert column(rows, "y")[:4] == pytest.approx([20, 70, 120, 220], abs=3)


def test_the_figures_of_a_whole_plant(measure):
    (row,) = measure("--sholl", "30,60,400")
    expected = {
        "length": LENGTHS.sum(),
        "root_length": LENGTHS.sum(),
        "volume": np.pi / 4 * LENGTHS @ WIDTHS**2,
        "surface": np.pi * LENGTHS @ WIDTHS,
        "branch_density": 4 / LENGTHS.sum(),
        "depth": 280,
        "width": 231,
        "convex_hull": 38_000 + 790 * 2,  # the tips' pentagon, and a rim
    }
    assert {name: float(row[name]) for name in expected} == pytest.approx(expected, rel=0.04)
    counts = ["roots", "roots_order_1", "roots_order_2", "roots_order_3", "roots_from_order_4"]
    assert [row[name] for name in counts] == [*"51310"]
    assert [row[f"sholl_{name}"] for name in (30, 60, 400, "max")] == [*"1204"]


@pytest.mark.parametrize(
    ("scale", "middle"),
    [([], "2_to_5"), (["--dpi", 300], "0.2_to_0.5"), (["--pixel-size", "10um"], "20_to_50")],
)
def test_width_classes_fit_the_pixels(measure, scale, middle):
    (row,) = measure(*scale)
    lengths = [float(cell) for name, cell in row.items() if name.startswith("length_")]
    assert (len(lengths), sum(lengths)) == (4, pytest.approx(float(row["length"])))
    assert float(row[f"length_{middle}"]) > 0.08 * sum(lengths)


def test_the_options_reach_the_tracing(measure, run):
    assert column(measure("--roi", "0,0,300,100"), "length") == pytest.approx([212], abs=5)
    assert column(measure("--per-root", "--origin", "90,280"), "x")[0] == pytest.approx(90, abs=2)
    (row,) = measure("--min-branch", 50)
    errors = run("measure", "masks", "-o", "t.csv", "--min-branch", 50)[2]
    assert (row["roots"], f"spurs pruned: {row['cleaned_spurs']}" in errors) == ("4", True)
    assert "or a pixel as X,Y" in run("measure", "masks", "-o", "t.csv", "--origin", "up")[2]


def test_objects_volumes_and_empty_masks_have_their_rows(measure):
    tube = draw_tubes([([(6, 5, 8), (30, 45, 8)], 6)], (20, 50, 16), np.array([2, 1, 1]))
    tifffile.imwrite("b.tif", tube.astype(np.uint8))
    (row,) = measure("--per-root", "--pixel-size", "2x1x1um", "--draw", "looks", source="b.tif")
    assert [float(row[axis]) for axis in "xyz"] == pytest.approx([8, 5, 6], abs=1.5)
    twigcut.write_mask("masks/empty.png", np.zeros((9, 9), bool))
    assert column(measure("--draw", "looks"), "roots") == [5, 0]
    assert [row["object"] for row in measure("--per-object", "--per-root")] == ["1"] * 5


def test_the_figure_shows_the_orders_on_the_photo(measure):
    Path("photos").mkdir()
    Image.fromarray(photograph(draw_tubes(PLANT))).save("photos/a.jpg")
    measure("--draw", "looks", "--images", "photos", "--colour-by", "order")
    figure, gain = twigcut.read_image("looks/a.png").astype(int), 1200 / 320

    def colour(y, x):
        return figure[int((y + 0.5) * gain), int((x + 0.5) * gain)]

    assert colour(170, 150) == pytest.approx([0xF0, 0xE4, 0x42], abs=8)
    assert colour(100, 80) == pytest.approx([0xD5, 0x5E, 0x00], abs=8)
    assert colour(20, 20)[2] > colour(20, 20)[0] + 20


def test_an_svg_has_a_true_scale_bar_and_a_page(measure, run):
    Path("masks/a.png").rename("masks/a&b #1.png")
    for _ in range(2):  # its own files are replaced
        measure("--draw", "looks", "--draw-format", "svg", "--pixel-size", "0.1mm")
    svg = ElementTree.parse("looks/a&b #1.svg")
    assert {"5 mm", "Width (mm)", "tip"} <= {each.text for each in svg.findall("{*}text")}
    bar = next(each for each in svg.findall("{*}polyline") if each.get("stroke") == "#000000")
    left, right = (float(point.split(",")[0]) for point in bar.get("points").split())
    assert right - left == pytest.approx(50 * 1200 / 320, abs=0.2)
    page = Path("looks/index.html").read_text("utf-8")
    assert all(part in page for part in ('src="a%26b%20%231.svg"', "a&amp;b", "<th>roots<td>5"))
    Path("looks/index.html").write_text("mine")
    assert "left as it is" in run("measure", "masks", "-o", "t.csv", "--draw", "looks")[2]
