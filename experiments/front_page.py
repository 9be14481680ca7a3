"""The README's picture: the demo's photo and strokes, through grabCut and through twigcut."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import twigcut
from twigcut.data import sample_photo
from twigcut.io import drawing

from .peers import grabcut
from .tables import DOCS

GAP, TITLE = 8, 40


def run(_):
    image, seeds = sample_photo.image(), sample_photo.seeds()
    colour = np.dstack([image] * 3) if image.ndim == 2 else image
    strokes = np.array(drawing.overlay(image, 0 * seeds, seeds))
    panels = {
        "strokes": np.where(seeds[..., np.newaxis], strokes, colour),
        "grabCut": drawing.overlay(image, grabcut(colour)(seeds)),
        "twigcut": drawing.overlay(image, twigcut.segment(image, seeds).labels),
    }
    height, width = seeds.shape
    sheet = Image.new("RGB", (3 * width + 2 * GAP, height + TITLE), "white")
    for place, (title, panel) in enumerate(panels.items()):
        left = place * (width + GAP)
        sheet.paste(Image.fromarray(np.asarray(panel)), (left, TITLE))
        font = ImageFont.load_default(26)
        ImageDraw.Draw(sheet).text((left + width / 2, TITLE / 2), title, "black", font, "mm")
    sheet.save(DOCS / "demo.jpg", quality=88)
    return []
