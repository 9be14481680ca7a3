"""From an image and hints to labels: in one cut, in a crop, or in tiles."""

from .result import Segmentation
from .segmenting import prepare_image, segment
from .solving import segment_encoded

__all__ = ["Segmentation", "prepare_image", "segment", "segment_encoded"]
