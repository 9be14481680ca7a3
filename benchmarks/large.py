"""Large photos, a scan and a volume, through whole commands and the editor."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

import twigcut
from experiments import peers
from experiments.tables import table
from recipes.stages import kept
from tests.helpers import browser
from twigcut._utils.resample import resize_nearest

from .timing import command_cost, in_new_process, memory, timed, warm_cost

PHOTOS = {"an insect": 0, "a tree": 6}  # the least and the most outline in `twigs`
SCAN = 10_000, 14_000


def enlarged(example, shape):
    """With a sensor's noise, which a smooth enlargement would lack."""
    image = np.array(Image.fromarray(example.image).resize(shape[::-1], Image.Resampling.BICUBIC))
    noise = np.random.default_rng(0).integers(0, 9, 999_983, np.uint8)
    image = np.minimum(image, 247) + np.resize(noise, image.shape)
    return image, resize_nearest(example.seeds, shape)


def cells(seconds, peak):
    return f"{seconds:.1f} s", f"{peak / 1e9:.2f} GB"


def photo_cost(example, shape, scratch):
    image, seeds = enlarged(example, shape)
    Image.fromarray(image).save(scratch / "photo.jpg", quality=92)
    twigcut.write_seeds(scratch / "seeds.png", seeds)
    arguments = scratch / "photo.jpg", "--seeds", scratch / "seeds.png", "-o", scratch / "mask.png"
    return command_cost("segment", *arguments)


def grabcut_cost(data, number):
    image, seeds = enlarged(twigcut.read_dataset(data / "twigs")[number], (4000, 6000))
    return timed(peers.grabcut(image), seeds)[0], memory()


@kept
def large_grabcut(data, number):
    return in_new_process(grabcut_cost, data, number)


def volume_cost(scratch):
    """A ball with a vessel, at two noise spreads from its ground, and strokes on three slices."""
    z, y, x = np.ogrid[-128:128, -128:128, -128:128]
    truth = (z**2 + y**2 + x**2 < 70**2) | ((y - 40 * np.sin(z / 40)) ** 2 + (x - z / 2) ** 2 < 9)
    noise = np.random.default_rng(0).standard_normal(truth.shape, np.float32)
    seeds = np.zeros(truth.shape, np.uint8)
    seeds[[100, 128, 156], 10:246, 10], seeds[[100, 128, 156], 128, 90:166] = 1, 2
    tifffile.imwrite(scratch / "stack.tif", (1000 + 200 * truth + 100 * noise).astype(np.uint16))
    tifffile.imwrite(scratch / "seeds.tif", seeds)
    flags = "--seeds", scratch / "seeds.tif", "--background", 1, "-o", scratch / "mask.tif"
    cost = command_cost("segment", scratch / "stack.tif", *flags)
    found = tifffile.imread(scratch / "mask.tif") > 0
    return cost, 2 * (found & truth).sum() / (found.sum() + truth.sum())


def scan_rows(data, scratch):
    """A mosaic of road photos, with their cracks as its truth."""
    roads = list(twigcut.read_dataset(data / "cracks")[:12])
    for folder, parts in (
        ("images", [e.image for e in roads]),
        ("masks", [e.truth > 0 for e in roads]),
    ):
        block = np.vstack([np.hstack(parts[k : k + 4]) for k in (0, 4, 8)])
        margins = [(0, n - have) for n, have in zip(SCAN, block.shape, strict=False)]
        scan = np.pad(block, margins + [(0, 0)] * (block.ndim - 2), "symmetric")
        (scratch / "scan" / folder).mkdir(parents=True)
        Image.fromarray(scan).save(
            scratch / "scan" / folder / "scan.tif",
            compression="packbits" if folder == "masks" else None,
        )
    image, model = scratch / "scan/images/scan.tif", scratch / "scan.json"
    yield "`train` with no hints", command_cost("train", scratch / "scan", "-o", model)
    yield (
        "`segment` with that model",
        command_cost("segment", image, "--model", model, "-o", scratch / "mask.png"),
    )
    photo = twigcut.read_dataset(data / "twigs")[0]
    yield "`segment` from strokes", photo_cost(photo, SCAN, scratch)
    with browser.chromium() as chromium, browser.server(scratch / "photo.jpg") as (process, url):
        page = chromium.new_page(viewport={"width": 1400, "height": 900})
        page.set_default_timeout(300_000)

        def label():
            user = browser.User(page, url)
            for mark, button in ((2, "left"), (1, "right")):
                y, x = np.argwhere(photo.seeds == mark)[50] * SCAN // photo.seeds.shape
                user.draw((x, y), (x + 60, y + 40), size=SCAN[::-1], button=button)
            user.press("d")

        yield "`edit`: open, two strokes, done", (timed(label)[0], memory(process=process.pid))


def growth(twigs):
    def cell(number, shape):
        seconds, peak = warm_cost(partial(twigcut.segment, *enlarged(twigs[number], shape)))
        return f"{seconds:.2f} s, {peak / 1e6:.0f} MB"

    shapes = [(427, 640), (1350, 2024), (4270, 6400)]
    rows = [[title, *(cell(number, each) for each in shapes)] for title, number in PHOTOS.items()]
    return table(["", "0.27 megapixels", "2.7", "27"], rows)


def run(data):
    twigs, rows = twigcut.read_dataset(data / "twigs"), []
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        photo_cost(twigs[0], (1300, 1900), scratch)  # compiles
        for title, number in PHOTOS.items():
            cost = photo_cost(twigs[number], (4000, 6000), scratch)
            rows.append([f"24 megapixels, {title}", *cells(*cost)])
        rows.append(["grabCut on the insect, from arrays", *cells(*large_grabcut(data, 0))])
        cost, dice = [volume_cost(scratch) for _ in range(2)][-1]
        rows.append([f"a noisy 256³ TIFF stack (Dice {dice:.3f})", *cells(*cost)])
        rows += [
            [f"140 megapixels, {title}", *cells(*cost)] for title, cost in scan_rows(data, scratch)
        ]
    yield "large", table(["", "time", "peak memory"], rows)
    yield "growth", growth(twigs)
