"""The editor in Chromium, as its user feels it."""

import os
import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import twigcut
from experiments.tables import table
from tests.helpers import browser

from .timing import fastest, memory, timed

STOPWATCH = """() => {
    const stage = document.querySelector("#stage");
    window.delays = { true: [], false: [] };
    stage.addEventListener("pointerup", (event) => (window.lifted = event.timeStamp));
    stage.addEventListener("mask", ({ detail }) =>
        requestAnimationFrame(() => delays[detail.preview].push(performance.now() - lifted)));
}"""
N_FILES, N_VISITED = 5000, 200


def delays(page, path, seeds, n_strokes):
    """The milliseconds until previews, and until final masks. The first stroke only warms up."""
    rng, size = np.random.default_rng(0), seeds.shape[::-1]
    with browser.server(path) as (_, url):
        user = browser.User(page, url)
        page.evaluate(STOPWATCH)
        for number in range(n_strokes + 1):
            mark = 2 - number % 2
            y, x = rng.choice(np.argwhere(seeds == mark))
            user.draw((x, y), (x + 3, y + 2), size=size, button="left" if mark == 2 else "right")
        found = page.evaluate("delays")
    return found["true"][1:], found["false"][1:]


def grabcut_round(example):
    marks = np.uint8([cv2.GC_PR_BGD, cv2.GC_BGD, cv2.GC_FGD])[example.seeds]
    models = np.zeros((2, 1, 65))
    cv2.grabCut(example.image, marks, None, *models, 1, cv2.GC_INIT_WITH_MASK)
    return fastest(
        lambda: cv2.grabCut(example.image, marks.copy(), None, *models.copy(), 1, cv2.GC_EVAL)
    )[0]


def folder_rows(page, folder, photo):
    for number in range(N_FILES):
        os.link(photo, folder / f"{number:04}.png")
    with browser.server(folder) as (process, url):
        seconds, user = timed(browser.User, page, url)
        sizes = []
        for number in range(N_VISITED):
            if number % 10 == 0:
                user.draw((200, 200), size=(640, 427))
                sizes.append(memory("VmRSS", process.pid) / 1e6)
            page.keyboard.press("PageDown")
            page.locator("#name", has_text=f"{number + 1:04}").wait_for()
            user.settle()
    yield [f"opening the page on {N_FILES:,} images", f"{seconds:.1f} s", ""]
    yield [
        f"the server's memory after 20, 100 and {N_VISITED} images",
        ", ".join(f"{sizes[k]:.0f} MB" for k in (2, 10, -1)),
        "",
    ]


def run(data):
    example = twigcut.read_dataset(data / "twigs").select(["006_insectjaw"])[0]
    with tempfile.TemporaryDirectory() as name, browser.chromium() as chromium:
        scratch, page = Path(name), chromium.new_page(viewport={"width": 1400, "height": 900})
        page.set_default_timeout(120_000)
        photo = Image.fromarray(example.image)
        photo.save(scratch / "small.png")
        photo.resize((4240, 2829), Image.Resampling.BICUBIC).save(scratch / "large.jpg", quality=95)
        small = delays(page, scratch / "small.png", example.seeds, 30)[1]
        previews, large = delays(page, scratch / "large.jpg", example.seeds, 8)
        measured = {
            "0.27 megapixels": small,
            "12 megapixels, preview": previews,
            "12 megapixels": large,
        }
        rows = [
            [title, *(f"{ms:.0f} ms" for ms in np.percentile(times, [50, 95]))]
            for title, times in measured.items()
        ]
        rows.insert(
            1, ["one round of grabCut on it", f"{1000 * grabcut_round(example):.0f} ms", ""]
        )
        (scratch / "folder").mkdir()
        rows += folder_rows(page, scratch / "folder", scratch / "small.png")
    yield "editor", table(["", "median", "95th percentile"], rows)
