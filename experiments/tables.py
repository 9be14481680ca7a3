"""Write measured tables into docs/results.md, between the comments that name them."""

import argparse
import importlib
import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, cells))} |" for cells in lines)


def main(package, names):
    """Each named module has a `run(data)` that yields (name, text)."""
    parser = argparse.ArgumentParser(prog=f"python -m {package}")
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("only", nargs="*", help=f"some of: {', '.join(names)}")
    arguments = parser.parse_args()
    for module in arguments.only or names:
        for name, text in importlib.import_module(f"{package}.{module}").run(arguments.data):
            print(f"\n{name}\n{text}", flush=True)
            _publish(name, text)


def _publish(name, text):
    page = DOCS / "results.md"
    old = page.read_text("utf-8")
    page.write_text(
        re.sub(
            rf"(?s)(<!-- {name} -->\n).*?(<!-- end -->)", lambda m: f"{m[1]}{text}\n{m[2]}", old
        ),
        "utf-8",
    )
