"""Names and paths that a file system allows, or refuses, in every command."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import twigcut

ODD = "a\r\x1b[2Jb"
#: Every path of every command. `@` stands for the one that is tried.
COMMANDS = """
segment @ --click 5,5 -o m.png
segment beetles/images/beetle0.png --seeds @ -o m.png
segment beetles/images/beetle0.png --prior @ -o m.png
segment beetles/images/beetle0.png --click 5,5 -o @
segment beetles/images/beetle0.png --click 5,5 -o m.png --overlay @
segment beetles --model @ -o out
segment beetles -o @
segment beetles -o out --overlay @
train @ -o model.json
train beetles -o @
evaluate @
evaluate beetles --plot @
score @ beetles/masks
score beetles/masks @
score beetles/masks beetles/masks --draw @
measure @ -o t.csv
measure beetles/masks -o @
measure beetles/masks -o t.csv --draw @
export @ --format coco -o a.json
export beetles --format coco -o @
export beetles --format yolo -o @
import @ -o new
edit @ --no-browser
demo -o @
study new @ beetles/masks beetles/seeds -o s
study new beetles beetles/masks @ -o s
study serve @
study report @
""".strip().splitlines()


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    "path",
    ["x" * 300 + ".png", "loop/a.png", f"file/{ODD}.png"],
    ids=["too long", "in a loop", "below a file"],
)
def test_a_path_that_cannot_be_used_gets_one_printable_line(run, dataset, command, path):
    Path("loop").symlink_to("loop")
    Path("file").touch()
    code, output, errors = run(*(path if word == "@" else word for word in command.split()))
    assert code == 1
    assert errors.startswith("Error: ")
    assert (output + errors).isprintable()


def test_a_loop_of_links_in_a_folder_is_named(run, dataset):
    (dataset / "masks" / "z.png").symlink_to("z.png")
    (dataset / "masks" / "up").symlink_to("..")
    code, _, errors = run("measure", dataset / "masks", "-o", "t.csv")
    assert (code, "z.png" in errors, "4 of 5" in errors) == (1, True, True)


def test_control_characters_in_a_name_stay_text(run, dataset):
    for path in list(dataset.glob("*/beetle0.png")):
        path.rename(path.with_stem(ODD))
    assert run("measure", dataset, "-o", "t.csv")[0] == 0
    with Path("t.csv").open(newline="") as file:
        names = [row["file"] for row in csv.DictReader(file)]
    assert names == [f"{ODD}.png", "beetle1.png", "beetle2.png", "beetle3.png"]
    for form in ([], ["--json"], ["--csv"]):
        code, output, errors = run("score", dataset / "masks", dataset / "masks", *form)
        assert (code, (output + errors).replace("\n", "").isprintable()) == (0, True)
    assert next(csv.DictReader(io.StringIO(output)))["name"] == r"a\r\x1b[2Jb"


@pytest.mark.parametrize("size", ["1e-12mm", "1e12mm", "1e999mm", "0mm", "0dpi", "1e-9dpi"])
def test_a_pixel_size_out_of_range_is_refused(run, dataset, size):
    for command in ("segment beetles -o out", "measure beetles -o t.csv"):
        code, _, errors = run(*command.split(), "--pixel-size", size)
        assert (code, "out of range" in errors) == (1, True)


@pytest.mark.parametrize("mask", ["m.tif", "m.nii", "m.png"])
def test_an_extreme_pixel_size_is_kept(run, beetle, mask):
    Image.fromarray(beetle.image).save("a.png")
    size = "--pixel-size", "2e-9x5e8mm"
    assert run("segment", "a.png", "--box", "9,4,70,60", *size, "-o", mask)[0] == 0
    assert np.allclose(sorted(twigcut.read_spacing(mask)), (2e-9, 5e8), rtol=1e-5, atol=0)
    assert run("measure", mask, "-o", "t.csv")[0] == 0
