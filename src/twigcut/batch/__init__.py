"""Segment files into files."""

from .job import Job, Request
from .planning import plan
from .running import Outcome, run_all, workers_for

__all__ = ["Job", "Outcome", "Request", "plan", "run_all", "workers_for"]
