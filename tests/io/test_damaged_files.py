"""Tiny, constant, damaged and oversized files end at once, in a result or in a clear error."""

import gzip
import struct
import zlib
from contextlib import suppress

import imagecodecs
import nibabel
import numpy as np
import pytest
import tifffile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

import twigcut
from tests.helpers import STORED
from twigcut._utils import limits

in_one_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
# Outside tests these libraries only warn, and go on.
pytestmark = pytest.mark.filterwarnings(
    "ignore::UserWarning", "ignore::RuntimeWarning:(tifffile|nibabel)"
)

SEEDS = np.zeros((6, 20, 24), np.uint8)
SEEDS[:, 2:5, 3:20], SEEDS[:, 12:16, 8:14] = 1, 2
PAINTED = np.uint8([[255, 255, 255], [0, 0, 255], [255, 0, 0]])[SEEDS[0]]
WRITERS = {
    **dict.fromkeys(
        ("a.png", "a.jpg", "a.bmp", "a.gif", "a.tif", "a.webp"), Image.fromarray(PAINTED).save
    ),
    "deep.png": lambda path: imagecodecs.imwrite(path, PAINTED * np.uint16(257)),
    "pages.tif": lambda path: Image.fromarray(SEEDS[0]).save(
        path, save_all=True, append_images=list(map(Image.fromarray, SEEDS[1:]))
    ),
    "stack.tif": lambda path: tifffile.imwrite(path, SEEDS, compression="zlib"),
    "imagej.tif": lambda path: tifffile.imwrite(path, SEEDS, imagej=True, metadata={"axes": "ZYX"}),
    "a.ome.tif": lambda path: tifffile.imwrite(path, SEEDS, metadata={"axes": "ZYX", "UUID": "0"}),
    **dict.fromkeys(("a.nii", "a.nii.gz"), nibabel.Nifti1Image(SEEDS, np.eye(4)).to_filename),
}
READERS = [twigcut.read_image, twigcut.read_mask, lambda path: twigcut.read_seeds(path, 1)]


def written(folder, name):
    WRITERS[name](folder / name)
    return folder / name, bytearray((folder / name).read_bytes())


def assert_is_clear(error, path):
    assert path.name in str(error)
    assert "\n" not in str(error)


@pytest.mark.parametrize("name", WRITERS)
@settings(in_one_folder, max_examples=25)
@given(st.data())
def test_a_truncated_file_is_refused_or_lacks_nothing(tmp_path, name, data):
    path, content = written(tmp_path, name)
    whole = twigcut.read_image(path)
    path.write_bytes(content[: data.draw(st.integers(0, len(content) - 1))])
    try:
        found = twigcut.read_image(path)
    except twigcut.FileError:
        for read in READERS:
            with pytest.raises(twigcut.FileError, match="cannot read") as refusal:
                read(path)
            assert_is_clear(refusal.value, path)
    else:
        assert np.array_equal(found, whole)


@pytest.mark.parametrize("name", WRITERS)
@settings(in_one_folder, max_examples=25)
@given(st.data())
def test_a_damaged_file_gives_an_array_or_our_error(tmp_path, monkeypatch, name, data):
    monkeypatch.setattr(limits, "MAX_VALUES", 10**6)  # a damaged header may ask for gigabytes
    path, content = written(tmp_path, name)
    whole = twigcut.read_image(path)
    places = st.integers(0, len(content) - 1)
    for place, byte in data.draw(st.dictionaries(places, st.integers(0, 255), min_size=1)).items():
        content[place] = byte
    path.write_bytes(content)
    for read in READERS:
        try:
            assert read(path).ndim >= 2
        except twigcut.TwigcutError as error:
            assert_is_clear(error, path)
    if name.endswith((".png", ".gz")):  # they have checksums
        with suppress(twigcut.FileError):
            assert np.array_equal(twigcut.read_image(path), whole)


@pytest.mark.parametrize("name", ["model-v1", "model-v2-cascade", "model-v2-recogniser"])
@settings(in_one_folder, max_examples=25)
@given(st.data())
def test_a_damaged_model_works_or_gets_our_error(tmp_path, name, data):
    content = bytearray(STORED.joinpath(f"{name}.json").read_bytes())
    place, path = data.draw(st.integers(0, len(content.rstrip()) - 1)), tmp_path / "model.json"
    path.write_bytes(content[:place])
    with pytest.raises(twigcut.FileError, match=r"model\.json"):
        twigcut.load_model(path)
    content[place] = data.draw(st.sampled_from(b'09-e.,"]x\xff'))
    path.write_bytes(content)
    try:
        model = twigcut.load_model(path)
    except twigcut.TwigcutError as error:
        assert_is_clear(error, path)
    else:
        assert twigcut.segment(PAINTED, SEEDS[0], model=model).mask[SEEDS[0] == 2].all()


@settings(in_one_folder, max_examples=30)
@given(
    st.sampled_from([(1, 1), (1, 2), (2, 1), (1, 40), (40, 1), (3, 3), (9, 12), (5, 6, 7)]),
    st.sampled_from([np.uint8, np.uint16, np.float32]),
    st.sampled_from([1, 2, 256]),
    st.integers(0, 1000),
)
def test_tiny_and_constant_images_obey_their_seeds(run, shape, dtype, n_values, seed):
    rng = np.random.default_rng(seed)
    seeds = np.zeros(shape, np.uint8)
    seeds.flat[rng.permutation(seeds.size)[:2]] = 2, 1
    image = rng.integers(0, n_values, shape).astype(dtype)
    tifffile.imwrite("a.tif", image, photometric="minisblack")
    twigcut.write_seeds("s.tif", seeds)
    assert run("segment", "a.tif", "--seeds", "s.tif", "-o", "m.tif") == (0, "", "")
    mask = twigcut.read_mask("m.tif")
    assert mask.shape == shape
    assert (mask == seeds - 1)[seeds > 0].all()


def test_seeds_on_one_colour_part_the_image_between_them(run):
    Image.new("RGB", (60, 40), (90, 120, 30)).save("a.png")
    points = ["--click", "10,20", "--background-click", "50,20"]
    assert run("segment", "a.png", *points, "-o", "m.png")[0] == 0
    mask = twigcut.read_mask("m.png")
    assert (mask[20, 10], mask[:, 40:].any()) == (1, False)


def huge_png(path):
    path, content = written(path.parent, "a.png")
    content[16:24] = struct.pack(">II", 40_000, 30_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    path.write_bytes(content)


def huge_jpeg(path):
    path, content = written(path.parent, "a.jpg")
    frame = content.index(b"\xff\xc0")
    content[frame + 5 : frame + 9] = struct.pack(">HH", 30_000, 40_000)
    path.write_bytes(content)


def huge_tiff(path):
    tifffile.imwrite(path, SEEDS[0], metadata=None)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tiff.pages.first.tags["ImageWidth"].overwrite(60_000_000)


def huge_nifti(path, shape=(1000, 1000, 1200)):
    header = nibabel.Nifti1Header()
    header.set_data_shape(shape)
    path.write_bytes(gzip.compress(header.binaryblock + bytes(4)))


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("a.png", huge_png, "1,200,000,000 pixels, and the limit"),
        ("a.jpg", huge_jpeg, "1,200,000,000 pixels, and the limit"),
        ("a.tif", huge_tiff, "1,200,000,000 pixels, and the limit"),
        ("a.nii.gz", huge_nifti, "1,200,000,000 pixels, and the limit"),
        ("a.nii.gz", lambda path: huge_nifti(path, (9, 9, 9, 2000)), "2,000 channels"),
    ],
)
def test_a_header_past_the_limits_is_enough_to_refuse(tmp_path, name, write, message):
    write(tmp_path / name)
    for read in READERS:
        with pytest.raises(twigcut.FileError, match=message):
            read(tmp_path / name)


def test_too_many_labels_are_refused(tmp_path):
    labels = np.arange(70_000, dtype=np.uint32).reshape(-1, 100).repeat(4, axis=1)
    tifffile.imwrite(tmp_path / "a.tif", labels)
    assert twigcut.read_mask(tmp_path / "a.tif").max() == 69_999
    with pytest.raises(twigcut.FileError, match="more than 65,535 labels"):
        twigcut.read_seeds(tmp_path / "a.tif", 1)
    with pytest.raises(twigcut.InputError, match="up to 65,535"):
        twigcut.write_mask(tmp_path / "m.png", labels)
