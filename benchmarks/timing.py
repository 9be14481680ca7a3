"""Clocks and memory gauges."""

import re
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path


def timed(function, *args, **options):
    """The seconds that a call takes, and its result."""
    start = time.perf_counter()
    result = function(*args, **options)
    return time.perf_counter() - start, result


def fastest(*functions, repeats=3):
    """The least seconds of each function. They take turns, so that a slow spell hits them all."""
    rounds = [[timed(function)[0] for function in functions] for _ in range(repeats)]
    return [min(times) for times in zip(*rounds, strict=True)]


def memory(field="VmHWM"):
    """This process's peak bytes in memory, or with VmRSS its present ones. Linux only."""
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def extra_memory(function, *args):
    """The most bytes that a call holds at once."""
    Path("/proc/self/clear_refs").write_text("5")
    before = memory("VmRSS")
    function(*args)
    return memory() - before


def in_new_process(function, *args):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *args).result()
