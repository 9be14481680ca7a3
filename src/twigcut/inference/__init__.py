"""Minimise an `Energy`."""

from .binary import minimize

__all__ = ["minimize"]
