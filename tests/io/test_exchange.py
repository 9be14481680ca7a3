import base64
import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
import shapely
from PIL import Image, ImageDraw
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO
from scipy import ndimage

import twigcut
from tests.editor.test_editor_server import Session, client_of
from twigcut.segmentation import matting

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation")  # in pycocotools
IMAGE = "beetles/images/beetle0.png"


def save_set(labels, name="set"):
    twigcut.write_mask(f"{name}/masks/a.png", labels)
    Path(name, "images").mkdir()
    Image.fromarray(np.uint8(labels * 37)).save(f"{name}/images/a.png")


def speckles(seed, blur):
    """Three objects with holes, islands in holes, stray pixels and pixels that meet at corners."""
    noise = ndimage.gaussian_filter(
        np.random.default_rng(seed).normal(size=(4, 47, 61)), (0, blur, blur)
    )
    return noise.argmax(axis=0)


def many():
    return np.kron(np.arange(1, 601).reshape(20, 30), np.pad(np.ones((3, 4), int), (0, 1)))


def decoded(path):
    coco = COCO(path)
    return sum(each["id"] * coco.annToMask(each).astype(int) for each in coco.anns.values())


@pytest.mark.parametrize(
    "labels", [speckles(0, 0), speckles(1, 1), speckles(2, 2), many()], ids=range(4)
)
def test_no_format_loses_a_pixel_or_an_object(run, labels):
    save_set(labels)
    for kind, target in (
        ("coco", "coco.json"),
        ("yolo", "yolo"),
        ("geojson", "qupath"),
        ("rhizovision", "roots"),
    ):
        options = ["--join-parts"] * (kind == "yolo")
        assert run("export", "set", "--format", kind, "-o", target, *options)[0] == 0
    assert (decoded("coco.json") == labels).all()
    assert run("import", "coco.json", "--images", "set/images", "-o", "again")[0] == 0
    assert (twigcut.read_mask("again/objects/a.png") == labels).all()
    assert (twigcut.read_dataset("again")[0].truth == (labels > 0)).all()

    y, x = np.indices(labels.shape) + 0.5
    shapes = [
        shapely.geometry.shape(each["geometry"])
        for each in json.loads(Path("qupath/a.geojson").read_text())["features"]
    ]
    assert shapely.is_valid(shapes).all()
    assert (
        sum(k * shapely.contains_xy(each, x, y) for k, each in enumerate(shapes, 1)) == labels
    ).all()
    for number, row in enumerate(Path("yolo/labels/a.txt").read_text().splitlines(), 1):
        ring = (np.array(row.split()[1:], float).reshape(-1, 2) * labels.shape[::-1]).round()
        assert (
            coco_masks.decode(coco_masks.frPyObjects([ring.ravel().tolist()], *labels.shape))[
                ..., 0
            ]
            == (labels == number)
        ).all()
    assert number == labels.max()
    assert Path("yolo/images/a.png").exists()
    assert (twigcut.read_image("roots/a.png") == 255 * (labels == 0)).all()

    assert run("measure", "again", "--per-object", "-o", "table.csv")[0] == 0
    areas = [
        float(row["area"]) for row in csv.DictReader(Path("table.csv").read_text().splitlines())
    ]
    assert areas == np.bincount(labels.ravel())[1:].tolist()
    session = Session(client_of(Path("again")), "a")
    session.do("done")
    assert (twigcut.read_mask("again/twigcut-edits/objects/a.png") == labels).all()


def test_a_masks_pieces_or_a_classs_pieces_are_the_objects(run):
    labels = np.array([[1, 0, 1, 0, 2, 2]] * 3)
    twigcut.write_mask("masks/labels.png", np.pad(labels, 4))
    twigcut.write_mask("masks/mask.png", np.pad(labels, 4) > 0)
    twigcut.write_mask("masks/none.png", 0 * labels)
    for options, expected in (([], [1, 1, 1, 1, 1]), (["--classes"], [1, 1, 2, 1, 1, 1])):
        run("export", "masks", "--format", "coco", "-o", "coco.json", *options)
        coco = json.loads(Path("coco.json").read_text())
        assert [each["category_id"] for each in coco["annotations"]] == expected
        assert (len(coco["images"]), coco["annotations"][-1]["bbox"]) == (3, [8, 4, 2, 3])


def coco_of(*segmentations, **changes):
    annotations = [
        {"image_id": 7, "category_id": 3 + 2 * k, "segmentation": each}
        for k, each in enumerate(segmentations)
    ]
    image = {"id": 7, "file_name": "C:\\photos\\beetle0.png", "height": 64, "width": 80}
    categories = [  # as Roboflow lists them
        {"id": 5, "name": "=spot", "supercategory": "all"},
        {"id": 0, "name": "all", "supercategory": "none"},
        {"id": 3, "name": "beetle", "supercategory": "all"},
    ]
    return {"images": [image], "annotations": annotations, "categories": categories} | changes


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_run_lengths_come_in_as_truth_prior_and_objects_in_the_editor(
    run, dataset, beetle, encoding
):
    packed = coco_masks.encode(np.asfortranarray(beetle.truth))
    runs = [
        packed | {"counts": packed["counts"].decode()},
        {"size": [64, 80], "counts": [0, 3, 64 * 80 - 3]},
    ]
    Path("beetles/coco.json").write_text(json.dumps(coco_of(*runs)), encoding)
    assert run("import", "beetles/coco.json", "-o", "set")[0] == 0
    expected = beetle.truth.astype(int)
    expected[:3, 0] = 2
    assert (twigcut.read_dataset("set")[0].truth == expected).all()
    assert run("segment", "set/images", "--prior", "set/masks", "-o", "out")[0] == 0
    state = Session(client_of(Path("set"))).get("state").json()
    assert [state["classes"][each["class_number"] - 1]["name"] for each in state["objects"]] == [
        "beetle",
        "=spot",
    ]
    run("measure", "set", "--per-object", "-o", "table.csv")
    assert ",2,'=spot," in Path("table.csv").read_text()


def test_labelme_shapes_and_groups(run, dataset):
    def text(pixels):
        file = io.BytesIO()
        Image.fromarray(pixels).save(file, "PNG")
        return base64.b64encode(file.getvalue()).decode()

    shapes = [
        {"label": "leaf", "points": [[2, 2], [12, 2], [2, 12]], "group_id": 1},
        {"label": "leaf", "points": [[30, 9], [20, 3]], "shape_type": "rectangle", "group_id": 1},
        {"label": "bug", "points": [[50, 30], [50, 36]], "shape_type": "circle", "group_id": None},
        {
            "label": "bug",
            "points": [[5, 50], [7, 52]],
            "shape_type": "mask",
            "mask": text(np.eye(3, dtype=np.uint8)),
        },
        {"label": "_background_", "points": [[50, 30], [51, 31]], "shape_type": "rectangle"},
    ]
    fields = {"imagePath": "../gone/é.png", "imageHeight": 64, "imageWidth": 80, "shapes": shapes}
    Path("notes").mkdir()
    Path("notes/é.json").write_text(
        json.dumps(fields | {"imageData": text(twigcut.read_image(IMAGE))})
    )
    assert run("import", "notes", "-o", "set")[0] == 0
    objects, classes = (twigcut.read_mask(f"set/{part}/é.png") for part in ("objects", "masks"))
    places = [4, 9, 35, 51, 51, 30], [4, 30, 50, 6, 5, 50]
    assert (objects[*places].tolist(), classes[*places].tolist()) == (
        [1, 1, 2, 3, 0, 0],
        [2, 2, 1, 1, 0, 0],
    )
    assert Path("set/classes.txt").read_text() == "bug\nleaf\n"


def test_root_painters_strokes_become_a_partial_truth(run, dataset, beetles):
    paints = np.uint8([[0, 0, 0, 0], [0, 255, 0, 180], [255, 0, 0, 180]])
    for part, beetle, seeds in (
        ("train", beetles[0], beetles[0].seeds),
        ("val", beetles[1], beetles[1].seeds & 1),
    ):
        Path("project/annotations", part).mkdir(parents=True)
        Image.fromarray(paints[seeds]).save(f"project/annotations/{part}/{beetle.name}.png")
    assert run("import", "project", "--images", "beetles/images", "-o", "set")[0] == 0
    first, second = twigcut.read_dataset("set")
    assert (first.truth == beetles[0].seeds.astype(int) - 1).all()
    assert second.truth.max() == 0
    assert (
        twigcut.score(beetles[0].truth, Session(client_of(Path("set"))).pixels("mask"))["iou"] > 0.9
    )


SQUARE = [[1, 1, 9, 1, 9, 9]]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ([1], "neither COCO nor labelme"),
        (coco_of([]), "not boxes alone"),
        (coco_of(SQUARE, categories=[]), "not listed"),
        (coco_of([[1, "x"]]), "annotations[0].segmentation[0][1] is no number"),
        (coco_of([[1, 1, 9, 1, 9, 9, 5]]), "an x without its y"),
        (coco_of(SQUARE, images=[{"id": 7}]), "images[0].file_name is missing"),
        (coco_of({"size": [64, 80], "counts": ""}), "do not add up"),
        (coco_of({"size": [64, 80], "counts": "04"}), "do not add up"),
        (coco_of({"size": [64, 80], "counts": "04lo"}), "cut short"),
        (coco_of({"size": [64, 80], "counts": "b'04lo4'"}), "damaged"),
        (coco_of({"size": [64, 80], "counts": [5121, -1]}), "do not add up"),
        (coco_of({"size": [64, 80], "counts": [5]}), "do not add up"),
        (coco_of({"size": [8, 8], "counts": "04"}), "another size"),
        (
            coco_of(
                SQUARE, images=[{"id": 7, "file_name": "beetle0.png", "height": 80, "width": 64}]
            ),
            "sizes differ",
        ),
        (
            coco_of(
                SQUARE, images=[{"id": 7, "file_name": "../masks/x.png", "height": 8, "width": 8}]
            ),
            "cannot find x.png",
        ),
        (
            coco_of(
                SQUARE,
                images=[{"id": 7, "file_name": "beetle0.png", "height": 10**5, "width": 10**5}],
            ),
            "sizes differ",
        ),
    ],
)
def test_bad_annotations_are_named_and_leave_nothing_behind(run, dataset, fields, message):
    Path("bad.json").write_text(json.dumps(fields))
    code, _, errors = run("import", "bad.json", "--images", "beetles/images", "-o", "set")
    assert (code, message in errors) == (1, True), errors
    assert {path.name for path in Path().iterdir()} == {"bad.json", "beetles"}


def test_a_colour_is_one_class_in_a_folder_and_a_changed_mask_wins(run):
    paints, labels = np.uint8([[0, 0, 0], [0, 255, 0], [255, 0, 0]]), np.pad([[1, 0, 2]], 3)
    Path("masks").mkdir()
    for name, shown in (("a", labels), ("b", labels * (labels == 2))):
        Image.fromarray(paints[shown]).save(f"masks/{name}.png")
    run("export", "masks", "--classes", "--format", "coco", "-o", "coco.json")
    assert [e["category_id"] for e in json.loads(Path("coco.json").read_text())["annotations"]] == [
        1,
        2,
        2,
    ]
    run("import", "coco.json", "--images", "masks", "-o", "set")
    twigcut.write_mask("set/masks/b.png", np.pad([[2, 2, 1]], 3))
    assert "no longer matches" in run("measure", "set", "--per-object", "-o", "table.csv")[2]
    assert "b.png,1,class 2,px,2.0" in Path("table.csv").read_text()


def test_overlaps_are_reported_and_inputs_are_safe(run, dataset):
    Path("two.json").write_text(json.dumps(coco_of(SQUARE, SQUARE)))
    assert "overlap in" in run("import", "two.json", "--images", "beetles/images", "-o", "set")[2]
    assert "exists already" in run("import", "two.json", "-o", "beetles")[2]
    for kind in ("rhizovision", "cutout"):
        assert (
            "exists already" in run("export", "beetles", "--format", kind, "-o", "beetles/masks")[2]
        )
    assert run("export", "beetles", "--format", "cutout", "-o", "cut")[0] == 0
    assert (twigcut.read_image("cut/beetle0.png")[0] == 255).all()  # transparent


def test_a_cut_out_is_soft_keeps_a_hair_and_has_no_fringe():
    fine = Image.new("L", (480, 480))
    ImageDraw.Draw(fine).circle((160, 240), 101, 255)
    ImageDraw.Draw(fine).line([160, 240, 460, 130], 255, 8)
    alpha = ndimage.gaussian_filter(np.asarray(fine.reduce(4)) / 255, 0.5)[..., None]
    front, back = np.array([200, 40, 30]), np.array([20, 220, 60])
    rgba = matting.cut_out(np.uint8(alpha * front + (1 - alpha) * back), alpha[..., 0] > 0.5)
    found, edge = rgba[..., 3:] / 255, (alpha[..., 0] > 0.02) & (alpha[..., 0] < 0.98)
    assert np.abs(found - alpha)[edge].mean() < 0.4 * np.abs((alpha > 0.5) - alpha)[edge].mean()
    assert (found * np.abs(rgba[..., :3] - front))[edge].mean() < 8  # a hard cut has 20
    assert found[alpha > 0.5].min() >= 0.4
    assert not rgba[ndimage.minimum_filter(alpha[..., 0] < 0.5, 5)].any()
