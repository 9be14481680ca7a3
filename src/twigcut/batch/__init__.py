"""Segment files into files."""

from .job import Job, Pointing
from .planning import plan
from .running import Outcome, run_all, workers_for

__all__ = ["Job", "Outcome", "Pointing", "plan", "run_all", "workers_for"]
