"""Made-up strokes, and made-up images to train on."""

from .trimaps import enlarged_seeds

__all__ = ["enlarged_seeds"]
