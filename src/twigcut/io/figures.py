"""Plots, by Matplotlib."""

import io
import warnings
from typing import Any

from ..errors import missing_extra


def new_figure(height: float = 3.6) -> Any:
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise missing_extra("a plot", "plots") from None
    return Figure((9, height), dpi=110, layout="constrained")


def png_of(figure: Any) -> bytes:
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a name in a script that the font lacks
        figure.savefig(file, format="png")
    return file.getvalue()
