"""A new architecture plugs in, and every architecture encodes an image once."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Literal

import numpy as np
import pytest
from starlette.testclient import TestClient

import twigcut
from tests.editor.test_editor_server import Session
from tests.helpers import toy_predictor
from tests.helpers.toy_predictor import Threshold
from tests.segmentation.test_dtypes_and_channels import channels_of
from twigcut._utils import tiling
from twigcut._web import server
from twigcut.data import prepared_image
from twigcut.editor import routes
from twigcut.editor.project import Project
from twigcut.models import Model, Prediction, PreparedImage, quantize_features
from twigcut.models.cascade import Cascade

LEVEL = 0.75  # within the noise of the background, so that no real model gives this mask


def thresholded(image):
    return PreparedImage(image).rgb[1] < LEVEL


@pytest.fixture
def toy(tmp_path):
    model = Model.following(Threshold(level=LEVEL))
    model = model.model_copy(update={"pairwise": {"contrast": (0.0,) * 12}})
    model.save(tmp_path / "toy.json")
    return tmp_path / "toy.json"


def test_it_works_in_segment_and_seeds_are_obeyed(toy, beetle):
    expected = thresholded(beetle.image)
    assert 0.02 < expected[beetle.truth == 0].mean() < 0.9
    assert (twigcut.segment(beetle.image, model=toy).mask == expected).all()
    expected = np.where(beetle.seeds, beetle.seeds == 2, expected)
    assert (twigcut.segment(beetle.image, beetle.seeds, model=toy).mask == expected).all()


def test_it_works_in_a_canvas(toy, beetle):
    canvas, expected = twigcut.Canvas(beetle.image, toy), thresholded(beetle.image)
    assert (canvas.result.mask == expected).all()
    assert not canvas.paint(beetle.seeds).mask[beetle.seeds == 1].any()
    assert (canvas.undo().mask == expected).all()


def test_it_works_in_tiles(toy, beetle, monkeypatch):
    monkeypatch.setattr(prepared_image, "LARGE", 1000)
    monkeypatch.setitem(tiling.SIDES, 2, 40)
    result = twigcut.segment(beetle.image, model=toy)
    assert not result.exact
    assert (result.mask == thresholded(beetle.image)).all()


def test_it_works_in_a_folder_job(toy, dataset, beetles, run):
    assert run("segment", dataset / "images", "--model", toy, "-o", "out")[0] == 0
    for each in beetles[:4]:
        assert (twigcut.read_mask(f"out/{each.name}.png") == thresholded(each.image)).all()


def test_it_works_in_the_editor(toy, dataset, beetle, tmp_path):
    photos = shutil.copytree(dataset / "images", tmp_path / "photos")  # away from their masks
    address, expected = server.Address(server.LOOPBACK, 8734), thresholded(beetle.image)
    app = routes.guarded(Project(photos, None), str(toy), address, "token")
    session = Session(TestClient(app, base_url=address.link("token")))
    session.do({"kind": "stroke", "tool": "background", "size": 1, "points": [[30, 32], [48, 32]]})
    expected[32, 30:49] = False
    assert (session.pixels("mask", model="toy.json") == expected).all()


def test_an_installed_package_is_found_by_its_entry_point(toy, dataset, beetle, tmp_path):
    site = tmp_path / "site"
    (site / "toy-1.dist-info").mkdir(parents=True)
    (site / "toy-1.dist-info" / "METADATA").write_text("Name: toy\nVersion: 1\n")
    (site / "toy-1.dist-info" / "entry_points.txt").write_text(
        "[twigcut.predictors]\nthreshold = toy_predictor\n"
    )
    shutil.copy(toy_predictor.__file__, site)
    image, mask = dataset / "images" / "beetle0.png", tmp_path / "mask.png"
    command = sys.executable, "-m", "twigcut", "segment", image, "--model", toy, "-o", mask
    subprocess.run(command, cwd=site, check=True, capture_output=True)
    assert (twigcut.read_mask(mask) == thresholded(beetle.image)).all()


def test_its_file_holds_its_fields(toy):
    stored = json.loads(Path(toy).read_text())["network"]
    assert stored == {"kind": "threshold", "ndim": 2, "level": LEVEL}
    assert twigcut.load_model(toy).network == Threshold(level=LEVEL)


def test_a_kind_is_taken_once():
    with pytest.raises(TypeError, match="Cascade has the kind 'cascade'"):

        class Impostor(Threshold):
            kind: Literal["cascade"] = "cascade"


def test_a_prediction_of_the_wrong_size_is_refused(beetle, toy, monkeypatch):
    monkeypatch.setattr(Threshold, "predict", lambda *_: Prediction({1: np.zeros((99, 99))}))
    with pytest.raises(twigcut.InputError, match=r"'threshold'.*\(64, 80\)"):
        twigcut.segment(beetle.image, model=toy)


class Undecided(Threshold):
    """Its logits say nothing, and its one feature says all."""

    n_features = 1
    tuner = f"{__name__}:add_features"

    kind: Literal["undecided"] = "undecided"

    def predict_with_features(self, encoding, hints, window):
        is_dark = encoding[window.slices] < self.level
        features = quantize_features(5.0 * is_dark[..., np.newaxis])
        return Prediction({1: np.zeros(window.shape)}, {1: features})


def add_features(model, run):
    return model.with_cues("hidden"), run.examples()


def test_train_calls_its_tuner_and_fits_the_head_on_its_features(beetles):
    start = Model.following(Undecided(level=0.45))
    examples = [twigcut.Example(each.image, each.truth) for each in beetles[:2]]
    model = twigcut.train(examples, "hamming", model=start, regularizer=1e-4, tighten=0)
    mask = twigcut.segment(beetles[5].image, model=model).mask
    assert twigcut.score(beetles[5].truth, mask)["iou"] > 0.9


@pytest.fixture
def encoded(monkeypatch):
    """The shapes of the images that any cascade has encoded."""
    shapes, encode = [], Cascade.encode
    monkeypatch.setattr(
        Cascade, "encode", lambda self, image: shapes.append(image.shape) or encode(self, image)
    )
    return shapes


def test_all_labels_and_strokes_share_one_encoding(beetle, encoded):
    canvas, strokes = twigcut.Canvas(beetle.image), beetle.seeds.copy()
    for column, mark in (5, 1), (20, 3), (70, 4):
        strokes[10:20, column] = mark
        canvas.paint(strokes)
    default, canvas.model = canvas.model, twigcut.load_model("paper")
    assert canvas.result.mask.any()
    canvas.model = default
    assert canvas.result.labels.max() == 3
    assert encoded == [(64, 80)]


@pytest.mark.parametrize(("n", "telling"), [(2, 1), (5, None), (5, 3), (40, 22)])
def test_a_canvas_encodes_many_channels_once(beetle, encoded, n, telling):
    rng = np.random.default_rng(n)
    if telling is None:
        image = beetle.image @ rng.random((3, n)) + rng.normal(0, 2, (64, 80, n))
    else:
        image = channels_of(beetle, n, telling, rng)
    canvas, seeds = twigcut.Canvas(image), beetle.seeds.copy()
    for row, column in rng.integers(4, 58, (6, 2)):
        dab = slice(row, row + 3), slice(column, column + 3)
        seeds[dab] = beetle.truth[dab] + 1
        result = canvas.paint(seeds)
    assert encoded == [(64, 80)]
    assert twigcut.score(beetle.truth, result.mask)["iou"] > 0.9
    assert (result.labels == twigcut.segment(image, seeds).labels).all()
