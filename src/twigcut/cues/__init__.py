"""Features of pixels and edges, from an image and its hints."""

from .catalog import EDGE_CUES, PIXEL_CUES
from .evidence import Evidence
from .picture import Picture
from .readings import NETWORK_CUES

__all__ = ["EDGE_CUES", "NETWORK_CUES", "PIXEL_CUES", "Evidence", "Picture"]
