"""Say what is wrong with a JSON file, without Pydantic's names for types."""

import re

from pydantic import ValidationError

#: By the start of Pydantic's name for the error.
_PROBLEMS: dict[str | tuple[str, ...], str] = {
    "missing": "is missing",
    "extra": "is unknown",
    "int": "is no whole number",
    "float": "is no number",
    "finite": "is no finite number",
    "bool": "is neither 0 nor 1",
    "string_type": "is no text",
    ("list", "tuple"): "is no list",
    ("model", "dict"): "is no JSON object",
    ("greater", "less"): "is out of range",
    "multiple_of": "is no multiple of {multiple_of}",
    "too_short": "is empty, or too short",
    "too_long": "has too many numbers",
    ("literal", "union_tag"): "is of a kind that twigcut does not know",
}
#: A step that names a member of a union, and is not in the file.
_TYPE = re.compile(r"int|float|str|bool|none|constrained-.*|[_A-Z].*|.*\[.*")


def locate_problem(error: ValidationError) -> tuple[str, str]:
    """Return where the first fault lies, as in ``shapes[2].label``, and what it is."""
    first = error.errors()[0]
    steps = [step for step in first["loc"] if not _TYPE.fullmatch(str(step))]
    where = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)[1:]
    if first["type"] == "value_error":  # our own words
        return where, f"is wrong: {first['ctx']['error']}"
    found = (problem for start, problem in _PROBLEMS.items() if first["type"].startswith(start))
    return where, next(found, "is not valid").format_map(first.get("ctx", {}))
