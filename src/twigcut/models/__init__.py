"""Models: a predictor and a linear head, which together turn an image and hints into an energy."""

from ..data.hints import Hints
from ..data.prepared_image import PreparedImage
from . import automatic, cascade, lines  # noqa: F401  (importing a predictor registers it)
from .encoded_image import EncodedImage
from .loading import BUNDLED, encode, load_model
from .model import PAPER_CUES, Caps, Model
from .onnx_runtime import OnnxGraph
from .predictor import CoarseLabels, Prediction, Predictor, quantize_features

__all__ = [
    "BUNDLED",
    "PAPER_CUES",
    "Caps",
    "CoarseLabels",
    "EncodedImage",
    "Hints",
    "Model",
    "OnnxGraph",
    "Prediction",
    "Predictor",
    "PreparedImage",
    "encode",
    "load_model",
    "quantize_features",
]
