"""One scene, saved in every way that users save theirs, gives the mask of the clean files."""

import io
from pathlib import Path

import imagecodecs
import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageDraw, ImageFilter

import twigcut

SHAPE, VOID = (96, 128), (224, 224, 192)
WHITE, BLACK, BLUE, RED = (255, 255, 255), (0, 0, 0), (0, 0, 255), (255, 0, 0)
#: For each EXIF orientation, what a camera did to the upright picture.
STORED = {
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


def scene():
    """A brown body with legs on mottled green; strokes of 5 pixels, of 1 pixel, and a click."""
    shape, marks = Image.new("L", SHAPE[::-1]), Image.new("L", SHAPE[::-1])
    pen = ImageDraw.Draw(shape)
    pen.ellipse([35, 28, 85, 62], 1)
    for end in ((20, 20), (100, 22), (18, 70), (105, 64)):
        pen.line([60, 45, *end], 1, 3)
    pen = ImageDraw.Draw(marks)
    pen.line([6, 6, 120, 10], 1, 5)
    pen.line([10, 88, 90, 84], 1, 1)
    pen.line([45, 42, 75, 48], 2, 5)
    pen.point([118, 45], 1)
    truth, rng = np.array(shape), np.random.default_rng(0)
    shade = 18 * np.sin(np.indices(SHAPE).sum(axis=0) / 9)[..., None]
    colours = np.where(truth[..., None], [100, 50, 30], [130, 180, 110]) + shade
    image = np.clip(colours + rng.normal(0, 6, (*SHAPE, 3)), 0, 255).astype(np.uint8)
    return image, truth, np.array(marks)


IMAGE, TRUTH, SEEDS = scene()
GREY = np.array(Image.fromarray(IMAGE).convert("L"))


def iou(first, second):
    return np.logical_and(first, second).sum() / np.logical_or(first, second).sum()


def pillow(name, pixels, mode=None, orientation=None, **options):
    def save():
        picture = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
        if orientation:
            options["exif"] = Image.Exif()
            options["exif"][274] = orientation
        (picture.convert(mode) if mode else picture).save(name, **options)
        return name

    return save


def tiff(pixels, **options):
    return lambda name="marks.tif": tifffile.imwrite(name, pixels, **options) or name


def deep_png(pixels):
    return lambda: imagecodecs.imwrite("deep.png", pixels) or "deep.png"


def nifti(pixels):
    return lambda: nibabel.Nifti1Image(pixels, np.eye(4)).to_filename("a.nii") or "a.nii"


def paletted(labels, *colours):
    picture = Image.fromarray(np.uint8(labels))
    picture.putpalette(np.uint8(colours).tobytes())
    return picture


def paints(labels, *colours):
    return np.uint8(colours)[labels]


def with_spots(pixels, value):
    spotted = pixels.copy()
    spotted[[30, 70, 75], [8, 60, 120]] = value
    return spotted


def soft(pixels):
    return Image.fromarray(pixels).filter(ImageFilter.GaussianBlur(0.7))


def on_photo(opacity=1.0, photo=IMAGE, colours=(BLUE, RED), blur=0):
    cover = np.array(Image.fromarray((SEEDS > 0) * np.uint8(255)).filter(ImageFilter.BoxBlur(blur)))
    nearest = np.array(Image.fromarray(SEEDS).filter(ImageFilter.MaxFilter(3)))
    alpha = opacity * cover[..., None] / 255
    return np.uint8(
        np.rint(np.atleast_3d(photo) * (1 - alpha) + paints(nearest, BLACK, *colours) * alpha)
    )


def lut(*colours):
    table = np.zeros((3, 256), np.uint16)
    table[:, : len(colours)] = np.transpose(colours) * 256
    return table


DEEP = IMAGE.astype(np.uint16)
PLANES = np.moveaxis(IMAGE, -1, 0)
BANDS = np.uint16(np.dstack([IMAGE, IMAGE // 2, GREY]))
OPAQUE = np.full(SHAPE, 255, np.uint8)
LOSSLESS_IMAGES = {
    "bmp": pillow("a.BMP", IMAGE),
    "webp": pillow("a.webp", IMAGE, lossless=True),
    "png named jpg": pillow("a.jpg", IMAGE, format="PNG"),
    "alpha": pillow("a.png", IMAGE, "RGBA"),
    "lzw tiff": pillow("a.tif", IMAGE, compression="tiff_lzw"),
    "cmyk tiff": pillow("a.tif", IMAGE, "CMYK"),
    "16-bit cmyk": tiff(np.dstack([~IMAGE, 0 * GREY]) * np.uint16(257), photometric="separated"),
    "16-bit png": deep_png(DEEP * 257),
    "12 bits with alpha": deep_png(np.dstack([DEEP * 16, OPAQUE * np.uint16(257)])),
    "big-endian tiles": tiff(DEEP * 16, byteorder=">", tile=(32, 32), bigtiff=True),
    "planar": tiff(PLANES, photometric="rgb", planarconfig="separate"),
    "hot pixels": tiff(with_spots(DEEP * 16, 65535)),
    "float": tiff(IMAGE / np.float32(255), photometric="rgb"),
    "float of another scale": tiff(IMAGE * 1e6, photometric="rgb"),
    "nan": tiff(with_spots(IMAGE / np.float32(255), np.nan), photometric="rgb"),
    "imagej channels": tiff(PLANES, imagej=True, metadata={"axes": "CYX"}),
    "ome channels": tiff(PLANES, ome=True, photometric="minisblack", metadata={"axes": "CYX"}),
    "unnamed channels": tiff(PLANES, photometric="minisblack"),
    "nifti channels": nifti(IMAGE.swapaxes(0, 1)[:, :, None]),
    **{f"png turned {k}": pillow("a.png", turn(IMAGE), None, k) for k, turn in STORED.items()},
    "tiff turned": pillow("a.tif", STORED[8](IMAGE), None, 8),
    "webp turned": pillow("a.webp", STORED[6](IMAGE), None, 6, lossless=True),
}
ALTERED_IMAGES = {
    "jpeg": pillow("a.jpg", IMAGE, quality=90),
    "turned jpeg": pillow("a.JPG", STORED[6](IMAGE), None, 6, quality=90),
    "cmyk jpeg": pillow("a.jpg", IMAGE, "CMYK", quality=90),
    "lossy webp": pillow("a.webp", IMAGE, quality=90),
    "jpeg in tiff": tiff(IMAGE, compression="jpeg"),
    "ycbcr tiff": pillow("a.tif", IMAGE, "YCbCr"),
    "lab tiff": pillow("a.tif", IMAGE, "LAB"),
    "palette": pillow("a.png", Image.fromarray(IMAGE).quantize()),
    "palette tiff": pillow("a.tif", Image.fromarray(IMAGE).quantize()),
    "grey": pillow("a.png", GREY),
    "grey with alpha": pillow("a.png", GREY, "LA"),
    "16-bit grey": pillow("a.png", GREY * np.uint16(16)),
    "signed grey": tiff(GREY.astype(np.int16) - 1000),
    "zero is white": tiff(~GREY, photometric="miniswhite"),
    "two channels": tiff(DEEP[..., :2], photometric="minisblack", planarconfig="contig"),
    "four channels": tiff(BANDS[..., :4], photometric="rgb"),
    "seven channels last": tiff(BANDS),
    "seven channels first": tiff(np.moveaxis(BANDS, -1, 0)),
    "seven samples": tiff(BANDS, photometric="minisblack", planarconfig="contig"),
}
LAYER = paints(SEEDS, (0, 0, 0, 0), (*BLUE, 255), (*RED, 255))
ON_WHITE, ON_BLACK = paints(SEEDS, WHITE, BLUE, RED), paints(SEEDS, BLACK, BLUE, RED)
EXACT_SEEDS = {
    "on white": (pillow("s.png", ON_WHITE), "blue"),
    "on black": (pillow("s.bmp", ON_BLACK), "blue"),
    "on a layer": (pillow("s.png", LAYER), "blue"),
    "on a faint layer": (pillow("s.png", LAYER // np.uint8([1, 1, 1, 3])), "blue"),
    "on a tiff layer": (pillow("s.tif", LAYER), "blue"),
    "on a webp layer": (pillow("s.webp", LAYER, lossless=True), "blue"),
    "on a 16-bit layer": (deep_png(LAYER * np.uint16(257)), "blue"),
    "on a colour key": (pillow("s.png", ON_WHITE, transparency=WHITE), "blue"),
    "gif": (pillow("s.gif", paletted(SEEDS, WHITE, BLUE, RED), transparency=0), "blue"),
    "on the photo": (pillow("s.png", on_photo()), "blue"),
    "on the photo, with alpha": (pillow("s.png", on_photo(), "RGBA"), "blue"),
    "on the photo, in black and white": (
        pillow("s.png", on_photo(colours=(BLACK, WHITE))),
        "black",
    ),
    "on the photo, in two greens": (
        pillow("s.png", on_photo(colours=((0, 255, 0), (0, 160, 0)))),
        "#00ff00",
    ),
    "trimap": (pillow("s.png", paints(SEEDS, 128, 0, 255)), None),
    "trimap of 127": (tiff(np.int32(paints(SEEDS, 127, 0, 255))), None),
    "napari": (tiff(SEEDS.astype(np.int32), compression="zlib"), "1"),
    "ilastik": (tiff(SEEDS[None, None, ..., None], photometric="minisblack"), "1"),
    "ilastik, object first": (pillow("s.png", paints(SEEDS, 0, 2, 1)), "2"),
    "fiji, float": (tiff(np.float32(SEEDS), imagej=True), "1"),
    "fiji, glasbey": (tiff(SEEDS, imagej=True, colormap=lut(WHITE, BLUE, RED)), "1"),
    "fiji, inverting table": (tiff(SEEDS, imagej=True, photometric="miniswhite"), "1"),
}
BLURRED_SEEDS = {
    "soft on white": pillow("s.png", soft(ON_WHITE)),
    "soft on black": pillow("s.png", soft(ON_BLACK)),
    "soft on a layer": pillow("s.png", soft(LAYER)),
    "jpeg on white": pillow("s.jpg", ON_WHITE, quality=90),
    "jpeg on black": pillow("s.jpg", ON_BLACK, quality=90),
    "lossy webp": pillow("s.webp", ON_WHITE, quality=90),
    "soft on the photo": pillow("s.png", on_photo(blur=0.3)),
    "highlighter on the photo": pillow("s.png", on_photo(0.5)),
    "jpeg on the photo": pillow("s.jpg", on_photo(), quality=90),
    "lossy webp on the photo": pillow("s.webp", on_photo(), quality=90),
}
BAND = np.array(Image.fromarray(TRUTH).filter(ImageFilter.MaxFilter(5))) + TRUTH
CUT_OUT = np.dstack([IMAGE, TRUTH * 255])
MASKS = {
    "0 and 1": (pillow("m.png", TRUTH), None),
    "1 bit": (pillow("m.png", TRUTH > 0), None),
    "fax": (pillow("m.tif", TRUTH > 0, compression="group4"), None),
    "numpy's booleans": (tiff(TRUTH > 0), None),
    "fiji, inverting table": (tiff(TRUTH * 255, imagej=True, photometric="miniswhite"), None),
    "fiji, as it shows": (tiff(TRUTH * 255, imagej=True, photometric="miniswhite"), "white"),
    "palette": (pillow("m.png", paletted(TRUTH, BLACK, (128, 0, 0))), None),
    "colour": (pillow("m.png", paints(TRUTH, BLACK, (0, 200, 90))), None),
    "colour on nothing": (pillow("m.png", paints(TRUTH, (9, 9, 9, 0), (*RED, 120))), None),
    "cut-out": (pillow("m.png", CUT_OUT), None),
    "black on white": (pillow("m.png", TRUTH == 0), "white"),
    "soft": (pillow("m.png", soft(TRUTH * 255)), None),
    "jpeg": (pillow("m.jpg", TRUTH * 255, "RGB", quality=80), None),
    "jpeg, black on white": (pillow("m.jpg", ~(TRUTH * 255), quality=80), "white"),
    "jpeg in colour": (pillow("m.jpg", paints(TRUTH, BLACK, RED), quality=95, subsampling=0), None),
    "lossy webp": (pillow("m.webp", TRUTH * 255, quality=80), None),
    "nifti": (nifti(np.float32(TRUTH)), None),
}
BANDED_MASKS = {
    "grey": pillow("m.png", paints(BAND, 0, 128, 255)),
    "127": pillow("m.png", paints(BAND, 0, 127, 255)),
    "jpeg": pillow("m.jpg", paints(BAND, 0, 128, 255), quality=85),
    "pascal voc": pillow("m.png", paletted(paints(BAND, 0, 255, 1), BLACK, *[RED] * 254, VOID)),
    "minus one": tiff(np.int16([0, -1, 1])[BAND]),
}


@pytest.fixture(scope="module")
def clean():
    mask = twigcut.segment(IMAGE, SEEDS).mask
    assert iou(mask, TRUTH) > 0.95
    return mask


@pytest.fixture
def mask_from(run):
    def mask_from(image, seeds, background="blue"):
        named = ["--background", background] if background else []
        code, _, errors = run("segment", image, "--seeds", seeds, *named, "-o", "out.png")
        assert code == 0, errors
        return np.array(Image.open("out.png")) > 0

    return mask_from


@pytest.mark.parametrize("way", [*LOSSLESS_IMAGES, *ALTERED_IMAGES])
def test_an_image_in_any_form(mask_from, clean, way):
    image = (LOSSLESS_IMAGES | ALTERED_IMAGES)[way]()
    found = mask_from(image, pillow("s.png", ON_WHITE)())
    assert iou(found, clean) > (0.99 if way in LOSSLESS_IMAGES else 0.93)


@pytest.mark.parametrize("way", EXACT_SEEDS)
def test_lossless_seeds_come_back_to_the_pixel(mask_from, clean, way):
    save, background = EXACT_SEEDS[way]
    image = pillow("a.png", IMAGE)()
    assert (twigcut.read_seeds(save(), background, image=image) == SEEDS).all()
    assert (mask_from(image, save(), background) == clean).all()


@pytest.mark.parametrize("way", BLURRED_SEEDS)
def test_blurred_seeds_keep_the_thin_stroke_and_gain_no_other(mask_from, clean, way):
    image, seeds = pillow("a.png", IMAGE)(), BLURRED_SEEDS[way]()
    found = twigcut.read_seeds(seeds, "blue", image=image)
    near = np.array(Image.fromarray(SEEDS).filter(ImageFilter.MaxFilter(5)))
    assert (found == near)[found > 0].all()
    assert (found[80:] > 0)[SEEDS[80:] > 0].mean() > 0.9
    assert found[45, 118] == 1
    assert iou(mask_from(image, seeds), clean) > 0.97


def test_a_poor_jpeg_is_read_unless_it_has_faded_a_click(mask_from, clean):
    image, copy = pillow("a.png", IMAGE)(), on_photo(colours=((63, 72, 204), (237, 28, 36)))
    with pytest.raises(twigcut.FileError, match=r"mark at 11\d,4\d .*as PNG"):
        twigcut.read_seeds(pillow("s.jpg", copy)(), "blue", image=image)
    copy[45, 118] = IMAGE[45, 118]
    assert iou(mask_from(image, pillow("s.jpg", copy)()), clean) > 0.97


@pytest.mark.parametrize("shadow", [70, 15])
def test_black_jpeg_strokes_are_whole_or_refused(run, shadow):
    photo = IMAGE.copy()
    photo[:20, 40:52] = photo[:20, 70:82] = shadow
    image = pillow("a.png", photo)()
    painted = on_photo(photo=photo, colours=(BLACK, RED))
    painted[45, 118] = photo[45, 118]
    copy = pillow("s.jpg", painted, quality=92)()
    if shadow < 40:
        with pytest.raises(twigcut.FileError, match=r"has their colour.*as PNG"):
            twigcut.read_seeds(copy, "black", image=image)
    else:
        assert (twigcut.read_seeds(copy, "black", image=image)[:20] == SEEDS[:20]).all()


@pytest.mark.parametrize("quality", [75, 90])
def test_a_thin_jpeg_stroke_is_the_paint_of_a_thick_one(run, quality):
    seeds = Image.new("L", (240, 180))
    for line, mark, width in [([10, 15, 230, 30], 1, 5), ([10, 165, 230, 150], 1, 2)]:
        ImageDraw.Draw(seeds).line(line, mark, width)
    ImageDraw.Draw(seeds).line([70, 80, 170, 100], 2, 5)
    name = pillow("s.jpg", paints(np.array(seeds), WHITE, BLUE, RED), quality=quality)()
    assert (twigcut.read_seeds(name, "blue") != seeds).sum() < 10


@pytest.mark.parametrize(("first", "second"), [(BLACK, (128, 128, 128)), (RED, (255, 160, 160))])
@pytest.mark.parametrize("width", [1, 5])
def test_a_soft_stroke_of_one_pixel_does_not_pass_for_a_darker_paint(run, first, second, width):
    def read(colour):
        seeds = np.zeros(SHAPE, int)
        seeds[10 : 10 + width, 5:-5], seeds[40, 5:-5], seeds[70:75, 5:-5] = 1, 2, 3
        name = pillow("s.png", soft(paints(seeds, WHITE, first, colour, BLUE)))()
        return twigcut.read_seeds(name, "blue")[[10, 40, 72], 60].tolist()

    assert read(first) == [2, 2, 1]
    with pytest.raises(twigcut.FileError, match="two shades"):
        read(second)


@pytest.mark.parametrize("pixels", [ON_WHITE, on_photo()], ids=["layer", "copy"])
@pytest.mark.parametrize(("is_stored_turned", "tag"), [(0, None), (1, None), (1, 6), (0, 6)])
def test_seeds_with_or_without_the_photos_turn(mask_from, clean, pixels, is_stored_turned, tag):
    image = pillow("a.png", STORED[6](IMAGE), None, 6)()
    seeds = pillow("s.png", STORED[6](pixels) if is_stored_turned else pixels, None, tag)()
    assert (mask_from(image, seeds) == clean).all()


def test_a_half_turn_is_settled_by_a_copy_and_noted_for_a_layer(run, mask_from, clean):
    image = pillow("half.png", STORED[3](IMAGE), None, 3)()
    assert (mask_from(image, pillow("s.png", STORED[3](on_photo()))()) == clean).all()
    layer = pillow("layer.png", ON_WHITE)()
    errors = run("segment", image, "--seeds", layer, "--background", "blue", "-o", "m.png")[2]
    assert "as a photo viewer shows it" in errors
    assert (twigcut.read_mask("m.png") == clean).all()


@pytest.mark.parametrize(
    ("deep", "shown"), [(np.uint16(4095 * (GREY / 255) ** 2), GREY), (DEEP * 16, IMAGE)]
)
def test_strokes_on_a_viewers_rendering_of_a_deep_image(run, deep, shown):
    copy = pillow("s.png", on_photo(photo=shown))()
    assert (twigcut.read_seeds(copy, "blue", image=tiff(deep)()) == SEEDS).all()


def test_strokes_on_a_jpeg_that_was_saved_again(mask_from, clean):
    image = pillow("a.jpg", IMAGE, quality=92)()
    seeds = pillow("s.jpg", on_photo(photo=twigcut.read_image(image)), quality=80)()
    assert iou(mask_from(image, seeds), clean) > 0.95


def test_a_copy_that_is_mostly_filled_with_paint(run):
    seeds = np.where(BAND == 0, 1, SEEDS)
    copy = np.where(seeds[..., None], paints(seeds, BLACK, BLUE, RED), IMAGE)
    image, painted = pillow("a.png", IMAGE)(), pillow("s.png", copy)()
    assert (twigcut.read_seeds(painted, "blue", image=image) == seeds).all()
    with pytest.raises(twigcut.TwigcutError):
        twigcut.read_seeds(painted, "blue")


def test_a_white_layer_is_no_copy_of_a_scan_on_white(mask_from):
    scan = pillow("a.png", np.where(TRUTH[..., None], IMAGE, np.uint8(255)))()
    assert iou(mask_from(scan, pillow("s.png", soft(ON_WHITE))()), TRUTH) > 0.95


@pytest.mark.parametrize(
    ("seeds", "message"),
    [
        (pillow("s.png", on_photo()[::-1]), "looks like a photo"),
        (pillow("s.jpg", on_photo()[::-1]), "looks like a photo"),
        (pillow("s.png", GREY[::-1]), "looks like a photo"),
        (pillow("s.png", soft(paints(SEEDS, 0, 100, 200))), "smeared"),
        (pillow("s.jpg", paints(SEEDS, 0, 100, 200), quality=90), "smeared"),
        (pillow("s.png", IMAGE), "no strokes"),
        (pillow("s.jpg", SEEDS, quality=100), "as PNG"),
        (pillow("s.png", np.rot90(ON_WHITE)), "seems to be turned"),
        (tiff(SEEDS / np.float32(3)), "no labels"),
    ],
)
def test_seeds_that_cannot_be_understood_are_never_guessed(run, seeds, message):
    image = pillow("a.png", IMAGE)()
    code, _, errors = run("segment", image, "--seeds", seeds(), "--background", "1", "-o", "m.png")
    assert (code, Path("m.png").exists()) == (1, False)
    assert message in errors


@pytest.mark.parametrize("way", MASKS)
def test_a_truth_in_any_form(run, way):
    save, background = MASKS[way]
    found = twigcut.read_mask(save(), background)
    assert set(found.flat) == {0, 1}
    assert iou(found, TRUTH) > (0.98 if "soft" in way else 0.999)


@pytest.mark.parametrize("way", BANDED_MASKS)
def test_an_unknown_band_in_any_form(run, way):
    assert (twigcut.read_mask(BANDED_MASKS[way]()) == np.array([0, -1, 1])[BAND]).all()


@pytest.mark.parametrize(
    "save", [pillow("m.png", IMAGE), pillow("m.png", GREY), pillow("m.jpg", TRUTH, quality=100)]
)
def test_what_is_no_mask_is_not_read_as_a_blank_one(run, save):
    with pytest.raises(twigcut.FileError, match=r"looks like a photo|nowhere half as bright"):
        twigcut.read_mask(save())


def test_real_transparency_becomes_white_at_any_depth(run):
    expected = np.where(TRUTH[..., None], IMAGE, 255)
    assert (twigcut.read_image(pillow("a.png", CUT_OUT)()) == expected).all()
    deep = twigcut.read_image(
        tiff(np.dstack([DEEP * 16, TRUTH * np.uint16(65535)]), photometric="rgb")()
    )
    assert (deep == np.where(TRUTH[..., None], DEEP, IMAGE.max()) * 16).all()


def test_a_data_set_as_people_keep_it(run, caplog):
    files = {
        "images/day 1/Käfer.JPG": pillow("t.jpg", STORED[6](IMAGE), None, 6),
        "masks/day 1/ka\u0308fer_Mask.PNG": pillow("t.png", STORED[6](TRUTH)),
        "images/甲虫.ome.tif": tiff(IMAGE, ome=True),
        "masks/甲虫-seg.png": pillow("t.png", TRUTH),
        "images/z.png": pillow("t.png", IMAGE),
        "masks/z.png.png": pillow("t.png", TRUTH),
    }
    strays = ["images/.DS_Store", "images/Thumbs.db", "images/__MACOSX/a.png", "images/b.HEIC"]
    for name in [*files, *strays]:
        path = Path("set", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(Path(files[name]()).read_bytes() if name in files else b"")
    examples = list(twigcut.read_dataset("set"))
    assert [example.name for example in examples] == ["day 1/Käfer", "z", "甲虫.ome"]
    assert all((example.truth == TRUTH).all() for example in examples)
    assert "b.HEIC" in caplog.text


def test_pillows_limit_neither_applies_nor_changes(run, monkeypatch):
    names = [pillow(f"a.{ending}", IMAGE)() for ending in ("png", "jpg", "bmp", "tif", "webp")]
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    assert {twigcut.read_image(name).shape for name in names} == {IMAGE.shape}
    with pytest.raises(Image.DecompressionBombError):
        Image.open(io.BytesIO(Path("a.png").read_bytes()))


def test_strokes_across_many_tiles_are_one_paint_each(run):
    seeds = np.kron(SEEDS, np.ones((7, 7), np.uint8))
    name = pillow("s.jpg", paints(seeds, WHITE, BLUE, RED))()
    assert (twigcut.read_seeds(name, "blue") != seeds).sum() < 0.02 * np.count_nonzero(seeds)


@pytest.mark.parametrize("ending", ["jpg", "png", "webp"])
def test_a_photo_whose_exif_is_garbled_still_opens(tmp_path, ending):
    Image.fromarray(IMAGE).save(tmp_path / f"a.{ending}", exif=b"Exif\0\0no TIFF header")
    assert twigcut.read_image(tmp_path / f"a.{ending}").shape == IMAGE.shape


def test_a_tiff_with_a_palette_and_alpha_has_its_colours(tmp_path):
    picture = Image.fromarray(IMAGE).quantize()
    picture.convert("PA").save(tmp_path / "a.tif")
    assert np.array_equal(twigcut.read_image(tmp_path / "a.tif"), picture.convert("RGB"))


@pytest.mark.parametrize(
    ("ground", "first", "second"),
    [
        (WHITE, BLACK, (128, 128, 128)),
        (WHITE, RED, (255, 160, 160)),
        (BLACK, (0, 0, 128), BLUE),
        (IMAGE, (0, 0, 128), BLUE),
    ],
)
def test_two_soft_shades_of_one_hue_never_become_one_paint(tmp_path, ground, first, second):
    def read(*paints):
        pixels = np.broadcast_to(ground, IMAGE.shape)
        for paint, line in zip(paints, ([24, 24, 480, 60], [40, 300, 360, 220]), strict=True):
            brush = Image.new("L", (4 * SHAPE[1], 4 * SHAPE[0]))
            ImageDraw.Draw(brush).line(line, 255, 10)
            opacity = np.array(brush.reduce(4))[..., None] / 255
            pixels = pixels * (1 - opacity) + opacity * paint
        Image.fromarray(pixels.round().astype(np.uint8)).save(tmp_path / "seeds.png")
        return twigcut.read_seeds(tmp_path / "seeds.png", "yellow", image=tmp_path / "image.png")

    Image.fromarray(IMAGE).save(tmp_path / "image.png")
    assert np.unique(read(second, second)).tolist() == [0, 2]
    with pytest.raises(twigcut.FileError, match=r"two shades|too smeared"):
        read(first, second)


def test_one_half_transparent_paint_has_one_shade_whatever_lies_under_it(tmp_path):
    photo = np.where(TRUTH[..., None], IMAGE // 4, IMAGE + 30)
    copy = np.where(SEEDS[..., None], photo // 2 + np.uint8([127, 0, 0]), photo)
    for name, pixels in (("image.png", photo), ("seeds.png", copy)):
        Image.fromarray(pixels).save(tmp_path / name)
    seeds = twigcut.read_seeds(tmp_path / "seeds.png", "blue", image=tmp_path / "image.png")
    assert np.array_equal(seeds, 2 * (SEEDS > 0))
