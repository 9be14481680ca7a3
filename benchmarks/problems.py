"""Minimum-cut problems from real images."""

from typing import NamedTuple

import nibabel
import numpy as np
from scipy import ndimage

import twigcut
from experiments.protocol import contrast_weights
from twigcut._utils.grid import all_neighbours
from twigcut.data.prepared_image import PreparedImage
from twigcut.features.label_hints import colour_odds

SMOOTHING = {"weak": 0.2, "usual": 1, "strong": 5}
AXES = ((0, 0, 1), (0, 1, 0), (1, 0, 0))


class Problem(NamedTuple):
    unary: np.ndarray
    weights: np.ndarray
    seeds: np.ndarray
    offsets: tuple = all_neighbours(2)

    def smoothed(self, factor):
        return self._replace(weights=self.weights * np.float32(factor))


def from_colours(colours, seeds, offsets, weight=50):
    """The energy of Kohli, Osokin and Jegelka (2013), without its cooperative term."""
    unary = -colour_odds(colours, seeds == 2, seeds == 1) / 1.5
    return Problem(unary, contrast_weights(colours, offsets, weight), seeds, offsets)


def photos(examples):
    return [from_colours(PreparedImage(e.image).rgb, e.seeds, all_neighbours(2)) for e in examples]


def cooperative(data):
    files = map(np.load, sorted(data.glob("cooperative/*.npz")))
    return [Problem(f["unary"].astype("f4"), f["weights"].astype("f4"), f["seeds"]) for f in files]


def volume(data):
    """An MRI enlarged to about a million voxels, with a hundredth of them seeded at random."""
    image, truth = (
        nibabel.load(data / "hippocampus" / part / "hippocampus_001.nii.gz").get_fdata()
        for part in ("images", "masks")
    )
    image, truth = (
        ndimage.zoom(image / image.max(), 2.5, order=1),
        ndimage.zoom(truth, 2.5, order=0),
    )
    seeded = np.random.default_rng(0).random(truth.shape) < 0.01
    seeds = np.where(seeded, 1 + (truth > 0), 0).astype(np.uint8)
    return [from_colours(np.stack([image] * 3), seeds, AXES, weight=5)]


def families(data):
    return {
        "`iseg`": photos(twigcut.read_dataset(data / "iseg")[7::15]),
        "`twigs`": photos(twigcut.read_dataset(data / "twigs")),
        "`cooperative`": cooperative(data),
        "volume": volume(data),
    }


def unusual(data):
    """Problems unlike those that the solver was tuned on."""
    rng = np.random.default_rng(0)
    (photo,) = photos(twigcut.read_dataset(data / "iseg")[7:8])
    noise = rng.normal(size=(500, 500)).astype("f4")
    free = np.zeros(noise.shape, np.uint8)
    return {
        "seeds only, no unary": photo._replace(unary=0 * photo.unary),
        "noise, weak smoothing": Problem(noise, np.full((4, 500, 500), 0.1, "f4"), free),
        "noise, strong smoothing": Problem(noise, np.full((4, 500, 500), 0.5, "f4"), free),
        "noise, 4 neighbours": Problem(
            noise, np.full((2, 500, 500), 0.5, "f4"), free, ((0, 1), (1, 0))
        ),
        "no smoothing": photo.smoothed(0),
        "a 60 × 80 thumbnail": photos([_thumbnail(twigcut.read_dataset(data / "twigs")[2])])[0],
    }


def _thumbnail(example):
    return twigcut.Example(
        example.image[::8, ::8][:80, :60], None, example.seeds[::8, ::8][:80, :60]
    )
