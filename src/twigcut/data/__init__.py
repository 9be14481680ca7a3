"""The plain data that the layers pass each other: the prepared image, hints and examples."""
