"""The options with which `measure` and `export` trace masks."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ..errors import InputError
from . import options

if TYPE_CHECKING:
    from ..batch.tracing import Tracer

Dpi = Annotated[
    float | None, Option(metavar="NUMBER", help="A scan's resolution. Lengths are then in mm.")
]
Images = Annotated[
    Path | None,
    Option(metavar="FOLDER", help="The masks' images, along which gaps in a line are bridged."),
]
Origin = Annotated[
    str | None,
    Option(
        metavar="SIDE|X,Y",
        help="Where the roots start: top, bottom, left, right, or a pixel. "
        "[default: a soma or a trunk, or else the top]",
    ),
]
Roi = Annotated[
    str | None, Option(metavar="X0,Y0,X1,Y1", help="Trace only within this box of pixels.")
]


def _size(text: str) -> object:
    return Option(min=0, metavar="SIZE", help=f"{text} [default: by the widths]")


MaxHole = Annotated[float | None, _size("Fill holes up to this diameter, in the table's unit.")]
MinBranch = Annotated[float | None, _size("Prune side branches that are shorter.")]
MinPiece = Annotated[float | None, _size("Drop separate pieces that are shorter.")]
MaxGap = Annotated[float | None, _size("Bridge gaps up to this length.")]


def make_tracer(
    pixel_size: str | None,
    dpi: float | None,
    origin: str | None,
    roi: str | None,
    max_hole: float | None,
    min_branch: float | None,
    min_piece: float | None,
    max_gap: float | None,
) -> "Tracer":
    from ..batch.tracing import Tracer
    from ..io.scale import Scale
    from ..skeleton.trees import SIDES

    if dpi is not None and (pixel_size or not 0 < dpi < 1e9):
        raise InputError("give --dpi as a number above 0, and without --pixel-size")
    scale = Scale.parse(pixel_size) if pixel_size else None
    start: str | list[float] | None = origin and origin.lower()
    if origin is not None and origin.lower() not in SIDES:
        start = options.numbers(origin, "--origin", f"{', '.join(SIDES)}, or a pixel as X,Y", 2, 3)
    return Tracer(
        Scale.parse(f"{dpi}dpi") if dpi else scale,
        start,
        {
            "roi": None if roi is None else options.numbers(roi, "--roi", "X0,Y0,X1,Y1", 4, 6),
            "max_hole": max_hole,
            "min_branch": min_branch,
            "min_piece": min_piece,
            "max_gap": max_gap,
        },
    )
