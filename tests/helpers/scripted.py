"""Scripted raters, who work a study's page as people would. Their answers are no people's."""

import io
from contextlib import contextmanager

import numpy as np
from PIL import Image
from scipy import stats

from tests.helpers import browser


@contextmanager
def served(study, names, *options):
    """The picker's link, and then each rater's."""
    raters = [part for name in names for part in ("--rater", name)]
    with browser.running("study", "serve", study, *raters, "--port", 0, *options) as process:
        yield [process.stdout.readline().split()[0] for _ in range(len(names) + 1)]


def masks_on(page):
    """The truth and the results, from the pictures that the page shows."""
    page.get_by_label("Masks alone").check()
    sources = page.locator("figure img").evaluate_all("all => all.map((image) => image.src)")
    files = (io.BytesIO(page.request.get(source).body()) for source in sources[1:])
    pictures = (np.asarray(Image.open(file)) for file in files)
    return [np.where((each == 128).all(axis=-1), -1, each.any(axis=-1)) for each in pictures]


def pick(page, link, n_images, wanted):
    """`wanted(place, masks)` says whether to pick an image."""
    page.goto(link)
    for place in range(n_images):
        page.get_by_text(f"Image {place + 1} of").wait_for()
        page.get_by_label("differ greatly").set_checked(wanted(place, masks_on(page)))
        if place + 1 < n_images:
            page.get_by_role("button", name="Next").click()
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Finish picking").click()
    page.get_by_text("The raters can begin").wait_for()


def rate(page, link, places, dislike):
    """Answer at these places, by `dislike(truth, result)`."""
    page.goto(link)
    for place in places:
        page.get_by_text(f"Image {place + 1} of").wait_for()
        truth, *results = masks_on(page)
        ranks = stats.rankdata([dislike(truth, result) for result in results], "min")
        for letter, rank in zip("ABCDEFGH", ranks, strict=False):
            page.get_by_role("radiogroup", name=f"Result {letter}").get_by_text(str(rank)).click()
        page.get_by_text("1: large").click()
        page.get_by_role("button", name="Next").click()
    page.get_by_text(f"{place + 1} saved").wait_for()
