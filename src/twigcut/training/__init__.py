"""Join a model, a loss and examples to the learner."""

from .options import Fit, Progress
from .ssvm.problems import Problem, learn_weights
from .train import train

__all__ = ["Fit", "Problem", "Progress", "learn_weights", "train"]
