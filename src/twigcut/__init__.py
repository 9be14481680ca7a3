"""Cut objects out of images from a few scribbles, thin parts included."""

import importlib

import lazy_loader

# The public names are listed in __init__.pyi, and imported on first use.
_public, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    # Not in __all__, or ``from twigcut import *`` would hide the user's own torch.
    return importlib.import_module(f"{__name__}.torch") if name == "torch" else _public(name)
