"""Work stays with its image, wherever that is opened from and whatever it is called."""

import csv
import errno
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from PIL import Image, PngImagePlugin

import twigcut
from tests.editor.test_editor_server import Session, client_of
from tests.helpers import STORED, browser
from twigcut.editor import publishing
from twigcut.editor.project import Project
from twigcut.io import matching


def square(n):
    mask = np.zeros((24, 32), bool)
    mask[6:16, 4 + 3 * n : 14 + 3 * n] = True
    return mask


def draw(path, n):
    """Uncompressed files all have one size, and these have one time too."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.uint8(40 + 160 * square(n))).save(path, compress_level=0)
    os.utime(path, (1, 1))


def stroke(n):
    return {"kind": "stroke", "tool": "object", "size": 3, "points": [[7 + 3 * n, 10]]}


def label(source, name, n):
    box = {"kind": "box", "corners": [3 + 3 * n, 5, 15 + 3 * n, 17]}
    session = Session(client_of(Path(source)), name)
    session.do(box, stroke(n), "done")
    return session


def squares(folder):
    """Which square each example's mask is."""
    return {
        each.name: max(range(5), key=lambda n: np.sum((each.truth > 0) == square(n)))
        for each in twigcut.read_dataset(folder)
    }


def statuses(source):
    images = client_of(Path(source)).get("api/overview").json()["images"]
    return {each["name"]: each["status"] for each in images}


def rename(*pairs):
    for old, new in pairs:
        Path("photos", new).parent.mkdir(exist_ok=True)
        Path("photos", old).replace(Path("photos", new))


@pytest.fixture
def two(run):
    """The images 1.png and 2.png are done, and 3.png is not."""
    for n in (1, 2, 3):
        draw(f"photos/{n}.png", n)
    for n in (1, 2):
        label("photos", str(n), n)


SWAP = ("1.png", "x.png"), ("2.png", "1.png"), ("x.png", "2.png")


@pytest.mark.parametrize("is_copied", [False, True])
@pytest.mark.parametrize(
    ("pairs", "expected"),
    [
        ([("2.png", "1.png")], {"1": 2}),
        ([("2.png", "day/new.png")], {"1": 1, "day/new": 2}),
        (SWAP, {"1": 2, "2": 1}),
        ([("3.png", "4.png"), ("2.png", "3.png"), ("1.png", "2.png")], {"2": 1, "3": 2}),
    ],
)
def test_work_follows_a_rename(two, run, pairs, expected, is_copied):
    rename(*pairs)
    folder = Path(shutil.copytree("photos", "copy") if is_copied else "photos")
    assert squares(folder) == expected
    assert run("export", folder, "--format", "coco", "-o", "coco.json")[0] == 0
    images = json.loads(Path("coco.json").read_text())["images"]
    assert [each["file_name"] for each in images] == [f"{name}.png" for name in expected]
    assert [name for name, status in statuses(folder).items() if status != "new"] == [*expected]
    assert squares(folder) == expected
    for name, n in expected.items():
        assert twigcut.read_mask(folder / f"twigcut-edits/masks/{name}.png")[10, 7 + 3 * n]
        assert Session(client_of(folder), name).get("state").json()["done"]


def test_a_move_that_is_cut_short_anywhere_loses_nothing(two, monkeypatch):
    rename(*SWAP)
    move = Path.rename
    for n_moves in range(0, 16, 3):
        folder, left = Path(shutil.copytree("photos", f"copy{n_moves}")), iter(range(n_moves))

        def failing(source, target, left=left):
            if next(left, None) is None:
                raise OSError(errno.EIO, "the disk is gone")
            return move(source, target)

        with monkeypatch.context() as patch:
            patch.setattr(Path, "rename", failing)
            with pytest.raises(twigcut.FileError, match="disk is gone"):
                Project(folder)
        assert squares(folder) == {"1": 2, "2": 1}
        assert statuses(folder) == {"1": "done", "2": "done", "3": "new"}
        assert squares(folder) == {"1": 2, "2": 1}


def test_a_replaced_image_starts_anew_and_the_old_work_returns_with_the_old_one(two, caplog):
    draw("photos/1.png", 4)
    assert (squares("photos"), "gone or have changed: 1.png" in caplog.text) == ({"2": 2}, True)
    assert statuses("photos")["1"] == "new"
    label("photos", "1", 4)
    draw("photos/back.png", 1)
    assert squares("photos") == {"1": 4, "2": 2, "back": 1}
    assert statuses("photos")["back"] == "done"


def test_files_of_equal_content_keep_their_own_work(two):
    shutil.copy("photos/1.png", "photos/0.png")
    assert statuses("photos/0.png") == {"0": "new"}
    assert (statuses("photos")["0"], squares("photos")) == ("new", {"1": 1, "2": 2})
    label("photos", "0", 0)
    before = {each.name: each.truth for each in twigcut.read_dataset("photos")}
    assert (before["0"] != before["1"]).any()
    rename(("1.png", "a.png"), ("0.png", "b.png"))
    after = {each.name: each.truth for each in twigcut.read_dataset("photos")}
    assert (after["a"] == before["1"]).all()
    assert (after["b"] == before["0"]).all()


def test_an_image_keeps_its_work_when_only_its_tags_or_format_change(two):
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Rating", "5")
    Image.open("photos/1.png").copy().save("photos/1.png", pnginfo=notes)
    Image.open("photos/2.png").save("photos/2.tif")
    Path("photos/2.png").unlink()
    assert squares("photos") == {"1": 1, "2": 2}
    assert statuses("photos") == {"1": "done", "2": "done", "3": "new"}


def test_a_rename_is_noticed_while_the_editor_runs(two):
    session = Session(client_of(Path("photos")), "1")
    shown = session.get("state").json()["image"]
    rename(*SWAP)
    assert session.get("state").json()["objects"][0]["left"] == pytest.approx(10, abs=1)
    body = {"request": "late", "revision": 3, "model": "default", "image": shown}
    answer = session.client.post("api/act?name=1", json=body | {"action": stroke(1)})
    assert "has become another image" in answer.json()["message"]
    assert squares("photos") == {"1": 2, "2": 1}


def test_opening_hashes_only_a_file_that_may_be_a_renamed_image(two, monkeypatch):
    hashed, take = [], matching.take_fingerprint
    monkeypatch.setattr(
        matching, "take_fingerprint", lambda path, *more: hashed.append(path) or take(path, *more)
    )
    Project(Path("photos"))
    Path("photos/1.png").unlink()
    rename(("2.png", "5.png"))
    for _ in range(2):
        Project(Path("photos"))
    assert [path.name for path in hashed] == ["5.png"]


def test_a_second_server_is_refused_until_the_first_is_killed(run, dataset):
    with browser.server(dataset) as (process, _):
        for source in (dataset, dataset / "images", dataset / "images/beetle0.png"):
            code, _, errors = run("edit", source, "--no-browser", "--port", 0)
            assert (code, "another `twigcut edit`" in errors) == (1, True)
        process.kill()
        process.wait()
    with FileLock(dataset / "twigcut-edits/.lock", blocking=False):
        pass
    assert len(statuses(dataset)) == 4


def test_a_finished_mask_stays_until_the_next_is_saved(two, monkeypatch, caplog):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    def published():
        return {path: path.read_bytes() for path in Path("photos/twigcut-edits").glob("*/1.png")}

    session, first = Session(client_of(Path("photos")), "1"), published()
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", full)
        assert session.post(stroke(4)).status_code == 503
    assert (published(), statuses("photos")["1"]) == (first, "done")
    session.do({"kind": "reopen", "number": 1}, stroke(5))
    assert (published(), statuses("photos")["1"]) == (first, "started")
    assert (squares("photos"), "edited again: 1.png" in caplog.text) == ({"1": 1, "2": 2}, True)
    with monkeypatch.context() as patch:
        patch.setattr(publishing.output, "write_numbers", full)
        assert session.post({"kind": "done"}, "same").status_code == 503
    assert published() == first
    session.revision = session.post({"kind": "done"}, "same").json()["revision"]
    assert (twigcut.read_dataset("photos")[0].truth[10, 22], statuses("photos")["1"]) == (1, "done")
    session.do("undo")
    assert published() == first


@pytest.mark.parametrize("has_masks", [False, True])
@pytest.mark.parametrize(
    "source", ["set", "set/images", "set/images/day", "set/images/day/a.png", "."]
)
def test_the_work_is_found_however_it_was_opened(run, source, has_masks, monkeypatch, tmp_path):
    draw("set/images/day/a.png", 1)
    if has_masks:
        twigcut.write_mask("set/masks/day/a.png", np.zeros((24, 32), bool))
    monkeypatch.chdir("set/images/day" if source == "." else ".")
    label(source, *statuses(source), 1)
    monkeypatch.chdir(tmp_path)
    for _ in range(2):  # before and after it was opened as a whole
        for folder in ("set", "set/images", "set/images/day"):
            assert run("measure", folder, "-o", "table.csv")[0] == 0
            (row,) = csv.DictReader(Path("table.csv").read_text().splitlines())
            assert float(row["area"]) == pytest.approx(100, abs=25)
        assert statuses("set") == {"day/a": "done"}
    assert [*statuses("set" if source == "." else source).values()] == ["done"]


def test_a_store_above_does_not_take_in_other_folders(run):
    draw("home/a.png", 0)
    draw("home/photos/b.png", 1)
    label("home/a.png", "a", 0)
    label("home/photos", "b", 1)
    assert Path("home/photos/twigcut-edits/masks/b.png").exists()


def test_a_data_set_keeps_its_store_when_a_folder_above_is_opened(run):
    draw("all/set/images/a.png", 1)
    label("all/set", "a", 1)
    statuses("all")
    assert squares("all/set") == {"a": 1}


def test_stores_of_version_1_in_every_folder_open_whole(run):
    """`a` is done in the data set's store and begun in another, and `b` the other way round.

    `d` is a leaf, which in its own store is class 2.
    """

    def classes():
        assert run("measure", "set", "--per-object", "-o", "table.csv")[0] == 0
        rows = csv.DictReader(Path("table.csv").read_text().splitlines())
        return {row["file"]: row["class"] for row in rows}

    shutil.copytree(STORED / "projects-v1", "set")
    records = sorted(path.read_bytes() for path in Path("set").rglob("records/*.json"))
    expected = {"a.png": "stem", "b.png": "root", "day/d.png": "leaf"}
    assert (squares("set"), classes()) == ({"a": 0, "b": 1, "day/d": 3}, expected)
    assert statuses("set") == {"a": "done", "b": "done", "c": "started", "day/d": "done"}
    assert classes() == expected
    kept = [path.read_bytes() for path in Path("set/twigcut-edits").rglob("*.json")]
    assert all(record in kept for record in records)
    Path("set/images/a.png").rename("set/images/z.png")
    assert squares("set") == {"b": 1, "day/d": 3, "z": 0}
    state = Session(client_of(Path("set/images/day")), "day/d").do("undo")
    assert (len(state["draft"]["strokes"]), state["draft"]["class_number"]) == (2, 3)
    assert [each["name"] for each in state["classes"]] == ["root", "stem", "leaf"]


@pytest.mark.parametrize("is_copied", [False, True])
@pytest.mark.parametrize(
    ("pairs", "expected"),
    [([], {"1": 0, "2": 4}), ([("2.png", "1.png")], {"1": 4}), (SWAP, {"1": 4, "2": 0})],
)
def test_a_store_of_version_1_tells_its_images_by_their_outlines(run, pairs, expected, is_copied):
    for name, n in (("1", 0), ("2", 4)):
        draw(f"photos/{name}.png", n)
        label("photos", name, n)
    Path("photos/twigcut-edits/images.json").unlink()
    rename(*pairs)
    folder = Path(shutil.copytree("photos", "copy") if is_copied else "photos")
    assert squares(folder) == expected
    assert statuses(folder) == dict.fromkeys(expected, "done")
    assert squares(folder) == expected


def test_a_store_of_version_1_gives_no_mask_to_an_image_of_another_size(two):
    Path("photos/twigcut-edits/images.json").unlink()
    Image.new("L", (40, 24)).save("photos/1.png")
    assert squares("photos") == {"2": 2}
    assert statuses("photos") == {"1": "new", "2": "done", "3": "new"}
    assert list(Path("photos/twigcut-edits/detached").glob("*/masks/1.png"))


@pytest.mark.parametrize(
    "actions", [[stroke(3), "done"], ["undo"], [{"kind": "class", "number": 2}]]
)
def test_a_finished_mask_that_was_retouched_elsewhere_is_not_lost(two, actions):
    path = Path("photos/twigcut-edits/masks/1.png")
    twigcut.write_mask(path, square(4))
    retouched = path.read_bytes()
    for name in "12":
        Session(client_of(Path("photos")), name).do(*actions)
    kept = Path("photos/twigcut-edits/detached").glob("*/masks/*")
    assert [each.read_bytes() for each in kept] == [retouched]


@pytest.mark.parametrize("source", ["photos/twigcut-edits", "photos/twigcut-edits/masks"])
def test_the_store_itself_may_be_named(two, run, source):
    classes = [{"name": "tile", "colour": "#ff0000"}]
    client_of(Path("photos/twigcut-edits")).post("api/set_classes", json={"classes": classes})
    assert run("export", source, "--format", "coco", "-o", "coco.json")[0] == 0
    found = json.loads(Path("coco.json").read_text())
    assert [each["file_name"] for each in found["images"]] == ["1.png", "2.png"]
    assert (len(found["annotations"]), found["categories"]) == (2, [{"id": 1, "name": "tile"}])
