"""Measuring a large mask, beside segmenting it. Both are whole processes."""

import tempfile
from pathlib import Path

from PIL import Image

from experiments.tables import table

from .commands import seconds

SIZE = 6000, 4003
PHOTOS = {"a tree": "017_darktree", "a comb": "003_comb"}


def run(data):
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        photo, seeds, mask = (Path(folder, name) for name in ("photo.jpg", "seeds.png", "mask.png"))
        for title, name in PHOTOS.items():
            for path, part, method in ((photo, "images", "BICUBIC"), (seeds, "seeds", "NEAREST")):
                with Image.open(data / "twigs" / part / f"{name}{path.suffix}") as picture:
                    picture.resize(SIZE, Image.Resampling[method]).save(path)
            cutting = seconds(
                "segment", photo, "--seeds", seeds, "--background", "blue", "-o", mask, repeats=1
            )
            rows.append(
                [
                    title,
                    cutting,
                    seconds("measure", mask, "-o", Path(folder, "table.csv"), repeats=3),
                ]
            )
    yield "measuring", table(["24 megapixels", "`twigcut segment`", "`twigcut measure`"], rows)
