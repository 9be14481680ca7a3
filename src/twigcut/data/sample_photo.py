"""The sample photo: scikit-image's "camera", by Lav Varshney (CC0), with model-labelled strokes."""

import numpy as np
from PIL import Image, ImageDraw
from skimage import data

from .._utils.arrays import Ints
from .hints import BACKGROUND, OBJECT

_STROKES = {
    OBJECT: [
        [(40, 470), (70, 260), (150, 165), (195, 90), (225, 150)],
        [(215, 235), (300, 160), (294, 235), (294, 330), (294, 420)],
        [(282, 345), (254, 440)],
        [(312, 342), (362, 436)],
    ],
    BACKGROUND: [
        [(10, 222), (20, 150), (110, 40), (440, 45), (470, 150)],
        [(350, 150), (350, 235), (320, 262), (350, 330), (455, 490)],
        [(272, 312), (200, 380), (190, 490)],
        [(310, 378), (340, 440), (360, 490)],
        [(114, 470), (114, 500)],
    ],
}


def image() -> Ints:
    return np.asarray(data.camera())


def seeds() -> Ints:
    layer = Image.new("L", image().shape[::-1])
    for mark, strokes in _STROKES.items():
        for stroke in strokes:
            ImageDraw.Draw(layer).line(stroke, mark, width=3, joint="curve")
    return np.array(layer)
