"""Models: named cues and a linear head, which together turn an image and hints into an energy."""

from .loading import BUNDLED, load_model
from .model import PAPER_CUES, Caps, Model

__all__ = ["BUNDLED", "PAPER_CUES", "Caps", "Model", "load_model"]
