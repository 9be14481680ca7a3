"""Small convolutional networks that run and learn on a CPU, with no framework."""

from .fitting import Sample, fit
from .unet import UNet

__all__ = ["Sample", "UNet", "fit"]
