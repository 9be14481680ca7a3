"""A mask that passes through the editor keeps its labels, its objects and their names."""

import csv
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from starlette.testclient import TestClient

import twigcut
from tests.editor.test_editor_server import Session, client_of
from twigcut._web import server
from twigcut.editor import given

SET = Path("set")
RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)


def add(name, *labels, dtype=np.uint8):
    """An image whose mask has a separate square for each label, or colour."""
    mask = np.zeros((20, 100, *np.shape(labels[0])), dtype)
    for k, label in enumerate(labels):
        mask[6:14, 4 + 12 * k : 12 + 12 * k] = label
    image = np.random.default_rng(list(name.encode())).integers(0, 255, (20, 100), np.uint8)
    for folder, pixels in (("images", image), ("masks", mask)):
        (SET / folder).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(SET / folder / f"{name}.png")


def name_classes(n):
    (SET / "classes.txt").write_text("".join(f"kind {k + 1}\n" for k in range(n)))


def objects(run):
    assert run("measure", SET, "--per-object", "-o", "table.csv")[0] == 0
    rows = csv.DictReader(Path("table.csv").read_text().splitlines())
    return [(row["file"], row["object"], row["class"], row["area"]) for row in rows]


def tops():
    return {each.name: each.truth.max() for each in twigcut.read_dataset(SET)}


@pytest.mark.parametrize(
    ("labels", "n_classes"),
    [
        ((7, 15, 20), 20),
        ((7, 7, 7), 20),
        ((1, 1, 1), 2),
        ((7, 15, 20, 20), 0),
        ((70, 80, 70), 80),
        ((3, 300, 1000), 0),
        ((255, 255, 255), 0),
        ((RED, GREEN, RED), 0),
    ],
)
def test_done_with_no_change_changes_nothing(run, labels, n_classes):
    for name in "ab":
        add(name, *labels, dtype=np.uint8 if np.max(labels) < 256 else np.uint16)
    if n_classes:
        name_classes(n_classes)
    truth, before = twigcut.read_dataset(SET)[0].truth, objects(run)
    assert len(before) == 6 or labels[0] == RED
    session = Session(client_of(SET / "images/a.png"), "a")
    assert session.do("done")["done"]
    assert session.pixels("finished").any()
    example = twigcut.read_dataset(SET).entries[0]
    assert "twigcut-edits" in example.mask.parts
    assert (example.read().truth == truth).all()
    assert objects(run) == before


@pytest.mark.parametrize("sample", [1, 100])
def test_a_colour_keeps_its_class_when_masks_are_added(run, sample, monkeypatch):
    monkeypatch.setattr(given, "SAMPLE", sample)
    add("a", RED)
    add("b", RED)
    add("c", GREEN)
    Session(client_of(SET), "a").do("done")
    add("d", BLUE)
    Session(client_of(SET), "c").do("done")
    add("e", GREEN)
    found = tops()
    assert (found["a"], found["c"]) == (found["b"], found["e"])
    assert sorted(set(found.values())) == [1, 2, 3]


@pytest.mark.parametrize("n_classes", [0, 20])
def test_a_sample_of_the_masks_is_enough_only_if_it_fixes_their_meaning(
    run, monkeypatch, n_classes
):
    sizes, settle = [], given.settle_masks
    monkeypatch.setattr(given, "SAMPLE", 3)
    monkeypatch.setattr(given, "settle_masks", lambda *a: sizes.append(len(a[1])) or settle(*a))
    for name, label in zip("abcd", (7, 15, 7, 7), strict=True):
        add(name, label)
    if n_classes:
        name_classes(n_classes)
    Session(client_of(SET), "a").do("done")
    assert (tops(), max(sizes)) == ({"a": 7, "b": 15, "c": 7, "d": 7}, 2 if n_classes else 4)


def test_renaming_one_of_80_classes_keeps_the_others(run):
    add("a", 2, 80)
    name_classes(80)
    client = client_of(SET)
    classes = client.get("api/overview").json()["classes"]
    client.post("api/set_classes", json={"classes": [classes[1] | {"name": "stem"}]})
    listed = (SET / "classes.txt").read_text().replace("kind 80", "last")
    (SET / "classes.txt").write_text(listed)
    names = [each["name"] for each in client_of(SET).get("api/overview").json()["classes"]]
    assert names == listed.replace("kind 2\n", "stem\n").splitlines()
    assert [row[2] for row in objects(run)] == ["stem", "last"]


@pytest.mark.parametrize(("ignore", "label"), [("255", -1), ("none", 255)])
def test_ignore_settles_a_doubt(run, monkeypatch, ignore, label):
    def serve(guard, _):
        link = guard._address.link("token")
        Session(TestClient(guard, base_url=link), "a").do("done")

    add("a", 1, 2, 255)
    monkeypatch.setattr(server, "serve", serve)
    monkeypatch.setattr("secrets.token_urlsafe", lambda _: "token")
    line = "edit", SET, "--no-browser", "--port", 0
    assert "--ignore" in run(*line)[2]
    assert run(*line, "--ignore", ignore)[0] == 0
    mask = twigcut.read_mask(SET / "twigcut-edits/masks/a.png")
    assert mask[10, [8, 20, 32]].tolist() == [1, 2, label]


def test_a_masks_own_pixel_size_outlasts_the_editor_and_a_repair(run):
    def area(source):
        assert run("measure", source, "-o", "table.csv")[0] == 0
        (row,) = csv.DictReader(Path("table.csv").read_text().splitlines())
        return row["unit"], float(row["area"])

    add("a", 255)
    mask = np.asarray(Image.open(SET / "masks/a.png"))
    Image.fromarray(mask).save(SET / "images/a.png")
    (SET / "masks/a.png").unlink()
    tifffile.imwrite(
        SET / "masks/a.tif", mask, imagej=True, resolution=(4, 2), metadata={"unit": "um"}
    )
    assert run("segment", SET / "images", "--prior", SET / "masks", "-o", "better")[0] == 0
    Session(client_of(SET), "a").do("done")
    assert area(SET) == area("better") == ("um", 8)
