"""`twigcut measure`"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from ..errors import InputError
from . import options, tracing
from .terminal import counter, end_with_failures


def measure(
    source: options.Masks,
    output: Annotated[Path, Option("--output", "-o", metavar="TABLE.csv", help="The table.")],
    per_object: Annotated[
        bool, Option("--per-object", help="A row for each object, and not each image.")
    ] = False,
    per_root: Annotated[
        bool, Option("--per-root", help="A row for each whole root or neurite.")
    ] = False,
    per_branch: Annotated[
        bool, Option("--per-branch", help="A row for each stretch between tips and branch points.")
    ] = False,
    classes: options.Classes = False,
    pixel_size: options.PixelSize = None,
    dpi: tracing.Dpi = None,
    width_classes: Annotated[
        str | None,
        Option(
            metavar="A,B,…",
            help="The widths, in the table's unit, that part the classes. "
            "[default: about 2, 5 and 10 pixels]",
        ),
    ] = None,
    sholl: Annotated[
        str | None,
        Option(metavar="A,B,…", help="Count the crossings at these distances from the origin."),
    ] = None,
    images: tracing.Images = None,
    origin: tracing.Origin = None,
    roi: tracing.Roi = None,
    max_hole: tracing.MaxHole = None,
    min_branch: tracing.MinBranch = None,
    min_piece: tracing.MinPiece = None,
    max_gap: tracing.MaxGap = None,
    draw: Annotated[
        Path | None, Option(metavar="FOLDER", help="Also draw each tracing, with a page of all.")
    ] = None,
    draw_format: Annotated[Literal["png", "svg"], Option(case_sensitive=False)] = "png",
    colour_by: Annotated[Literal["width", "order"], Option("--colour-by", "--color-by")] = "width",
    background: options.Background = None,
    ignore: options.Ignore = None,
    workers: options.Workers = None,
) -> None:
    """Measure lengths, widths, angles and counts, in 2-D or 3-D masks from any tool."""
    from ..batch.measuring import Figures, Table
    from ..io.convention import Convention
    from ..io.objects import find_labelled
    from ..io.replacing import require_replaceable

    def sizes(text: str | None, option: str) -> list[float]:
        return [] if text is None else options.numbers(text, option, "numbers such as 2,5,10")

    if per_root and per_branch:
        raise InputError("give either --per-root or --per-branch; a table has one kind of row")
    figures = Figures(draw, draw_format, colour_by, source.is_dir()) if draw else None
    table = Table(
        tracing.make_tracer(pixel_size, dpi, origin, roi, max_hole, min_branch, min_piece, max_gap),
        per_object,
        "root" if per_root else "branch" if per_branch else None,
        sizes(width_classes, "--width-classes"),
        sizes(sholl, "--sholl"),
        figures,
    )
    said = Convention(background, ignore, has_classes=classes)
    sources = find_labelled(source, said, draw, images)
    require_replaceable(
        named=[output],
        derived=figures.list_outputs(sources) if figures else None,
        inputs=[source, images, *(path for each in sources for path in each.files)],
    )
    with counter("Measuring", len(sources)) as advance:
        failures = table.write(output, sources, workers, advance)
    end_with_failures(failures, len(sources), f"files to {output}", "Measured")
