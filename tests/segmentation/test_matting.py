import numpy as np
from scipy import ndimage

from twigcut.segmentation import matting


def test_tiles_leave_no_seam_in_a_cut_out(monkeypatch):
    rng = np.random.default_rng(0)
    mask = ndimage.gaussian_filter(rng.normal(size=(70, 90)), 3) > 0.05
    rgb = np.uint8(rng.integers(0, 100, (70, 90, 3)) + 120 * mask[..., np.newaxis])
    whole = matting.cut_out(rgb, mask)
    monkeypatch.setattr(matting, "TILE", 20)
    assert np.abs(matting.cut_out(rgb, mask).astype(int) - whole).max() <= 1
