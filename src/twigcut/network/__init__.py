"""Small convolutional networks that run and learn on a CPU, with no framework."""

from .fitting import Lesson, fit
from .unet import UNet

__all__ = ["Lesson", "UNet", "fit"]
