"""Features of pixels and edges, from an image and its hints."""

from .catalog import EDGE_CUES, PIXEL_CUES
from .label_hints import LabelHints
from .prepared_image import PreparedImage
from .readings import NETWORK_CUES

__all__ = ["EDGE_CUES", "NETWORK_CUES", "PIXEL_CUES", "LabelHints", "PreparedImage"]
