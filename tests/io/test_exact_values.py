"""What the readers give, to the last value, for files of a few pixels."""

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image

import twigcut
from twigcut.io.images import read_spacing

RAMP = np.arange(12, dtype=np.uint8).reshape(3, 4)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_tiff_whose_zero_is_white_is_inverted(tmp_path, dtype):
    values = RAMP.astype(dtype)
    tifffile.imwrite(tmp_path / "a.tif", ~values, photometric="miniswhite")
    assert np.array_equal(twigcut.read_image(tmp_path / "a.tif"), values)


def test_imagej_states_the_width_of_a_pixel_before_its_height(tmp_path):
    options = {"imagej": True, "resolution": (4, 2), "metadata": {"unit": "um"}}
    tifffile.imwrite(tmp_path / "a.tif", RAMP, **options)
    assert read_spacing(tmp_path / "a.tif") == (0.5, 0.25)


@pytest.mark.parametrize(("axis", "spacing"), [(0, (3, 5)), (1, (2, 5)), (2, (2, 3))])
def test_a_nifti_slice_keeps_the_spacing_of_its_own_axes(tmp_path, axis, spacing):
    volume = nibabel.Nifti1Image(np.expand_dims(RAMP, axis), np.diag([2.0, 3, 5, 1]))
    nibabel.save(volume, tmp_path / "a.nii")
    assert read_spacing(tmp_path / "a.nii") == spacing


@pytest.mark.parametrize("label", [20, 99, 100])
def test_255_beside_labels_is_what_the_user_says(tmp_path, label):
    Image.fromarray(np.uint8([[0, 1, label, 255]])).save(tmp_path / "a.png")
    with pytest.raises(twigcut.InputError, match="--ignore 255 or --ignore none"):
        twigcut.read_mask(tmp_path / "a.png")
    assert twigcut.read_mask(tmp_path / "a.png", ignore=255).tolist() == [[0, 1, label, -1]]
    assert twigcut.read_mask(tmp_path / "a.png", ignore="none").tolist() == [[0, 1, label, 255]]
