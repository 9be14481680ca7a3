"""Fit the networks below the head, on augmented samples."""
