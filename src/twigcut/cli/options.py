"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Dataset = Annotated[
    Path, Argument(metavar="DATASET", help="A folder with images/, and masks/ or seeds/ or both.")
]
Background = Annotated[
    str | None,
    Option(metavar="MARK", help="The background's mark: a colour (blue, #0000ff) or a number."),
]
Model = Annotated[
    str, Option(metavar="NAME|FILE", help="A bundled model (default, sam, paper), or a model file.")
]
Workers = Annotated[
    int | None, Option(min=1, metavar="N", help="Images to work on at once. [default: all cores]")
]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on the Dask scheduler at this address.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Csv = Annotated[bool, Option("--csv", help="Print CSV, a row for each image.")]
