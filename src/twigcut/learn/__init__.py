"""A structured SVM that knows nothing of images: it asks an oracle for violated constraints."""

from .svm import Constraint, Oracle, Step, StructuredSVM

__all__ = ["Constraint", "Oracle", "Step", "StructuredSVM"]
