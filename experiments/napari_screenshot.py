"""The picture of the napari plug-in, on twigcut's sample photo. It needs a screen, or Xvfb."""

from PIL import Image

from tests.helpers import viewer

from .tables import DOCS


def run(_):
    with viewer.window() as window:
        window.open_sample("twigcut", "camera")
        user = viewer.User(window)
        window.window.resize(1200, 760)
        user.press("Start")
        user.press("Add as example")
        window.reset_view()
        user.settle()
        picture = Image.fromarray(window.window.screenshot(flash=False))
        picture.convert("RGB").save(DOCS / "napari.jpg", quality=85)
    return []
