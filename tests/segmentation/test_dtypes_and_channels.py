"""Arrays as they come: any dtype, scale, layout and number of channels, with flaws."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy import ndimage
from skimage import data

import twigcut
from twigcut.data.prepared_image import PreparedImage


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


@pytest.fixture(scope="module")
def cup():
    image, seeds = data.coffee()[::3, ::3], np.zeros((134, 200), np.uint8)
    seeds[45:48, 80:115], seeds[100, 70:120] = 2, 2
    seeds[5:125, 8], seeds[10:125, 190] = 1, 1
    return image, seeds, twigcut.segment(image, seeds).mask


def with_hot_pixels(image):
    deep = image.astype(np.uint16) * 16
    deep[[3, 50, 90, 120], [7, 100, 20, 160]] = 65535
    deep[60:62, 30:32] = 65535
    return deep


def with_hot_column(image):
    deep = image.astype(np.uint16) * 16
    deep[:, 3] = 65535
    return deep


def with_gaps(image):
    values = image / 255
    values[[3, 50, 90], [7, 100, 20]] = np.nan
    values[70:73, 100:103, 1] = np.inf
    return values


def read_only(image):
    image = np.asfortranarray(image)
    image.flags.writeable = False
    return image


FORMS = {
    "twelve bits": lambda image: image.astype(np.uint16) * 16,
    "big-endian": lambda image: image.astype(">u2"),
    "signed": lambda image: image.astype(np.int16) * 10 - 1000,
    "huge numbers": lambda image: image * 1e200,
    "tiny numbers": lambda image: image * 1e-200,
    "far from zero": lambda image: image.astype(np.int64) + 10**12,
    "half floats": lambda image: image.astype(np.float16),
    "strided": lambda image: image.repeat(2, axis=1)[:, ::2],
    "read-only": read_only,
    "opaque alpha": lambda image: np.dstack([image, np.full(image.shape[:2], 255, np.uint8)]),
    "empty and repeated channels": lambda image: np.dstack([image, image, 0 * image]),
    "a channel of NaN": lambda image: np.dstack([image, np.full(image.shape[:2], np.nan)]),
    "hot pixels": with_hot_pixels,
    "a hot column": with_hot_column,
    "gaps": with_gaps,
    "gaps of -9999": lambda image: np.nan_to_num(with_gaps(image), nan=-9999),
    "gaps of -999, with data above 999": lambda image: np.nan_to_num(
        with_gaps(image) + 2000, nan=-999
    ),
    "gaps as in netCDF": lambda image: np.nan_to_num(with_gaps(image), nan=9.96921e36),
    "gaps of two kinds": lambda image: np.nan_to_num(with_gaps(image), nan=-9999, posinf=np.nan),
    "masked": lambda image: np.ma.masked_equal(np.nan_to_num(with_gaps(image), nan=-9999), -9999),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_an_array_changes_nothing(cup, form):
    image, seeds, clean = cup
    given = FORMS[form](image)
    before = given.copy()
    assert iou(twigcut.segment(given, seeds).mask, clean) > 0.99
    assert np.array_equal(given, before, equal_nan=True)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_the_channel_axis_can_be_named(beetle, axis):
    image, box = channels_of(beetle, 7, 5, np.random.default_rng(0)), (9, 4, 70, 60)
    moved, expected = np.moveaxis(image, -1, axis), twigcut.segment(image, box=box).mask
    assert np.array_equal(twigcut.segment(moved, box=box, channel_axis=axis).mask, expected)
    canvas = twigcut.Canvas(moved, channel_axis=axis)
    assert canvas.seeds.shape == expected.shape
    assert np.array_equal(canvas.set_box(box).mask, expected)
    with pytest.raises(twigcut.InputError, match="channel axis cannot be 3"):
        twigcut.segment(moved, box=box, channel_axis=3)


@pytest.mark.parametrize(("dtype", "nodata"), [("u1", 0), ("u2", 60000), ("f4", -3.3e7)])
def test_a_named_value_is_no_data(beetle, dtype, nodata):
    image = beetle.image.astype(dtype)
    image[beetle.truth > 0, 2] = 0  # a colour, though one of its channels is 0
    gaps = image.astype(np.float32)
    image[:, 50:], gaps[:, 50:] = nodata, np.nan
    expected = twigcut.segment(gaps, beetle.seeds).mask
    assert np.array_equal(twigcut.segment(image, beetle.seeds, nodata=nodata).mask, expected)
    assert np.array_equal(twigcut.Canvas(image, nodata=nodata).paint(beetle.seeds).mask, expected)


def test_beside_a_named_value_a_usual_fill_value_is_data(beetle):
    truth = beetle.truth > 0
    truth[30:34, :40] = True
    image = np.where(truth, -9999, beetle.image[..., 0].astype(np.int16))
    assert iou(twigcut.segment(image, beetle.seeds, nodata=np.nan).mask, truth) > 0.95


def test_a_rare_colour_is_no_hot_pixel():
    image = np.full((2000, 2000), 100, np.uint8)
    image[:1000], image[500, 300:600], image[[5, 9], [5, 9]] = 120, 200, 255
    rgb = PreparedImage(image).rgb[0]
    assert (rgb[1500, 0], rgb[0, 0], rgb[500, 400]) == pytest.approx((0, 0.2, 1))


def test_a_white_line_in_sixteen_bits_is_no_stuck_column():
    image = np.random.default_rng(0).integers(0, 40, (200, 200), np.uint8)
    image[20:180, 100] = 255
    assert PreparedImage(image * np.uint16(257)).rgb == pytest.approx(
        PreparedImage(image).rgb, abs=1e-6
    )


def test_no_data_at_the_edge_is_background_and_a_gap_is_filled(beetle):
    image = beetle.image.astype(float)
    row, column = np.argwhere(beetle.seeds == 2).mean(axis=0).astype(int)
    image[:, column + 11 :] = image[row + 4 : row + 6, column : column + 2] = np.nan
    mask = twigcut.segment(image, beetle.seeds).mask
    assert not mask[:, column + 11 :].any()
    assert mask[row + 4 : row + 6, column : column + 2].all()
    with pytest.raises(twigcut.InputError, match="nothing but NaN"):
        twigcut.segment(image * np.nan, beetle.seeds)


def channels_of(example, n, telling, rng):
    """The object shows in one channel. The others hold louder noise and other shapes."""
    shape = example.truth.shape
    image = rng.normal(0, 1, (*shape, n)) * rng.uniform(50, 500, n)
    for channel in range(n):
        row, column = rng.choice([0, 42]), rng.integers(0, 50)
        image[row : row + 22, column : column + 30, channel] += 3000
    image[..., telling] = example.truth * 5 + rng.normal(10, 0.7, shape)
    return image


@pytest.mark.parametrize(("n", "telling"), [(2, 1), (4, 3), (7, 5), (40, 22)])
def test_the_one_channel_that_shows_the_object_is_found(beetle, n, telling):
    image = channels_of(beetle, n, telling, np.random.default_rng(n))
    mask = twigcut.segment(image, beetle.seeds).mask
    assert iou(mask, beetle.truth > 0) > 0.9
    assert (twigcut.Canvas(image).paint(beetle.seeds).mask == mask).all()


def test_an_object_that_shows_only_in_a_mixture_of_many_channels_is_found(beetle):
    rng = np.random.default_rng(0)
    clutter = ndimage.gaussian_filter(rng.normal(0, 300, (64, 80, 6)), (3, 3, 0))
    image = clutter @ rng.normal(size=(6, 20)) + rng.normal(size=(64, 80, 20))
    image += 3 * beetle.truth[..., np.newaxis] * rng.normal(size=20)
    assert twigcut.score(beetle.truth, twigcut.segment(image, beetle.seeds).mask)["iou"] > 0.9


def test_a_canvas_learns_from_its_first_good_hint_what_the_axes_are(beetle):
    image = channels_of(beetle, 7, 5, np.random.default_rng(0))
    canvas = twigcut.Canvas(image)
    with pytest.raises(twigcut.InputError, match="sizes differ"):
        canvas.paint(np.zeros((5, 5), int))
    assert canvas.seeds.shape == image.shape
    assert (
        canvas.set_box((9, 4, 70, 60)).mask == twigcut.segment(image, box=(9, 4, 70, 60)).mask
    ).all()


def test_a_box_around_everything_leaves_the_strokes_to_decide(cup):
    image, seeds, clean = cup
    assert (twigcut.segment(image, seeds, box=(0, 0, 200, 134)).mask == clean).all()


def test_a_model_with_no_hints_learns_from_every_channel(beetles, monkeypatch):
    monkeypatch.setattr("twigcut.training.networks.automatic.FEWEST_STEPS", 150)
    rng = np.random.default_rng(0)
    examples = [twigcut.Example(channels_of(each, 6, 4, rng), each.truth) for each in beetles[:4]]
    model = twigcut.train(examples[:3])
    assert iou(twigcut.segment(examples[3].image, model=model).mask, examples[3].truth > 0) > 0.85
    with pytest.raises(twigcut.InputError, match="6 channels, and this one has grey or RGB"):
        twigcut.segment(beetles[0].image, model=model)


@st.composite
def tiny_problems(draw):
    shape = draw(arrays.array_shapes(min_dims=2, max_dims=3, max_side=5))
    channels = draw(st.sampled_from([(), (1,), (2,), (3,), (5,)]))
    dtype = draw(st.sampled_from(["?", "u1", "i2", "f4"]))
    values = {"allow_nan": False, "allow_infinity": False}
    image = draw(arrays.arrays(dtype, shape + channels, elements=values))
    seeds = draw(arrays.arrays("u1", shape, elements=st.integers(0, 3)))
    seeds.flat[-1] = 2
    return image, seeds


@given(tiny_problems())
def test_tiny_and_constant_images_and_volumes_obey_their_seeds(problem):
    image, seeds = problem
    result = twigcut.segment(image, seeds, spacing=np.ones(seeds.ndim))
    assert (result.labels[seeds > 0] == seeds[seeds > 0] - 1).all()
    assert np.isfinite(result.energy)


@pytest.mark.parametrize("shape", [(1, 5000), (3_000_000, 1), (2, 700, 700)])
def test_long_and_flat_shapes_are_cut_at_their_edge(shape):
    axis, image, seeds = np.argmax(shape), np.zeros(shape, np.uint8), np.zeros(shape, np.uint8)
    image.swapaxes(0, axis)[max(shape) // 3 :] = 200
    seeds.swapaxes(0, axis)[[max(shape) // 6, max(shape) * 2 // 3]] = np.reshape(
        [1, 2], (2, *[1] * (len(shape) - 1))
    )
    assert iou(twigcut.segment(image, seeds, spacing=np.ones(len(shape))).mask, image > 0) > 0.99


def test_a_thin_rod_has_a_smallest_level():
    assert PreparedImage(np.zeros((2, 2, 190_000))).smallest.size < 420_000


def test_past_the_limits_an_array_is_refused_unread():
    with pytest.raises(twigcut.InputError, match="the limit is 500,000,000"):
        twigcut.segment(np.broadcast_to(np.uint8(0), (30_000, 30_000)), box=(0, 0, 9, 9))
    with pytest.raises(twigcut.InputError, match="2,000 channels"):
        twigcut.segment(np.zeros((4, 4, 2000)), box=(0, 0, 2, 2))
