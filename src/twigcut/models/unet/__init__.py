"""The small U-Net on hand-made cues that the cascade and the automatic predictor are made of."""

from .stored import StoredUNet
from .weights import MAX_OUTPUTS, UNet

__all__ = ["MAX_OUTPUTS", "StoredUNet", "UNet"]
