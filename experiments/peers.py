"""The tools that people use today. Each turns an image into a function from seeds to labels."""

import warnings

import cv2
import numpy as np
from scipy import ndimage
from skimage import feature, segmentation
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier

from twigcut._utils.resample import resize
from twigcut.data.hints import Hints
from twigcut.models import PreparedImage, encode
from twigcut.models.sam import backbones
from twigcut.segmentation import segment_encoded

SAM_POINTS = 3
FOREST_SAMPLES = 4000


def grabcut(image):
    """Five rounds, for two labels."""

    def segment(seeds):
        marks = np.uint8([cv2.GC_PR_BGD, cv2.GC_BGD, cv2.GC_FGD])[seeds]
        cv2.setRNGSeed(0)
        cv2.grabCut(image, marks, None, None, None, 5, cv2.GC_INIT_WITH_MASK)
        return marks & 1

    return segment


def random_walker(image):
    def segment(seeds):
        with warnings.catch_warnings(action="ignore"):
            options = {"beta": 5000, "mode": "bf", "channel_axis": -1}
            return segmentation.random_walker(image / 255, seeds, **options) - 1

    return segment


def filter_bank(image):
    return feature.multiscale_basic_features(
        image, sigma_min=1, sigma_max=8, channel_axis=-1, workers=1
    )


def fitted_forest(features, labels):
    return RandomForestClassifier(50, max_depth=14, random_state=0).fit(features, labels)


def forest(image):
    """A random forest on a filter bank, as in ilastik."""
    features = filter_bank(image).reshape(image[..., 0].size, -1)

    def segment(seeds):
        marked = np.flatnonzero(seeds)
        marked = marked[:: len(marked) // FOREST_SAMPLES + 1]
        found = fitted_forest(features[marked], seeds.flat[marked]).predict(features)
        return np.where(seeds, seeds, found.reshape(seeds.shape)) - 1

    return segment


def sam(image):
    """SAM 2.1 tiny: points spread on a label's strokes and none against it, which suits it best.

    Each later stroke adds one point, and SAM is given its last mask, as in its own demo.
    """
    embedding, shape = backbones.embed(PreparedImage(image).rgb), image.shape[:2]
    points, signs, known, last = [], [], None, None

    def first(mask):
        places = np.argwhere(mask).astype(float)
        spread = KMeans(min(SAM_POINTS, len(places)), n_init=1, random_state=0).fit(places)
        chosen = places[spread.transform(places).argmin(axis=0)]
        points[:], signs[:] = chosen, [1] * len(chosen)
        logits, expected = backbones.propose(embedding, (chosen + 0.5) / shape, np.array(signs))
        return logits[expected.argmax()]

    def again(stroke, sign):
        points.append(np.argwhere(stroke)[ndimage.distance_transform_edt(stroke)[stroke].argmax()])
        signs.append(sign)
        placed = (np.array(points) + 0.5) / shape
        (logits,), _ = backbones.propose(embedding, placed, np.array(signs), last=last)
        return logits

    def segment(seeds):
        nonlocal known, last
        if seeds.max() > 2:
            logits = [first(seeds == mark) for mark in range(1, seeds.max() + 1)]
            found = resize(np.stack(logits), shape).argmax(axis=0)
        else:
            new = None if known is None else seeds != known
            last = first(seeds == 2) if new is None else again(new, int(seeds[new][0]) - 1)
            known, found = seeds, resize(last, shape) > 0
        return np.where(seeds, seeds - 1, found).astype(np.uint8)

    return segment


def ours(model):
    def opened(image):
        encoded = encode(model, PreparedImage(image))
        return lambda seeds: segment_encoded(encoded, Hints.of(seeds.shape, seeds)).labels

    return opened
