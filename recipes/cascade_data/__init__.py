"""Synthetic scenes and further kinds of sample, which only the bundled cascades learn from."""
