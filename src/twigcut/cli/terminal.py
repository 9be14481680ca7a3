"""What the commands print. Results go to standard output, everything else to standard error."""

import sys
import time
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

    from ..evaluation.report import Report

SECONDS_BETWEEN_LOG_LINES = 10
HEADLINE_MEASURES = ("iou", "cldice", "boundary_iou", "hamming", "skeleton")
AGREEMENTS = ("iou", "dice", "cldice", "boundary_iou")


def printable(text: object) -> str:
    """Escape line breaks, and whatever else a terminal would act on. Any kind of space stays."""
    return "".join(
        c if c.isprintable() or unicodedata.category(c) == "Zs" else ascii(c)[1:-1]
        for c in str(text)
    )


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def end_with_failures(
    failures: Sequence[object], total: int, what: str, verb: str = "Wrote"
) -> None:
    for failure in failures:
        say(f"Error: {failure}")
    if len(failures) < total:
        say(f"{verb} {total - len(failures)} of {total} {what}")
    if failures:
        sys.exit(1)


def end_report(report: "Report") -> None:
    if report.failures:
        total = len(report.rows) + len(report.failures)
        end_with_failures(report.failures, total, "images", "Scored")


def progress_bar() -> "Progress":
    """A bar whose task has a field `note`. It is drawn on a terminal only."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    console = Console(stderr=True)
    columns = "{task.description}", BarColumn(), "{task.fields[note]}", TimeElapsedColumn()
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


@contextmanager
def counter(label: str, total: int) -> Iterator[Callable[[], None]]:
    """Yields a function to call for each finished item."""
    with progress_bar() as bar:
        task = bar.add_task(label, total=total, note=f"0 of {total}")
        n_done, last_line = 0, time.monotonic()

        def advance() -> None:
            nonlocal n_done, last_line
            n_done += 1
            bar.update(task, advance=1, note=f"{n_done} of {total}")
            if bar.disable and time.monotonic() - last_line > SECONDS_BETWEEN_LOG_LINES:
                last_line = time.monotonic()
                say(f"{label}: {n_done} of {total}")

        yield advance


def print_report(report: "Report", as_json: bool, as_csv: bool) -> None:
    if as_json or as_csv:
        text = report.to_json() if as_json else report.to_csv().rstrip("\n")
        print("\n".join(map(printable, text.split("\n"))))
        return
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console, n_rows = Console(), len(report.rows)
    if n_rows > 1:
        images = Table("image", *HEADLINE_MEASURES, box=box.SIMPLE_HEAD)
        images.columns[0].overflow = "fold"
        for name, scores in report.rows:
            images.add_row(Text(printable(name)), *(f"{scores[m]:.4f}" for m in HEADLINE_MEASURES))
        console.print(images)
    means = Table(
        "measure", f"mean of {n_rows}" if n_rows > 1 else "value", "best", box=box.SIMPLE_HEAD
    )
    for name, value in report.mean.items():
        means.add_row(name, f"{value:.4f}", "1" if name in AGREEMENTS else "0")
    console.print(means)
