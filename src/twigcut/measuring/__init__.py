"""Lengths, widths and counts of thin objects."""
