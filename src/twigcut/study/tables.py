"""Answers as rows, from a study or from a CSV file."""

import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import FileError
from ..io.sheets import as_csv, as_text
from .folder import Plan, Study

OTHER_COLUMNS = ("rater", "image", "difference")


class Row(NamedTuple):
    rater: str
    #: Its number in the plan.
    image: int
    ranks: tuple[float, ...]
    difference: int | None


def rows_of(study: Study) -> list[Row]:
    return [
        Row(person.name, image, answer.ranks, answer.difference)
        for number, person in enumerate(study.plan.people)
        for image, answer in sorted(study.answers(number).rankings.items())
    ]


def to_csv(rows: Sequence[Row], plan: Plan) -> str:
    cells = ([row.rater, plan.images[row.image], *row.ranks, row.difference] for row in rows)
    return as_csv([["rater", "image", *plan.methods, "difference"], *cells])


def read_rows(path: Path, plan: Plan) -> list[Row]:
    """A row for each answer: rater, image, a rank for each method, and perhaps the difference."""
    try:
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror}; check the path") from None
    except UnicodeError:
        raise FileError(f"{path} is no UTF-8 text; save it as CSV UTF-8") from None
    # Spreadsheets part the columns as their language has it, and a title may stand above them.
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter)
        rows = ([cell.strip().casefold() for cell in line] for line in reader)
        try:
            if header := next((row for row in rows if {"rater", "image"} <= {*row}), None):
                return list(_parsed(header, reader, plan))
        except (ValueError, csv.Error) as error:
            raise FileError(f"{path}, line {reader.line_num}: {error}") from None
    raise FileError(f"{path} has no header; it needs a row that names the columns rater and image")


def _parsed(header: list[str], lines: Iterator[list[str]], plan: Plan) -> Iterator[Row]:
    def column(name: str) -> int:
        found = [
            k
            for k, cell in enumerate(header)
            if cell in (name.casefold(), as_text(name).casefold())
        ]
        if len(found) != 1:
            raise ValueError(f"it needs one column named {name}, and has {len(found)}")
        return found[0]

    rater, image, *methods = map(column, ("rater", "image", *plan.methods))
    numbers = {form: k for k, name in enumerate(plan.images) for form in (name, as_text(name))}
    for cells in ([cell.strip() for cell in line] for line in lines if "".join(line).strip()):
        cells += [""] * (len(header) - len(cells))
        name = cells[image] if cells[image] in numbers else cells[image].rpartition(".")[0]
        if name not in numbers:
            raise ValueError(f"the study has no image named {cells[image]!r}")
        given = cells[column("difference")] if "difference" in header else ""
        difference = _number(given, "the difference") if given else None
        if difference not in (None, 1, 2, 3):
            raise ValueError(f"the difference is {difference:g}; give 1, 2 or 3")
        ranks = tuple(_number(cells[k], f"the rank of {header[k]}") for k in methods)
        yield Row(
            cells[rater], numbers[name], ranks, None if difference is None else int(difference)
        )


def _number(cell: str, name: str) -> float:
    if not cell.replace(",", ".").replace(".", "", 1).isdecimal():
        raise ValueError(f"{name} is {cell!r}; give a number")
    return float(cell.replace(",", "."))
