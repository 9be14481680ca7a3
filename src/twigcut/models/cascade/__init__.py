"""The predictor of `default`, `sam` and `volume`: a locator, then a refiner, coarse to fine."""

from .locator import Locator
from .predictor import Cascade
from .refiner import Refiner

__all__ = ["Cascade", "Locator", "Refiner"]
