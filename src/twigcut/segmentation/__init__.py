"""From an image and hints to labels: the stages, and the resolution of each."""

from .segmenting import is_cut_whole, label, picture_for, segment

__all__ = ["is_cut_whole", "label", "picture_for", "segment"]
