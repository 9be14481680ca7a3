"""Folders: what is kept, what is done again, and what never stops the rest."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

import twigcut
from twigcut import batch
from twigcut._utils import parallel
from twigcut.batch import job

FOLDER = ["segment", "beetles/images", "--background", "blue", "-o", "out"]
MATCHED = [*FOLDER, "--seeds", "beetles/seeds"]


@pytest.fixture
def segmented(monkeypatch):
    """The shapes of the images that were really segmented."""
    shapes = []

    def segment(image, *args, **options):
        shapes.append(image.shape)
        return twigcut.segment(image, *args, **options)

    monkeypatch.setattr(job, "segment", segment)
    return shapes


def outputs():
    return {path.as_posix(): path.read_bytes() for path in Path("out").rglob("*.png")}


def retouch(path):
    """As a paint program that keeps a file's text fields."""
    with Image.open(path) as image:
        notes = PngImagePlugin.PngInfo()
        for name, text in image.text.items():
            notes.add_text(name, text)
        image.putpixel((0, 0), 255)
        image.save(path, pnginfo=notes)


SPOILERS = {
    "missing": Path.unlink,
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-30]),
    "another image's": lambda path: shutil.copy("out/beetle0.png", path),
}


def test_a_second_run_does_only_what_is_not_done(run, dataset, segmented):
    assert run(*MATCHED)[0] == 0
    first = outputs()
    for way, spoil in SPOILERS.items():
        segmented.clear()
        spoil(Path("out/beetle2.png"))
        code, _, errors = run(*MATCHED)
        assert (code, len(segmented), "3 of them in an earlier" in errors) == (0, 1, True), way
        assert outputs() == first


def test_a_retouched_or_foreign_mask_is_never_overwritten(run, dataset):
    run(*MATCHED)
    retouch("out/beetle1.png")
    first = outputs()
    code, _, errors = run(*MATCHED)
    assert (code, "retouched: beetle1.png" in errors, outputs()) == (0, True, first)
    Image.new("L", (80, 64)).save("out/beetle2.png")  # most programs drop the text fields
    first = outputs()
    code, _, errors = run(*MATCHED, "--connected")
    assert (code, errors.count("left as it is")) == (1, 2)
    assert [name for name, content in sorted(outputs().items()) if content == first[name]] == [
        "out/beetle1.png",
        "out/beetle2.png",
    ]


def test_what_was_made_from_other_inputs_is_made_again(run, dataset, segmented):
    def n_made(*more):
        segmented.clear()
        assert run(*MATCHED, *more)[0] == 0
        return len(segmented)

    assert (n_made(), n_made()) == (4, 0)
    shutil.copy(dataset / "seeds/beetle0.png", dataset / "seeds/beetle1.png")
    shutil.copy(dataset / "images/beetle0.png", dataset / "images/beetle3.png")
    assert n_made() == 2
    assert n_made("--overlay", "looks") == n_made("--connected") == n_made("--model", "paper") == 4


def test_namesakes_share_neither_a_mask_nor_strokes(run, dataset):
    (dataset / "images/day 2").mkdir()
    for name in ("beetle0.jpg", "day 2/beetle0.png"):
        Image.open(dataset / "images/beetle1.png").save(dataset / "images" / name)
    assert run(*FOLDER, "--seeds", "beetles/seeds/beetle0.png")[0] == 0
    assert {"out/beetle0.jpg.png", "out/beetle0.png.png", "out/day 2/beetle0.png"} < {*outputs()}
    shutil.copy(dataset / "seeds/beetle1.png", dataset / "seeds/beetle0.jpg.png")
    code, _, errors = run(*MATCHED)
    assert (code, errors.count("Error"), "has no file for beetle0.png" in errors) == (1, 1, True)
    (dataset / "seeds/beetle0.jpg.png").rename(dataset / "seeds/beetle0_seeds.png")
    (dataset / "seeds/beetle0.png").unlink()
    assert run(*MATCHED)[2].count("or for its namesake") == 2


def test_one_seed_file_for_all_may_be_painted_on_one_of_them(run, dataset, beetles):
    copy = beetles[2].image.copy()
    copy[28:36, 30:38] = 0, 0, 255
    Image.fromarray(copy).save("ruler.png")
    assert run(*FOLDER, "--seeds", "ruler.png", "--box", "5,5,75,60")[0] == 0
    masks = np.array([twigcut.read_mask(path) for path in outputs()])
    assert masks.any(axis=(1, 2)).tolist() == [True] * 4
    assert not masks[:, 28:36, 30:38].any()


@pytest.mark.parametrize("error", [MemoryError(), ZeroDivisionError("oops")])
def test_an_unexpected_failure_costs_one_image(run, dataset, beetles, monkeypatch, error):
    def segment(image, *args, **options):
        if (image == beetles[1].image).all():
            raise error
        return twigcut.segment(image, *args, **options)

    monkeypatch.setattr(job, "segment", segment)
    code, _, errors = run(*MATCHED)
    assert (code, len(outputs())) == (1, 3)
    assert "beetle1.png" in errors.splitlines()[0]


def test_masks_beside_their_photos_are_no_photos_in_a_second_run(run, dataset):
    Path("out").mkdir()
    Image.open(dataset / "images/beetle0.png").save("out/a.jpg")
    command = ["segment", "out", "--box", "5,5,75,60", "-o", "out"]
    assert run(*command)[0] == 0
    assert "1 of 1 masks to out, 1 of them in an earlier run" in run(*command)[2]


def test_strokes_are_not_overwritten_by_masks(run, dataset):
    code, _, errors = run(*MATCHED, "-o", "beetles/seeds")
    assert (code, "overwrite an input" in errors) == (1, True)


def test_there_are_as_many_workers_as_memory_allows(dataset, monkeypatch):
    monkeypatch.setattr(parallel, "free_memory", lambda: 1000)
    assert parallel.affordable_workers([100] * 20, 4) == 4
    assert parallel.affordable_workers([100, 400, 10, 350], 4) == 2
    assert parallel.affordable_workers([5000, 10], 4) == 1
    images, model = sorted((dataset / "images").iterdir()), twigcut.load_model()
    for free, n_workers in ((3e6, 2), (1e9, 4)):
        monkeypatch.setattr(parallel, "free_memory", lambda free=free: free)
        assert batch.workers_for(images, model, 8) == n_workers


def test_a_cluster_writes_what_threads_write(run, dataset, monkeypatch):
    distributed = pytest.importorskip("distributed")
    run(*MATCHED)
    expected = outputs()
    shutil.rmtree("out")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 60}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        monkeypatch.chdir("beetles")  # the worker stays behind
        here = ["segment", "images", "--seeds", "seeds", "--background", "blue", "-o", "../out"]
        assert run(*here, "--cluster", cluster.scheduler_address)[0] == 0
    monkeypatch.chdir(dataset.parent)
    assert outputs() == expected


def test_masks_in_a_subfolder_are_no_photos_either(run, dataset):
    for folder in ("first", "second"):
        assert "4 of 4 masks" in run(*MATCHED, "-o", dataset / "images" / folder)[2]


def test_a_linked_subfolder_is_not_skipped(run, dataset):
    Path("photos").mkdir()
    Path("photos/day").symlink_to(dataset / "images")
    Path("photos/latest").symlink_to("../photos")
    (dataset / "images/up").symlink_to(dataset)
    assert run("segment", "photos", "--box", "5,5,75,60", "-o", "out")[0] == 0
    assert sorted(outputs()) == [f"out/day/beetle{n}.png" for n in range(4)]


def test_score_and_evaluate_go_on_past_bad_files(run, dataset):
    run(*MATCHED)
    for path in (Path("out/beetle1.png"), dataset / "images/beetle1.png"):
        path.write_bytes(path.read_bytes()[:-30])
    for command in (["score", "beetles/masks", "out"], ["evaluate", "beetles"]):
        code, table, errors = run(*command, "--csv")
        assert (code, len(table.splitlines()), errors.count("beetle1.png")) == (1, 4, 1)
        assert "Scored 3 of 4" in errors
    with pytest.raises(twigcut.FileError, match="beetle1"):
        twigcut.evaluate(twigcut.read_dataset(dataset))
