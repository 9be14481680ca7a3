"""Do thin parts survive in large images?"""

import numpy as np
from PIL import Image

import twigcut
from recipes import cascades
from recipes.folds import FOLDS, photos
from twigcut._utils.resample import resize, resize_nearest
from twigcut.evaluation.measures import shape_scores

from .tables import table

CANVAS = 4000, 6000


def as_it_is(example, model):
    return twigcut.segment(example.image, example.seeds, model=model).mask


def enlarged(example, model):
    shape = tuple(4 * n for n in example.truth.shape)
    image = np.array(Image.fromarray(example.image).resize(shape[::-1], Image.Resampling.BICUBIC))
    mask = twigcut.segment(image, resize_nearest(example.seeds, shape), model=model).mask
    return resize(mask, example.truth.shape) >= 0.5


def in_canvas(**fill):
    def mask(example, model):
        margins = [
            (n // 3, n - n // 3 - own) for n, own in zip(CANVAS, example.truth.shape, strict=True)
        ]
        image, seeds = (
            np.pad(example.image, [*margins, (0, 0)], **fill),
            np.pad(example.seeds, margins),
        )
        return twigcut.segment(image, seeds, model=model).mask, np.pad(example.truth, margins)

    return mask


FORMS = {
    "as it is": lambda example, model: (as_it_is(example, model), example.truth),
    "enlarged four times": lambda example, model: (enlarged(example, model), example.truth),
    "in a white canvas of 24 megapixels": in_canvas(constant_values=255),
    "in a black one": in_canvas(),
    "in a grey one": in_canvas(constant_values=128),
}


def run(data):
    cases = [
        (each, cascades.finished(data, "default", k))
        for k in FOLDS
        for each in photos(data, "twigs", [k])
    ]
    scores = {
        title: np.array(
            [list(shape_scores(*form(*case)[::-1], ("iou", "cldice")).values()) for case in cases]
        )
        for title, form in FORMS.items()
    }
    rows = [
        [
            title,
            *(f"{x:.3f}" for x in found.mean(axis=0)),
            f"{(found - scores['as it is']).min():+.3f}",
        ]
        for title, found in scores.items()
    ]
    yield "enlarged", table(["a `twigs` photo", "IoU", "clDice", "worst change"], rows)
