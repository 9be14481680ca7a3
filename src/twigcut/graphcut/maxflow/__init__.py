"""Minimum cuts on grids of any dimension, on edge lists, and on both at once."""

from .graph import Cut, Graph, min_cut, min_cut_edges

__all__ = ["Cut", "Graph", "min_cut", "min_cut_edges"]
