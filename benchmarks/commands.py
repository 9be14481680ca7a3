"""Whole processes, as users start them."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from PIL import Image

from experiments.tables import table

from .timing import timed

TWIGCUT = shutil.which("twigcut", path=Path(sys.executable).parent)


def seconds(*arguments, repeats=7, **environment):
    command = [TWIGCUT, *map(str, arguments)]
    options = {"check": True, "capture_output": True, "env": os.environ | environment}
    return f"{median(timed(subprocess.run, command, **options)[0] for _ in range(repeats)):.2f} s"


def run(data):
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        photo, seeds = data / "twigs/images/005_bee.jpg", data / "twigs/seeds/005_bee.png"
        for path, method in ((photo, Image.Resampling.BICUBIC), (seeds, Image.Resampling.NEAREST)):
            with Image.open(path) as picture:
                picture.resize((4 * picture.width, 4 * picture.height), method).save(
                    scratch / path.name
                )

        def segment(photo, seeds, **options):
            flags = "--seeds", seeds, "--background", "blue", "-o", scratch / "mask.png"
            return seconds(
                "segment", photo, *flags, NUMBA_CACHE_DIR=str(scratch / "cache"), **options
            )

        rows = [
            ["`twigcut --help`", seconds("--help")],
            ["`twigcut segment`, 0.27 megapixels, first run", segment(photo, seeds, repeats=1)],
            ["`twigcut segment`, 0.27 megapixels", segment(photo, seeds)],
            [
                "`twigcut segment`, 4.4 megapixels",
                segment(scratch / photo.name, scratch / seeds.name, repeats=3),
            ],
            [
                "`twigcut segment`, the 151 `iseg` photos",
                seconds("segment", data / "iseg", "-o", scratch / "out", repeats=1),
            ],
            [
                "`twigcut score`, those masks",
                seconds("score", data / "iseg/images-gt", scratch / "out", repeats=1),
            ],
        ]
    yield "commands", table(["command", "time"], rows)
