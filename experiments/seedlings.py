"""From photos to RSML through the command line, against people's tracings, in two folds."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import twigcut
from recipes import BUILD
from recipes.lines.plan import line_model
from twigcut.io.tracings import read_tracing

from .tables import table

#: The models and their masks are kept here. Remove it to train again.
FOLDER = BUILD / "stages" / "seedlings"


def command(*words):
    subprocess.run([sys.executable, "-m", "twigcut", *map(str, words)], check=True)


def predict(source, photos):
    """Segment every other photo with a model that learned from the rest."""
    # The bundled `lines` has seen some of these photos, and this one no real lines at all.
    line_model(source.parent, "made-up").save(start := FOLDER / "start.json")
    for fold in (0, 1):
        model, training, test = (FOLDER / f"{name}{fold}" for name in ("model", "train", "test"))
        for k, photo in enumerate(photos):
            root = test if k % 2 == fold else training
            for file in (photo, source / "tracings" / f"{photo.stem}.rsml"):
                (root / file.parent.name).mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, root / file.parent.name / file.name)
        if not (model := model.with_suffix(".json")).exists():
            command("train", training, "--model", start, "-o", model)
        command("segment", test / "images", "--model", model, "-o", FOLDER / "masks")


def export(masks, photos, *options):
    with tempfile.TemporaryDirectory() as folder:
        command("export", masks, "--format", "rsml", "-o", f"{folder}/out", *options)
        return [read_tracing(Path(folder, "out", f"{each.stem}.rsml"))[0] for each in photos]


def run(data):
    source = data / "seedlings"
    photos = sorted((source / "images").iterdir())
    truths = [read_tracing(source / "tracings" / f"{each.stem}.rsml")[0] for each in photos]
    predict(source, photos)
    for example in twigcut.read_dataset(source):
        twigcut.write_mask(FOLDER / "truths" / f"{example.name}.png", example.truth == 1)
    ways = {
        "Predicted masks, with `--images`": ("masks", "--images", source / "images"),
        "Predicted masks alone": ("masks",),
        "The tracings themselves, drawn as masks": ("truths",),
    }
    rows = []
    for name, (masks, *options) in ways.items():
        found = export(FOLDER / masks, photos, *options)
        errors = np.array(
            [
                [ours.length / true.length - 1, len(ours.roots) / len(true.roots) - 1]
                for ours, true in zip(found, truths, strict=True)
            ]
        )
        cells = [
            f"{np.median(np.abs(each)):.1%} ({np.median(np.abs(each[1::2])):.1%}); "
            f"{each.min():+.0%} to {each.max():+.0%}"
            for each in errors.T
        ]
        rows.append([name, *cells])
    yield "seedlings", table(["RSML from", "error in total length", "in the number of roots"], rows)
