"""`twigcut export` and `twigcut import`"""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..errors import InputError
from . import options, tracing
from .terminal import counter, say

Format = StrEnum("Format", ["coco", "yolo", "geojson", "rhizovision", "cutout", "rsml", "swc"])


def export(
    source: options.Masks,
    kind: Annotated[Format, Option("--format", case_sensitive=False)],
    output: Annotated[
        Path,
        Option(
            "--output", "-o", metavar="PATH", help="A JSON file for COCO, and else a new folder."
        ),
    ],
    join_parts: Annotated[
        bool,
        Option("--join-parts", help="In YOLO, join an object's separate parts into one row."),
    ] = False,
    classes: options.Classes = False,
    background: options.Background = None,
    ignore: options.Ignore = None,
    images: tracing.Images = None,
    pixel_size: options.PixelSize = None,
    dpi: tracing.Dpi = None,
    origin: tracing.Origin = None,
    roi: tracing.Roi = None,
    max_hole: tracing.MaxHole = None,
    min_branch: tracing.MinBranch = None,
    min_piece: tracing.MinPiece = None,
    max_gap: tracing.MaxGap = None,
) -> None:
    """Write masks as COCO, YOLO, GeoJSON, masks for RhizoVision, cut-outs, RSML or SWC.

    The options from --pixel-size on are for the tracings, RSML and SWC.
    """
    from ..batch.tracing import export_tracings
    from ..io.annotations import exporting
    from ..io.convention import Convention
    from ..io.objects import find_labelled
    from ..io.replacing import require_replaceable

    settings = pixel_size, dpi, origin, roi, max_hole, min_branch, min_piece, max_gap
    is_tracing = kind in ("rsml", "swc")
    if not is_tracing and any(each is not None for each in settings):
        raise InputError(f"the options for tracing are for RSML and SWC; drop them for {kind}")
    if join_parts and kind != "yolo":
        raise InputError(f"--join-parts is for YOLO; drop it for {kind}")
    said = Convention(background, ignore, has_classes=classes)
    sources = find_labelled(source, said, images=images)
    if kind == "coco":  # the others fill a new folder
        inputs = [source, *(path for each in sources for path in each.files)]
        require_replaceable(named=[output], inputs=inputs)
    with counter("Exporting", len(sources)) as advance:
        if is_tracing:
            export_tracings(sources, tracing.make_tracer(*settings), kind.value, output, advance)
        else:
            exporting.export(sources, source, kind.value, output, advance, join_parts)
    say(f"Wrote {len(sources)} images' objects to {output}")


def import_(
    source: Annotated[
        Path,
        Argument(
            metavar="ANNOTATIONS",
            help="A COCO or labelme file, a folder of them, or RootPainter's project.",
        ),
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="DATASET", help="A new folder.")],
    images: Annotated[
        Path | None, Option(metavar="FOLDER", help="[default: beside the annotations]")
    ] = None,
    empty: Annotated[
        bool | None,
        Option(
            "--empty/--no-empty",
            help="Take an image without annotations as all background, or leave it out. "
            "[default: --empty, except for Label Studio]",
            show_default=False,
        ),
    ] = None,
) -> None:
    """Turn other tools' annotations into a data set, to train on, to repair or to edit."""
    from .._utils.files import new_folder
    from ..io.annotations import importing

    with new_folder(output) as draft:
        progress = partial(counter, "Importing")
        n_images = importing.import_annotations(source, images, draft, empty, progress)
    say(f"Wrote {n_images} images to {output}")
