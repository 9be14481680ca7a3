import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import twigcut

FIXTURES = Path(__file__).parent / "fixtures"
FIELDS = json.loads((FIXTURES / "labelme.json").read_text())


def save(path, **changes):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps({k: v for k, v in (FIELDS | changes).items() if v != ...}))


def test_shapes_have_the_pixels_that_labelme_gives_them(run):
    assert run("import", FIXTURES / "labelme.json", "-o", "set")[0] == 0
    classes, instances, _ = np.moveaxis(np.array(Image.open(FIXTURES / "labelme-drawn.png")), 2, 0)
    truth = twigcut.read_dataset("set")[0].truth
    assert (truth == classes.astype(np.int8)).all()
    assert (twigcut.read_mask("set/objects/scan.png") == instances * (truth > 0)).all()
    assert Path("set/classes.txt").read_text() == "bug\nleaf\nroot\n"


@pytest.mark.parametrize("size", [{}, {"imageHeight": ..., "imageWidth": ...}])
def test_the_image_is_found_by_its_relative_path(run, size):
    save("labels/a.json", imageData=None, **size)
    Path("scans").mkdir()
    tifffile.imwrite("scans/scan.tif", np.zeros((64, 80), np.uint16))
    assert run("import", "labels", "-o", "set")[0] == 0
    assert twigcut.read_dataset("set")[0].truth[5, 20] == 2


@pytest.mark.parametrize(
    ("on_disk", "expected"),
    [((64, 80), "scan.tif"), (None, "scan.jpg"), ((32, 40), "scan.jpg"), ((5, 64, 80), "scan.jpg")],
)
def test_the_embedded_image_stands_in_for_a_file_that_does_not_fit(run, on_disk, expected):
    save("labels/a.json", imagePath="scan.tif")
    if on_disk:
        tifffile.imwrite(
            "labels/scan.tif",
            np.zeros(on_disk, np.uint16),
            metadata={"axes": "ZYX"[-len(on_disk) :]},
        )
    assert run("import", "labels", "-o", "set")[0] == 0
    assert [path.name for path in Path("set/images").iterdir()] == [expected]
    assert twigcut.read_dataset("set")[0].image.shape == (64, 80)


@pytest.mark.parametrize("n_classes", [0, 1, 300])
def test_what_is_ignored_is_unknown(run, n_classes):
    def pixel(label, k):
        return {"label": label, "points": [[k % 80, k // 80]] * 2, "shape_type": "rectangle"}

    save("labels/a.json", imagePath="a", shapes=[pixel("__ignore__", 0)])
    shapes = [pixel(f"{k:03}", k) for k in range(n_classes)]
    save("labels/b.json", imagePath="b", shapes=[*shapes, pixel("__ignore__", n_classes)])
    assert run("import", "labels", "-o", "set")[0] == 0
    first, second = (each.truth.ravel().tolist() for each in twigcut.read_dataset("set"))
    assert first[:2] == [-1, 0]
    assert second[: n_classes + 2] == [*range(1, n_classes + 1), -1, 0]


def test_folders_may_name_their_images_alike(run):
    save("labels/monday/a.json", imagePath="")
    shutil.copytree("labels/monday", "labels/tuesday")
    assert run("import", "labels", "-o", "set")[0] == 0
    assert [each.name for each in twigcut.read_dataset("set")] == ["monday/a", "tuesday/a"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"imageData": "AAAA"}, "imageData in a.json is damaged"),
        ({"imageData": None}, "cannot find scan.tif"),
        ({"shapes": [{"label": "a", "points": []}]}, "shapes[0].points is empty"),
        (
            {"shapes": [{"label": "a", "points": [[1, 1]], "shape_type": "cuboid"}]},
            "shape_type is of a kind that",
        ),
        ({"shapes": [{"label": "a", "points": [[1, 1]], "shape_type": "mask"}]}, "mask shape"),
    ],
)
def test_bad_files_are_named(run, changes, message):
    save("a.json", **changes)
    code, _, errors = run("import", "a.json", "-o", "set")
    assert (code, message in errors) == (1, True), errors


def test_an_accent_may_be_spelt_as_macos_does(run):
    save("a.json", imagePath="ka\u0308fer.png", imageData=None)
    Image.new("L", (80, 64)).save("k\u00e4fer.png")
    assert run("import", "a.json", "-o", "set")[0] == 0
    assert twigcut.read_dataset("set")[0].truth[5, 20] == 2
