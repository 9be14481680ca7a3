"""Axes, places, units and profiles go out as they came in, as ITK and GDAL read them."""

import csv
import warnings
from pathlib import Path

import nibabel
import numpy as np
import pytest
import rasterio
import tifffile
from PIL import Image, ImageCms

import twigcut
from twigcut.io import drawing
from twigcut.io.images import ImageFile
from twigcut.io.scale import Scale

with warnings.catch_warnings():  # SWIG warns on import, and crashes if that is an error
    warnings.simplefilter("ignore", DeprecationWarning)
    import SimpleITK as sitk


def bar(shape):
    """An image, its truth and its seeds. The bar lies along x, and no flip or swap keeps it."""
    truth, seeds = np.zeros((2, *shape), np.uint8)
    truth[..., 4:9, 3:19] = 1
    if len(shape) == 3:
        truth[:2] = truth[7:] = 0
    seeds[..., 6, 5:17] = 2 * truth[..., 6, 5:17]
    seeds[..., -3, 2:-2] = 1
    noise = np.random.default_rng(0).integers(0, 20, shape, np.uint8)
    return 30 + 180 * truth + noise, truth, seeds


def by_itk(name, values):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    sitk.WriteImage(sitk.GetImageFromArray(values), name)
    return name


def iou(first, second):
    assert first.shape == second.shape
    return np.logical_and(first, second).sum() / np.logical_or(first, second).sum()


def segment(run, *arguments):
    code, _, errors = run("segment", *arguments)
    assert code == 0, errors
    return errors


def measured(run, *arguments):
    code, _, errors = run("measure", *arguments, "-o", "table.csv")
    assert code == 0, errors
    (row,) = csv.DictReader(Path("table.csv").read_text("utf-8").splitlines())
    return float(row["area"]), row["unit"]


@pytest.mark.parametrize("shape", [(24, 24, 24), (12, 20, 24), (24, 24)])
@pytest.mark.parametrize(
    "endings", ["tif nii tif", "tif tif nii.gz", "nii tif nii", "nii nii.gz tif"]
)
def test_tiff_and_nifti_line_up_as_itk_reads_them(run, shape, endings):
    values, truth, seeds = bar(shape)
    image, strokes, mask = (f"{a}.{b}" for a, b in zip("asm", endings.split(), strict=True))
    hints = "--seeds", by_itk(strokes, seeds), "--background", 1
    segment(run, by_itk(image, values), *hints, "-o", mask, "--overlay", "o.tif")
    found = sitk.ReadImage(mask)
    assert iou(sitk.GetArrayFromImage(found), truth) > 0.95
    assert found.GetDirection() == sitk.ReadImage(image).GetDirection()
    assert iou(sitk.GetArrayFromImage(sitk.ReadImage("o.tif"))[..., 0] > 100, truth) > 0.95
    assert iou(twigcut.read_mask(mask, image=image), twigcut.read_image(image) > 120) > 0.95


def test_a_mask_that_itk_saved_again_still_lines_up(run):
    values, truth, _ = bar((24, 24, 24))
    twigcut.write_mask("m.nii", truth, image=by_itk("a.tif", values))
    sitk.WriteImage(sitk.ReadImage("m.nii"), "again.nii")
    assert np.array_equal(twigcut.read_mask("again.nii", image="a.tif"), truth)


@pytest.mark.parametrize(("image", "mask"), [("a.tif", "m.nii"), ("a.nii", "m.tif")])
def test_a_mask_that_was_written_for_no_image_keeps_the_arrays_order(run, image, mask):
    truth = twigcut.read_image(by_itk(image, bar((24, 24, 24))[0])) > 120
    twigcut.write_mask(mask, truth)  # as 0.4.0 wrote all masks
    assert np.array_equal(twigcut.read_mask(mask, image=image), truth)


def test_a_nifti_mask_has_the_voxel_size_of_its_stack(run):
    values, truth, _ = bar((12, 20, 24))
    notes = {"axes": "ZYX", "spacing": 300, "unit": "nm"}
    tifffile.imwrite("a.tif", values, imagej=True, resolution=(0.02, 0.01), metadata=notes)
    twigcut.write_mask("m.nii", truth, image="a.tif")
    assert sitk.ReadImage("m.nii").GetSpacing() == pytest.approx((5e-5, 1e-4, 3e-4))


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_one_slice_in_lps_lies_on_its_image_in_ras(run, axis):
    values, truth, _ = bar((24, 24))
    for name, plane in (("a.nii", values), ("m.nii", truth)):
        nibabel.save(nibabel.Nifti1Image(np.expand_dims(plane, axis), np.diag([2, 3, 4, 1])), name)
    sitk.WriteImage(sitk.DICOMOrient(sitk.ReadImage("m.nii"), "LPS"), "lps.nii")
    assert nibabel.aff2axcodes(nibabel.load("lps.nii").affine) == ("L", "P", "S")
    assert np.array_equal(twigcut.read_mask("lps.nii", image="a.nii"), truth)


PLACE = rasterio.Affine(0.5, 0, 500_000, 0, -0.5, 4_000_000)
GREY, TRUTH, SEEDS = bar((24, 32))


def by_gdal(name, bands, valid=None, transform=PLACE, crs="EPSG:32633", **options):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    options |= dict(zip(("count", "height", "width"), bands.shape, strict=True))
    with (
        rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True),
        rasterio.open(
            name, "w", "GTiff", dtype=bands.dtype, transform=transform, crs=crs, **options
        ) as file,
    ):
        file.write(bands)
        if valid is not None:
            file.write_mask(valid)
            file.build_overviews([2])
    return name


@pytest.mark.parametrize(
    "place",
    [
        {},
        {"transform": rasterio.Affine(0.4, 0.3, 5e5, 0.3, -0.4, 4e6), "endianness": "big"},
        {"crs": "+proj=laea +lat_0=51 +lon_0=7 +ellps=GRS80"},
        {"crs": 'LOCAL_CS["Höhe",UNIT["metre",1]]'},
    ],
)
def test_a_geotiffs_mask_lies_at_its_place(run, place):
    by_gdal("maps/a.tif", GREY[None], nodata=0, **place)
    twigcut.write_seeds("s.png", SEEDS)
    segment(run, "maps/a.tif", "--seeds", "s.png", "-o", "m.tif", "--overlay", "o.tif")
    segment(run, "maps", "--seeds", "s.png", "-o", "masks")
    twigcut.write_mask("written.tif", TRUTH, image="maps/a.tif")
    for name in ("m.tif", "o.tif", "masks/a.tif", "written.tif"):
        with rasterio.open("maps/a.tif") as image, rasterio.open(name) as mask:
            assert (mask.transform, mask.crs, mask.nodata) == (image.transform, image.crs, None)
            assert iou(mask.read(1) > 100, TRUTH) > 0.95
    assert "in an earlier run" in segment(run, "maps", "--seeds", "s.png", "-o", "masks")
    assert "a name in .tif can" in segment(run, "maps/a.tif", "--seeds", "s.png", "-o", "m.png")


@pytest.mark.parametrize(
    ("dtype", "n_bands", "nodata"),
    [("u1", 3, 255), ("u2", 1, 60000), ("f4", 5, -3.4028235e38), ("u1", 3, None), ("u1", 1, None)],
)
def test_no_data_is_what_gdal_says_it_is(run, dtype, n_bands, nodata):
    bands, valid = np.stack([GREY] * n_bands).astype(dtype), np.ones(GREY.shape, bool)
    valid[:14, 19:] = False
    bands[:, ~valid] = 220 if nodata is None else nodata
    by_gdal("a.tif", bands, None if nodata else valid, nodata=nodata)
    with rasterio.open("a.tif") as file:
        missing = np.moveaxis(file.read(masked=True).mask, 0, -1).squeeze()
    assert np.array_equal(twigcut.read_image("a.tif").mask, missing)
    twigcut.write_seeds("s.png", SEEDS)
    segment(run, "a.tif", "--seeds", "s.png", "-o", "m.tif")
    assert iou(twigcut.read_mask("m.tif"), TRUTH) > 0.95
    rgba = drawing.cut_out(ImageFile("a.tif"), TRUTH > 0)
    assert iou(np.array(rgba)[..., 3] > 127, TRUTH) > 0.95


@pytest.mark.parametrize("interleave", ["pixel", "band"])
def test_four_byte_bands_from_gdal_are_four_channels(run, interleave):
    bands = np.random.default_rng(0).integers(0, 256, (4, 24, 32), np.uint8)
    bands[:, :16] = 0  # a wide border
    found = twigcut.read_image(by_gdal("a.tif", bands, interleave=interleave))
    assert np.array_equal(found, np.moveaxis(bands, 0, -1))
    bands[3, 16:] = 255
    assert twigcut.read_image(by_gdal("a.tif", bands, interleave=interleave)).shape == (24, 32, 3)


@pytest.mark.parametrize(
    ("notes", "sizes", "unit"),
    [
        ({"unit": "inch"}, (3, 0.5, 0.5), "inch"),
        ({"unit": "\\u00C5"}, (3, 0.5, 0.5), "Å"),
        ({"unit": "\\u00B5m"}, (3, 0.5, 0.5), "um"),
        ({"unit": "nanometer", "zunit": "micron"}, (3000, 0.5, 0.5), "nm"),
        ({"unit": "\\u212B", "zunit": "Nanometres"}, (30, 0.5, 0.5), "Å"),
        ({"unit": "furlong"}, (3, 0.5, 0.5), "furlong"),
    ],
)
def test_imagejs_units_reach_the_table(run, notes, sizes, unit):
    truth, notes = bar((12, 20, 24))[1], {"axes": "ZYX", "spacing": 3, **notes}
    tifffile.imwrite("a.tif", truth, imagej=True, resolution=(2, 2), metadata=notes)
    twigcut.write_mask("m.tif", truth, image="a.tif")
    assert twigcut.read_spacing("a.tif") == twigcut.read_spacing("m.tif") == sizes
    assert measured(run, "m.tif") == (pytest.approx(truth.sum() * np.prod(sizes)), unit)


@pytest.mark.parametrize(
    ("unit", "depth"), [("Å", 3e-4), ("pm", 3e-6), ("in", 76200), ("reference frame", None)]
)
def test_ome_may_have_another_unit_for_z(run, unit, depth):
    notes = {f"PhysicalSize{axis}": 3 for axis in "XYZ"} | {"PhysicalSizeZUnit": unit}
    tifffile.imwrite("a.ome.tif", bar((12, 20, 24))[1], metadata={"axes": "ZYX", **notes})
    if depth:
        assert twigcut.read_spacing("a.ome.tif") == pytest.approx((depth, 3, 3))
    else:
        assert "give --pixel-size" in run("measure", "a.ome.tif", "-o", "table.csv")[2]


@pytest.mark.parametrize("unit", ["um", "a.u."])
def test_a_calibrated_image_gives_its_png_mask_its_unit(run, unit):
    Path("set/images").mkdir(parents=True)
    options = {"imagej": True, "resolution": (2, 4), "metadata": {"unit": unit}}
    tifffile.imwrite("set/images/a.tif", GREY, **options)
    twigcut.write_seeds("s.png", SEEDS)
    segment(run, "set/images", "--seeds", "s.png", "-o", "out")
    assert twigcut.read_spacing("out/a.png") == (0.25, 0.5)
    assert measured(run, "out") == (twigcut.read_mask("out/a.png").sum() / 8, unit)
    twigcut.write_mask("set/masks/a.png", TRUTH)
    assert measured(run, "set") == (TRUTH.sum() / 8, unit)


@pytest.mark.parametrize(
    ("text", "scale"),
    [
        ("254dpi", ((0.1,), "mm")),
        ("2 x .5x5e-1 µm", ((2, 0.5, 0.5), "um")),
        ("1E+3 nanometers", ((1000,), "nm")),
        ("2px", ((2,), "px")),
    ],
)
def test_a_pixel_size_is_read_as_people_write_it(text, scale):
    assert Scale.parse(text) == (pytest.approx(scale[0]), scale[1])


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp"])
def test_overlays_and_cut_outs_keep_the_colour_profile(run, beetle, name):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    image = Path("set/images", name)
    image.parent.mkdir(parents=True)
    Image.fromarray(beetle.image).save(image, icc_profile=profile)
    for overlay in ("o.png", "o.jpg", "o.tif"):
        segment(run, image, "--box", "9,4,70,60", "-o", "set/masks/a.png", "--overlay", overlay)
    assert run("export", "set", "--format", "cutout", "-o", "cut")[0] == 0
    for path in ("o.png", "o.jpg", "o.tif", "cut/a.png", "set/masks/a.png"):
        with Image.open(path) as picture:
            assert picture.info.get("icc_profile") == (None if "masks" in path else profile)
