"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import atexit
import gc
import logging
import sys

import typer

from ..errors import TwigcutError
from . import demo, edit, evaluate, exchange, measure, score, segment, study, train
from .terminal import say

app = typer.Typer(
    help="Cut objects out of images from a few scribbles, thin parts included.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (demo.demo, edit.edit, segment.segment, train.train, evaluate.evaluate, score.score):
    app.command()(command)
app.command()(measure.measure)
app.command()(exchange.export)
app.command("import")(exchange.import_)
app.add_typer(study.app, name="study")


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def main() -> None:
    # Collecting while Numba and SciPy load, and again as they unload, is a quarter of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    logger = logging.getLogger("twigcut")
    logger.handlers = [_Notices()]
    logger.setLevel(logging.INFO)
    for library in ("tifffile", "nibabel.global"):  # our error says what is wrong with a file
        logging.getLogger(library).setLevel(logging.CRITICAL)
    try:
        app(prog_name="twigcut")
    except TwigcutError as error:
        say(f"Error: {error}")
        sys.exit(1)
    except (OSError, RuntimeError) as error:
        # Before Python 3.13, pathlib turns the error for a loop of links into a RuntimeError.
        cause = error if isinstance(error, OSError) else error.__context__
        if not isinstance(cause, OSError) or cause.filename is None:
            raise
        say(f"Error: cannot use {cause.filename}: {cause.strerror}; check the path")
        sys.exit(1)
    except MemoryError:
        say("Error: there is not enough memory; use smaller images, or fewer --workers")
        sys.exit(1)
