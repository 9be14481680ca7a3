"""Teach the model `lines` one kind of line. Its network stays as it is."""

from .readout import train_readout
from .suitability import shows_lines

__all__ = ["shows_lines", "train_readout"]
