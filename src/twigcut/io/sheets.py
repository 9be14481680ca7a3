"""Write CSV in which users' text stays text."""

import csv
import io
from collections.abc import Iterable


def as_csv(rows: Iterable[Iterable[object]]) -> str:
    return "".join(map(_as_line, rows))


def _as_line(row: Iterable[object]) -> str:
    line = io.StringIO()
    # The writer quotes only the line breaks that its own lines end in, so it keeps its default.
    csv.writer(line).writerow(as_text(cell) if isinstance(cell, str) else cell for cell in row)
    return line.getvalue().removesuffix("\r\n") + "\n"


def as_text(cell: str) -> str:
    """Keep a spreadsheet from taking a name for a formula."""
    cell = cell.encode(errors="backslashreplace").decode()  # a file name need not be Unicode
    return f"'{cell}" if cell.lstrip(" ").startswith(tuple("=+-@\t\r\n")) else cell
