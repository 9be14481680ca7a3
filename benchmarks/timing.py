"""Clocks and memory gauges."""

import re
import subprocess
import sys
import time
import tracemalloc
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


def memory(field="VmHWM", process="self"):
    """A process's peak bytes in memory, or with VmRSS its present ones. Linux only."""
    return 1024 * int(
        re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1]
    )


def extra_memory(function, *args):
    """The most bytes that a call holds at once."""
    Path("/proc/self/clear_refs").write_text("5")
    before = memory("VmRSS")
    function(*args)
    return memory() - before


def warm_cost(call):
    """The seconds of a call that has run before, and the most bytes that its arrays hold."""
    call()
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return timed(call)[0], peak


def in_new_process(function, *args):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


_WATCHED = """
import atexit, runpy, sys
from benchmarks.timing import memory
atexit.register(lambda: print(memory()))
runpy.run_module("twigcut", run_name="__main__")
"""


def command_cost(*arguments):
    """The seconds and the peak bytes of one whole `twigcut` process."""
    command = [sys.executable, "-c", _WATCHED, *map(str, arguments)]
    seconds, done = timed(subprocess.run, command, check=True, stdout=subprocess.PIPE, text=True)
    return seconds, int(done.stdout.split()[-1])
