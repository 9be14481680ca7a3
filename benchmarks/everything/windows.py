"""From the end of a stroke to the new mask, in the editor and in napari. Medians."""

import tempfile
from pathlib import Path
from statistics import median

from PIL import Image

import twigcut
from tests.helpers import browser, viewer

from ..editor import delays
from ..timing import fastest, in_new_process, timed
from .inputs import LARGE, SMALL, Row, ball, cup, name_of

N_STROKES = 5


def canvas_seconds(image, seeds):
    canvas = twigcut.Canvas(image)
    return fastest(lambda: canvas.paint(seeds))[0]


def in_napari(image, seeds):
    with viewer.window() as window:
        window.add_image(image, name="sample")
        user = viewer.User(window)
        user.press("Start")
        strokes = window.layers["sample strokes"]
        strokes.data = seeds
        user.settle()

        def stroke(number):
            strokes.paint([n // 2 + number for n in seeds.shape], 2)
            user.settle()

        return median(timed(stroke, number)[0] for number in range(N_STROKES))


def rows():
    cases = {name_of(shape): cup(shape) for shape in (SMALL, LARGE)}
    with tempfile.TemporaryDirectory() as name, browser.chromium() as chromium:
        page = chromium.new_page(viewport={"width": 1400, "height": 900})
        page.set_default_timeout(120_000)
        for title, (image, seeds) in cases.items():
            Image.fromarray(image).save(path := Path(name, f"{len(image)}.jpg"), quality=92)
            final = median(delays(page, path, seeds, N_STROKES)[1]) / 1000
            yield Row(
                "a stroke", "editor", title, final, None, "`Canvas`", canvas_seconds(image, seeds)
            )
    for title, case in (cases | {"64³": ball(64)}).items():
        seconds = in_new_process(in_napari, *case)
        yield Row("a stroke", "napari", title, seconds, None, "`Canvas`", canvas_seconds(*case))
