"""COCO's objects, classes and ids survive every command that they pass through."""

import csv
import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import twigcut
from tests.editor.test_editor_server import Session, client_of
from tests.io.test_coco import box, encoded, exported

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation")  # in pycocotools
SHAPE = (66, 130)
CATEGORIES = [k for k in range(91) if k % 8 != 5][:80]
USED = [CATEGORIES[k] for k in (0, 1, 6, 15, 60, 78, 79)]


def make_coco(prefix=""):
    """Write 53 objects in 7 of 80 classes on three images. Some touch, and three are crowds."""
    images = [
        {"id": key, "file_name": f"{prefix}{name}.png", "height": SHAPE[0], "width": SHAPE[1]}
        for key, name in ((0, "a"), (70, "b"), (9, "c"))
    ]
    rng, annotations = np.random.default_rng(0), []
    pixels = rng.normal(50, 4, (3, *SHAPE, 3))
    for k in range(53):
        row, column = divmod(k // 3, 6)
        top, left = 4 + 20 * row + k % 3, 4 + 20 * column
        width, is_crowd = 20 if column == 0 else 12, k in (9, 22, 50)
        mask = np.zeros(SHAPE, bool)
        mask[top : top + 12, left : left + width] = True
        mask[:, left + 5 : left + 8] &= not is_crowd
        pixels[k % 3][mask] += 150
        outline = encoded(mask) if is_crowd else box(left, top, left + width, top + 12)
        annotations.append(
            {"id": 3 * k, "image_id": images[k % 3]["id"], "category_id": USED[k // 6 % 7]}
            | {"iscrowd": int(is_crowd), "segmentation": outline}
        )
    Path("in", prefix).mkdir(parents=True)
    for image, each in zip(images, pixels, strict=True):
        Image.fromarray(each.astype(np.uint8)).save(Path("in", image["file_name"]))
    categories = [{"id": key, "name": f"kind {key}"} for key in CATEGORIES]
    fields = {"images": images, "annotations": annotations, "categories": categories}
    Path("in/coco.json").write_text(json.dumps(fields))
    return fields


def identities(fields):
    keys = "id", "image_id", "category_id", "iscrowd"
    return sorted(tuple(each[key] for key in keys) for each in fields["annotations"])


def rename(prefix, *pairs, parts=("images", "masks", "objects")):
    for old, new in pairs:
        for part in parts:
            Path(f"set/{part}/{prefix}{old}.png").rename(f"set/{part}/{prefix}{new}.png")


@pytest.mark.parametrize(
    ("prefix", "prior"), [("", "set/masks"), ("images/", "set/masks"), ("images/", "set")]
)
def test_53_objects_in_7_classes_survive(run, prefix, prior):
    fields = make_coco(prefix)
    assert run("import", "in/coco.json", "-o", "set")[0] == 0
    session = Session(client_of(Path("set/images")), f"{prefix}a")
    stroke = {"kind": "stroke", "tool": "object", "size": 3, "points": [[70, 15], [70, 18]]}
    session.do({"kind": "reopen", "number": 4}, stroke, "done")
    rename(prefix, ("b", "x"), ("a", "b"), ("c", "a"))
    code, _, errors = run("segment", "set/images", "--prior", prior, "-o", "better")
    assert (code, "lacks the editor's work" in errors) == (0, prior != "set"), errors
    names = {key: f"{prefix}{name}.png" for key, name in ((0, "b"), (70, "x"), (9, "a"))}
    for source in ("set", "set/masks", "better"):
        assert run("measure", source, "--per-object", "-o", "table.csv")[0] == 0
        rows = csv.DictReader(Path("table.csv").read_text().splitlines())
        assert Counter((row["file"], row["class"]) for row in rows) == Counter(
            (names[each["image_id"]], f"kind {each['category_id']}")
            for each in fields["annotations"]
        )
        found = exported(run, source)[0]
        assert identities(found.dataset) == identities(fields)
        assert found.dataset["categories"] == fields["categories"]
        assert {key: each["file_name"] for key, each in found.imgs.items()} == names
        if source != "better":
            assert found.annToMask(found.anns[27])[18, 70] == (source == "set")


def test_a_data_set_as_prior_has_the_editors_masks(run):
    make_coco()
    run("import", "in/coco.json", "-o", "set")
    Session(client_of(Path("set")), "a").do(
        {"kind": "reopen", "number": 3}, {"kind": "class", "number": 33}, "done"
    )
    rename("", ("a", "z"), parts=["images"])
    assert run("segment", "set", "--prior", "set", "-o", "better")[0] == 0
    assert twigcut.read_mask("better/z.png")[10, 50] == 33
    assert exported(run, "better")[0].anns[18]["category_id"] == CATEGORIES[32]
    assert run("segment", "set", "--click", "9,9", "-o", "better")[0] == 0
    assert not list(Path("better").glob("[!.]*.json"))


def test_a_copy_or_a_new_image_takes_no_imported_id(run):
    make_coco()
    run("import", "in/coco.json", "-o", "set")
    for part in ("images", "masks", "objects"):
        Path(f"set/{part}/0.png").write_bytes(Path(f"set/{part}/a.png").read_bytes())
        Path(f"set/{part}/b.png").unlink()
    Image.open("set/images/c.png").save("set/images/c.tif")
    Path("set/images/c.png").unlink()
    found = {each["file_name"]: key for key, each in exported(run)[0].imgs.items()}
    assert found == {"0.png": 71, "a.png": 0, "c.tif": 9}


def test_an_object_that_was_edited_much_keeps_its_id(run):
    fields = make_coco()
    run("import", "in/coco.json", "-o", "set")
    for part in ("masks", "objects"):
        labels = twigcut.read_mask(f"set/{part}/a.png").copy()
        labels[4:16, 44:53] = 0
        twigcut.write_mask(f"set/{part}/a.png", labels)
    found = exported(run)[0]
    assert (identities(found.dataset), found.anns[18]["area"]) == (identities(fields), 36)
