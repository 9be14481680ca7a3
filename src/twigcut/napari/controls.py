"""What the parts of the panel share."""

from collections.abc import Callable
from weakref import WeakMethod

from qtpy.QtWidgets import QPushButton

from ..errors import TwigcutError
from .background import notify


def button(text: str, tip: str, method: Callable[[], None]) -> QPushButton:
    """A button whose errors are notified."""
    # Qt would hold the method's widget for ever, and with it the images.
    held = WeakMethod(method)

    def act() -> None:
        try:
            if action := held():
                action()
        except TwigcutError as error:
            notify(error)

    made = QPushButton(text)
    made.setToolTip(tip)
    made.clicked.connect(act)
    return made
