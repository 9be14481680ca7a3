"""The editor as users start it, in real Chromium."""

import shutil
import subprocess
import sys
from contextlib import contextmanager

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "chrome"])), None)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@contextmanager
def running(*arguments, **options):
    command = list(map(str, [sys.executable, "-m", "twigcut", *arguments]))
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def server(*arguments, port=0, **options):
    """The editor's process, and the address that it prints."""
    with running("edit", *arguments, "--no-browser", "--port", port, **options) as process:
        yield process, process.stdout.readline().strip()


class User:
    """Works a page in the image's own pixels, which it finds from what the page shows."""

    def __init__(self, page, url):
        self.page = page
        page.goto(url)
        self.settle()

    def settle(self):
        page = self.page
        page.get_by_text("Saved", exact=True).wait_for()
        page.locator('#stage[aria-busy="false"]').wait_for()
        page.evaluate("new Promise((r) => requestAnimationFrame(() => requestAnimationFrame(r)))")

    def on_screen(self, x, y, size):
        """Where a pixel of an image of `size` is while that is fitted to the viewport."""
        box = self.page.locator("#stage").bounding_box()
        zoom = min((box["width"] - 32) / size[0], (box["height"] - 32) / size[1])
        return tuple(
            box[corner] + box[side] / 2 + zoom * (point + 0.5 - n / 2)
            for corner, side, point, n in (("x", "width", x, size[0]), ("y", "height", y, size[1]))
        )

    def drag(self, points, size, button="left"):
        mouse, positions = self.page.mouse, [self.on_screen(*point, size) for point in points]
        mouse.move(*positions[0])
        mouse.down(button=button)
        for position in positions[1:]:
            mouse.move(*position, steps=4)
        mouse.up(button=button)

    def draw(self, *points, size, button="left"):
        self.drag(points, size, button)
        self.settle()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()
