"""A real napari window, and a user of the plug-in in it."""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import twigcut

MANIFEST = Path(twigcut.__file__).parent / "napari" / "napari.yaml"
XVFB = shutil.which("Xvfb")
HAS_NAPARI = bool(find_spec("napari") and find_spec("PySide6"))
HAS_SCREEN = bool(XVFB or os.environ.get("DISPLAY") or sys.platform != "linux")
PATIENCE = 300  # seconds; a first run compiles


def _virtual_screen():
    """Qt ends the process if its screen goes, so Xvfb stays until its last client has left."""
    options = "-displayfd 1 -screen 0 1280x900x24 -nolisten tcp -terminate 5"
    server = subprocess.Popen(
        [XVFB, *options.split()], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    atexit.register(server.poll)
    with server.stdout:
        return {"DISPLAY": f":{int(server.stdout.readline())}", "QT_QPA_PLATFORM": "xcb"}


@contextmanager
def window():
    """On a virtual screen if there can be one, and with settings that are not the user's."""
    with tempfile.TemporaryDirectory() as home, patch.dict(os.environ):
        os.environ["NAPARI_CONFIG"] = str(Path(home, "settings.yaml"))
        import npe2
        from napari import Viewer

        os.environ |= _virtual_screen() if XVFB else {}
        viewer = Viewer(show_welcome_screen=False)
        plugins = npe2.PluginManager.instance()
        if "twigcut" not in plugins:  # as when the tests run on a source tree
            plugins.register(npe2.PluginManifest.from_file(MANIFEST))
        try:
            yield viewer
        finally:
            viewer.close()


class User:
    """Opens the panel."""

    def __init__(self, viewer):
        self.viewer = viewer
        self.dock, self.panel = viewer.window.add_plugin_dock_widget("twigcut")

    def button(self, text):
        from qtpy.QtWidgets import QPushButton

        (found,) = (each for each in self.panel.findChildren(QPushButton) if each.text() == text)
        return found

    def press(self, text, wait=True):
        assert self.button(text).isEnabled()
        self.button(text).click()
        if wait:
            self.settle()

    def drag(self, *points):
        """With the mouse, through points of the world as (row, column)."""
        from qtpy.QtCore import QPoint, Qt
        from qtpy.QtTest import QTest

        canvas = self.viewer.window._qt_viewer.canvas
        camera, middle = self.viewer.scene.camera, canvas.native.rect().center()
        places = [
            middle + QPoint(*(round((point[k] - camera.center[k]) * camera.zoom) for k in (-1, -2)))
            for point in points
        ]
        QTest.mousePress(canvas.native, Qt.MouseButton.LeftButton, pos=places[0])
        for place in places[1:]:
            QTest.qWait(30)  # napari drops moves that come faster
            QTest.mouseMove(canvas.native, place)
        QTest.qWait(30)
        QTest.mouseRelease(canvas.native, Qt.MouseButton.LeftButton, pos=places[-1])
        self.settle()

    def settle(self):
        self.wait_until(
            lambda: not (self.panel.background.is_busy or self.panel.training.background.is_busy)
        )

    def wait_until(self, condition):
        from qtpy.QtWidgets import QApplication

        deadline = time.monotonic() + PATIENCE
        QApplication.processEvents()
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.005)
            QApplication.processEvents()
