"""The model `lines`: one small network, run at several scales and steered by strokes."""

from .predictor import LinePredictor
from .readout import Readout

__all__ = ["LinePredictor", "Readout"]
