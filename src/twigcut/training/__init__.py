"""Join a model, a loss and examples to the learner."""

from .images import train
from .options import Fit, Progress
from .problems import Problem, learn_weights

__all__ = ["Fit", "Problem", "Progress", "learn_weights", "train"]
