"""Features of pixels and edges, from an image and its hints."""

from .catalog import EDGE_CUES, PIXEL_CUES
from .evidence import Evidence
from .picture import Picture

__all__ = ["EDGE_CUES", "PIXEL_CUES", "Evidence", "Picture"]
