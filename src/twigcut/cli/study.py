"""`twigcut study`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from . import options
from .terminal import printable, say

app = Typer(
    help="Ask people which of several methods' results are best.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Folder = Annotated[Path, Argument(metavar="STUDY", help="The study's folder.")]


@app.command()
def new(
    dataset: Annotated[Path, Argument(metavar="DATASET", help="A folder with images/ and masks/.")],
    results: Annotated[
        list[Path],
        Argument(metavar="RESULTS...", help="For each method, a folder of masks with its name."),
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="STUDY", help="A new folder.")],
    pick: Annotated[
        bool, Option(help="Have one person pick the images first. Else all are rated.")
    ] = True,
    background: options.Background = None,
    ignore: options.Ignore = None,
    channel_axis: options.ChannelAxis = None,
    nodata: options.Nodata = None,
) -> None:
    """Make a study. It keeps copies of all that it shows."""
    from ..data.images import ImageOptions
    from ..study.making import make_study

    study = make_study(
        output, dataset, results, background, ImageOptions(channel_axis, nodata), ignore
    )
    n_images = len(study.plan.images)
    if not pick:
        study.pick(range(n_images), final=True)
    say(f"Made a study of {n_images} images. Next: twigcut study serve {output} --rater NAME")


@app.command()
def serve(
    folder: Folder,
    rater: Annotated[
        list[str] | None, Option(metavar="NAME", help="Add a rater. May be repeated.")
    ] = None,
    host: Annotated[
        str,
        Option(
            metavar="ADDRESS",
            help="To let other computers in: this one's address, or 0.0.0.0 for all of them.",
        ),
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, metavar="N")] = 8735,
) -> None:
    """Print each person's link, and serve the study. The links stay the same from run to run."""
    from .._web import server
    from ..study.folder import PICKER, Study
    from ..study.routes import guarded

    study = Study(folder)
    with server.listening(host, port) as (listener, address):
        study.invite(rater or ())
        is_picked = study.answers(PICKER).is_final
        for person in study.plan.people[is_picked:]:
            print(f"{address.link(person.token)}  {printable(person.name)}", flush=True)
        say("Give each person their own link. Press Ctrl-C to stop.")
        server.serve(guarded(study, address), listener)


@app.command()
def report(
    folder: Folder,
    answers: Annotated[
        Path | None,
        Option(metavar="CSV", help="Answers collected elsewhere, to add to the study's."),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FOLDER", help="[default: the study's]")
    ] = None,
) -> None:
    """Write report.html, report.csv and answers.csv, and print the loss that agrees best."""
    from ..io.replacing import Kind, require_replaceable, set_aside_old_report, write_text
    from ..study import tables
    from ..study.folder import Study
    from ..study.report import Report

    study = Study(folder)
    rows = tables.rows_of(study) + (tables.read_rows(answers, study.plan) if answers else [])
    paths = [(output or folder) / name for name in ("report.html", "report.csv", "answers.csv")]
    set_aside_old_report(paths, answers)
    require_replaceable(derived=dict.fromkeys(paths, Kind.TEXT), inputs=[answers])
    found = Report(study, rows)
    texts = found.to_html(), found.to_csv(), tables.to_csv(rows, study.plan)
    for path, text in zip(paths, texts, strict=True):
        write_text(path, text)
    say(f"Wrote {paths[0]}. This loss agrees best with the raters:")
    print(found.best_mix)
