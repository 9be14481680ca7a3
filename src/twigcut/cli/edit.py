"""`twigcut edit`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from . import options
from .terminal import say

# Unsent strokes wait in the browser under the page's origin, so the port is the same each time.
PORT = 8734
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
    ignore: options.Ignore = None,
    channel_axis: options.ChannelAxis = None,
    nodata: options.Nodata = None,
    port: Annotated[
        int | None,
        Option(min=0, max=65535, metavar="N", help=f"[default: {PORT}, or any that is free]"),
    ] = None,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
) -> None:
    """Draw strokes in the browser, and see the masks as you go.

    The work is saved as you draw, in a folder twigcut-edits beside the images or their folder.
    """
    import os
    import secrets
    import webbrowser

    from PIL import Image

    from .._web import server
    from ..data import sample_photo
    from ..data.images import ImageOptions
    from ..editor import routes
    from ..editor.project import Project
    from ..io.folders import listing
    from ..io.formats import NIFTI, TIFF
    from ..io.output import write_picture

    if source is None and not os.path.lexists(SAMPLE):
        write_picture(SAMPLE, Image.fromarray(sample_photo.image()))
    project = Project(
        source or SAMPLE.parent, background, ImageOptions(channel_axis, nodata), ignore
    )
    stacks = (e for e in project.entries.values() if e.image.name.lower().endswith((*TIFF, *NIFTI)))
    if volumes := [each.name for each in stacks if each.open_image().is_volume]:
        if len(volumes) == len(project.entries):
            project.entries[volumes[0]].open_image().require_flat("the editor")
        fix = "if their pages are channels, give --channel-axis"
        say(f"Left out, as the editor takes no volumes: {listing(volumes)}; {fix}")
        project.leave_out(volumes)
    token = secrets.token_urlsafe(18)
    with server.listening(server.LOOPBACK, PORT if port is None else port, or_any=port is None) as (
        listener,
        address,
    ):
        guard = routes.guarded(project, model, address, token)
        say(f"The work is saved in {project.folder}. Press Ctrl-C to stop.")
        print(address.link(token), flush=True)
        if browser:
            webbrowser.open(address.link(token))
        server.serve(guard, listener)
