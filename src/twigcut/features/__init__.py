"""Hand-made features of pixels and edges, from an image and its hints."""

from .cues import EDGE_CUES, PIXEL_CUES
from .image_features import ImageFeatures
from .label_hints import LabelHints

__all__ = ["EDGE_CUES", "PIXEL_CUES", "ImageFeatures", "LabelHints"]
