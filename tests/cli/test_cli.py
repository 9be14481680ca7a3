import csv
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import twigcut
from twigcut.training.ssvm.oracle import ExampleOracle

IMAGE, SEEDS, MASK = (f"beetles/{part}/beetle0.png" for part in ("images", "seeds", "masks"))
ONE = ["segment", IMAGE, "--seeds", SEEDS, "--background", "blue"]


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_the_demo_cuts_out_the_man_and_his_tripod(run):
    code, output, _ = run("demo")
    assert code == 0
    assert "twigcut segment" in output
    mask = twigcut.read_mask("twigcut-demo/camera-mask.png")
    assert mask[300, 100] == mask[460, 293] == 1
    assert mask[100, 400] == mask[440, 325] == 0
    assert twigcut.read_image("twigcut-demo/camera-overlay.png").shape == (512, 512, 3)


def test_segment_writes_what_python_computes(run, dataset, beetle):
    assert run(*ONE, "-o", "out/mask.png", "--overlay", "look.jpg") == (0, "", "")
    expected = twigcut.segment(beetle.image, beetle.seeds).mask
    assert (twigcut.read_image("out/mask.png") == expected * 255).all()
    assert twigcut.read_image("look.jpg").shape == beetle.image.shape


def test_a_folder_goes_on_past_a_bad_file(run, dataset):
    (dataset / "images" / "beetle1.png").write_text("not a picture")
    code, _, errors = run("segment", dataset, "-o", "out", "--overlay", "looks")
    assert code == 1
    assert "beetle1.png" in errors
    for folder in ("out", "looks"):
        assert sorted(path.stem[-1] for path in Path(folder).iterdir()) == ["0", "2", "3"]


def test_output_inside_the_folder_is_not_taken_for_input(run, dataset):
    command = ["segment", "beetles/images", "--seeds", "beetles/seeds", "--background", "blue"]
    for _ in range(2):
        assert run(*command, "-o", "beetles/images/out")[0] == 0
    assert len(list(Path("beetles/images/out").rglob("*"))) == 4


def test_train_then_evaluate_then_score_agree(run, dataset):
    code, _, errors = run(
        "train", dataset, "-o", "model.json", "--loss", "hamming", "--model", "paper"
    )
    assert code == 0
    assert "duality gap" in errors
    _, output, errors = run("evaluate", dataset, "--model", "model.json", "--json")
    evaluated = json.loads(output)
    assert "trained on 4 of these" in errors
    run("segment", dataset, "-o", "out", "--model", "model.json")
    scored = list(csv.DictReader(run("score", dataset / "masks", "out", "--csv")[1].splitlines()))
    assert [list(row) for row in scored] == [list(row) for row in evaluated["images"]]
    assert [float(row["cldice"]) for row in scored] == [
        row["cldice"] for row in evaluated["images"]
    ]


def test_ctrl_c_saves_the_best_model_and_says_so(run, dataset, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(ExampleOracle, "predicted", interrupt)
    code, _, errors = run("train", dataset, "-o", "model.json")
    assert code == 130
    assert "best model so far" in errors
    assert twigcut.load_model("model.json").weights.any()


def test_a_lost_leg_is_the_brightest_thing_in_the_drawing(run):
    truth = np.zeros((80, 120), bool)
    truth[10:70, 10:70] = truth[40, 70:110] = True
    prediction = np.zeros_like(truth)
    prediction[11:70, 10:70] = True
    twigcut.write_mask("truth.png", truth)
    twigcut.write_mask("[red]guess.png", prediction)
    code, output, _ = run("score", "truth.png", "[red]guess.png", "--draw", "where.png")
    assert code == 0
    assert all(name in output for name in ("boundary_iou", "row_column", "hole_error"))
    brightness = twigcut.read_image("where.png").sum(axis=-1)
    assert brightness[40, 75:105].min() > brightness[10, 10:70].max() > brightness[40, 40]


def test_score_matches_labels_across_tools(run, beetle):
    labels = beetle.truth * (1 + (np.indices(beetle.truth.shape)[1] > 40))
    images = {
        "numbers.png": np.uint8(labels),
        "mask.png": labels > 0,
        "colours.png": np.uint8([[0, 0, 0], [0, 0, 255], [255, 0, 0]])[labels],
        "red.png": np.uint8([[0, 0, 0], [0, 0, 0], [255, 0, 0]])[labels],
    }
    for name, pixels in images.items():
        Image.fromarray(pixels).save(name)

    def hamming(*names):
        return json.loads(run("score", *names, "--json")[1])["mean"]["hamming"]

    assert hamming("numbers.png", "mask.png") == hamming("mask.png", "colours.png") == 0
    assert hamming("colours.png", "red.png") == pytest.approx((labels == 1).mean())


def test_names_stay_text_in_the_table(run, dataset):
    shutil.copy(MASK, dataset / "masks" / "[b]x.png")
    assert "[b]x" in run("score", dataset / "masks", dataset / "masks")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["segment", "gone.jpg", "--seeds", SEEDS, "-o", "m.png"], "cannot read gone.jpg"),
        (["segment", "text.png", "--seeds", SEEDS, "-o", "m.png"], "no image"),
        (["segment", IMAGE, "-o", "m.png"], "--seeds"),
        (["segment", "beetles/images", "-o", "out"], "--seeds"),
        (["segment", IMAGE, "--click", "80,3", "-o", "m.png"], "outside .* 80×64"),
        (["segment", IMAGE, "--click", "8;3", "-o", "m.png"], "give X,Y"),
        (["segment", IMAGE, "--box", "1,2,3,x", "-o", "m.png"], "give X0,Y0,X1,Y1"),
        (["segment", IMAGE, "--prior", "small.png", "-o", "m.png"], "sizes differ"),
        (["segment", IMAGE, "--prior", MASK, "-o", MASK], "overwrite an input"),
        (["segment", IMAGE, "--prior", "inverted.png", "-o", "m.png"], "--background white"),
        (["evaluate", "beetles", "--plot", MASK], "overwrite an input"),
        (["evaluate", "beetles", "--robot", "--target", "90"], "up to 1"),
        (["segment", "nowhere", "-o", "out"], "no such file or folder"),
        (["train", "beetles", "--model", "text.png", "-o", "text.png"], "overwrite an input"),
        (["score", MASK, MASK, "--background", "blue"], "has no blue"),
        (["segment", IMAGE, "--seeds", SEEDS, "-o", "m.png"], "blue, red.*--background"),
        (["segment", IMAGE, "--seeds", "small.png", "-o", "m.png"], "sizes differ"),
        ([*ONE, "-o", IMAGE], "overwrite an input"),
        ([*ONE, "-o", "m.png", "--overlay", "m.png"], "another output"),
        ([*ONE, "-o", "m.jpg"], r"\.png"),
        ([*ONE, "-o", "m.png", "--overlay", "look.txt"], r"\.png"),
        ([*ONE, "-o", "text.png/m.png"], "cannot write"),
        ([*ONE, "-o", "m.png", "--model", "best"], "one of: default, objects, lines, sam"),
        ([*ONE, "-o", "m.png", "--model", "text.png"], "no model"),
        (["segment", "beetles", "-o", "beetles/masks"], "overwrite an input"),
        (["train", "beetles", "-o", "m.json", "--loss", "dice"], "choose from"),
        (["train", "beetles", "-o", "m.json", "--regularizer", "0"], "above 0"),
        (["train", "beetles", "-o", "beetles"], "is a folder"),
        (["train", "nowhere", "-o", "m.json"], "no data set"),
        (["evaluate", "beetles", "--background", "yellow"], "no strokes in yellow"),
        (["score", MASK, "small.png"], "sizes differ"),
        (["score", "beetles/masks", MASK], "no folder"),
        (["score", MASK, MASK, "--draw", MASK], "overwrite an input"),
    ],
)
def test_bad_input_gets_one_line_and_changes_no_file(run, dataset, arguments, message):
    Path("text.png").write_text("not a picture")
    twigcut.write_mask("small.png", np.eye(9))
    twigcut.write_mask("inverted.png", np.eye(64, 80) == 0)
    before = files()
    code, output, errors = run(*arguments)
    assert (code, output) == (1, "")
    assert len(errors.splitlines()) == 1
    assert re.search(message, errors)
    assert files() == before


def test_photos_in_a_subfolder_are_not_overwritten(run, dataset):
    (dataset / "images" / "day2").mkdir()
    shutil.copy(IMAGE, dataset / "images" / "day2")
    before = files()
    code, _, errors = run("segment", "beetles/images", *ONE[2:], "-o", "beetles/images/day2")
    assert code == 1
    assert "overwrite an input" in errors
    assert files() == before


def test_the_truths_background_is_not_taken_for_the_predictions(run, dataset, beetle):
    twigcut.write_mask("inverted.png", beetle.truth == 0)
    output = run("score", "inverted.png", MASK, "--background", "white", "--json")[1]
    assert json.loads(output)["mean"]["iou"] == 1
    errors = run("score", "inverted.png", "inverted.png", "--background", "white")[2]
    assert "--prediction-background" in errors
