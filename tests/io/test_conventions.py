"""A value in a mask means the same in a whole data set, or twigcut asks what it means."""

import csv
import json
from pathlib import Path
from types import SimpleNamespace

import nibabel
import numpy as np
import pytest
import rasterio
import tifffile
from PIL import Image
from scipy import ndimage

import twigcut
from twigcut.evaluation import report
from twigcut.io.classes import ClassList, LabelClass, write_classes

SHAPE = 40, 60
Y, X = np.indices(SHAPE)
#: Two bars on 0.
BARS = np.zeros(SHAPE, np.uint8)
BARS[8:14, 10:50], BARS[24:30, 10:40] = 1, 2
DISTANCE = np.hypot(Y - 20, X - 28) - 12
#: A disc, and a ring around it.
RINGED = np.select([DISTANCE < 0, DISTANCE < 3], [2, 1])
VOC = [(0, 0, 0), (128, 0, 0), (0, 128, 0), (128, 128, 0), (0, 0, 128), (128, 0, 128)]
VOC += [(0, 128, 128), (128, 128, 128), (64, 0, 0), (192, 0, 0), (64, 128, 0), (192, 128, 0)]
VOID = 224, 224, 192


def paint(labels, *values, dtype=np.uint8):
    return np.array(values, dtype)[labels]


def make_set(root, masks, names=None):
    for part in ("images", "masks"):
        (root / part).mkdir(parents=True, exist_ok=True)
    for k, mask in enumerate(masks):
        Image.new("L", SHAPE[::-1]).save(root / "images" / f"{k:02}.png")
        picture = mask if isinstance(mask, Image.Image) else Image.fromarray(mask)
        picture.save(root / "masks" / f"{k:02}.png")
    if names:
        (root / "classes.txt").write_text("\n".join(names))
    return root


def labels_in(root, **options):
    return [np.unique(each.truth).tolist() for each in twigcut.read_dataset(root, **options)]


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


@pytest.mark.parametrize("seed", range(40))
def test_any_labels_that_we_write_read_back_the_same(tmp_path, seed):
    rng = np.random.default_rng(seed)
    pool = [1, 2, 3, 99, 100, 127, 128, 200, 254, 255, 256, 1000, 65535]
    classes = np.append(0, rng.choice(pool, rng.integers(1, 6), replace=False))
    if seed % 8 == 0:
        classes = np.arange(rng.choice([200, 256, 700]))
    make_set(tmp_path, [])
    written = []
    for k in range(5):
        some = rng.choice(classes, rng.integers(1, len(classes) + 2))
        if rng.random() < 0.5:
            some = np.append(some[: rng.integers(len(some) + 1)], -1)
        side = rng.choice([1, 2, 10])  # down to noise
        labels = np.kron(
            rng.choice(some, np.divide(SHAPE, side).astype(int)), np.ones((side, side), int)
        )
        if k == 0:  # or a gradient
            labels = np.sort(some)[X * len(some) // SHAPE[1]]
        written.append(np.pad(labels[1:-1, 1:-1], 1))
        path = tmp_path / "masks" / f"{k}{rng.choice(['.png', '.tif', '.nii', '.nii.gz'])}"
        Image.new("L", SHAPE[::-1]).save(image := tmp_path / "images" / f"{k}.png")
        # Alone, 0 and 255 are a plain mask.
        is_counted = rng.random() < 0.5 or labels.max() == 255
        twigcut.write_mask(path, written[-1], classes.max() + 1 if is_counted else None)
        assert np.array_equal(twigcut.read_mask(path), written[-1])
        assert np.array_equal(twigcut.read_mask(path, image=image), written[-1])
    for example, labels in zip(twigcut.read_dataset(tmp_path), written, strict=True):
        assert np.array_equal(example.truth, labels)


def test_near_colours_are_never_merged(tmp_path):
    make_set(tmp_path, [paint(np.minimum(BARS, 1), VOC[0], colour) for colour in VOC[1:]])
    assert labels_in(tmp_path, background=0) == labels_in(tmp_path)
    assert sorted(top for _, top in labels_in(tmp_path)) == list(range(1, len(VOC)))


def test_grey_classes_keep_their_numbers_where_they_are_alone(tmp_path):
    make_set(tmp_path, [paint(BARS, 0, *greys) for greys in [(100, 200), (100, 0), (0, 200)]])
    assert labels_in(tmp_path) == [[0, 100, 200], [0, 100], [0, 200]]
    assert twigcut.read_mask(tmp_path / "masks" / "01.png").max() == 100


def test_plain_masks_of_two_programs_have_one_object(tmp_path):
    deep = paint(BARS, 0, 65535, 65535, dtype=np.uint16)
    make_set(tmp_path, [paint(BARS, 0, 1, 1), paint(BARS, 0, 255, 255), deep])
    assert labels_in(tmp_path) == [[0, 1]] * 3
    (tmp_path / "masks" / "01.png").unlink()
    Image.fromarray(paint(BARS, 0, 255, 255)).save(tmp_path / "masks" / "01.jpg")
    assert all(np.array_equal(each.truth, BARS > 0) for each in twigcut.read_dataset(tmp_path))


@pytest.mark.parametrize(
    ("masks", "doubt"),
    [
        ([paint(BARS, 0, 1, 255)], 255),
        ([paint(BARS, 0, 254, 255)], 255),
        ([paint(BARS, 0, 128, 255)], 128),
        ([paint(BARS, 3, 17, 255, dtype=np.uint16)], 255),
        ([paint(BARS, 0, 1, 2), paint(BARS, 0, 255, 0)], 255),
    ],
)
def test_a_doubt_names_the_file_and_the_option(tmp_path, masks, doubt):
    make_set(tmp_path, masks)
    with pytest.raises(twigcut.InputError, match=rf"{len(masks) - 1}\.png .*--ignore {doubt}"):
        twigcut.read_dataset(tmp_path)
    assert -1 in labels_in(tmp_path, background=0, ignore=doubt)[-1]
    assert labels_in(tmp_path, background=0, ignore="none")[-1] == np.unique(masks[-1]).tolist()


def test_a_trimap_needs_no_option_unless_its_labels_are_classes(run):
    root = make_set(Path("set"), [paint(RINGED, 0, 128, 255), paint(RINGED, 0, 128, 0)])
    assert labels_in(root) == [[-1, 0, 1], [-1, 0]]
    command = "measure", "set/masks", "--classes", "--per-object", "-o", "t.csv"
    assert "--ignore 128" in run(*command)[2]
    assert run(*command, "--ignore", "none")[0] == 0
    assert [row["class"] for row in rows_of("t.csv")] == ["class 128", "class 255", "class 128"]


def test_a_class_list_says_what_is_unknown(tmp_path):
    make_set(tmp_path, [paint(BARS, 0, 1, 255), paint(BARS, 0, 1, 2)], ["root", "shoot"])
    assert labels_in(tmp_path) == [[-1, 0, 1], [0, 1, 2]]
    write_classes(tmp_path, ClassList(classes=(LabelClass(number=255, name="leaf"),), ignore=2))
    assert labels_in(tmp_path) == [[0, 1, 255], [-1, 0, 1]]


def test_pascal_voc_names_its_void_and_numbers_its_colours(tmp_path):
    picture = Image.fromarray(paint(RINGED, 0, 255, 8))
    picture.putpalette(np.uint8([*VOC, *[VOC[1]] * (255 - len(VOC)), VOID]).tobytes())
    assert labels_in(make_set(tmp_path / "a", [picture])) == [[-1, 0, 8]]
    assert labels_in(make_set(tmp_path / "b", [picture.convert("RGB")])) == [[-1, 0, 1]]
    assert labels_in(make_set(tmp_path / "c", [picture.convert("RGB")], "abcdefghi")) == [
        [-1, 0, 8]
    ]


def test_palettes_that_were_numbered_anew_count_by_colour(tmp_path):
    pictures = [Image.fromarray(np.minimum(BARS, 1)) for _ in range(2)]
    for picture, colour in zip(pictures, VOC[1:], strict=False):
        picture.putpalette([0, 0, 0, *colour])
    assert labels_in(make_set(tmp_path, pictures)) == [[0, 2], [0, 1]]


@pytest.mark.parametrize(("values", "background"), [((2, 1, 1), "2"), ((10, 200, 200), "10")])
def test_a_mask_with_no_zero_is_not_all_object(run, values, background):
    Image.fromarray(paint(BARS, *values)).save("m.png")
    errors = run("measure", "m.png", "-o", "t.csv")[2]
    assert "m.png" in errors
    assert "--background" in errors
    assert run("measure", "m.png", "-o", "t.csv", "--background", background)[0] == 0
    assert float(rows_of("t.csv")[0]["area"]) == np.count_nonzero(BARS)


def test_regions_are_measured_only_once_the_user_says_that_none_is_background(run):
    Image.fromarray(np.uint8(1 + X // 30 + 2 * (Y // 20))).save("m.png")
    assert "--background 0" in run("measure", "m.png", "-o", "t.csv")[2]
    assert run("measure", "m.png", "-o", "t.csv", "--background", "0")[0] == 0
    assert float(rows_of("t.csv")[0]["area"]) == X.size


@pytest.mark.parametrize(
    ("odd", "cause"),
    [
        (paint(BARS, 255, 0, 0), "seems inverted"),
        (paint(BARS, (0, 0), (0, 255), (0, 255)), "black on transparency"),
        (np.uint8(80 / (1 + np.exp(DISTANCE))), "nowhere half"),
        (np.uint8(255 / (1 + np.exp(DISTANCE))), "is a soft mask"),
    ],
)
def test_one_mask_that_is_unlike_the_rest_fails_alone(run, odd, cause):
    good = paint(BARS, 0, *[(255, 255), (1, 2)][cause == "is a soft mask"])
    root = make_set(Path("set"), [good, good, odd, good])
    with pytest.raises(twigcut.FileError, match=rf"02\.png .*{cause}"):
        twigcut.read_dataset(root)[2]
    make_set(Path("results"), [good] * 4)
    (root / "seeds").mkdir()
    for k in range(4):
        Image.fromarray(1 + np.minimum(BARS, good)).save(f"set/seeds/{k:02}.png")
    for command in (["score", "set/masks", "results/masks"], ["evaluate", "set"]):
        code, output, errors = run(*command, "--json")
        assert (code, cause in errors) == (1, True)
        assert [each["name"] for each in json.loads(output)["images"]] == ["00", "01", "03"]
    code, _, errors = run("measure", "set/masks", "-o", "t.csv")
    assert (code, cause in errors) == (1, True)
    assert [float(row["area"]) for row in rows_of("t.csv")] == [np.count_nonzero(BARS)] * 3


def test_a_mask_that_only_seems_inverted_is_read_once_the_user_says_so(tmp_path):
    good = paint(BARS, 0, 255, 255)
    make_set(tmp_path, [good, good, ~good, good])
    assert np.array_equal(twigcut.read_dataset(tmp_path, "black")[2].truth, BARS == 0)


@pytest.mark.parametrize(
    "values", [(1, 2, 2), (2, 1, 1), (1, 2, 3), (3, 2, 1), (9, 50, 200), (1, 255, 255)]
)
def test_read_mask_asks_for_the_background_where_no_pixel_is_0(tmp_path, values):
    Image.fromarray(paint(BARS, *values)).save(path := tmp_path / "m.png")
    with pytest.raises(twigcut.InputError, match=r"no pixel of .*m\.png is 0.*background="):
        twigcut.read_mask(path)
    assert np.array_equal(twigcut.read_mask(path, values[0]) > 0, BARS > 0)
    assert np.array_equal(twigcut.read_mask(path, 0, ignore="none"), paint(BARS, *values))


def test_regions_keep_their_numbers_unless_seeds_count_alike(run):
    regions = np.uint8(1 + X // 30 + 2 * (Y // 20))
    root = make_set(Path("set"), [regions])
    assert np.array_equal(twigcut.read_mask("set/masks/00.png"), regions)
    assert labels_in(root) == [[1, 2, 3, 4]]
    (root / "seeds").mkdir()
    Image.fromarray(regions * (Y % 20 == 10)).save("set/seeds/00.png")
    assert np.array_equal(twigcut.read_dataset(root)[0].truth, regions - 1)
    twigcut.write_mask("found.png", regions - 1)
    command = "score", "set/masks/00.png", "found.png", "--json"
    assert "--background" in run(*command)[2]
    assert json.loads(run(*command, "--background", "1")[1])["mean"]["iou"] == 1


def test_a_prediction_with_no_0_names_its_own_option(run):
    twigcut.write_mask("truth.png", BARS > 0)
    Image.fromarray(paint(BARS, 1, 2, 2)).save("found.png")
    command = "score", "truth.png", "found.png", "--json"
    assert "--prediction-background" in run(*command)[2]
    assert json.loads(run(*command, "--prediction-background", "1")[1])["mean"]["iou"] == 1


def write_geotiff(path, values, nodata):
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(2, 0, 500, 0, -2, 900)}
    with rasterio.open(
        path, "w", "GTiff", *SHAPE[::-1], 1, dtype=values.dtype, nodata=nodata, **place
    ) as file:
        file.write(values, 1)
        if nodata is None:
            file.write_mask(BARS != 2)
    return path


@pytest.mark.parametrize(
    ("dtype", "label", "nodata"),
    [
        ("u1", 1, 255),
        ("u1", 255, 3),
        ("u1", 255, None),
        ("u2", 1, 65535),
        ("i2", 1, -9999),
        ("f4", 1, np.nan),
        ("f4", 0.9, -3.4028234663852886e38),
    ],
)
def test_a_masks_no_data_is_unknown(tmp_path, dtype, label, nodata):
    values = paint(BARS, 0, label, nodata or 0, dtype=dtype)
    path = write_geotiff(tmp_path / "m.tif", values, nodata)
    assert np.array_equal(twigcut.read_mask(path), paint(BARS, 0, 1, -1, dtype=int))


def test_a_no_data_tag_takes_neither_the_background_nor_the_only_object(tmp_path):
    plain, path = paint(BARS, 0, 255, 255), tmp_path / "m.tif"
    assert np.array_equal(twigcut.read_mask(write_geotiff(path, plain, 0)), BARS > 0)
    with pytest.raises(twigcut.InputError, match="--ignore none"):
        twigcut.read_mask(write_geotiff(path, plain, 255))
    assert np.array_equal(twigcut.read_mask(path, ignore="none"), BARS > 0)
    with pytest.raises(twigcut.InputError, match="--background"):
        twigcut.read_mask(write_geotiff(path, paint(BARS, -9999, 1, 1, dtype="i2"), -9999))
    assert np.array_equal(twigcut.read_mask(path, "-1"), BARS > 0)


def test_no_data_among_seeds_is_unmarked(tmp_path):
    path = write_geotiff(tmp_path / "s.tif", paint(BARS, 255, 1, 2), 255)
    assert np.array_equal(twigcut.read_seeds(path, 1), BARS)


@pytest.mark.parametrize("quality", [75, 90, 95, 100])
def test_a_mask_that_once_was_a_jpeg_is_plain(tmp_path, beetle, quality):
    Image.fromarray(beetle.truth * 255).save(tmp_path / "m.jpg", quality=quality)
    Image.open(tmp_path / "m.jpg").save(tmp_path / "m.png")
    assert np.array_equal(twigcut.read_mask(tmp_path / "m.png"), beetle.truth)


def test_a_resized_mask_of_thin_lines_is_soft(tmp_path):
    lines = Image.fromarray(np.uint8((Y == 10) | (X == 40) | (X == Y)) * 255)
    (larger := lines.resize((120, 80), Image.BILINEAR)).save(tmp_path / "m.png")
    assert np.array_equal(twigcut.read_mask(tmp_path / "m.png"), np.array(larger) > 127)


def test_a_lookup_table_leaves_a_soft_mask_soft(tmp_path):
    soft = np.uint8(255 / (1 + np.exp(DISTANCE)))
    tifffile.imwrite(tmp_path / "m.tif", soft, imagej=True, photometric="miniswhite")
    assert np.array_equal(twigcut.read_mask(tmp_path / "m.tif"), soft > 127)


def test_imagejs_inverting_table_leaves_the_object_at_255(tmp_path):
    table = np.tile(np.arange(255, -1, -1, dtype=np.uint16) * 256, (3, 1))
    tifffile.imwrite(tmp_path / "m.tif", paint(BARS, 0, 255, 255), imagej=True, colormap=table)
    assert np.array_equal(twigcut.read_mask(tmp_path / "m.tif"), BARS > 0)


def test_a_colour_is_the_same_class_in_a_prediction(run):
    Image.fromarray(paint(BARS, *VOC[:3])).save("truth.png")
    picture = Image.fromarray(BARS)
    picture.putpalette(np.uint8(VOC).tobytes())
    picture.save("palette.png")
    assert json.loads(run("score", "truth.png", "palette.png", "--json")[1])["mean"]["iou"] == 1


def test_a_class_255_is_scored_as_that_class_where_it_is_alone(run):
    twigcut.write_mask("truth.png", paint(BARS, 0, 255, 0), 256)
    twigcut.write_mask("same.png", paint(BARS, 0, 255, 0), 256)
    twigcut.write_mask("other.png", paint(BARS, 0, 1, 0), 256)
    scores = (run("score", "truth.png", name, "--json")[1] for name in ("same.png", "other.png"))
    assert [json.loads(each)["mean"]["iou"] for each in scores] == [1, 0]


@pytest.mark.parametrize(
    ("true", "found", "iou"), [(255, 255, 1), (255, 1, 0), (7, 255, 0), (256, 255, 0)]
)
def test_a_lone_class_255_is_evaluated_as_that_class(tmp_path, monkeypatch, true, found, iou):
    make_set(tmp_path, [BARS])
    twigcut.write_mask(tmp_path / "masks" / "00.png", (BARS > 0) * true, 257)
    result = SimpleNamespace(labels=(BARS > 0) * found)
    monkeypatch.setattr(report, "segment_encoded", lambda *_: result)
    monkeypatch.setattr(twigcut.Model, "needs_hints", False)
    assert twigcut.evaluate(twigcut.read_dataset(tmp_path)).mean["iou"] == iou


PROBABILITY = 1 / (1 + np.exp(DISTANCE / 1.5))
NOISY = (0.8 * PROBABILITY + 0.1 + np.random.default_rng(0).uniform(-0.1, 0.1, SHAPE)).clip(0, 1)
PHOTO = np.random.default_rng(0).integers(0, 256, (*SHAPE, 3))


def scaled(values, dtype):
    return np.rint(values * np.iinfo(dtype).max).astype(dtype)


@pytest.mark.parametrize("soft", [PROBABILITY, NOISY], ids=["smooth", "noisy"])
def test_a_soft_mask_is_cut_at_a_half(tmp_path, soft):
    grey = scaled(soft, np.uint8)
    for name, pixels in {
        "grey.png": grey,
        "rgb.png": np.dstack([grey] * 3),
        "deep.png": scaled(soft, np.uint16),
        "float.tif": np.float32(soft),
        "cut-out.png": np.uint8(np.dstack([PHOTO, grey])),
        "matte.png": np.dstack([0 * grey, grey]),
    }.items():
        Image.fromarray(pixels).save(tmp_path / name)
        assert np.mean(twigcut.read_mask(tmp_path / name) != (soft > 0.5)) < 0.002, name
    volume = np.float32([soft] * 5)
    nibabel.Nifti1Image(volume, np.eye(4)).to_filename(tmp_path / "volume.nii")
    assert twigcut.read_mask(tmp_path / "volume.nii").sum() == (volume > 0.5).sum()


def test_a_soft_mask_may_have_been_enlarged_in_blocks(tmp_path):
    blocks = np.kron(scaled(PROBABILITY, np.uint8), np.ones((4, 4), np.uint8))
    Image.fromarray(blocks).save(tmp_path / "m.png")
    assert np.array_equal(twigcut.read_mask(tmp_path / "m.png"), blocks > 127)


def test_a_soft_array_is_a_prior_like_its_mask(beetle):
    soft = ndimage.gaussian_filter(beetle.truth * 1.0, 1.2)
    for prior in (soft, scaled(soft, np.uint8), scaled(soft, np.uint16)):
        mask = prior > (0.5 if prior.dtype == float else np.iinfo(prior.dtype).max / 2)
        expected = twigcut.segment(beetle.image, prior=mask).labels
        assert np.array_equal(twigcut.segment(beetle.image, prior=prior).labels, expected)


def test_among_soft_masks_a_faint_one_is_blank(tmp_path):
    faint = [scaled(PROBABILITY * share, np.uint8) for share in (1, 0.3, 0.01)]
    assert labels_in(make_set(tmp_path, faint)) == [[0, 1], [0], [0]]
    with pytest.raises(twigcut.FileError, match="nowhere half"):
        twigcut.read_mask(tmp_path / "masks" / "01.png")


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("n_cells", [30, 255, 900])
def test_touching_instances_are_no_soft_mask(tmp_path, n_cells, shuffled):
    rng, centres = np.random.default_rng(0), np.zeros((300, 300), np.uint16)
    numbers = rng.permutation(n_cells) if shuffled else np.arange(n_cells)
    centres.flat[np.sort(rng.choice(centres.size, n_cells, replace=False))] = numbers + 1
    nearest = ndimage.distance_transform_edt(centres == 0, return_indices=True)[1]
    cells = centres[tuple(nearest)].astype(np.min_scalar_type(n_cells))
    Image.fromarray(cells).save(tmp_path / "cells.png")
    assert np.array_equal(twigcut.read_mask(tmp_path / "cells.png", 0), cells)


def test_blurred_classes_are_not_cut_into_one_object(tmp_path):
    blurred = ndimage.gaussian_filter(
        paint(RINGED, 0, 0, 90) + paint(BARS * (X > 44), 0, 200, 0), 1
    )
    Image.fromarray(blurred).save(tmp_path / "m.png")
    with pytest.raises(twigcut.FileError, match="smeared"):
        twigcut.read_mask(tmp_path / "m.png")


@pytest.mark.parametrize(("grey", "blur"), [(128, 0.8), (102, 0), (102, 0.8)])
def test_a_trimap_as_painted_gives_its_seeds(tmp_path, grey, blur):
    seeds = np.select([DISTANCE < -4, DISTANCE > 4], [2, 1])
    trimap = ndimage.gaussian_filter(paint(seeds, grey, 0, 255), blur)
    Image.fromarray(trimap).convert("RGB").save(tmp_path / "t.png")
    # The image follows the trimap closely enough to pass for a photo that it was painted on.
    Image.fromarray(np.uint8(PHOTO // 8 + 200 * (DISTANCE < 0)[..., None])).save(tmp_path / "a.png")
    found = twigcut.read_seeds(tmp_path / "t.png", "black", image=tmp_path / "a.png")
    assert np.mean(found != seeds) < 0.01


@pytest.mark.parametrize("shade", [(128, 128, 128), (255, 160, 170)])
@pytest.mark.parametrize("name", ["s.png", "s.jpg"])
def test_a_soft_shade_beside_other_hues_is_refused(tmp_path, shade, name):
    seeds = np.where((Y % 13 > 4) & (Y % 13 < 10) & (X > 5) & (X < 55), Y // 13 + 1, 0)
    colours = paint(seeds, (255, 255, 255), (0, 0, 0), (255, 0, 0), shade)
    Image.fromarray(ndimage.gaussian_filter(colours, (0.7, 0.7, 0))).save(tmp_path / name)
    with pytest.raises(twigcut.FileError, match="as PNG"):
        twigcut.read_seeds(tmp_path / name, "black")


def test_classes_and_objects_survive_a_repair(run):
    numbers = {3: "leaf", 7: "bug", 255: "stem"}
    objects = np.zeros(SHAPE, np.uint16)
    objects[6:18, 6:20], objects[6:18, 20:34], objects[24:34, 10:50], objects[4, 50] = 1, 2, 3, 4
    classes = [paint(objects, 0, 7, 7, 3, 3), paint(objects, 0, 255, 255, 255, 0)]
    root = make_set(Path("set"), [])
    write_classes(
        root, ClassList(classes=[LabelClass(number=k, name=n) for k, n in numbers.items()])
    )
    for k, labels in enumerate(classes):
        shown = objects * (labels > 0)
        Image.fromarray(paint(shown, *VOC)).save(root / "images" / f"{k}.png")
        twigcut.write_mask(root / "masks" / f"{k}.png", labels, 256)
        twigcut.write_mask(root / "objects" / f"{k}.png", shown, 256)
    for _ in range(2):
        code, _, errors = run("segment", "set/images", "--prior", "set/masks", "-o", "better")
        assert code == 0, errors
    assert "2 of them in an earlier run" in errors
    assert run("export", "better", "--format", "coco", "-o", "coco.json")[0] == 0
    coco = json.loads(Path("coco.json").read_text())
    assert {each["id"]: each["name"] for each in coco["categories"]} == numbers
    assert [each["category_id"] for each in coco["annotations"]] == [7, 7, 3, 3, 255, 255, 255]
    assert run("measure", "better", "--per-object", "-o", "t.csv")[0] == 0
    assert [row["class"] for row in rows_of("t.csv")] == ["bug"] * 2 + ["leaf"] * 2 + ["stem"] * 3
    assert json.loads(run("score", "set/masks", "better", "--json")[1])["mean"]["iou"] > 0.9
