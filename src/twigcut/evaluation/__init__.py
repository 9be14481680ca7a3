"""Score masks against their truth, and models on data sets."""
