"""Accuracy: the papers' tables, and ours. `make experiments` runs them all."""
