"""Every feature through every interface, on inputs that nothing was tuned to."""

from experiments.tables import table

from . import calls, commands, windows

HEADER = ["feature", "interface", "input", "time", "memory", "baseline", "as fast"]


def run(_):
    rows = []
    for part in (calls, commands, windows):
        for row in part.rows():
            rows.append(row.cells())
            print(*rows[-1], sep=" | ", flush=True)
    yield "everything", table(HEADER, rows)
