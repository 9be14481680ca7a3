"""Options that several commands share."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..errors import InputError

Dataset = Annotated[
    Path, Argument(metavar="DATASET", help="A folder with images/, and masks/ or seeds/ or both.")
]
Background = Annotated[
    str | None,
    Option(metavar="MARK", help="The background's mark: a colour (blue, #0000ff) or a number."),
]
Ignore = Annotated[
    str | None,
    Option(metavar="MARK", help="The masks' mark for unknown pixels, such as 255; or none."),
]
Model = Annotated[
    str,
    Option(
        metavar="NAME|FILE", help="A bundled model (default, objects, lines, sam), or a model file."
    ),
]
Workers = Annotated[
    int | None,
    Option(min=1, metavar="N", help="The most images to work on at once. [default: all cores]"),
]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on the Dask scheduler at this address.")
]
PixelSize = Annotated[
    str | None,
    Option(metavar="SIZE", help="With its unit, as in 0.05mm; or for each axis, 2x0.5x0.5um."),
]
ChannelAxis = Annotated[
    int | None,
    Option(metavar="N", help="The axis of a TIFF that holds channels: 0 the first, -1 the last."),
]
Nodata = Annotated[
    float | None,
    Option(metavar="NUMBER", help="The value of pixels that hold no data. [default: the file's]"),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Csv = Annotated[bool, Option("--csv", help="Print CSV, a row for each image.")]
Masks = Annotated[
    Path,
    Argument(
        metavar="MASK|FOLDER", help="A mask, a folder of masks, a data set or the editor's folder."
    ),
]
Classes = Annotated[
    bool,
    Option(
        "--classes",
        help="A label is a class whose connected components are objects, and not one object.",
    ),
]


def numbers(text: str, option: str, form: str, *counts: int) -> list[float]:
    with suppress(ValueError):
        if not counts or text.count(",") + 1 in counts:
            return [float(part) for part in text.split(",")]
    raise InputError(f"cannot read {option} {text}; give {form}")
