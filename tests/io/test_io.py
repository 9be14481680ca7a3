import shutil

import imagecodecs
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image, ImageFilter

import twigcut

RED, BLUE, WHITE, BLACK = (255, 0, 0), (0, 0, 255), (255, 255, 255), (0, 0, 0)
ISEG_PALETTE = [0, 0, 0, 255, 255, 207, 219, 0, 0, 0, 0, 219]


@pytest.fixture
def save(tmp_path):
    def save(picture, name="file.png", **options):
        if not isinstance(picture, Image.Image):
            picture = Image.fromarray(picture)
        picture.save(tmp_path / name, **options)
        return tmp_path / name

    return save


@pytest.fixture
def seeds():
    seeds = np.zeros((120, 160), np.uint8)
    seeds[8:16, 10:150], seeds[60:68, 50:110] = 1, 2
    return seeds


def painted(labels, *paints):
    return Image.fromarray(np.uint8(paints)[labels])


def with_palette(labels, palette):
    picture = Image.fromarray(np.uint8(labels))
    picture.putpalette(palette)
    return picture


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.BMP"])
@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L"])
def test_lossless_images_come_back_as_they_were(save, beetle, name, mode):
    picture = Image.fromarray(beetle.image).convert(mode)
    expected = np.array(picture.convert(mode[:3]))
    assert (twigcut.read_image(save(picture, name)) == expected).all()


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("shape", [(5, 7), (5, 7, 3)])
def test_sixteen_bits_are_kept(tmp_path, name, shape):
    pixels = np.random.default_rng(0).integers(0, 4096, shape, np.uint16)
    imagecodecs.imwrite(tmp_path / name, pixels)
    assert (twigcut.read_image(tmp_path / name) == pixels).all()


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_orientation_is_applied(save, beetle, name):
    exif = Image.Exif()
    exif[274] = 6
    assert (twigcut.read_image(save(np.rot90(beetle.image), name, exif=exif)) == beetle.image).all()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_deep_colour_is_turned_like_any_other(tmp_path, beetle, orientation):
    import tifffile

    for name, pixels in (("a.tif", beetle.image), ("b.tif", beetle.image.astype(np.uint16))):
        tifffile.imwrite(tmp_path / name, pixels, extratags=[(274, "H", 1, orientation)])
    assert (twigcut.read_image(tmp_path / "a.tif") == twigcut.read_image(tmp_path / "b.tif")).all()


def test_a_stack_is_not_cut_to_its_first_page(save):
    pages = [Image.new("L", (4, 5), value) for value in (0, 9)]
    path = save(pages[0], "a.tif", save_all=True, append_images=pages[1:])
    assert (twigcut.read_image(path) == np.array(pages)).all()
    with pytest.raises(twigcut.FileError, match="several frames"):
        twigcut.read_image(save(pages[0], "a.gif", save_all=True, append_images=pages[1:]))


@pytest.mark.filterwarnings("ignore:.*:UserWarning:PIL")
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(["a.png", "a.jpg", "a.bmp", "a.tif"]), st.floats(0, 0.9))
def test_a_truncated_file_gets_our_error(save, beetle, name, share):
    path = save(beetle.image, name)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    for read in (twigcut.read_image, twigcut.read_mask, twigcut.read_seeds):
        with pytest.raises(twigcut.FileError, match=f"cannot read .*{name}"):
            read(path)


@pytest.mark.parametrize(
    ("paints", "background"),
    [
        ((WHITE, BLUE, RED), "blue"),
        ((WHITE, RED, BLUE), "#f00"),
        ((BLACK, (0, 255, 0), WHITE), "green"),
        ((WHITE, BLACK, RED), "black"),
        ((WHITE, (63, 72, 204), (237, 28, 36)), "blue"),
        (((0, 0, 0, 0), (0, 0, 0, 255), (255, 255, 255, 255)), "black"),
        (((9, 9, 9, 0), (0, 0, 255, 200), (255, 0, 0, 255)), (0, 0, 255)),
        ((0, 1, 2), 1),
        ((0, 2, 1), "2"),
        ((0, 128, 255), 128),
        ((255, 0, 128), 0),
    ],
)
def test_strokes_need_their_background_named(save, seeds, paints, background):
    path = save(painted(seeds, *paints))
    assert (twigcut.read_seeds(path, background) == seeds).all()
    with pytest.raises(twigcut.InputError, match=r"its marks are .+, .+--background"):
        twigcut.read_seeds(path)


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_a_palette_may_be_in_any_order(save, seeds, order):
    palette = np.uint8([WHITE, BLUE, RED])[np.argsort(order)].ravel().tolist()
    path = save(with_palette(np.array(order)[seeds], palette))
    assert (twigcut.read_seeds(path, "blue") == seeds).all()


def test_files_that_name_their_convention_need_no_help(save, tmp_path, seeds):
    twigcut.write_seeds(tmp_path / "own.png", seeds)
    assert (twigcut.read_seeds(tmp_path / "own.png") == seeds).all()
    assert (twigcut.read_seeds(save(painted(seeds, 128, 0, 255))) == seeds).all()
    iseg = with_palette(np.array([0, 2, 1])[seeds], ISEG_PALETTE)
    assert (twigcut.read_seeds(save(iseg)) == seeds).all()


@pytest.mark.parametrize("ground", [WHITE, BLACK])
@pytest.mark.parametrize(("blur", "name"), [(1.5, "a.png"), (0, "a.jpg"), (1.5, "a.jpg")])
def test_soft_and_compressed_strokes_are_recovered(save, seeds, ground, blur, name):
    picture = painted(seeds, ground, BLUE, RED).filter(ImageFilter.GaussianBlur(blur))
    found = twigcut.read_seeds(save(picture, name), "blue")
    for mark in (1, 2):
        assert ((found == mark) != (seeds == mark)).sum() < 0.15 * (seeds == mark).sum()
    assert found.max() == 2


def test_seed_files_that_cannot_be_used_say_why(save, seeds, beetle):
    for picture, background, message in [
        (
            painted(seeds, WHITE, BLUE, RED),
            "yellow",
            "no strokes in yellow; its marks are blue, red",
        ),
        (painted(seeds, WHITE, BLUE, RED), "bleu", "no colour or number"),
        (painted(seeds, WHITE, WHITE, RED), None, "only the mark red"),
        (painted(seeds, WHITE, WHITE, WHITE), None, "no strokes"),
        (beetle.image, "blue", "looks like a photo"),
    ]:
        with pytest.raises(twigcut.TwigcutError, match=message):
            twigcut.read_seeds(save(picture), background)


@pytest.mark.parametrize(
    "paints",
    [(0, 1), (0, 255), (BLACK, RED), ((0, 0, 0, 0), (0, 0, 0, 255)), ((9, 9, 9, 0), (*RED, 255))],
)
def test_masks_in_any_paint(save, beetle, paints):
    assert (twigcut.read_mask(save(painted(beetle.truth, *paints))) == beetle.truth).all()


def test_masks_in_any_format(save, seeds):
    mask = seeds > 0
    for path in [
        save(mask, "bit.png"),
        save(mask * np.uint16(65535), "deep.png"),
        save(mask * np.float32(1), "float.tif"),
        save(mask * np.uint8(255), "lossy.jpg"),
        save(with_palette(~mask, [*WHITE, *BLACK]), "renumbered.png"),
    ]:
        assert (twigcut.read_mask(path) == mask).all(), path.name
    assert (twigcut.read_mask(save(~mask), background="white") == mask).all()


@pytest.mark.parametrize(
    ("paints", "ignore", "labels"),
    [
        ((0, 128, 255), 128, (0, -1, 1)),
        ((0, 255, 3), 255, (0, -1, 3)),
        ((0, 7, 2), None, (0, 7, 2)),
    ],
)
def test_unknown_areas_and_numbered_objects(save, seeds, paints, ignore, labels):
    found = twigcut.read_mask(save(painted(seeds, *paints)), ignore=ignore)
    assert (found == np.array(labels)[seeds]).all()


def test_many_labels_are_not_mistaken_for_soft_edges(save):
    labels = np.kron(np.arange(100).reshape(10, 10), np.ones((4, 4))).astype(np.uint8)
    assert (twigcut.read_mask(save(labels)) == labels).all()
    labels = np.zeros((40, 40), np.uint8)
    labels[::4, ::4] = np.arange(1, 101).reshape(10, 10)
    assert (twigcut.read_mask(save(labels)) == labels).all()


def test_a_written_mask_is_a_png_of_0_and_255(tmp_path, beetle):
    twigcut.write_mask(tmp_path / "new" / "mask.png", beetle.truth)
    with Image.open(tmp_path / "new" / "mask.png") as picture:
        assert picture.mode == "L"
        assert (np.array(picture) == beetle.truth * 255).all()
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["mask.png"]


def assert_reads_as(dataset, beetles, **options):
    found = twigcut.read_dataset(dataset, **options)
    assert len(found) == 4
    for example, expected in zip(found, beetles, strict=False):
        for part in ("image", "truth", "seeds"):
            assert (getattr(example, part) == getattr(expected, part)).all()


def repaint(folder, change):
    for path in folder.iterdir():
        Image.fromarray(change(twigcut.read_image(path))).save(path)


def test_the_truth_settles_which_stroke_is_the_background(dataset, beetles):
    assert_reads_as(dataset, beetles)
    repaint(dataset / "seeds", lambda rgb: rgb[..., ::-1])
    assert_reads_as(dataset, beetles)


def test_black_on_white_masks_are_not_guessed(dataset, beetles):
    repaint(dataset / "masks", lambda mask: 255 - mask)
    with pytest.raises(twigcut.InputError, match="--background white"):
        twigcut.read_dataset(dataset)
    assert_reads_as(dataset, beetles, background="white")
    assert_reads_as(dataset, beetles, background="blue")


def test_names_match_despite_endings_and_stray_files(dataset, beetles):
    for path in list((dataset / "masks").iterdir()):
        path.rename(path.with_name(f"{path.stem}_mask.PNG"))
    (dataset / "images" / ".DS_Store").touch()
    (dataset / "images" / "._beetle0.png").touch()
    assert_reads_as(dataset, beetles)


def test_data_sets_that_do_not_add_up_say_why(dataset):
    Image.new("L", (5, 5)).save(dataset / "masks" / "beetle1.png")
    with pytest.raises(twigcut.FileError, match=r"sizes differ: .*beetle1.png is 5×5"):
        list(twigcut.read_dataset(dataset))
    (dataset / "masks" / "beetle2.png").unlink()
    with pytest.raises(twigcut.FileError, match=r"no file for beetle2\.png"):
        twigcut.read_dataset(dataset)
    shutil.copy(dataset / "images" / "beetle0.png", dataset / "images" / "beetle0.jpg")
    with pytest.raises(twigcut.FileError, match="same name"):
        twigcut.read_dataset(dataset)
    with pytest.raises(twigcut.FileError, match="no data set"):
        twigcut.read_dataset(dataset / "images")


@pytest.mark.parametrize("top", [4095, 65535])
@pytest.mark.parametrize("kind", [3, 6])
def test_a_deep_ppm_keeps_its_depth(tmp_path, kind, top):
    pixels = np.random.default_rng(0).integers(0, top, (5, 7, 3))
    header = b"P%d\n# from a raw converter\n7 5\n%d\n" % (kind, top)
    text = " ".join(map(str, pixels.flat)).encode()
    (tmp_path / "a.ppm").write_bytes(
        header + (text if kind == 3 else pixels.astype(">u2").tobytes())
    )
    assert (twigcut.read_image(tmp_path / "a.ppm") == pixels * 65535 // top).all()
