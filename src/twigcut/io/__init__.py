"""Reading and writing images, seeds, masks and data sets."""
