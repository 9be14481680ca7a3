"""The picture of the editor, on scikit-image's sample photos."""

import tempfile
from pathlib import Path

from PIL import Image
from skimage import data

from tests.helpers import browser

from .tables import DOCS

SIZE = 384, 303
COINS = {"large": [(129, 24, 182, 78), (302, 13, 368, 75)], "small": [(78, 36, 123, 77)]}


def run(_):
    with tempfile.TemporaryDirectory() as folder, browser.chromium() as chromium:
        for name in ("astronaut", "camera", "chelsea", "coffee", "coins", "rocket"):
            Image.fromarray(getattr(data, name)()).save(Path(folder, f"{name}.png"))
        with browser.server(folder) as (_, url):
            page = chromium.new_page(viewport={"width": 1280, "height": 860}, color_scheme="dark")
            user = browser.User(page, f"{url}#coins")
            user.press("x")
            for number, (name, boxes) in enumerate(COINS.items(), 1):
                if number > 1:
                    page.get_by_role("button", name="Add a class").click()
                page.get_by_label(f"Name of class {number}").fill(name)
                user.press("Enter")
                page.locator("#stage").focus()
                for box in boxes:
                    user.draw(box[:2], box[2:], size=SIZE)
                    user.press("n")
            user.press("o")
            page.get_by_label("Only pieces with a stroke").check()
            user.draw((146, 122), (158, 131), size=SIZE)
            user.draw((128, 105), (150, 96), (180, 104), (180, 150), size=SIZE, button="right")
            page.screenshot(path=DOCS / "editor.jpg", quality=85)
    return []
