"""`twigcut demo`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from .terminal import printable

NEXT_STEPS = """\
Cut out a photographer and his tripod from a few strokes. Look at {overlay}

Now photos of your own. Draw on them in the browser:

    twigcut edit FOLDER

Or paint red strokes on the object and blue ones on the background, on a copy of a photo. Then:

    twigcut segment photo.jpg --seeds strokes.png --background blue -o mask.png --overlay look.png

To learn your kind of image, put a few in a folder with images/ and masks/, and run:

    twigcut train FOLDER -o model.json"""


def demo(
    output: Annotated[
        Path, Option("--output", "-o", metavar="FOLDER", help="Where the files go.")
    ] = Path("twigcut-demo"),
) -> None:
    """Segment a sample photo, and say what to try next."""
    from PIL import Image

    from .. import batch
    from ..data import sample_photo
    from ..io import replacing
    from ..io.output import write_picture
    from ..io.seeds import write_seeds
    from ..models import load_model

    photo, seeds, mask, overlay = (
        output / f"camera{part}.png" for part in ("", "-seeds", "-mask", "-overlay")
    )
    pixels, strokes = sample_photo.image(), sample_photo.seeds()
    replacing.require_replaceable(
        derived={mask: replacing.Kind.MASK, overlay: replacing.Kind.OVERLAY},
        known={photo: pixels, seeds: strokes},
    )
    if not photo.exists():
        write_picture(photo, Image.fromarray(pixels))
    if not seeds.exists():
        write_seeds(seeds, strokes)
    model = load_model()
    batch.plan(photo, batch.Request(seeds), model, mask, overlay)[0].run(model)
    print(NEXT_STEPS.format(overlay=printable(overlay)))
