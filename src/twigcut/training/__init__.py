"""Join a model, a loss and examples to the learner."""

from .images import train
from .problems import Problem, learn_weights
from .trainer import Fit, Progress

__all__ = ["Fit", "Problem", "Progress", "learn_weights", "train"]
