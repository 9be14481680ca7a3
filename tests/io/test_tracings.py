import json
from pathlib import Path
from xml.etree import ElementTree

import neurom
import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage

import twigcut
from tests.helpers.plants import PLANT, as_rsml, draw_tubes, photograph
from twigcut.io.tracings import read_tracing

SWC = """# a soma, a neurite and its side branch
1 1 0 0 0 4 -1
2 3 10 0 0 1.5 1
3 3 20 0 0 1 2
4 3 10 5 0 0.5 2
"""
ROOT = """<rsml><scene><plant><root><geometry><polyline>
<point x="0" y="0"/><point x="0" y="10"/><point x="0" y="40"/>
</polyline></geometry><functions>{}</functions></root></plant></scene></rsml>"""


@pytest.fixture
def read(tmp_path):
    def read(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return read_tracing(tmp_path / name)[0]

    return read


def make_dataset(image, tracing, name="a.rsml", root="set", **scale):
    for folder in ("images", "tracings"):
        Path(root, folder).mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(Path(root, "images", name).with_suffix(".tif"), image, **scale)
    Path(root, "tracings", name).write_text(tracing)
    return twigcut.read_dataset(root)


def iou(truth, mask):
    return ((truth == 1) & mask).sum() / (((truth == 1) | mask) & (truth >= 0)).sum()


@pytest.mark.parametrize(
    "text",
    [
        SWC,
        SWC.replace(" ", "\t").replace("\n", "\r\n"),
        SWC.replace(" ", ","),
        SWC.replace(".", ","),
        "\n\n".join(SWC.splitlines()[::-1]),
        SWC.replace(" 2\n", " 2.0 7 7 # more columns\n"),
    ],
)
def test_swc_as_programs_write_it(read, text):
    soma, neurite, side = read("a.swc", text, "utf-8-sig").roots
    assert (soma.widths.tolist(), neurite.length, side.length) == ([8], 20, 5)
    assert (neurite.parent, side.parent, neurite.widths.tolist()) == (-1, 1, [3, 3, 2])


@pytest.mark.parametrize(
    ("domain", "samples", "widths"),
    [
        ('"polyline"', '<sample value="6"/><sample value="5"/><sample value="2"/>', [6, 5, 2]),
        ('"polyline"', "<sample>6,5</sample><sample>5</sample>", [6.5, 5, np.nan]),
        ('"uniform"', '<sample value="6"/><sample value="2"/>', [6, 5, 2]),
        ('"uniform" origin="tip"', '<sample value="2"/><sample value="6"/>', [6, 5, 2]),
        (
            '"length"',
            '<sample position="20" value="4"/><sample position="0" value="6"/>',
            [6, 5, 4],
        ),
    ],
)
def test_rsml_diameters_in_every_domain(read, domain, samples, widths):
    text = ROOT.format(f'<function name="diameter" domain={domain}>{samples}</function>')
    (root,) = read("a.rsml", text, "utf-16").roots
    assert root.widths == pytest.approx(widths, nan_ok=True)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.rsml", '<!DOCTYPE rsml [<!ENTITY a "b">]>' + ROOT.format("&a;"), "XML entities"),
        (
            "a.rsml",
            '<!DOCTYPE rsml [<!ENTITY a SYSTEM "a.rsml">]>' + ROOT.format("&a;"),
            "entities",
        ),
        ("a.rsml", ROOT[:90], "no valid XML"),
        ("a.rsml", "<svg/>", "no RSML"),
        ("a.rsml", ROOT.replace('y="10"', 'y="NaN"'), "gives y as 'NaN'"),
        ("a.swc", SWC + "5 3 1 1", "line 6"),
        ("a.swc", SWC + "4 3 0 0 0 1 1", "sample 4 twice"),
        ("a.swc", SWC + "5 3 0 0 0 1 9", "parent 9"),
        ("a.swc", SWC.replace("-1", "3"), "own ancestors"),
        ("a.swc", "", "empty"),
    ],
)
def test_a_damaged_tracing_is_named(read, name, text, message):
    with pytest.raises(twigcut.FileError, match=message):
        read(name, text)


def test_rsml_is_in_pixels_with_its_resolution(run):
    twigcut.write_mask("a.png", mask := draw_tubes(PLANT))
    assert run("export", "a.png", "--format", "rsml", "--dpi", 254, "-o", "out")[0] == 0
    document = ElementTree.parse("out/a.rsml")
    assert [document.findtext(f"metadata/{tag}") for tag in ("unit", "resolution")] == ["mm", "10"]
    assert [len(document.findall("scene/plant" + "/root" * k)) for k in range(4)] == [1, 1, 3, 1]
    forest, _ = read_tracing(Path("out/a.rsml"))
    assert forest.length == pytest.approx(twigcut.measure(mask).length)
    assert forest.roots[0].points[-1] == pytest.approx([150, 300, 0], abs=1)
    assert np.median(forest.roots[0].widths) == pytest.approx(9, abs=0.2)


def test_neurom_finds_the_length_and_the_links_to_the_parents(run):
    mask = draw_tubes([*PLANT, ([(20, 220), (90, 280)], 4)])
    twigcut.write_mask("a.png", mask)
    assert run("export", "a.png", "--format", "swc", "--pixel-size", "0.5um", "-o", "out")[0] == 0
    cell, links = neurom.load_morphology("out/a.swc"), (3 * 4.5 + 2.5) / 2
    length = twigcut.measure(mask, (0.5, 0.5)).length
    assert neurom.get("total_length", cell) == pytest.approx(length + links, rel=0.002)
    counts = [neurom.get(f"number_of_{part}", cell) for part in ("neurites", "leaves")]
    assert counts == [2, 6]


@pytest.mark.parametrize("kind", ["rsml", "swc"])
@pytest.mark.parametrize("is_nifti", [False, True])
def test_a_volume_comes_back_from_its_tracing(run, kind, is_nifti):
    tubes = [([(6, 5, 8), (30, 45, 8)], 7), ([(18, 25, 8), (18, 25, 32)], 5)]
    mask = draw_tubes(tubes, (20, 50, 40), np.array([2, 1, 1]))
    image = (mask * 100 + np.random.default_rng(0).integers(20, size=mask.shape)).astype(np.uint8)
    for folder, values in (("images", image), ("drawn", mask.astype(np.uint8))):
        Path(folder).mkdir()
        if is_nifti:
            nibabel.Nifti1Image(values, np.diag([2, 1, 1, 1])).to_filename(f"{folder}/a.nii")
        else:
            metadata = {"axes": "ZYX", "spacing": 2, "unit": "um"}
            tifffile.imwrite(
                f"{folder}/a.tif", values, imagej=True, resolution=(1, 1), metadata=metadata
            )
    assert run("export", "drawn", "--format", kind, "-o", "tracings")[0] == 0
    start = read_tracing(Path(f"tracings/a.{kind}"))[0].roots[0].points[0]
    assert start == pytest.approx([6, 5, 8] if is_nifti else [8, 5, 6], abs=1.5)
    assert iou(twigcut.read_dataset(".")[0].truth, mask) > 0.9


@pytest.mark.usefixtures("run")
@pytest.mark.parametrize("colours", [((40, 60, 190), (190, 190, 220)), ((200,) * 3, (150,) * 3)])
def test_lines_beside_the_roots_and_without_widths_give_the_true_mask(colours):
    mask = draw_tubes(PLANT)
    (example,) = make_dataset(photograph(mask, 0, colours), as_rsml(PLANT, (3, -3)))
    assert iou(example.truth, mask) > 0.93
    assert (example.truth < 0).sum() < 0.4 * mask.sum()
    assert ndimage.label(example.truth == 1, np.ones((3, 3)))[1] == 1


@pytest.mark.usefixtures("run")
def test_a_faint_root_keeps_its_line_beside_a_bright_one_and_joins_it():
    bright, faint = ([(20, 150), (300, 150)], 9), ([(40, 150), (60, 164), (280, 164)], 3)
    masks = draw_tubes([bright]), draw_tubes([faint])
    image = np.maximum(
        photograph(masks[0]), photograph(masks[1], 0, ((40, 60, 190), (70, 90, 200)))
    )
    (example,) = make_dataset(image, as_rsml([bright, ([(52, 159), *faint[0][1:]], 3)]))
    assert (example.truth[60:280, 164] == 1).all()
    assert ndimage.label(example.truth == 1, np.ones((3, 3)))[1] == 1


@pytest.mark.usefixtures("run")
@pytest.mark.parametrize("step", [1, 0.5])
def test_the_image_tells_whether_swc_is_in_pixels(step):
    mask = draw_tubes(PLANT[:1])
    swc = f"1 3 {150 * step} {20 * step} 0 1 -1\n2 3 {150 * step} {150 * step} 0 1 1"
    scale = {"imagej": True, "resolution": (2, 2), "metadata": {"unit": "um"}}
    (example,) = make_dataset(photograph(mask), swc, "a.swc", **scale)
    assert iou(example.truth[:150], mask[:150]) > 0.95


@pytest.mark.usefixtures("run")
@pytest.mark.parametrize(("shift", "message"), [(400, "reaches beyond"), (90, "shows nothing")])
def test_a_tracing_of_another_image_is_refused(shift, message):
    examples = make_dataset(photograph(draw_tubes(PLANT[:1])), as_rsml(PLANT[:1], (0, shift)))
    with pytest.raises(twigcut.FileError, match=message):
        examples[0]


def test_masks_are_scored_against_tracings(run):
    mask = draw_tubes(PLANT)
    make_dataset(photograph(mask), as_rsml(PLANT, (2, -2)))
    Path("alone").mkdir()
    Path("alone/a.rsml").write_text(as_rsml(PLANT, (2, -2)))
    Path("found").mkdir()

    def score(truth, prediction):
        twigcut.write_mask("found/a.png", prediction)
        code, output, errors = run(
            "score", truth, "found" if Path(truth).is_dir() else "found/a.png", "--json"
        )
        assert code == 0, errors
        return json.loads(output)["mean"]

    for truth in ("set", "set/tracings", "set/tracings/a.rsml", "alone", "alone/a.rsml"):
        right, short = score(truth, mask), score(truth, draw_tubes(PLANT[:3]))
        assert (right["cldice"], right["tip_error"]) == (pytest.approx(1, abs=0.02), 0)
        assert (right["length_error"], right["width_error"]) == pytest.approx((0, 0), abs=0.03)
        assert (short["length_error"], short["tip_error"]) == (pytest.approx(0.21, abs=0.03), 2 / 6)
        assert score(truth, mask & False)["length_error"] == 1


def test_a_model_learns_from_tracings(run):
    for seed in range(3):
        tubes = [([(5, 20 + 9 * seed), (58, 40)], 5), ([(20, 26 + 6 * seed), (35, 75)], 3)]
        image = photograph(mask := draw_tubes(tubes, (64, 80)), seed)
        make_dataset(image, as_rsml(tubes, (1, 2)), f"{seed}.rsml", "set" if seed < 2 else "new")
    assert run("train", "set", "-o", "model.json")[0] == 0
    assert iou(mask, twigcut.segment(image, model="model.json").mask) > 0.8
    assert (
        json.loads(run("evaluate", "new", "--model", "model.json", "--json")[1])["mean"]["cldice"]
        > 0.9
    )
    Image.fromarray(image).save("set/images/more.png")
    assert "tracings has no file for more.png" in run("train", "set", "-o", "other.json")[2]


def test_the_lengths_of_rootnavs_files(data):
    for path in (data / "seedlings" / "tracings").iterdir():
        lines = ElementTree.parse(path).iter("polyline")
        points = [[complex(float(p.get("x")), float(p.get("y"))) for p in line] for line in lines]
        lengths = [np.abs(np.diff(each)).sum() for each in points]
        assert [root.length for root in read_tracing(path)[0].roots] == pytest.approx(lengths)
