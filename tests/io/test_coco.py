import json
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO

import twigcut
from tests.editor.test_editor_server import Session, client_of
from twigcut.io.annotations import coco, run_lengths

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation")  # in pycocotools
FIXTURES = Path(__file__).parent / "fixtures"
SHAPE = (64, 80)


def box(left, top, right, bottom):
    return [[left, top, right, top, right, bottom, left, bottom]]


def encoded(mask):
    runs = coco_masks.encode(np.asfortranarray(mask, np.uint8))
    return runs | {"counts": runs["counts"].decode()}


def save(path, fields, folder=None):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(fields))
    for image in fields["images"] if folder else ():
        Path(folder).mkdir(parents=True, exist_ok=True)
        Image.new("L", SHAPE[::-1], len(str(folder))).save(Path(folder, image["file_name"]))


@pytest.fixture
def fields():
    """Two objects that overlap, one that they hide, one apart, and a crowd in two parts."""
    crowd = np.zeros(SHAPE, bool)
    crowd[40:50, 2:12] = crowd[40:50, 20:30] = True
    annotations = [
        (0, 0, box(12, 12, 14, 14), 0),
        (77, 0, box(10, 10, 30, 30), 0),
        (5, 0, box(25, 10, 45, 30), 0),
        (9, 2**40, [[50.5, 40.2, 75.1, 42.7, 60.3, 60.9]], 0),
        (900100000042, 17, encoded(crowd), 1),
    ]
    return {
        "info": {"description": "insects"},
        "licenses": [{"id": 4, "name": "CC BY"}],
        "images": [
            {"id": 42, "file_name": "a.png", "height": 64, "width": 80, "license": 4},
            {"id": 0, "file_name": "b.png", "height": 64, "width": 80},
        ],
        "annotations": [
            {"id": key, "image_id": 42, "category_id": category, "segmentation": outline}
            | {"iscrowd": is_crowd, "area": 1.5, "bbox": [1, 2, 3, 4], "attributes": {"k": key}}
            for key, category, outline, is_crowd in annotations
        ],
        "categories": [
            {"id": 0, "name": "ant", "supercategory": "insect"},
            {"id": 3, "name": "unused "},
            {"id": 17, "name": "bee"},
            {"id": 2**40, "name": "bee"},
        ],
    }


@pytest.fixture
def imported(run, fields):
    save("in/coco.json", fields, "in")
    assert run("import", "in/coco.json", "-o", "set")[0] == 0


def exported(run, source="set"):
    code, _, errors = run("export", source, "--format", "coco", "-o", "out.json")
    assert code == 0, errors
    return COCO("out.json"), errors


def test_what_came_in_goes_out(run, fields, imported):
    assert exported(run)[0].dataset == fields
    session = Session(client_of(Path("set")), "a")
    session.do("done")
    assert exported(run)[0].dataset == fields


def test_a_class_that_is_renamed_in_the_editor_keeps_its_id(run, fields, imported):
    session = Session(client_of(Path("set")), "a")
    classes = session.get("state").json()["classes"]
    classes[0]["name"] = "Formica"
    assert session.client.post("api/set_classes", json={"classes": classes}).is_success
    found = exported(run)[0]
    assert {key: each["name"] for key, each in found.cats.items()} == {
        each["id"]: each["name"] for each in fields["categories"]
    } | {0: "Formica"}
    assert found.dataset["annotations"] == fields["annotations"]


def test_ids_and_crowds_follow_a_retouched_mask(run, fields, imported):
    mask = twigcut.read_mask("set/masks/a.png").copy()
    mask[50:52, 2:12] = 3  # more of the crowd
    mask[10:12, 10:45] = 0  # less of the two that touch
    mask[2:5, 60:70] = 5  # a new object, of a new class
    twigcut.write_mask("set/masks/a.png", mask)
    Path("set/classes.txt").write_text("Formica\nunused\nbee\nbee\n")
    found, errors = exported(run)
    new = 900100000043
    assert [(k, each["category_id"], each["iscrowd"]) for k, each in found.anns.items()] == [
        (77, 0, 0),
        (5, 0, 0),
        (9, 2**40, 0),
        (900100000042, 17, 1),
        (new, 2**40 + 1, 0),
    ]
    assert "1 imported annotations, 0 of them crowds, match no object" in errors
    assert found.cats[0] == {"id": 0, "name": "Formica", "supercategory": "insect"}
    assert found.anns[9] == fields["annotations"][3]
    crowd = found.anns[900100000042]
    assert (crowd["area"], crowd["bbox"], list(crowd["segmentation"])) == (
        220,
        [2, 40, 28, 12],
        ["size", "counts"],
    )
    numbers = [1, 1, 4, 3, 5]
    masks = map(found.annToMask, found.anns.values())
    assert (sum(k * each for k, each in zip(numbers, masks, strict=True)) == mask).all()


def test_another_object_inherits_no_id_and_no_crowd_flag(run, imported):
    mask = np.zeros(SHAPE, int)
    mask[42:46, 4:8] = 3
    twigcut.write_mask("set/masks/a.png", mask)
    found, errors = exported(run)
    assert [(k, each["iscrowd"]) for k, each in found.anns.items()] == [(900100000043, 0)]
    assert "5 imported annotations, 1 of them crowds, match no object" in errors


def test_a_part_that_is_repainted_is_an_object_of_its_own(run, imported):
    mask = twigcut.read_mask("set/masks/a.png").copy()
    mask[40:42, 2:12] = 4
    twigcut.write_mask("set/masks/a.png", mask)
    *_, crowd, part = exported(run)[0].anns.values()
    assert [(each["category_id"], each["iscrowd"], each["area"]) for each in (crowd, part)] == [
        (17, 1, 180),
        (2**40, 0, 20),
    ]


def test_a_newer_record_is_refused(run, imported):
    path = Path("set/imported.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 2}))
    assert "newer format" in run("export", "set", "--format", "coco", "-o", "out.json")[2]


@pytest.mark.parametrize(
    "first", [{"name": "_background_"}, {"name": "insects", "supercategory": "none"}]
)
def test_a_placeholder_is_no_class_and_goes_out_again(run, fields, first):
    categories = [{"id": 0} | first, {"id": 17, "name": "bee", "supercategory": "insects"}]
    fields |= {"categories": categories, "annotations": fields["annotations"][-1:]}
    save("in/coco.json", fields, "in")
    run("import", "in", "-o", "set")
    assert Path("set/classes.txt").read_text() == "bee\n"
    assert exported(run)[0].dataset == fields


def test_label_studios_subsets_agree_and_open_tasks_are_no_truth(run, dataset):
    def imported(name, target, *options):
        source = FIXTURES / f"label-studio-{name}.json"
        errors = run("import", source, "--images", "beetles", "-o", target, *options)[2]
        assert Path(target, "classes.txt").read_text() == "ant\nbeetle\nmoth\n"
        found = {e.name: np.unique(e.truth).tolist() for e in twigcut.read_dataset(target)}
        return found, errors

    assert imported("subset", "subset")[0] == {"images/beetle3": [0, 3]}
    found, errors = imported("all", "set")
    assert found == {"images/beetle0": [0, 1, 3]}
    assert "no annotations: beetle1.png" in errors
    assert "has an outline: beetle2.png" in errors
    assert imported("all", "more", "--empty")[0] == found | {"images/beetle1": [0]}


def test_annotations_that_draw_nothing_are_counted(run, fields):
    fields["annotations"][0]["segmentation"] = [[50, 50, 70, 60]]
    fields["annotations"][1]["segmentation"] = box(90, 10, 99, 20)
    fields["annotations"][2]["segmentation"] = encoded(np.zeros(SHAPE))
    save("in/coco.json", fields, "in")
    errors = run("import", "in/coco.json", "-o", "set")[2]
    assert "1 annotations that have no outline" in errors
    assert "2 annotations cover no pixel" in errors


def test_cvats_subsets_lie_beside_their_annotations(run, fields):
    for subset in ("train", "val"):
        save(f"cvat/annotations/instances_{subset}.json", fields, f"cvat/images/{subset}")
    assert run("import", "cvat/annotations/instances_val.json", "-o", "val")[0] == 0
    assert twigcut.read_dataset("val").select(["a"])[0].image.max() == len("cvat/images/val")
    assert run("import", "cvat", "-o", "set")[0] == 0
    assert {each.name: each.image.max() for each in twigcut.read_dataset("set")} == {
        f"{subset}/{name}": len(f"cvat/images/{subset}")
        for subset in ("train", "val")
        for name in "ab"
    }
    found, errors = exported(run)
    assert (list(found.imgs), len(found.anns)) == ([42, 0, 43, 44], 10)
    assert [len(found.imgToAnns[key]) for key in found.imgs] == [5, 0, 5, 0]
    assert "2 images were imported with the id of another" in errors
    shutil.rmtree("cvat/images/val")
    assert "cannot find a.png" in run("import", "cvat", "-o", "other")[2]


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.999, 1])
def test_run_lengths_are_those_of_pycocotools(share):
    mask = np.random.default_rng(0).random((300, 200)) < share
    runs = encoded(mask)
    assert run_lengths.parse_counts(runs["counts"]) == run_lengths.count_runs(mask)
    assert (coco.rasterise([{"segmentation": runs}], mask.shape).objects == mask).all()


def test_an_object_costs_no_array_of_the_images_size():
    def extra_memory():
        for k in range(50):
            tracemalloc.reset_peak()
            before = tracemalloc.get_traced_memory()[0]
            yield {"segmentation": box(20 * k, 20 * k, 20 * k + 10, 20 * k + 10)}
            peaks.append(tracemalloc.get_traced_memory()[1] - before)

    peaks = []
    tracemalloc.start()
    try:
        assert coco.rasterise(extra_memory(), (1000, 1000)).areas == [100] * 50
    finally:
        tracemalloc.stop()
    assert max(peaks) < 100_000


def test_half_an_emoji_a_hidden_name_and_a_float_id_lose_nothing(run, fields):
    fields["images"][0]["file_name"] = ".a.png"
    fields["annotations"][1] |= {"note": "\U0001f41c \ud83d", "image_id": 42.0}
    save("in/coco.json", fields, "in")
    assert run("import", "in/coco.json", "-o", "set")[0] == 0
    found = exported(run)[0]
    assert (found.imgs[42]["file_name"], len(found.imgToAnns[42])) == ("a.png", 5)
    assert found.anns[77]["note"] == "\U0001f41c ?"
