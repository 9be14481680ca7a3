"""`twigcut measure`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from ..errors import InputError, TwigcutError
from . import options
from .terminal import counter, end_with_failures


def measure(
    source: options.Masks,
    output: Annotated[Path, Option("--output", "-o", metavar="TABLE.csv", help="The table.")],
    per_object: Annotated[
        bool, Option("--per-object", help="A row for each object, and not each image.")
    ] = False,
    classes: options.Classes = False,
    pixel_size: options.PixelSize = None,
    dpi: Annotated[
        float | None, Option(metavar="NUMBER", help="A scan's resolution. Lengths are then in mm.")
    ] = None,
    width_classes: Annotated[
        str, Option(metavar="A,B,…", help="The widths, in the table's unit, that part the classes.")
    ] = "2,5,10",
    draw: Annotated[
        Path | None, Option(metavar="FOLDER", help="Also draw the centre lines, coloured by width.")
    ] = None,
    background: options.Background = None,
    ignore: options.Ignore = None,
    workers: options.Workers = None,
) -> None:
    """Measure area, length, widths, tips and branch points, in 2-D or 3-D masks from any tool."""
    from .._utils.files import write_atomically
    from .._utils.parallel import attempted, executor
    from ..batch.measuring import Table
    from ..io.convention import Convention
    from ..io.objects import find_labelled
    from ..io.replacing import Kind, require_replaceable
    from ..io.scale import Scale
    from ..io.sheets import as_csv

    if dpi is not None and (pixel_size or not 0 < dpi < 1e9):
        raise InputError("give --dpi as a number above 0, and without --pixel-size")
    scale = Scale.parse(pixel_size) if pixel_size else None
    if dpi:
        scale = Scale.parse(f"{dpi}dpi")
    edges = options.numbers(width_classes, "--width-classes", "numbers such as 2,5,10")
    table = Table(per_object, scale, edges, draw)
    sources = find_labelled(source, Convention(background, ignore, has_classes=classes), draw)
    require_replaceable(
        named=[output],
        derived=dict.fromkeys(filter(None, map(table.drawing_of, sources)), Kind.WIDTHS),
        inputs=[source, *(path for each in sources for path in each.files)],
    )

    rows, failures = [], []
    with counter("Measuring", len(sources)) as advance, executor(workers) as pool:
        for found in pool.map(attempted, sources, table.rows):
            if isinstance(found, TwigcutError):
                failures.append(found)
            else:
                rows += found
            advance()
    if len(failures) < len(sources):
        write_atomically(output, as_csv([table.header, *rows]).encode())
    end_with_failures(failures, len(sources), f"files to {output}", "Measured")
