"""`twigcut export` and `twigcut import`"""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from . import options
from .terminal import counter, say

Format = StrEnum("Format", ["coco", "yolo", "geojson", "rhizovision", "cutout"])


def export(
    source: options.Masks,
    kind: Annotated[Format, Option("--format", case_sensitive=False)],
    output: Annotated[
        Path,
        Option(
            "--output", "-o", metavar="PATH", help="A JSON file for COCO, and else a new folder."
        ),
    ],
    classes: options.Classes = False,
    background: options.Background = None,
    ignore: options.Ignore = None,
) -> None:
    """Write masks as COCO, YOLO, GeoJSON for QuPath, masks for RhizoVision, or cut-outs."""
    from ..io.annotations import exporting
    from ..io.convention import Convention
    from ..io.objects import find_labelled
    from ..io.replacing import require_replaceable

    sources = find_labelled(source, Convention(background, ignore, has_classes=classes))
    if kind == "coco":  # the others fill a new folder
        inputs = [source, *(path for each in sources for path in each.files)]
        require_replaceable(named=[output], inputs=inputs)
    with counter("Exporting", len(sources)) as advance:
        exporting.export(sources, source, kind.value, output, advance)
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
