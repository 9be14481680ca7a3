"""Fit the logistic regression by which `default` tells strokes on lines from those on objects."""

import cv2
import numpy as np
from skimage.morphology import skeletonize
from sklearn.linear_model import LogisticRegression

from twigcut._utils.window import Window
from twigcut.interaction.simulated_user import SimulatedUser
from twigcut.models import Hints, PreparedImage
from twigcut.models.lines.predictor import describe_strokes

from ..cascade_data import scenes
from .real import SETS, image_paths, read_pair
from .strokes import rough_strokes
from .synthetic import Painter

PHOTOS, DRAWINGS, PAINTINGS, CROPS_OF_A_SET = 450, 40, 400, 24
BODIES, CROP, DRAWS = 300, 352, 3
MARGIN = 0.7  # of the logit: in doubt, an object is meant


def _on_lines(truth, rng):
    skeleton = skeletonize(truth)
    for _ in range(DRAWS if skeleton.sum() > 40 else 0):
        count, length, brush = rng.integers(1, 5), rng.integers(25, 90), rng.choice([1, 3, 5, 7, 9])
        yield rough_strokes(truth, skeleton, rng, count, length, brush, rng.integers(3)), True
    # On the ground between the lines, so that the kind of image alone does not decide.
    seeds = np.zeros(truth.shape, np.uint8)
    cv2.line(
        seeds, *rng.integers(min(truth.shape), size=(2, 2)).tolist(), 2, int(rng.integers(1, 9))
    )
    yield seeds, False


def _on_object(truth, rng):
    if 200 < truth.sum() < truth.size - 200:
        user = SimulatedUser(truth.astype(np.int8), rng)
        yield user.scribbles(), False
        # People also follow the legs and the twigs.
        for count, length in (rng.integers(1, 4), 80), (rng.integers(4, 12), 150):
            seeds = rough_strokes(
                truth, skeletonize(truth), rng, count, length, rng.choice([1, 5]), 0
            )
            if cv2.distanceTransform(truth.view(np.uint8), cv2.DIST_L2, 3)[seeds == 2].max() > 6:
                yield seeds, False


def _small_bodies():
    """Ovals, some with legs, which at a coarse level look much like a piece of line."""
    rng = np.random.default_rng(1)
    for _ in range(BODIES):
        body, seeds = np.zeros((2, *rng.integers(64, 130, 2)), np.uint8)
        centre, angle = np.array(body.shape[::-1]) // 2, rng.uniform(0, 180)
        axes = rng.uniform(11, 26) * np.array([1, rng.uniform(0.4, 1)])
        cv2.ellipse(body, (centre.tolist(), (2 * axes).tolist(), angle), 1, -1)
        for turn in rng.uniform(0, 7, rng.choice([0, 4, 8])):
            foot = centre + 1.8 * axes[0] * np.array([np.cos(turn), np.sin(turn)])
            cv2.line(body, centre.tolist(), foot.astype(int).tolist(), 1, int(rng.integers(1, 3)))
        cv2.ellipse(seeds, (centre.tolist(), (1.5 * axes[0], rng.uniform(1, 5)), angle), 2, -1)
        noise = rng.normal(0, rng.uniform(0.02, 0.6), (*body.shape, rng.choice([1, 3])))
        colour = rng.normal(0, 0.6, 3) + rng.choice([-1, 1])
        yield "bodies", body[..., None] * colour + noise, [(seeds, False)]


def _images(data, kinds, rng):
    """Each with a name for its source, and seeds with whether they mean lines."""
    photos = sorted((data / "duts/images").iterdir())
    for path in rng.choice(photos, PHOTOS, replace=False):
        image, truth = read_pair(path)
        yield "photos", image, _on_object(truth, rng)
    for index in range(DRAWINGS):
        scene = (scenes.plot_thin_object, scenes.draw_shapes)[index % 2](rng)
        if cv2.distanceTransform((scene.truth > 0).view(np.uint8), cv2.DIST_L2, 3).max() > 16:
            yield "drawings", np.moveaxis(scene.rgb, 0, -1), _on_object(scene.truth > 0, rng)
    painter = Painter(photos[:100], rng)
    for scene in (painter.paint() for _ in range(PAINTINGS)):
        for family in scene.families[:1]:
            yield "made up", scene.image, _on_lines(family.planes[..., 0] > 127, rng)
    for name in (name for name, entry in SETS.items() if entry.kind in kinds):
        paths = image_paths(data, name, "train")[:12]
        for image, truth in map(read_pair, paths):
            for centre in rng.choice(np.argwhere(truth), CROPS_OF_A_SET // len(paths)):
                window = Window.centred(centre, CROP, truth.shape).slices
                yield name, image[window], _on_lines(truth[window].copy(), rng)
    yield from _small_bodies()


def describe_examples(predictor, data, kinds):
    """Rows of the source, the features, and whether lines are meant."""
    for source, image, strokes in _images(data, kinds, np.random.default_rng(0)):
        pyramid = predictor.encode(PreparedImage(image))
        for seeds, is_lines in strokes:
            if (features := describe_strokes(pyramid, Hints(seeds))) is not None:
                yield source, features, is_lines


def fit_chooser(rows):
    _, features, is_lines = map(np.array, zip(*rows, strict=True))
    mean, spread = features.mean(0), features.std(0) + 0.02
    fitted = LogisticRegression(C=0.03, max_iter=500).fit((features - mean) / spread, is_lines)
    weights = fitted.coef_[0] / spread
    return tuple(
        np.append(weights, fitted.intercept_[0] - weights @ mean - MARGIN).round(6).tolist()
    )
