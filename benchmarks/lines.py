"""The model `lines`: a megapixel beside the Sato filter, a stroke, training, a huge image."""

import numpy as np
from skimage import filters

import twigcut
from experiments.lines_protocol import read_case
from experiments.tables import table
from recipes.lines.real import image_paths, read_pair

from .timing import fastest, in_new_process, memory, timed

HUGE = 140_000_000


def retina(data):
    """Padded to a megapixel."""
    case = read_case(image_paths(data, "vessels", "test")[0])
    margins = [(0, 1000 - side) for side in case.truth.shape]
    return np.pad(case.image, [*margins, (0, 0)], "edge"), np.pad(case.seeds, margins)


def huge_cost(data):
    copies = round((HUGE / 1e6) ** 0.5)
    image = np.tile(retina(data)[0], (copies, copies, 1))
    return image[..., 0].size, timed(twigcut.segment, image, model="lines")[0], memory()


def run(data):
    image, seeds = retina(data)
    canvas = twigcut.Canvas(image)
    canvas.paint(seeds)
    times = fastest(
        lambda: twigcut.segment(image, model="lines"),
        lambda: twigcut.segment(image, seeds),
        lambda: canvas.paint(seeds),
        lambda: filters.sato(image[..., 1].astype(np.float32)),
        repeats=5,
    )
    titles = "no hints", "`default` with strokes", "a further stroke", "Sato filter, five scales"
    rows = [[f"1 megapixel, {title}", f"{t:.2f} s"] for title, t in zip(titles, times, strict=True)]
    for name in "vessels", "roots":
        examples = [twigcut.Example(*read_pair(p)) for p in image_paths(data, name, "train")[:10]]
        for count in 1, 10:
            seconds, _ = timed(twigcut.train, examples[:count])
            rows.append([f"training on {count} of `{name}`", f"{seconds:.1f} s"])
    pixels, seconds, peak = in_new_process(huge_cost, data)
    rows.append([f"{pixels / 1e6:.0f} megapixels", f"{seconds:.0f} s, {peak / 1e9:.1f} GB"])
    yield "lines-speed", table(["", "cost"], rows)
