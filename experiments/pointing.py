"""Other ways to point: a prior, a box, a click. And other images: grey, smaller and larger."""

import numpy as np
from PIL import Image

import twigcut
from recipes import cascades
from recipes.folds import FOLDS, photos
from recipes.stages import kept, side_by_side
from twigcut._utils.resample import resize_any
from twigcut._utils.window import Window
from twigcut.evaluation.measures import shape_scores
from twigcut.interaction.strokes import depth_of

from . import peers
from .tables import table

STEPS = {"iseg": 3, "twigs": 1}  # every so many photos


def rescaled(example, model, factor):
    """The mask from a resized photo and strokes, brought back to the photo's size."""
    photo = Image.fromarray(example.image)
    size = round(photo.width * factor), round(photo.height * factor)
    seeds = np.max(
        [mark * resize_any(example.seeds == mark, size[::-1]) for mark in (1, 2)], axis=0
    )
    mask = twigcut.segment(photo.resize(size, Image.Resampling.BICUBIC), seeds, model=model).mask
    shares = Image.fromarray(mask.astype(np.float32)).resize(photo.size, Image.Resampling.BILINEAR)
    return np.asarray(shares) > 0.5


def masks(example, model):
    image, seeds, inside = example.image, example.seeds, example.truth > 0

    def mask(*arguments, **hints):
        return twigcut.segment(*arguments, model=model, **hints).mask

    from_sam = peers.sam(image)(seeds)
    click = np.zeros_like(seeds)
    click.flat[depth_of(inside).argmax()] = 2
    yield "the given scribbles", mask(image, seeds)
    yield "with `--connected`", mask(image, seeds, connected=True)
    yield "the photo in grey", mask(Image.fromarray(image).convert("L"), seeds)
    yield "the photo at half its side", rescaled(example, model, 0.5)
    yield "one click", mask(image, click)
    yield "a box", mask(image, box=Window.around(example.truth != 0, 0.02).corners)
    yield "SAM's mask as it is", from_sam
    yield "SAM's mask as the prior", mask(image, prior=from_sam)
    yield "that prior and the scribbles", mask(image, seeds, prior=from_sam)
    yield "the truth as the prior", mask(image, prior=inside)


@kept
def pointed(data, part, fold):
    model = cascades.finished(data, "default", fold)
    return [
        {
            way: shape_scores(each.truth, found, ("iou", "cldice"))
            for way, found in masks(each, model)
        }
        for each in photos(data, part, [fold])[:: STEPS[part]]
    ]


def run(data):
    side_by_side(pointed, data, [(part, fold) for part in STEPS for fold in FOLDS])
    parts = [[each for fold in FOLDS for each in pointed(data, part, fold)] for part in STEPS]
    rows = [
        [
            way,
            *(
                f"{np.mean([e[way][m] for e in part]):.3f}"
                for part in parts
                for m in ("iou", "cldice")
            ),
        ]
        for way in parts[0][0]
    ]
    yield "pointing", table(["", "`iseg` IoU", "clDice", "`twigs` IoU", "clDice"], rows)
