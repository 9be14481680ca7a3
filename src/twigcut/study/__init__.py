"""Ranking studies, as in Osokin and Kohli (2014): which results do people prefer?"""

from .statistics import Summary, summarize

__all__ = ["Summary", "summarize"]
