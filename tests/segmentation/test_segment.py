import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import twigcut
from tests.helpers import STORED

RECOGNISER = {
    "kind": "recogniser",
    "cues": ["colour"],
    "widths": [16],
    "weights": "",
    "n_labels": 2,
}


def test_a_beetle_is_cut_out_with_its_legs(beetle):
    result = twigcut.segment(beetle.image, beetle.seeds)
    scores = twigcut.score(beetle.truth, result.labels)
    assert scores["iou"] > 0.9
    assert scores["cldice"] > 0.9
    assert result.exact


def test_seeds_are_obeyed_against_all_evidence(beetle):
    seeds = beetle.seeds.copy()
    seeds[5, 5], seeds[tuple(np.argwhere(seeds == 2)[20])] = 2, 1
    labels = twigcut.segment(beetle.image, seeds).labels
    assert (labels[seeds > 0] == seeds[seeds > 0] - 1).all()


def test_dtype_scale_order_and_threads_change_nothing(beetle):
    image = beetle.image
    opaque = np.dstack([image, np.full(image.shape[:2], 255, np.uint8)])
    forms = [image, image * np.uint16(16), image / 255, np.asfortranarray(image), opaque] * 2
    with ThreadPoolExecutor(8) as pool:
        masks = list(pool.map(lambda form: twigcut.segment(form, beetle.seeds).mask, forms))
    assert all((mask == masks[0]).all() for mask in masks)


def test_inputs_are_left_alone(beetle):
    image, seeds = beetle.image.astype(np.float32), beetle.seeds.copy()
    twigcut.segment(image, seeds)
    assert (image == beetle.image).all()
    assert (seeds == beetle.seeds).all()
    assert seeds.flags.writeable


@pytest.mark.parametrize("shape", [(1, 2), (1, 40), (40, 1), (30, 30), (30, 30, 3)])
def test_flat_and_narrow_images_are_split_between_their_seeds(shape):
    seeds = np.zeros(shape[:2], int)
    seeds.flat[[0, -1]] = 1, 2
    result = twigcut.segment(np.full(shape, 7), seeds)
    assert result.labels.flat[[0, -1]].tolist() == [0, 1]
    assert np.isfinite(result.energy)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda image, seeds: (image, None), "nothing marks the object"),
        (lambda image, seeds: (image, seeds % 2), "nothing marks the object"),
        (lambda image, seeds: (image, seeds.T), "sizes differ"),
        (lambda image, seeds: (image * np.nan, seeds), "NaN"),
        (lambda image, seeds: (np.moveaxis(image, -1, 0), seeds), "put channels last"),
        (lambda image, seeds: (image.ravel(), seeds), "height, width"),
        (lambda image, seeds: ("beetle.png", seeds), "real numbers"),
    ],
)
def test_bad_input_names_its_cause(beetle, change, message):
    with pytest.raises(twigcut.InputError, match=message):
        twigcut.segment(*change(beetle.image, beetle.seeds))


def test_the_paper_model_needs_the_background_marked(beetle):
    with pytest.raises(twigcut.InputError, match="nothing marks the background"):
        twigcut.segment(beetle.image, beetle.seeds & 2, model="paper")


def test_the_paper_model_has_63_weights():
    model = twigcut.load_model("paper")
    assert sum(map(len, model.unary.values())) == 51
    assert sum(map(len, model.pairwise.values())) == 12


def test_a_model_survives_its_file_even_as_windows_saves_it(tmp_path):
    model, path = twigcut.load_model(), tmp_path / "model.json"
    model.save(path)
    assert twigcut.load_model(path) == model
    text = path.read_text().replace("\n", "\r\n")
    for encoding in ("utf-8-sig", "utf-16"):
        path.write_bytes(text.encode(encoding))
        assert twigcut.load_model(path) == model


@pytest.mark.parametrize(
    "name", ["model-v1", "model-v2-cascade", "model-v2-recogniser", "model-v3-cascade"]
)
def test_a_stored_model_still_works(beetle, name):
    model = twigcut.load_model(STORED / f"{name}.json")
    mask = twigcut.segment(beetle.image, beetle.seeds, model=model).mask
    assert (mask == beetle.truth).mean() > 0.995


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 5}, "upgrade twigcut"),
        ({"format": "other"}, "no model"),
        ({"unary": {"bias": [1, 2]}}, "2 weights for 'bias'"),
        ({"unary": {"aura": [1]}}, "unknown cue"),
        ({"unary": {"bias": [float("nan")]}}, "finite"),
        ({"unary": 3}, "damaged at 'unary'"),
        ({"pairwise": {}}, "edge cue"),
        ({"pairwise": {"contrast": [-1] * 12}}, "not submodular"),
        ({"network": None}, "unknown cue 'logit'"),
        ({"network": {"kind": "oracle"}}, "unknown architecture 'oracle'"),
        ({"caps": [1]}, "damaged at 'caps', which is no JSON object;"),
        ({"network": RECOGNISER}, "weights of its network are damaged"),
        ({"network": RECOGNISER | {"weights": "?"}}, "damaged"),
        ({"network": RECOGNISER | {"cues": ["aura"]}}, "unknown cue 'aura'"),
        ({"network": RECOGNISER | {"widths": [5]}}, "multiple of 16"),
    ],
)
def test_a_bad_model_file_says_what_is_wrong(tmp_path, change, message):
    path = tmp_path / "model.json"
    path.write_text(json.dumps(twigcut.load_model().model_dump() | change))
    with pytest.raises(twigcut.TwigcutError, match=message):
        twigcut.load_model(path)


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import twigcut.cli", {"numpy", "numba", "rich", "pydantic"}),
        (
            "import twigcut.batch",
            {"sklearn", "scipy.stats", "scipy.optimize", "distributed", "torch", "matplotlib"},
        ),
    ],
)
def test_start_up_imports_only_what_it_needs(code, unwanted):
    command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    assert not unwanted & set(subprocess.check_output(command, text=True).split())
