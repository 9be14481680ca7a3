import numpy as np
import pytest
from scipy import ndimage
from skimage.morphology import skeletonize

from twigcut.skeleton.thinning import skeleton_of


@pytest.mark.parametrize("blur", [0, 0.7, 2, 6])
@pytest.mark.parametrize("share", [0.3, 0.6, 0.9])
@pytest.mark.parametrize("method", ["zhang", "lee"])
def test_a_skeleton_is_scikit_images(blur, share, method):
    """Noise of this size holds every neighbourhood many times."""
    field = ndimage.gaussian_filter(np.random.default_rng(0).random((150, 170)), blur)
    mask = field < np.quantile(field, share)
    assert np.array_equal(skeleton_of(mask, method), np.argwhere(skeletonize(mask, method=method)))
