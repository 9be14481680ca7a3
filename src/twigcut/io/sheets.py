"""Write CSV in which users' text stays text."""

import csv
import io
from collections.abc import Iterable


def as_csv(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    cells = ([as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(cells)
    return text.getvalue()


def as_text(cell: str) -> str:
    """Keep a spreadsheet from taking a name for a formula."""
    cell = cell.encode(errors="backslashreplace").decode()  # a file name need not be Unicode
    return f"'{cell}" if cell.lstrip(" ").startswith(tuple("=+-@\t\r\n")) else cell
