"""`twigcut edit`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from . import options
from .terminal import say

SAMPLE = Path("twigcut-demo", "editor", "camera.png")


def edit(
    source: Annotated[
        Path | None,
        Argument(
            metavar="[IMAGE|FOLDER]",
            help="An image, a folder of images or a data set. [default: a sample]",
        ),
    ] = None,
    model: options.Model = "default",
    background: options.Background = None,
    port: Annotated[
        int | None,
        Option(min=0, max=65535, metavar="N", help="[default: 8734, or any that is free]"),
    ] = None,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
) -> None:
    """Draw strokes in the browser, and see the masks as you go.

    The work is saved as you draw, in a folder twigcut-edits beside the images.
    """
    from PIL import Image

    from .. import sample
    from ..editing.project import Project
    from ..io.output import write_picture
    from ..web import editor, server

    if source is None and not SAMPLE.exists():
        write_picture(SAMPLE, Image.fromarray(sample.image()))
    project = Project(source or SAMPLE.parent, background)
    app = editor.app_for(project, model)
    say(f"The work is saved in {project.folder}. Press Ctrl-C to stop.")
    server.serve(app, port, browser)
