"""Whole processes, as users start them. The memory is their peak."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from PIL import Image

import twigcut

from ..timing import command_cost, fastest, timed
from .inputs import LARGE, SMALL, Row, cup, name_of

N_MANY, THUMBNAIL, N_EXAMPLES = 1000, (160, 240), 10


def data_set(folder, shape, n_images):
    image, seeds = cup(shape)
    for part in ("images", "seeds", "masks"):
        (folder / part).mkdir(parents=True)
    Image.fromarray(image).save(folder / "images/0.jpg", quality=92)
    twigcut.write_seeds(folder / "seeds/0.png", seeds)
    twigcut.write_mask(folder / "masks/0.png", twigcut.segment(image, seeds).mask)
    for number in range(1, n_images):
        for first in ("images/0.jpg", "seeds/0.png", "masks/0.png"):
            os.link(folder / first, (folder / first).with_stem(str(number)))
    return folder


def rows():
    bare = [sys.executable, "-c", "import numba, scipy.ndimage, PIL.Image"]
    (start,) = fastest(lambda: subprocess.run(bare, check=True))

    def row(feature, given, arguments, call=None, n_calls=1):
        work = n_calls * fastest(call, repeats=2)[0] if call else 0
        baseline = "imports" + " + the calls" * bool(call)
        return Row(feature, "command", given, *command_cost(*arguments), baseline, start + work)

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        yield row("`--help`", "", ["--help"])
        for shape, n in ((SMALL, 1), (LARGE, 1), (THUMBNAIL, N_MANY)):
            folder = data_set(scratch / str(shape[0]), shape, n)
            (example,) = twigcut.read_dataset(folder)[:1]
            given, masks = f"{n:,} of {name_of(shape)}".removeprefix("1 of "), folder / "masks"
            truth = example.truth

            def segment(example=example):
                return twigcut.segment(example.image, example.seeds)

            if shape == SMALL:
                with patch.dict(os.environ, NUMBA_CACHE_DIR=str(scratch / "cache")):
                    yield row(
                        "segment",
                        "the first run",
                        ["segment", folder, "-o", scratch / "first"],
                        segment,
                    )
            yield row("segment", given, ["segment", folder, "-o", folder / "out"], segment, n)
            yield row(
                "score",
                given,
                ["score", masks, folder / "out"],
                lambda truth=truth: twigcut.score(truth, truth),
                n,
            )
            yield row(
                "measure",
                given,
                ["measure", masks, "-o", folder / "table.csv"],
                lambda truth=truth: twigcut.measure(truth),
                n,
            )
            yield row(
                "export",
                given,
                ["export", folder, "--format", "coco", "-o", folder / "coco.json"],
                lambda folder=folder: twigcut.read_mask(folder / "masks/0.png"),
                n,
            )
        folder = data_set(scratch / "few", THUMBNAIL, N_EXAMPLES)
        given, examples = f"{N_EXAMPLES} of {name_of(THUMBNAIL)}", twigcut.read_dataset(folder)
        yield row("evaluate", given, ["evaluate", folder], lambda: twigcut.evaluate(examples))
        for feature, flags in (("train", []), ("train, no hints", ["--unattended"])):
            work, _ = timed(twigcut.train, examples, unattended=bool(flags))
            cost = command_cost("train", folder, "-o", scratch / "model.json", *flags)
            yield Row(feature, "command", given, *cost, "imports + the call", start + work)
