"""Minimise an `Energy`."""

from .solution import Method, Solution, minimize

__all__ = ["Method", "Solution", "minimize"]
