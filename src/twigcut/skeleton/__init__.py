"""Skeletons and centre lines, and the lengths and widths that follow from them."""
