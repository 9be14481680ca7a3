"""One HTML page with each figure beside its row of the table."""

import html
import os
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from ..skeleton.traits import Row

_STYLE = """
body { font: 15px system-ui, sans-serif; max-width: 80rem; margin: 2rem auto; padding: 0 1rem }
section { display: flex; flex-wrap: wrap; gap: 1rem 2rem; border-top: 1px solid; padding: 1rem 0 }
h2 { flex: 100%; margin: 0; font-size: 1.1rem; overflow-wrap: anywhere }
a { flex: 1 1 28rem }
img { max-width: 100%; max-height: 90vh }
th { font-weight: normal; text-align: left; padding-right: 1.5rem }
td { text-align: right; font-variant-numeric: tabular-nums }
tr:nth-child(even) { background: #f3f3f3 }
"""


def format_gallery(title: str, entries: Mapping[Path, Row]) -> str:
    """Write the page. `entries` has each figure's path from the page's folder, with its row."""
    lines = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width">',
        f"<title>{_format(title)}</title><style>{_STYLE}</style><h1>{_format(title)}</h1>",
    ]
    for path, row in entries.items():
        link, name = quote(os.fsencode(path.as_posix())), _format(row["file"])
        cells = (f"<tr><th>{k}<td>{_format(value)}" for k, value in row.items() if k != "file")
        lines += [
            f"<section><h2>{name}</h2>",
            f'<a href="{link}"><img src="{link}" alt="The tracing of {name}" loading="lazy"></a>',
            f"<div><table>{''.join(cells)}</table></div></section>",
        ]
    return "\n".join([*lines, "</html>", ""])


def _format(cell: float | str | None) -> str:
    if isinstance(cell, str):  # a file's name need not be Unicode
        return html.escape(cell.encode(errors="backslashreplace").decode())
    return "" if cell is None else f"{cell:,.0f}" if abs(cell) >= 1000 else f"{cell:.4g}"
